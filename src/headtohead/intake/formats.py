"""Open a user's file as a table, going by its content more than by its name."""

import re
from collections.abc import Iterator
from pathlib import Path

from headtohead.errors import UserError
from headtohead.intake import limits
from headtohead.intake.decoding import open_text
from headtohead.intake.delimited import read_delimited
from headtohead.intake.json_files import read_json
from headtohead.intake.options import Format, ReadOptions
from headtohead.intake.table import Row, Table

_BINARY: dict[bytes, Format] = {b"PK\x03\x04": "xlsx", b"PAR1\x15": "parquet"}
_REFUSED = {
    b"\xd0\xcf\x11\xe0": "an old xls workbook, or has a password. Save it as xlsx or CSV, with no password",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"\xfd7zXZ": "compressed with xz. Unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it first",
    b"%PDF-": "a PDF. Save its table as CSV or xlsx",
    b"version https://git-lfs": "a Git LFS pointer. Fetch its content with `git lfs pull`",
    b"<!DOCTYPE": "a web page. Download the file itself, or save its table as CSV",
    b"<?xml": "XML. Save its table as CSV or xlsx",
}
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(r'(\[\s*){0,2}\{\s*"(?:[^"\\]|\\.)*"\s*:')
_LAYOUT_OPTIONS = {
    "encoding": ("csv", "json"),
    "delimiter": ("csv",),
    "quotes": ("csv",),
    "sheet": ("xlsx",),
    "header": ("csv", "xlsx"),
}


def open_table(path: Path, options: ReadOptions) -> Table:
    start = first_bytes(path)
    form = options.format or next((form for mark, form in _BINARY.items() if start.startswith(mark)), None)
    if form is None and (
        what := next((what for mark, what in _REFUSED.items() if start.startswith(mark)), None)
    ):
        raise UserError(f"{path} is {what}.")
    # openpyxl and pyarrow each take longer to import than a small CSV file takes to read.
    if form == "xlsx":
        from headtohead.intake.workbooks import read_workbook

        table = read_workbook(path, options)
    elif form == "parquet":
        from headtohead.intake.parquet import read_parquet

        table = read_parquet(path)
    else:
        file = open_text(path, options.encoding)
        if form is None:
            form = (
                "json"
                if path.suffix.lower() in _JSON_SUFFIXES or _JSON_START.match(file.start(1000))
                else "csv"
            )
        table = read_json(file) if form == "json" else read_delimited(file, options)
    table.layout["format"] = form
    for option, forms in _LAYOUT_OPTIONS.items():
        if getattr(options, option) is not None and form not in forms:
            table.notes.append(f"--{option} is ignored, as it doesn't apply to {table.kind}.")
    table.rows = _within_limits(table, table.rows)
    return table


def first_bytes(path: Path) -> bytes:
    """Refuses what is no readable file, or is too large."""
    try:
        if path.is_dir():
            raise UserError(f"{path} is a folder. Name a file in it.")
        size = path.stat().st_size
        if not path.is_file():
            raise UserError(f"{path} is a pipe or a device, which can't be read twice. Save it as a file.")
        if size > limits.FILE_BYTES:
            raise UserError(f"{path} {limits.TOO_LARGE}")
        with path.open("rb") as file:
            return file.read(32)
    except FileNotFoundError:
        raise UserError(f"{path} doesn't exist. Check the path.") from None
    except OSError as error:
        raise UserError(f"{path} can't be read: {error.strerror}. Check its path and permissions.") from None


def _within_limits(table: Table, rows: Iterator[Row]) -> Iterator[Row]:
    total = 0
    for count, row in enumerate(rows, start=1):
        size = sum(map(len, row[1]))
        # A cell costs memory even when empty, and a packed file may hold one long text many times over.
        total += size + 8 * len(row[1])
        if size > limits.ROW_CHARACTERS:
            raise table.error(row[0], limits.TOO_LONG)
        if count > limits.ROWS:
            raise UserError(f"{table.path} {limits.TOO_MANY_ROWS}")
        if total > limits.FILE_BYTES:
            raise UserError(f"{table.path}, unpacked, {limits.TOO_LARGE}")
        yield row
