"""Read a file for a task of the user's own, whose class says how a cell gives an answer."""

from functools import cached_property
from typing import Any

from headtohead.consent import import_class
from headtohead.data.intake.options import ReadOptions
from headtohead.data.intake.table import cell_at, string
from headtohead.data.intake.tasks.base import FileRows, Settled, TaskIntake
from headtohead.errors import UserError


class OwnIntake(TaskIntake):
    name: str

    def __init__(self, name: str) -> None:
        self.name = name

    @cached_property
    def _task(self) -> Any:
        """The user's `Task`. Importing it runs their code, so that waits until answers are read."""
        return import_class(self.name)()

    def with_defaults(self, options: ReadOptions) -> ReadOptions:
        return options.updated(label=self._task.key) if options.label is None else options

    def add_answers(self, file: FileRows) -> Settled:
        table, column = file.table, file.columns.label
        if not isinstance(column, int):
            raise UserError(f"{table.path}: for a task of your own, --label is the one column of answers.")
        for (number, cells), record in zip(file.rows, file.records, strict=True):
            cell = cell_at(cells, column)
            with table.at(number):
                given = cell if isinstance(cell, list) else string(cell, "the answer")
            try:
                record[self._task.key] = self._task.read_answer(given, record)
            except ValueError as error:
                raise table.error(number, error) from None
        return Settled(self, {})
