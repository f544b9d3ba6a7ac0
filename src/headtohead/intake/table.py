"""The one shape that every format is read into: named columns, and a stream of numbered rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from pathlib import Path
from typing import Any

from headtohead.errors import UserError
from headtohead.intake import limits

Cell = str | list[Any]
Row = tuple[int, Sequence[Cell]]
"""The number by which the user can find a row, and its cells. It may have fewer than there are columns."""

HEAD_ROWS = 1000
"""How many rows are looked at to work out a layout."""
SHOWN_CHARACTERS = 40


class Unusable(str):
    """A cell that has no value, and holds the reason. It is an error only in a column that is used."""


class Formula(str):
    """A formula that no spreadsheet program has computed. Scripts store a text that starts with "=" so."""

    written: str


class _Missing(str):
    pass


MISSING = _Missing()
"""A cell that a row lacks. It equals the empty string."""


class BadCell(Exception):
    """What is wrong with a cell, and the cure. The reader adds the file and the row."""


@dataclass
class Table:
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

    def error(self, number: int, message: object) -> UserError:
        return UserError(f"{self.path}, {self.unit} {number}: {message}")


def cell_at(cells: Sequence[Cell], column: int) -> Cell:
    return cells[column] if column < len(cells) else MISSING


def to_cell(value: object, depth: int = 1) -> Any:
    """A typed value as a CSV file would spell it, so that 1, 1.0 and "1" are one. Lists stay lists."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return "" if math.isnan(value) else str(int(value) if value.is_integer() else value)
    if isinstance(value, list | tuple | dict):
        if depth >= limits.NESTING:
            raise BadCell(limits.TOO_DEEP)
        if isinstance(value, dict):
            return {key: to_cell(item, depth + 1) for key, item in value.items()}
        return [to_cell(item, depth + 1) for item in value]
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return Unusable("holds bytes that aren't UTF-8 text. Store it as a string.")
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)


def string(cell: object, what: str) -> str:
    """The cell as one string that can be written out again."""
    if isinstance(cell, Unusable):
        raise BadCell(f"{what} {cell}")
    if not isinstance(cell, str):
        found = "a list" if isinstance(cell, list) else "an object"
        raise BadCell(f"{what} is {found}. Write one string, or choose another column.")
    if not cell.isascii():
        try:
            cell.encode()
        except UnicodeEncodeError as error:
            raise BadCell(f"{what} holds half a character, {cell[error.start]!r}. Remove it.") from None
    return cell or ""


def shown(text: str) -> str:
    """A user's text, short and in quotes, with nothing in it that a terminal would act on."""
    return repr(text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}…")


def some(items: Sequence[object], at_most: int = 5) -> str:
    more = len(items) - at_most
    return ", ".join(map(str, items[:at_most])) + (f" and {more:,} more" if more > 0 else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def numbered(unit: str, numbers: Sequence[object]) -> str:
    """Such as "line 4" or "lines 4, 9"."""
    return f"{unit}{'' if len(numbers) == 1 else 's'} {some(numbers)}"
