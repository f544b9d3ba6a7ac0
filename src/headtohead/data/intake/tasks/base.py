"""What `intake` asks of a task."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from headtohead.data.intake import names
from headtohead.data.intake.columns import Chooser, Columns
from headtohead.data.intake.formats import Use
from headtohead.data.intake.labels import LabelType
from headtohead.data.intake.options import ReadOptions
from headtohead.data.intake.pool import LabelCounts, Pool, Problem
from headtohead.data.intake.table import RawTable, Row
from headtohead.data.records import Record, labels_of
from headtohead.errors import UserError


@dataclass(frozen=True)
class FileRows:
    """A file that is being read: its rows, and a record for each, to which the task adds the answer."""

    table: RawTable
    rows: list[Row]
    records: list[Record]
    columns: Columns
    options: ReadOptions
    use: Use


class Settled(NamedTuple):
    """What reading the answers has shown."""

    task: "TaskIntake"
    options: dict[str, Any]
    label_type: LabelType = "string"


class TaskIntake(ABC):
    """How a file gives one task's rows, and what can be wrong with them. The defaults suit a single text."""

    name: str | None
    """The name that `--task` takes. It is None while the file has yet to show the task."""
    text_key = "text"
    """The key under which a record holds what `--text` chooses."""
    groups_by_text = False
    """Whether rows share their texts, as questions share a passage, so that each text is a group."""
    cuts_long_texts = False
    """Whether models read only a part of a long text."""
    fewest_labels = 0
    """With fewer different labels than this in training, there is nothing to learn."""

    # What messages call things.
    answer_noun = "label"
    group_noun = "group"
    usable_row_noun = "row"

    # Choosing the columns.

    def recognises(self, chooser: Chooser, given: Columns) -> bool:
        """Return whether the columns alone show that a file is for this task."""
        return False

    def answer_names(self) -> list[Collection[str]]:
        """Return the sets of names that the answers of a scored file may have, the likeliest first."""
        return [names.LABEL, names.ANSWER]

    def with_defaults(self, options: ReadOptions) -> ReadOptions:
        """Return the options, with the task's own defaults for a file that has answers."""
        return options

    def choose_columns(self, chooser: Chooser, given: Columns) -> Columns:
        """Return the `given` columns, with the others that the task needs."""
        if given.question is not None:
            raise UserError(f"--question is for the task qa, not {self.name}. Leave out one of the two.")
        return replace(given, text=given.text or chooser.guess_text())

    def refuse_other_task(self, chooser: Chooser, columns: Columns | None) -> None:
        """Refuse a training file that is plainly for another task. `columns` is None if none were found."""
        return

    # Reading the answers.

    @abstractmethod
    def add_answers(self, file: FileRows) -> Settled:
        """Give each record its answer."""

    def for_training(self, file: FileRows) -> FileRows:
        """Return the file without the rows that are no part of a data set."""
        return file

    # Finding problems.

    def texts_of(self, record: Record) -> Sequence[str]:
        """Return the texts that a model reads, none of which should be blank."""
        return [record[self.text_key]]

    def answers_of(self, record: Record) -> Sequence[str]:
        """Return the right answers, on which the copies of a row should agree."""
        return labels_of(record)

    def problems(self, rows: Pool, counts: LabelCounts) -> Iterable[Problem]:
        """Return the problems that only this task's data can have."""
        return ()
