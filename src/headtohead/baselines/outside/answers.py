"""Answers that something else gave for the data set's rows. Nothing is trained."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from headtohead.baselines.outside.kinds import Answers
from headtohead.baselines.outside.ties import Ties
from headtohead.data.intake import predictions
from headtohead.data.intake.dataset import FileReading
from headtohead.data.intake.options import NONE, ReadOptions
from headtohead.data.intake.reading import stream_texts
from headtohead.data.prepared import Prepared
from headtohead.data.records import Record
from headtohead.data.text import shown, some
from headtohead.errors import UserError
from headtohead.experiment.trained import Trained, TrainingRecord, TrainingSpec, as_outputs
from headtohead.experiment.workspace import Workspace
from headtohead.files import digest
from headtohead.scoring.tasks import get_task

GIVE_TEXTS = "Give each answer its text, in a column beside it."


class Matched(NamedTuple):
    predictions: list[Record]
    """One for each record, null where the file has none."""
    notes: list[str]
    """What the user should be told."""
    ties: Ties
    """To keep for the next reading."""


def matched(
    path: Path,
    column: str | None,
    records: Sequence[Record],
    options: ReadOptions,
    ties: Ties,
    source: Path | None = None,
    other_ties: Sequence[Ties] = (),
) -> Matched:
    """Find each record's answer in the file.

    `options` are how the records were read, and `source` is their file, if that is at hand.
    `other_ties` are those of the data set's other files of answers, one of which may have been renamed.
    """
    task, has_ids = get_task(options.task or ""), options.id != NONE
    labels = task.labels_in(records)
    try:
        reading = predictions.read_predictions(path, options, labels, column)
        rows = records
        if predictions.rests_on_ids(records, reading, has_ids):
            content = digest({one["id"]: one[task.key] for one in reading.records})
            ties = next((one for one in (ties, *other_ties) if one.answers == content), ties)
            if not has_ids and not ties.answers:
                _refuse_other_numbering(reading, source, options)
            ties = _renewed(ties, content, reading, records)
            rows = ties.as_answered(records, [one["id"] for one in reading.records])
        found, _ = predictions.align(rows, reading, has_ids, cure="Add one of the two.")
        if column is None:
            predictions.refuse_copy(records, found, reading)
    except UserError as error:
        raise UserError(str(error).replace("--prediction", f"--against NAME={path.name}:COLUMN")) from None
    given = [
        {"id": row["id"], task.key: one and one[task.key]} for row, one in zip(records, found, strict=True)
    ]
    count = len([one for one in given if one[task.key] is not None])
    if not count:
        raise UserError(f"{path} answers none of your rows, as they are now. {GIVE_TEXTS}")
    notes = [f"It answers {count:,} of the {len(records):,} rows.", *reading.notes]
    if foreign := sorted(set(task.labels_in(given)) - set(labels)):
        notes.append(
            f"Your data has no such label as {some(list(map(shown, foreign)))}, so they earn nothing."
        )
    return Matched(given, notes, ties)


def _refuse_other_numbering(answers: FileReading, source: Path | None, options: ReadOptions) -> None:
    """Refuse row numbers that can't be those of the data's file."""
    numbers = [int(one["id"]) for one in answers.records if one["id"].isdecimal()]
    if 0 in numbers:
        raise UserError(f"{answers.path}: its ids start at 0, and your rows count from 1. {GIVE_TEXTS}")
    if source and numbers:
        rows = sum(1 for _ in stream_texts(source, options).records)
        if max(numbers) > rows:
            raise UserError(
                f"{answers.path} answers row {max(numbers):,}, and {source} has only {rows:,}, "
                f"so it was made for other rows. {GIVE_TEXTS}"
            )


def _renewed(ties: Ties, content: str, answers: FileReading, records: Sequence[Record]) -> Ties:
    if content != ties.answers and ties.rows_have_moved(records):
        raise UserError(
            f"{answers.path} has changed, and your rows have other ids than when it was first read, so it is "
            f"unclear which rows it answers. {GIVE_TEXTS} Or, if its ids are today's, rename the file."
        )
    return ties.renewed(content, records)


def matched_in(workspace: Workspace, recipe: Answers, data: Prepared) -> Matched:
    """Find the answer to each of `all` the records of a prepared data set."""
    records = list(data.records("all"))
    if len({row["id"] for row in records}) < len(records):
        # Each file of a ready-made split counts its rows from 1. The answers' ids are those of the test rows.
        pairs = zip(records, data.splits, strict=True)
        records = [row if split == "test" else row | {"id": f"{split} {row['id']}"} for row, split in pairs]
    read = data.card.settings.get("read", {})
    options = ReadOptions(**read | data.columns | {"task": data.card.task})
    own = workspace.ties(data.folder.name, recipe.path, recipe.column)
    others = [Ties.read(path) for path in sorted(own.parent.glob(f"{data.folder.name}-*.json"))]
    file = workspace.root / recipe.path
    return matched(file, recipe.column, records, options, Ties.read(own), other_ties=others)


def train(spec: TrainingSpec) -> Trained:
    recipe, data = spec.plan.recipe, spec.data
    assert isinstance(recipe, Answers)
    given = matched_in(Workspace(spec.root), recipe, data).predictions
    outputs = {
        split: as_outputs([one for one, own in zip(given, data.splits, strict=True) if own == split])
        for split in spec.predicted
    }
    return Trained(TrainingRecord(seconds=0, parameters=0, hardware="elsewhere", chosen={}), outputs)
