"""Read a sheet of an xlsx workbook."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import column_index_from_string
from openpyxl.utils.escape import unescape

from headtohead.data import limits
from headtohead.data.intake import names
from headtohead.data.intake.header import TITLE_ROWS, GridRow, below_header, count_names, filled, take_header
from headtohead.data.intake.options import ReadOptions
from headtohead.data.intake.table import HEAD_ROWS, Formula, RawTable, Unusable, to_cell, typed
from headtohead.data.text import shown, some
from headtohead.errors import UserError

_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)"')
_NO_VALUE = "is a formula with no value. Save the file in a spreadsheet program, or store it as text."


_Merges = dict[int, dict[int, int]]
"""The cells that are merged downwards, as `{first row: {column: last row}}`."""


class _Uncomputed(Formula, Unusable):
    """A formula with no stored value. It can be read as a text, but as nothing else."""


class _Rank(NamedTuple):
    """How likely a sheet is to hold the data. Earlier fields count for more."""

    has_content: bool
    is_visible: bool
    has_table: bool
    names_texts: bool


def read_workbook(path: Path, options: ReadOptions) -> RawTable:
    table = RawTable(path, "xlsx", "row")
    rows = _rows(table, options.sheet)
    head = list(islice(rows, HEAD_ROWS))
    width = max((len(cells) for _, cells in head), default=0)
    header = take_header(table, head, options, width)
    table.columns += [str(column + 1) for column in range(len(table.columns), width)]
    # A sheet stores no empty cells, so a short row lacks nothing.
    table.rows = (
        (number, cells + [""] * (width - len(cells)))
        for number, cells in below_header(table, chain(head, rows), header)
    )
    return table


@contextmanager
def _opened(path: Path, *, values: bool = True) -> Iterator[Any]:
    """Open openpyxl's reader, which gives each formula's stored value, or without `values` its text."""
    try:
        # Given a path, openpyxl would go by its extension.
        with path.open("rb") as file:
            unpacked_bytes = sum(part.file_size for part in zipfile.ZipFile(file).infolist())
            if unpacked_bytes > limits.FILE_BYTES:
                raise UserError(f"{path}, unpacked, {limits.TOO_LARGE}")
            with warnings.catch_warnings(action="ignore"):
                reader = ExcelReader(file, read_only=True, data_only=values, keep_links=False)
                reader.read()
            yield reader
    except (UserError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets out whatever its zip and XML readers raise.
        raise UserError(
            f"{path} is damaged, or is no xlsx workbook ({shown(str(error))}). Save it again as xlsx or CSV."
        ) from None


def _rows(table: RawTable, name: str | None) -> Iterator[GridRow]:
    with _opened(table.path) as reader:
        sheet = _choose_sheet(table, reader.wb.worksheets, name)
        table.layout["sheet"] = sheet.title
        yield from _sheet_rows(sheet, _formulas(table.path, sheet.title), _merges(reader, sheet.title))


def _choose_sheet(table: RawTable, sheets: list[Any], name: str | None) -> Any:
    def listed(among: list[Any]) -> str:
        return some([shown(sheet.title) for sheet in among], 20)

    if name is not None:
        found = [sheet for sheet in sheets if sheet.title == name]
        found = found or [sheet for sheet in sheets if names.fold(sheet.title) == names.fold(name)]
        if not found:
            raise UserError(f"{table.path} has no sheet {shown(name)}. Give --sheet one of {listed(sheets)}.")
        return found[0]
    if len(sheets) == 1:
        return sheets[0]
    ranks = [_rank(sheet) for sheet in sheets]
    best = [sheet for sheet, rank in zip(sheets, ranks, strict=True) if rank == max(ranks)]
    if len(best) > 1 and max(ranks).has_content:
        raise UserError(f"{table.path} has a table on the sheets {listed(best)}. Choose one with --sheet.")
    filled_sheets = [sheet for sheet, rank in zip(sheets, ranks, strict=True) if rank.has_content]
    if others := [sheet for sheet in filled_sheets if sheet is not best[0]]:
        table.notes.append(f"Sheets not read: {listed(others)}. --sheet chooses another.")
    return best[0]


def _rank(sheet: Any) -> _Rank:
    rows = [cells for _, cells in islice(_sheet_rows(sheet, None, {}), TITLE_ROWS)]
    wide = [row for row in rows if filled(row) > 1]
    return _Rank(
        has_content=bool(rows),
        is_visible=sheet.sheet_state == "visible",
        has_table=len(wide) > 1,
        names_texts=any(count_names(row, names.TEXT | names.CONTEXT) for row in wide),
    )


def _sheet_rows(sheet: Any, formulas: Callable[[int], Any] | None, merges: _Merges) -> Iterator[GridRow]:
    """Yield the rows that aren't blank, without their last empty cells.

    A cell that is merged downwards is repeated in each row that it covers.
    """
    merged: dict[int, tuple[int, str]] = {}  # For each column, the last row and the text of its latest merge.
    sheet.reset_dimensions()  # Some programs store wrong ones.
    for number, row in enumerate(sheet.rows, start=1):
        cells = [_text(cell) for cell in row]
        if formulas:
            for column, cell in enumerate(row):
                # For want of a formula's value, openpyxl stores none and XlsxWriter stores 0.
                if cell is not EMPTY_CELL and cell.data_type == "n" and not cell.value:
                    cells[column] = _formula(formulas(number)[column], cells[column])
        for column, last in merges.get(number, {}).items():
            text = cells[column] if column < len(cells) else ""
            merged[column] = (last, text)
        if any(map(str.strip, cells)):
            for column, (last, text) in merged.items():
                if text and number <= last:
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = text
            while not cells[-1]:
                cells.pop()
            yield number, cells


def _text(cell: Any) -> str:
    """Return the cell as a spreadsheet shows it."""
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return Unusable(f"is the error {shown(str(value))}. Correct the cell.")
    if isinstance(value, str):
        if "_x" in value:  # An emoji is stored as the two halves of its UTF-16.
            value = unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        return value.replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(value, bool):
        return typed(str(value).upper(), value)
    if isinstance(value, int) and value >= 0:
        number_format = cell.number_format or ""
        if set(number_format) == {"0"}:  # The format "00" shows 1 as 01.
            return str(value).zfill(len(number_format))
    return to_cell(value)


def _formula(cell: Any, stored: str) -> str:
    """Return the `stored` value, as a `Formula` if the cell was written as one."""
    if cell.data_type != "f":
        return stored
    formula = Formula(stored) if stored else _Uncomputed(_NO_VALUE)
    formula.written = str(getattr(cell.value, "text", cell.value))
    return formula


def _formulas(path: Path, title: str) -> Callable[[int], Any]:
    """Return a function that gives a row's cells as they were written. Row numbers must not fall.

    That takes a second pass over the sheet, which starts only at the first call. Most sheets need none.
    """

    def rows() -> Iterator[tuple[int, Any]]:
        with _opened(path, values=False) as reader:
            reader.wb[title].reset_dimensions()
            yield from enumerate(reader.wb[title].rows, start=1)

    stream = rows()

    @lru_cache(maxsize=1)
    def written_row(wanted: int) -> Any:
        return next(row for number, row in stream if number == wanted)

    return written_row


def _merges(reader: Any, title: str) -> _Merges:
    """Find the merged cells in the sheet's XML. They come after the rows, so openpyxl's stream omits them."""
    merges: defaultdict[int, dict[int, int]] = defaultdict(dict)
    part = next(link.target for sheet, link in reader.parser.find_sheets() if sheet.name == title)
    with reader.archive.open(part) as source:
        text = b""
        while chunk := source.read(2**20):
            text = text[-100:] + chunk  # The overlap keeps an element whole that two chunks share.
            for letters, first, last in _MERGE.findall(text):
                merges[int(first)][column_index_from_string(letters.decode()) - 1] = int(last)
    return merges
