"""Read CSV, TSV and other delimited text."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from headtohead.intake import limits
from headtohead.intake.decoding import TextFile
from headtohead.intake.dialects import Dialect, data_lines, find_dialect
from headtohead.intake.header import GridRow, take_header, without_repeats
from headtohead.intake.options import ReadOptions
from headtohead.intake.table import HEAD_ROWS, Table


def read_delimited(file: TextFile, options: ReadOptions) -> Table:
    dialect = find_dialect(file, options)
    table = Table(file.path, "TSV" if dialect.delimiter == "tab" else "CSV", "line", notes=list(file.notes))
    table.layout.update(encoding=file.encoding, delimiter=dialect.delimiter, quotes=dialect.quotes)
    rows = _rows(table, file, dialect)
    head = list(islice(rows, HEAD_ROWS))
    widths = Counter(len(cells) for _, cells in head if len(cells) > 1)
    usual = max(widths, key=widths.__getitem__, default=1)
    header = take_header(table, head, options, usual)
    table.rows = _fitted(table, without_repeats(table, chain(head, rows), header), usual)
    return table


def _rows(table: Table, file: TextFile, dialect: Dialect) -> Iterator[GridRow]:
    """The rows that aren't blank, each with the line that it starts on."""
    reader = dialect.reader(_closed_up(data_lines(file)) if dialect.quotes else data_lines(file))
    number = 1
    try:
        for cells in reader:
            if cells and (cells[0].strip() or "".join(cells).strip()):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise table.error(number, f"{limits.TOO_LONG} Or is a quote left open here?") from None
        fault = "is never closed" if "end of data" in str(error) else "closes before the end of its cell"
        raise table.error(
            number,
            f'a quote {fault}. Enclose the whole cell in quotes and write "" for each one inside it, '
            "or pass --no-quotes if all quotes are part of the text.",
        ) from None


def _closed_up(lines: Iterable[str]) -> Iterator[str]:
    """Drops the spaces after a line's closing quote, which the csv module would refuse."""
    quotes = 0
    for line in lines:
        if '"' in line:
            quotes += line.count('"')
            if quotes % 2 == 0 and (stripped := line.rstrip(" \n")).endswith('"'):
                line = f"{stripped}\n"
        yield line


def _fitted(table: Table, rows: Iterable[GridRow], usual: int) -> Iterator[GridRow]:
    width = len(table.columns)
    for number, cells in rows:
        if len(cells) > width:
            # Spare delimiters at the end are harmless, unless one in a text has pushed the cells along.
            pushed = len(cells) != usual and any(cell.startswith(" ") for cell in cells[1:width])
            if pushed or "".join(cells[width:]).strip():
                raise table.error(
                    number,
                    f"there are {len(cells)} cells for {width} columns. Put quotes around each cell that "
                    f"holds the delimiter ({table.layout['delimiter']}), or correct --delimiter or --header.",
                )
        yield number, cells
