"""Make an export's folder, and put it in place only once it has passed its check."""

import shutil
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import torch

from headtohead.console import say
from headtohead.experiment.best import readable_best
from headtohead.files import follow_umask, write_json, write_text
from headtohead.inference import abstaining
from headtohead.inference.card import Card, read_model_card, reading
from headtohead.inference.columns import learnt_columns
from headtohead.inference.confidence import Curve, read_curve
from headtohead.inference.export import checking, standalone
from headtohead.inference.export.conversion import convert
from headtohead.inference.export.int8 import write as write_int8
from headtohead.inference.export.refusals import ABOUT
from headtohead.inference.export.sources import ExportSource, source_of
from headtohead.inference.items import Record
from headtohead.inference.model import Predictor
from headtohead.scoring.tasks import get_task

OPTIONAL = (
    *("tokenizer.json", "sentencepiece.model", "merged.json", "sentences.json", "sentences_[0-9].json"),
    *("terms.json", "terms.py", "words.py", "model.onnx.data"),
)
"""Patterns for what an earlier export may have left, and a new one would not replace."""


class HeldOut(NamedTuple):
    model: Path
    records: list[Record]
    """Rows with their answers, none of which that model has learnt."""


@dataclass(frozen=True)
class Loss:
    """What int8 costs."""

    metric: str
    fp32: float
    int8: float
    rows: int
    changed: int
    """How many answers differ between the two."""


@dataclass(frozen=True)
class Exported:
    agreement: checking.Agreement
    """How well the graph in fp32 agrees with PyTorch."""
    speeds: dict[str, float]
    timed: int
    threads: int
    loss: Loss | None


def export(
    model: Path,
    card: Card,
    target: Path,
    own: list[Record],
    *,
    int8: bool = False,
    held_out: HeldOut | None = None,
) -> Exported:
    """Write the export to `target`. `own` are the user's records, which are checked and timed too."""
    source, threads, loss = source_of(model, card), torch.get_num_threads(), None
    with reading(model):
        curve = read_curve(model)
    target.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=target) as temporary:
        say("Building the graph.")
        folder = Path(temporary)
        _write(source, card, folder, curve)
        convert(source.graph, folder / "model.onnx")
        say("Checking it against PyTorch.")
        exported = _predictor_of(folder, card, threads)
        batches = checking.probes(source.tokenizer, card)
        agreement = checking.agreement(source.original, exported, [*batches, own] if own else batches)
        if int8:
            say("Building it again in int8.")
            exported = _in_int8(model, folder, threads)
        if held_out:
            say(f"Measuring int8 on {len(held_out.records):,} held-out rows.")
            best = readable_best(model)
            metric = best.metric if best else None
            if held_out.model == model:
                loss = _loss(card, metric, held_out.records, source.original, exported)
            else:
                loss = _loss(card, metric, held_out.records, *_in_fp32_and_int8(held_out.model, threads))
        timed = own or [record for batch in batches for record in batch]
        runtime = "ONNX Runtime in int8" if int8 else "ONNX Runtime"
        speeds = checking.speeds({"PyTorch": source.original, runtime: exported}, timed)
        follow_umask(folder)
        for path in [path for pattern in OPTIONAL for path in target.glob(pattern)]:
            path.unlink()
        for path in list(folder.iterdir()):
            path.replace(target / path.name)
    return Exported(agreement, speeds, len(timed), threads, loss)


def _predictor_of(folder: Path, card: Card, threads: int) -> Predictor:
    """Open an export so that it takes and gives what the original does: joined texts, and string labels."""
    script = standalone.Predictor(folder, threads)
    script.about["labels"] = card.labels
    script.about["columns"] = {field: [field] for field in get_task(card.task).fields}
    return script.predict


def _in_fp32_and_int8(model: Path, threads: int) -> tuple[Predictor, Predictor]:
    """Return a model other than the exported one, in PyTorch and in int8."""
    card = read_model_card(model)
    source = source_of(model, card)
    with TemporaryDirectory() as temporary:
        _write(source, card, Path(temporary), curve=None)
        return source.original, _in_int8(model, Path(temporary), threads)


def _in_int8(model: Path, folder: Path, threads: int) -> Predictor:
    """Write the folder's graph in int8, and open it.

    The scales come from made-up texts alone, so the export holds no more of the user's than the model does.
    """
    card = read_model_card(model)
    source = source_of(model, card)
    examples = [record for batch in checking.probes(source.tokenizer, card) for record in batch]
    write_int8(source, examples, folder / "model.onnx")
    return _predictor_of(folder, card, threads)


def _loss(card: Card, metric: str | None, gold: list[Record], in_fp32: Predictor, in_int8: Predictor) -> Loss:
    task = get_task(card.task)
    labels = sorted({*card.labels, *task.labels_in(gold)})
    task = task.judged_by(metric, labels)

    def answers_of(predictor: Predictor) -> list[Record]:
        return [one | {"id": row["id"]} for row, one in zip(gold, predictor(gold), strict=True)]

    before, after = answers_of(in_fp32), answers_of(in_int8)
    fp32, int8 = (task.score(gold, answers, labels)[task.metric()] for answers in (before, after))
    changed = [one for one, other in zip(before, after, strict=True) if one[task.key] != other[task.key]]
    return Loss(task.metric(), fp32, int8, len(gold), len(changed))


def _write(source: ExportSource, card: Card, folder: Path, curve: Curve | None) -> None:
    """Write all of an export but its graph."""
    libraries = {"numpy", "onnxruntime"}
    for name, tokenizer in source.graph.tokenizers.items():
        tokenizer.export(folder, name)
        libraries.add(tokenizer.library)
    about = card.model_dump(include={"task", "fingerprint", "sample"}) | {"columns": learnt_columns(card)}
    write_json(folder / ABOUT, about | source.graph.settings | {"cuts": curve.cuts if curve else None})
    needed = "".join(f"{name}>={version(name)}\n" for name in sorted(libraries))
    write_text(folder / "requirements.txt", needed)
    shutil.copyfile(abstaining.__file__, folder / "abstaining.py")
    shutil.copyfile(standalone.__file__, folder / "predict.py")
