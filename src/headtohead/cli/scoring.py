"""What `score` and `verdict` share: their options, and reading the files that those name."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from headtohead.console import warn
from headtohead.data.json_values import read_values
from headtohead.data.records import Record, match, name_some, read_labels, records_from
from headtohead.errors import UserError

if TYPE_CHECKING:
    from headtohead.tasks import Task

GoldArgument = Annotated[
    Path, typer.Argument(metavar="GOLD", help="The right answers, as JSON Lines or, for qa, a SQuAD file.")
]
TaskOption = Annotated[str, typer.Option("--task", metavar="TASK", help="multilabel, classify or qa.")]
LabelsOption = Annotated[
    Path | None,
    typer.Option(
        "--labels",
        metavar="FILE",
        help="The label set, one a line. By default, what the gold and the predictions hold or score.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Records hold no cycles, and searching them for some takes a third of the time to read large files."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_collector_paused()
def read_inputs(
    task: "Task", gold_file: Path, prediction_files: Sequence[Path], labels_file: Path | None
) -> tuple[list[Record], dict[Path, list[Record]], list[str]]:
    """The gold records, each file's predictions in the gold's order, and the label set."""
    if labels_file is not None and not task.has_labels:
        raise UserError(f"The task {task.name} has no labels. Leave out --labels.")
    listed = None if labels_file is None else read_labels(labels_file)
    gold = task.read_gold(gold_file, listed)
    predictions: dict[Path, list[Record]] = {}
    scored: set[str] = set()
    for path in dict.fromkeys(prediction_files):
        records, keys = _read_predictions(task, path, listed)
        predictions[path] = match(gold, records, path)
        # Another tool's `scores` may be by something other than labels, as in {"confidence": 0.9}.
        if keys and keys.issuperset(task.labels_in(records) or task.labels_in(gold)):
            scored |= keys
    used = task.labels_in(gold, *predictions.values())
    # Both warnings catch a slip that would lower the scores unnoticed: a header, or "POS" for "pos".
    if listed is None:
        if never_gold := sorted(set(used) - set(task.labels_in(gold))):
            warn(f"Some predicted labels are nowhere in {gold_file}: {name_some(never_gold)}.")
    elif unused := sorted(set(listed) - set(used)):
        warn(f"Labels in {labels_file} that no record uses count 0 in macro scores: {name_some(unused)}.")
    return gold, predictions, listed or sorted({*used, *scored})


def _read_predictions(task: "Task", path: Path, listed: list[str] | None) -> tuple[list[Record], set[str]]:
    """Also the keys of the first record's `scores`: a model's labels, which the report's means all count."""
    if not task.has_labels:
        return task.read_predictions(path, listed), set()
    first = list(islice(values := read_values(path), 1))
    records = records_from(chain(first, values), path, task.answer, listed)
    scores = first[0][1].get("scores")
    return records, set(scores) if isinstance(scores, dict) else set()
