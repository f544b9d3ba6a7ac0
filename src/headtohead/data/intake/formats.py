"""Open a user's file as a table, going by its content more than by its name."""

import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Literal

from headtohead.data import limits
from headtohead.data.intake.delimited import read_delimited
from headtohead.data.intake.labelling_tools import adapted, read_fasttext
from headtohead.data.intake.objects import read_json, read_objects, read_parquet
from headtohead.data.intake.options import Format, ReadOptions
from headtohead.data.intake.table import RawTable, Row
from headtohead.data.text import TextFile, first_bytes, open_text, shown, some
from headtohead.errors import UserError

Source = Path | tuple[str, object]
"""A file, or Python's data with the name that messages call it by."""
Use = Literal["training", "texts", "gold", "predictions"]

_ZIP_START, _PARQUET_START = b"PK\x03\x04", b"PAR1\x15"
_REFUSED = {
    rb"\xd0\xcf\x11\xe0": "an old xls workbook, or has a password. Save it as xlsx or CSV, with no password",
    rb"\x1f\x8b": "compressed with gzip. Unpack it first",
    rb"BZh\d1AY": "compressed with bzip2. Unpack it first",
    rb"\xfd7zXZ": "compressed with xz. Unpack it first",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it first",
    rb"7z\xbc\xaf": "a 7z archive. Unpack it first",
    rb"Rar!\x1a": "a RAR archive. Unpack it first",
    rb"(?s).{256}\x00ustar": "a tar archive. Unpack it first",
    rb"ARROW1\x00|\xff\xff\xff\xff": "an Arrow file. Save its table as Parquet",
    rb"SQLite format 3\x00": "an SQLite database. Save its table as CSV",
    rb"\x89PNG": "a picture, not a table of texts",
    rb"%PDF-": "a PDF. Save its table as CSV or xlsx",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch its content with `git lfs pull`",
    rb"<!DOCTYPE": "a web page. Download the file itself, or save its table as CSV",
    rb"<\?xml": "XML. Save its table as CSV or xlsx",
}
"""What a file is if it starts with such bytes, and what to do about it."""
_ZIPPED_DOCUMENTS = {
    "content.xml": "an OpenDocument file",
    "word/document.xml": "a Word document",
    "xl/workbook.bin": "an xlsb workbook",
    "Index/Document.iwa": "a Numbers document",
}
"""What a zip archive is if it has such a member."""
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(r'(\[\s*){0,2}\{\s*"(?:[^"\\]|\\.)*"\s*:|\[\s*"(?:[^"\\]|\\.)*"\s*,\s*"')
_FASTTEXT_START = re.compile(r'(.* )?__label__[^\s,]+( |\n|$)|"__label__[^\s,"]+ ')
_LAYOUT_OPTIONS = {
    "encoding": ("csv", "json", "fasttext"),
    "delimiter": ("csv",),
    "quotes": ("csv",),
    "sheet": ("xlsx",),
    "header": ("csv", "xlsx"),
}
"""The formats to which each option applies."""
_CELL_BYTES = 8
"""The memory that a cell takes even when it is empty."""


def open_table(source: Source, options: ReadOptions, use: Use) -> RawTable:
    if isinstance(source, Path):
        table = _open_file(source, options, use)
    else:
        table = read_objects(*source, bare="text" if use == "texts" else "value")
    table.rows = _within_limits(table, table.rows)
    if use == "predictions":
        return table
    return adapted(table, labelled=use != "texts")


def _open_file(path: Path, options: ReadOptions, use: Use) -> RawTable:
    if path.is_dir():
        raise UserError(
            f"{path} is a folder. If it has a file or a folder for each class, make one table of them, "
            "with a `text` column and a `label` column. Otherwise name one file in it."
        )
    start = first_bytes(path)
    form = options.format or _binary_format(path, start)
    if form == "xlsx":
        # openpyxl takes longer to import than a small CSV file takes to read.
        from headtohead.data.intake.workbooks import read_workbook

        table = read_workbook(path, options)
    elif form == "parquet":
        table = read_parquet(path, name_classes=options.class_names != [])
    else:
        file = open_text(path, options.encoding)
        form = form or _text_format(file)
        if form == "json":
            table = read_json(file, predictions=use == "predictions")
        elif form == "fasttext":
            table = read_fasttext(file)
        else:
            table = read_delimited(file, options)
        table.layout["encoding"] = file.encoding
        table.is_encoding_guessed = file.is_guessed
        table.notes = [*file.notes(), *table.notes]
    table.layout["format"] = form
    for option, forms in _LAYOUT_OPTIONS.items():
        if getattr(options, option) is not None and form not in forms:
            table.notes.append(f"--{option} is ignored, as it doesn't apply to {table.kind}.")
    return table


def _binary_format(path: Path, start: bytes) -> Format | None:
    """Return the format that a file's first bytes show, or None for text. Refuse what we don't read."""
    if start.startswith(_ZIP_START):
        _refuse_other_zip(path)
        return "xlsx"
    if start.startswith(_PARQUET_START):
        return "parquet"
    for pattern, what in _REFUSED.items():
        if re.match(pattern, start):
            raise UserError(f"{path} is {what}.")
    return None


def _refuse_other_zip(path: Path) -> None:
    """Refuse a zip archive unless it is an xlsx workbook, which is one too."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [name for name in archive.namelist() if not name.endswith("/")]
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise UserError(
            f"{path} is damaged: it is a workbook or a zip archive that can't be opened."
        ) from None
    for member, what in _ZIPPED_DOCUMENTS.items():
        if member in members:
            raise UserError(f"{path} is {what}. Save its table as CSV or xlsx.")
    if "[Content_Types].xml" not in members and not any(name.startswith("xl/") for name in members):
        listed = some([shown(name) for name in members], 3) or "no file"
        raise UserError(f"{path} is a zip archive, which holds {listed}. Unpack it first.")


def _text_format(file: TextFile) -> Format:
    first_lines = islice(filter(str.strip, file.lines()), 5)
    start = "".join(first_lines).lstrip()[:1000]
    if file.path.suffix.lower() in _JSON_SUFFIXES or _JSON_START.match(start):
        return "json"
    return "fasttext" if _FASTTEXT_START.match(start) else "csv"


def _within_limits(table: RawTable, rows: Iterator[Row]) -> Iterator[Row]:
    """Pass the rows on, and refuse them once they are too many or too large.

    The file's own size is no bound, since a packed file may hold one long text many times over.
    """
    total = 0
    for count, row in enumerate(rows, start=1):
        number, cells = row
        size = sum(map(len, cells))
        total += size + _CELL_BYTES * len(cells)
        if size > limits.ROW_CHARACTERS:
            raise table.error(number, limits.TOO_LONG)
        if count > limits.ROWS:
            raise UserError(f"{table.path} {limits.TOO_MANY_ROWS}")
        if total > limits.FILE_BYTES:
            raise UserError(f"{table.path}, unpacked, {limits.TOO_LARGE}")
        yield row
