"""Find the merged cells and uncomputed formulas of a sheet, which openpyxl leaves out when it streams one."""

import html
import re
from collections import defaultdict
from typing import IO

from openpyxl.utils import column_index_from_string

from headtohead.intake.table import Formula, Unusable

_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)"')
# For want of a value, openpyxl writes none and XlsxWriter writes 0. A computed text has t="str".
_FORMULA = re.compile(
    rb'<c r="([A-Z]{1,3})(\d+)"(?![^>]*t="str")[^>]*><f>([^<]*)</f>(?:<v ?/>|<v></v>|<v>(0)</v>)?</c>'
)
_OVERLAP = 2**17
"""More bytes than the 32,767 characters of the longest cell."""
_NO_VALUE = "is a formula with no value. Save the file in a spreadsheet program, or store it as text."


class _Uncomputed(Formula, Unusable):
    pass


class SheetMarks:
    def __init__(self, source: IO[bytes]) -> None:
        self._merges: defaultdict[int, dict[int, int]] = defaultdict(dict)
        self._formulas: defaultdict[int, dict[int, Formula]] = defaultdict(dict)
        self._open: dict[int, tuple[int, str]] = {}
        text = b""
        while chunk := source.read(2**21):
            text = text[-_OVERLAP:] + chunk
            for letters, first, last in _MERGE.findall(text):
                self._merges[int(first)][_column(letters)] = int(last)
            for letters, row, written, zero in _FORMULA.findall(text) if b"<f>" in text else ():
                formula = Formula("0") if zero else _Uncomputed(_NO_VALUE)
                formula.written = "=" + html.unescape(written.decode(errors="replace"))
                self._formulas[int(row)][_column(letters)] = formula

    def apply(self, number: int, cells: list[str]) -> None:
        """Mark the next row's formulas, and give it the values of cells that are merged down into it."""
        for column, formula in self._formulas.get(number, {}).items():
            _put(cells, column, formula)
        for column, last in self._merges.get(number, {}).items():
            self._open[column] = last, cells[column] if column < len(cells) else ""
        if self._open and any(cells):
            self._open = {column: merge for column, merge in self._open.items() if number <= merge[0]}
            for column, (_, value) in self._open.items():
                _put(cells, column, value)


def _column(letters: bytes) -> int:
    return int(column_index_from_string(letters.decode())) - 1


def _put(cells: list[str], column: int, value: str) -> None:
    cells += [""] * (column + 1 - len(cells))
    cells[column] = value
