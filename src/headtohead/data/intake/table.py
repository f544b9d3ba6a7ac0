"""The one shape that every format is read into: named columns, and a stream of numbered rows."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, time
from pathlib import Path
from typing import Any

from headtohead.data import limits
from headtohead.data.json_values import BadRecord
from headtohead.data.text import shown, some
from headtohead.errors import UserError

Cell = str | list[Any]
Row = tuple[int, Sequence[Cell]]
"""The number by which the user can find a row, and its cells, which may be fewer than the columns."""

HEAD_ROWS = 1000
"""How many rows are looked at to work out a layout."""


class Unusable(str):
    """A cell that has no value. Its text is the reason, which is an error only if the column is used."""


class Formula(str):
    """A formula that no spreadsheet program has computed.

    A script that writes a workbook stores any text that starts with "=" in this way.
    """

    written: str


class Unlabelled(str):
    """An empty cell which says that the row's label is unknown, and not that no label applies."""

    why: str
    """The end of the sentence "Left out 2 rows …"."""


def unlabelled(why: str) -> Unlabelled:
    cell = Unlabelled()
    cell.why = why
    return cell


class _Missing(str):
    pass


MISSING = _Missing()
"""A cell that a row lacks, or that is null. It equals the empty string."""


class Typed(str):
    """A number, a date or the like as text, with the value to write back."""

    value: object


def typed(text: str, value: object) -> Typed:
    cell = Typed(text)
    cell.value = value
    return cell


@dataclass
class RawTable:
    path: Path
    kind: str
    """The format, in words."""
    unit: str
    """What a row's number counts: line, row or record."""
    columns: list[str] = field(default_factory=list)
    """In JSON, this grows as rows bring new keys."""
    rows: Iterator[Row] = field(default_factory=lambda: iter(()))
    layout: dict[str, Any] = field(default_factory=dict)
    """The options that reading it has settled."""
    notes: list[str] = field(default_factory=list)
    """Guesses made and rows passed over, which the user should know of."""
    roles: dict[str, Any] = field(default_factory=dict)
    """The options that a labelling tool's format implies, unless the user gives others."""
    is_encoding_guessed: bool = False
    may_be_prose: bool = False
    """Whether the delimiter, which was guessed, could be punctuation in one text a line."""
    class_names: dict[str, list[str]] = field(default_factory=dict)
    """For each column whose classes the file stores as numbers, their names. The cells hold the names."""
    has_imported_columns: bool = False
    """Whether a labelling tool has put what was imported beside what the annotators chose."""
    may_be_unannotated: bool = False
    """Whether a row without labels may be one that nobody has annotated yet."""

    @contextmanager
    def at(self, number: int) -> Iterator[None]:
        """Turn a `BadRecord` into an error that names the file and the row."""
        try:
            yield
        except BadRecord as error:
            raise self.error(number, error) from None

    def error(self, number: int, message: object) -> UserError:
        return UserError(f"{self.path}, {self.unit} {number}: {message}")

    def note_left_out(self, why: str, numbers: Sequence[int]) -> None:
        if numbers:
            self.notes.append(
                f"Left out {counted(len(numbers), 'row')} {why}: {numbered(self.unit, numbers)}."
            )

    def note_moved_answers(self, count: int) -> None:
        if count:
            self.notes.append(f"Moved the start of {counted(count, 'answer')} to where the text is.")


def cell_at(cells: Sequence[Cell], column: int) -> Cell:
    return cells[column] if column < len(cells) else MISSING


def to_cell(value: object, depth: int = 1) -> Any:
    """Spell a value as a CSV file would, so that 1, 1.0 and "1" are the same. Lists and dicts stay such."""
    if isinstance(value, str):
        return value
    if hasattr(value, "tolist"):  # NumPy's
        value = value.tolist()
    if value is None or type(value).__name__ in ("NAType", "NaTType"):  # pandas' own nulls
        return MISSING
    if isinstance(value, bool):
        return typed(str(value).lower(), value)
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        return typed(str(int(value) if value.is_integer() else value), value)
    if isinstance(value, list | tuple | set | dict):
        if depth >= limits.NESTING:
            raise BadRecord(limits.TOO_DEEP)
        if isinstance(value, dict):
            return {key: to_cell(item, depth + 1) for key, item in value.items()}
        return [to_cell(item, depth + 1) for item in value]
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return Unusable("holds bytes that aren't UTF-8 text. Store it as a string.")
    if isinstance(value, datetime) and value.time() == time():
        return typed(str(value.date()), value)
    return typed(str(value), value)


def string(cell: object, what: str) -> str:
    """Return the cell as a string that can be written out again, or refuse it, calling it `what`."""
    if isinstance(cell, Unusable):
        raise BadRecord(f"{what} {cell}")
    if not isinstance(cell, str):
        found = "a list" if isinstance(cell, list) else "an object"
        raise BadRecord(f"{what} is {found}. Write one string, or choose another column.")
    if not cell.isascii():
        try:
            cell.encode()
        except UnicodeEncodeError as error:
            raise BadRecord(f"{what} holds half a character, {cell[error.start]!r}. Remove it.") from None
    return str(cell)


def shown_column(name: str) -> str:
    """Return a phrase such as "column 2" or "column 'text'"."""
    return f"column {name if name.isdecimal() else shown(name)}"


def counted(count: int, noun: str) -> str:
    """Return a phrase such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def numbered(unit: str, numbers: Sequence[object]) -> str:
    """Return a phrase such as "line 4" or "lines 4, 9"."""
    return f"{unit}{'' if len(numbers) == 1 else 's'} {some(numbers)}"
