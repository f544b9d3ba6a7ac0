"""Stream the cells of a workbook's sheet, as text.

openpyxl reads the workbook, its numbers and its dates. Strings are taken straight from the XML, since its own
way takes three times as long. Its stream also leaves out merged cells and formulas that have no value.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, Any
from xml.etree.ElementTree import Element, iterparse

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import column_index_from_string
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from headtohead.intake.header import GridRow
from headtohead.intake.table import Formula, Unusable, shown, to_cell

_ROW, _ITEM, _TEXT, _RUN, _INLINE, _VALUE, _FORMULA = (
    f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("row", "si", "t", "r", "is", "v", "f")
)
_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)"')
_NO_VALUE = "is a formula with no value. Save the file in a spreadsheet program, or store it as text."


class _Uncomputed(Formula, Unusable):
    pass


class BookReader(ExcelReader):
    def read_strings(self) -> None:
        if (part := self.package.find(SHARED_STRINGS)) is not None:
            with self.archive.open(part.PartName[1:]) as source:
                self.shared_strings = [_string(item) for item in _elements(source, _ITEM)]


def sheet_rows(sheet: Any) -> Iterator[GridRow]:
    """The rows that aren't blank, less their last empty cells. A cell merged downwards is in each row."""
    merges = _merges(sheet)
    merged: dict[int, tuple[int, str]] = {}
    book, number = sheet.parent, 0
    with sheet._get_source() as source:
        formats = {"date_formats": book._date_formats, "timedelta_formats": book._timedelta_formats}
        parser = WorkSheetParser(source, sheet._shared_strings, True, book.epoch, **formats)
        for row in _elements(source, _ROW):
            number = int(float(row.get("r") or number + 1))
            cells: list[str] = []
            column = -1
            for cell in row:
                letters = cell.get("r", "").rstrip("0123456789")
                column = column_index_from_string(letters) - 1 if letters else column + 1
                if text := _text(cell, sheet, parser):
                    _put(cells, column, text)
            for column, last in merges.get(number, {}).items():
                merged[column] = last, cells[column] if column < len(cells) else ""
            if any(map(str.strip, cells)):
                for column, (last, text) in merged.items():
                    if text and number <= last:
                        _put(cells, column, text)
                yield number, cells


def _elements(source: IO[bytes], tag: str) -> Iterator[Element]:
    for _, element in iterparse(source):
        if element.tag == tag:
            yield element
            element.clear()


def _string(item: Element) -> str:
    """Plain text and runs of rich text, but not the phonetic guides beside them."""
    text = item.findtext(_TEXT, "")
    for run in item.findall(_RUN):
        text += run.findtext(_TEXT, "")
    return _plain(text)


def _plain(text: str) -> str:
    return (unescape(text) if "_x" in text else text).replace("\r\n", "\n").replace("\r", "\n")


def _text(cell: Element, sheet: Any, parser: Any) -> str:
    kind, stored = cell.get("t"), cell.findtext(_VALUE, "")
    if kind == "inlineStr":
        return "" if (item := cell.find(_INLINE)) is None else _string(item)
    if kind == "s":
        return sheet._shared_strings[int(stored)] if stored else ""
    if kind == "str":
        return _plain(stored)
    # For want of a value, openpyxl stores none and XlsxWriter stores 0.
    if kind in (None, "n") and stored in ("", "0") and (written := cell.findtext(_FORMULA)) is not None:
        formula = Formula(stored) if stored else _Uncomputed(_NO_VALUE)
        formula.written = f"={written}"
        return formula
    parsed = ReadOnlyCell(sheet, **parser.parse_cell(cell))
    value = parsed.value
    if parsed.data_type == "e":
        return Unusable(f"is the error {shown(str(value))}. Correct the cell.")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int) and value >= 0 and set(digits := parsed.number_format or "") == {"0"}:
        return str(value).zfill(len(digits))  # 1 shown as 01 is 01.
    return str(to_cell(value))


def _merges(sheet: Any) -> dict[int, dict[int, int]]:
    """`first row: {column: last row}`. They are stored after the rows, so they need a pass of their own."""
    merges: defaultdict[int, dict[int, int]] = defaultdict(dict)
    with sheet._get_source() as source:
        text = b""
        while chunk := source.read(2**20):
            text = text[-100:] + chunk
            for letters, first, last in _MERGE.findall(text):
                merges[int(first)][column_index_from_string(letters.decode()) - 1] = int(last)
    return merges


def _put(cells: list[str], column: int, text: str) -> None:
    if column == len(cells):
        cells.append(text)
    else:
        cells += [""] * (column + 1 - len(cells))
        cells[column] = text
