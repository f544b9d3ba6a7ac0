"""Read a sheet of an xlsx workbook."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

from headtohead.errors import UserError
from headtohead.intake import limits, names
from headtohead.intake.header import TITLE_ROWS, GridRow, count_names, filled, take_header, without_repeats
from headtohead.intake.options import ReadOptions
from headtohead.intake.sheets import BookReader, sheet_rows
from headtohead.intake.table import HEAD_ROWS, Table, shown, some


def read_workbook(path: Path, options: ReadOptions) -> Table:
    table = Table(path, "xlsx", "row")
    rows = _rows(table, options.sheet)
    head = list(islice(rows, HEAD_ROWS))
    width = max((len(cells) for _, cells in head), default=0)
    header = take_header(table, head, options, width)
    table.columns += [str(column + 1) for column in range(len(table.columns), width)]
    # A sheet stores no empty cells, so a short row lacks nothing.
    table.rows = (
        (number, cells + [""] * (width - len(cells)))
        for number, cells in without_repeats(table, chain(head, rows), header)
    )
    return table


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        # Given a path, openpyxl would go by its extension.
        with path.open("rb") as file:
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > limits.FILE_BYTES:
                raise UserError(f"{path}, unpacked, {limits.TOO_LARGE}")
            with warnings.catch_warnings(action="ignore"):
                reader = BookReader(file, read_only=True, data_only=True, keep_links=False)
                reader.read()
            yield reader.wb
    except (UserError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets out whatever its zip and XML readers raise.
        raise UserError(
            f"{path} is damaged, or is no xlsx workbook ({shown(str(error))}). Save it again as xlsx or CSV."
        ) from None


def _rows(table: Table, name: str | None) -> Iterator[GridRow]:
    with _opened(table.path) as book:
        sheet = _sheet(table, book.worksheets, name)
        table.layout["sheet"] = sheet.title
        yield from sheet_rows(sheet)


def _sheet(table: Table, sheets: list[Any], name: str | None) -> Any:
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
    if len(best) > 1 and max(ranks)[0]:
        raise UserError(f"{table.path} has a table on the sheets {listed(best)}. Choose one with --sheet.")
    if others := [
        sheet for sheet, rank in zip(sheets, ranks, strict=True) if rank[0] and sheet is not best[0]
    ]:
        table.notes.append(f"Sheets not read: {listed(others)}. --sheet chooses another.")
    return best[0]


def _rank(sheet: Any) -> tuple[bool, ...]:
    """Whether a sheet has content, is visible, holds a table, and names a column of texts."""
    rows = [cells for _, cells in islice(sheet_rows(sheet), TITLE_ROWS)]
    wide = [row for row in rows if filled(row) > 1]
    named = any(count_names(row, names.TEXT | names.CONTEXT) for row in wide)
    return bool(rows), sheet.sheet_state == "visible", len(wide) > 1, named
