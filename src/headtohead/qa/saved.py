"""Answer questions with a model folder."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from headtohead.data.records import Record
from headtohead.files import read_json
from headtohead.qa import overlap
from headtohead.qa.answers import answers_of
from headtohead.settings.training import Device

Answerer = Callable[[Sequence[Record]], list[dict[str, Any]]]
"""Records with a `context` and a `question` -> each one's `answer`, `start`, `end` and `score`."""

TOKENS = 8192


def load_answerer(folder: Path, device: Device = "cpu") -> Answerer:
    """PyTorch is imported here, as the word-overlap baseline needs none."""
    about = read_json(folder / "model.json")
    if about["recipe"]["model"] == "linear":
        return lambda records: answers_of(records, overlap.outputs_of(records))

    from headtohead.encoders.transformer import load_tokenizer
    from headtohead.qa.reader import Reader
    from headtohead.qa.windows import Windows
    from headtohead.training.machine import Machine

    machine, tokenizer = Machine.start(device, "fp32"), load_tokenizer(folder / "encoder")
    reader = Reader.load(folder, machine.device, about["recipe"]["longest_answer"])

    def answer(records: Sequence[Record]) -> list[dict[str, Any]]:
        if not records:
            return []
        windows = Windows(records, tokenizer, about["max_length"], about["stride"])
        return answers_of(records, reader.answer(windows, TOKENS, machine))

    return answer
