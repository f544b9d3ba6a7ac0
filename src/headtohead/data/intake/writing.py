"""Write rows as CSV, xlsx, Parquet or JSON Lines, so that a user's text stays text wherever it is opened."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from headtohead.console import warn
from headtohead.data.intake import names
from headtohead.data.intake.objects import read_objects
from headtohead.data.intake.reading import Stream
from headtohead.data.intake.table import MISSING, Cell, Formula, Typed, Unusable, cell_at, counted
from headtohead.data.records import Record
from headtohead.errors import UserError
from headtohead.files import replacing

Rows = Sequence[Sequence[Any]]

SHEET_ROWS, CELL_CHARACTERS = 1_048_576, 32_767

# What JSON may hold unescaped, but a terminal would act on or a reader of lines would break at.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NO_XML = re.compile("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_FORMULA = re.compile(r"(?![-+]?\d+([.,]\d+)?\Z)(\s*[-=+@＝＋－＠]|[\t\r])")
_encode = json.JSONEncoder(ensure_ascii=False, default=str).encode


def json_line(record: Mapping[str, Any]) -> str:
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", _encode(record)) + "\n"


def inert(text: str) -> str:
    """Put an apostrophe before a CSV cell that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def check_writable(path: Path, source: Path | None = None) -> None:
    """Refuse a path that no table can be written to, or that is the file being read."""
    if path.suffix.lower() not in _WRITERS:
        raise UserError(f"{path}: its ending chooses the format. End it in {', '.join(_WRITERS)}.")
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a new file.")
    if source and path.exists() and source.exists() and path.samefile(source):
        raise UserError(f"{path} is the file being read. Name a new file.")


def write_table(path: Path, columns: Sequence[str], rows: Rows) -> None:
    """Write a table in the format that the path's ending names, whole or not at all."""
    check_writable(path)
    with replacing(path) as partial:
        _WRITERS[path.suffix.lower()](partial, columns, rows)


def save_data(source: tuple[str, object], path: Path) -> None:
    """Save Python's data, such as a DataFrame, as a file that reads the same."""
    table = read_objects(*source)
    rows = [cells for _, cells in table.rows]
    write_table(path, table.columns, [_filled(cells, len(table.columns)) for cells in rows])


def write_answers(path: Path, stream: Stream, answer: Callable[[Iterable[Record]], Iterable[Record]]) -> int:
    """Write the stream's own columns, then those that `answer` gives. Return the number of rows.

    Where the file has its own labels, or a column of the same name, ours starts with `predicted_`.
    A blank row stays blank.
    """
    check_writable(path, stream.table.path)
    pairs = list(stream.pairs)
    answers = list(answer(record for _, record in pairs))
    own = stream.table.columns
    taken = set(map(names.fold, own))
    for synonyms in (names.LABEL, names.ANSWER):
        if synonyms & taken:  # Beside a column `labels`, our `label` would pass for the user's too.
            taken |= synonyms
    kept = [f"earlier_{name}" if names.fold(name) in names.PREDICTION else name for name in own]
    added = [f"predicted_{key}" if key in taken else key for key in answers[0]]
    rows = []
    for ((_, cells), _), given in zip(pairs, answers, strict=True):
        answered = [value if any(cells) else None for value in given.values()]
        rows.append([*_filled(cells, len(own)), *answered])
    write_table(path, _distinct([*kept, *added]), rows)
    return len(rows)


def _filled(cells: Sequence[Cell], width: int) -> list[Cell]:
    """Return a row with a cell for each column, as a short row lacks its last ones."""
    return [cell_at(cells, column) for column in range(width)]


def _distinct(columns: Sequence[str]) -> list[str]:
    """Return the names, with its column's number added to each that repeats an earlier one."""
    return [name if name not in columns[:at] else f"{name}_{at + 1}" for at, name in enumerate(columns)]


def _value(cell: object) -> Any:
    """Return a cell's value as its file had it."""
    if isinstance(cell, list):
        return list(map(_value, cell))
    if isinstance(cell, dict):
        return {key: _value(item) for key, item in cell.items()}
    if isinstance(cell, Formula):
        return cell.written
    if cell is MISSING or isinstance(cell, Unusable):
        return None
    return cell.value if isinstance(cell, Typed) else cell


def _text(value: object) -> str:
    """Spell a value as one cell. Labels are joined by commas or, if that is ambiguous, written as JSON."""
    if not isinstance(value, list | dict):
        return "" if value is None else str(value)
    is_plain = isinstance(value, list) and all(re.fullmatch(r"[^\W\d][\w ./-]*", str(one)) for one in value)
    return ",".join(map(str, value)) if is_plain else _encode(value)


def _write_csv(path: Path, columns: Sequence[str], rows: Rows) -> None:
    guarded = 0
    # Excel needs the byte-order mark to know UTF-8.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        for row in (columns, *rows):
            texts = [_text(_value(cell)) for cell in row]
            guarded += len([text for text in texts if _FORMULA.match(text)])
            writer.writerow(map(inert, texts))
    if guarded:
        warn(
            f"An apostrophe was put before {counted(guarded, 'cell')} that a spreadsheet would run as a "
            "formula. To keep them as they are, write .xlsx, .parquet or .jsonl, which need none."
        )


def _write_lines(path: Path, columns: Sequence[str], rows: Rows) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json_line(dict(zip(columns, map(_value, row), strict=True))) for row in rows)


def _write_parquet(path: Path, columns: Sequence[str], rows: Rows) -> None:
    import pyarrow
    from pyarrow.parquet import write_table

    def array(column: int) -> Any:
        values = [_value(row[column]) for row in rows]
        if any(not isinstance(value, str | None) for value in values):
            values = [None if value == "" else value for value in values]
        try:
            return pyarrow.array(values)
        except (pyarrow.ArrowException, OverflowError):  # A column has one type.
            return pyarrow.array([None if value is None else _text(value) for value in values])

    write_table(pyarrow.table(list(map(array, range(len(columns)))), names=list(columns)), path)


def _write_workbook(path: Path, columns: Sequence[str], rows: Rows) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def stored(cell: object) -> Any:
        value = _value(cell)
        # A sheet has no time zones, and rounds a number to 15 digits.
        if isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15):
            return value
        if isinstance(value, date) and not getattr(value, "tzinfo", None):
            return value
        text = WriteOnlyCell(sheet, _NO_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", _text(value)))
        text.data_type = "s"
        return text if text.value else None

    if len(rows) >= SHEET_ROWS or any(len(_text(cell)) > CELL_CHARACTERS for row in rows for cell in row):
        raise UserError(
            f"A sheet holds {SHEET_ROWS:,} rows, and a cell {CELL_CHARACTERS:,} characters. Write CSV."
        )
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    for row in (columns, *rows):
        sheet.append(list(map(stored, row)))
    book.save(path)


_WRITERS = {".csv": _write_csv, ".xlsx": _write_workbook, ".parquet": _write_parquet, ".jsonl": _write_lines}
