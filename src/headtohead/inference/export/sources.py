"""What an export is made from, for each task."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from headtohead.baselines.linear.features import Terms
from headtohead.experiment.settings.training import question_room
from headtohead.inference.answering import Answerer
from headtohead.inference.card import Card
from headtohead.inference.export.graphs import Graph, LabelGraph
from headtohead.inference.export.reader import ReaderGraph
from headtohead.inference.export.standalone import sentence_names
from headtohead.inference.labelling import Labeller
from headtohead.inference.model import Predictor
from headtohead.nn.encoders.tokens import HEAD_SHARE, Frame
from headtohead.nn.encoders.transformer import Subwords
from headtohead.papers.stop_phrases.vocabularies.pieces import Pieces
from headtohead.scoring.tasks import get_task

Tokenizer = Subwords | Pieces | list[Terms]


@dataclass(frozen=True)
class Source:
    graph: Graph
    tokenizers: dict[str, Tokenizer]
    """Each by the name of the JSON file that it is written to. SentencePiece has files of its own."""
    settings: dict[str, Any]
    """What the standalone script needs, to get from texts to the graph's inputs and back."""
    original: Predictor

    @property
    def tokenizer(self) -> Tokenizer:
        return next(iter(self.tokenizers.values()))


def source_of(folder: Path, card: Card) -> Source:
    return _labeller(folder, card) if get_task(card.task).has_labels else _reader(folder, card)


def _reader(folder: Path, card: Card) -> Source:
    answerer = Answerer(folder, card, "cpu", "fp32")
    frame = dict(zip(("before", "between", "after"), answerer.tokenizer.pair_frame, strict=True))
    sizes = {"max_length": card.max_length, "stride": card.stride, "question": question_room(card.max_length)}
    return Source(ReaderGraph(answerer.reader), {"tokenizer": answerer.tokenizer}, frame | sizes, answerer)


def _labeller(folder: Path, card: Card) -> Source:
    labeller = Labeller(folder, card, "cpu", "fp32")
    tokenizers: dict[str, Any] = {}
    settings: dict[str, Any] = {"labels": card.typed_labels}
    if network := labeller.network:
        tokenizers["tokenizer"] = network.tokenizer
        settings |= _framing(network.tokenizer.frame, card.max_length, card.keep)
    for number, sentences in enumerate(labeller.sentences):
        key = sentence_names(number).key
        tokenizers[key] = sentences.tokenizer
        settings[key] = _framing(sentences.tokenizer.frame, sentences.max_length, sentences.keep)
        settings[key] |= sentences.recipe.model_dump(include={"prompt", "lowers_text"})
    if labeller.linear and labeller.linear.terms:
        tokenizers["terms"] = labeller.linear.terms
    return Source(LabelGraph(labeller), tokenizers, settings, labeller)


def _framing(frame: Frame, max_length: int, keep: str) -> dict[str, Any]:
    """Return the special tokens around a text, and how many tokens of its head and tail are kept."""
    room = max_length - len(frame.before) - len(frame.after)
    head = room if keep == "head" else round(room * HEAD_SHARE)
    specials = {"before": list(frame.before), "after": list(frame.after), "blank": frame.blank}
    return specials | {"head": head, "tail": room - head}
