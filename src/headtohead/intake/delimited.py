"""Read CSV, TSV and other delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from headtohead.data import limits
from headtohead.data.text import TextFile
from headtohead.errors import UserError
from headtohead.intake import names
from headtohead.intake.header import TITLE_ROWS, GridRow, below_header, header_line, take_header
from headtohead.intake.table import HEAD_ROWS, Table
from headtohead.settings.reading import DELIMITERS, NONE, ReadOptions

_HINT = re.compile(r'"?sep=[^"\n]"?\W*', re.IGNORECASE)
_FENCE = re.compile(r"```\w*\s*")
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 100, 50_000


def read_delimited(file: TextFile, options: ReadOptions) -> Table:
    delimiter, quotes, spaced = _dialect(file, options)
    # No line holds a NUL, so with it each is one cell.
    sign = "\0" if delimiter == NONE else DELIMITERS.get(delimiter, delimiter)
    table = Table(file.path, "TSV" if delimiter == "tab" else "CSV", "line", notes=file.notes())
    table.layout.update(encoding=file.encoding, delimiter=delimiter, quotes=quotes)
    table.may_be_prose = (
        not options.delimiter and sign in ",;|" and (spaced or file.path.suffix.lower() != ".csv")
    )
    rows = _rows(table, file, sign, quotes, spaced)
    head = list(islice(rows, HEAD_ROWS))
    widths = Counter(len(cells) for _, cells in head if len(cells) > 1)
    usual = max(widths, key=widths.__getitem__, default=1)
    header = take_header(table, head, options, usual)
    table.rows = _fitted(table, below_header(table, chain(head, rows), header), usual)
    return table


def _data_lines(file: TextFile) -> Iterator[str]:
    """The lines, with Excel's `sep=;` made blank, and so too the fences of a table copied from Markdown."""
    lines = file.lines(limits.ROW_CHARACTERS)
    first = next(lines, "")
    is_fenced = _FENCE.fullmatch(first)
    yield "\n" if is_fenced or _HINT.fullmatch(first) else first
    yield from ("\n" if _FENCE.fullmatch(line) else line for line in lines) if is_fenced else lines


def _dialect(file: TextFile, options: ReadOptions) -> tuple[str, bool, bool]:
    """The delimiter, whether quotes enclose cells, and whether a space follows each delimiter."""
    from clevercsv import Detector

    numbered = enumerate(filter(str.strip, _data_lines(file)))
    lines = list(islice((line for at, line in numbered if at < TITLE_ROWS or '"' in line), _SAMPLE_LINES))
    # Prose is full of commas and the like, so only the signs of the header, or of most lines, are offered.
    header = header_line(lines, options)
    named, sample = lines if header is None else [lines[header]], "".join(lines[header:])[:_SAMPLE_CHARACTERS]
    signs = [sign for sign in DELIMITERS.values() if sum(sign in line for line in named) * 2 > len(named)]
    signs = ["\t"] if "\t" in signs else signs
    if options.delimiter:
        signs = [DELIMITERS.get(options.delimiter, options.delimiter)]
    found = Detector().detect(sample, signs)
    if len(signs) == 1 and (options.delimiter or header is not None or signs == ["\t"]):
        sign = signs[0]
    elif found or not signs:
        sign = (found and found.delimiter) or NONE
    else:
        choices = " or ".join(f"--delimiter {name}" for name, sign in DELIMITERS.items() if sign in signs)
        raise UserError(f"{file.path}: it is unclear what divides its cells. Pass {choices}, or {NONE}.")
    # In CSV, quotes enclose cells. In TSV, spreadsheets quote cells and scripts just join them.
    if sign == "\t":
        quotes = not found or found.quotechar == '"' or '"' not in sample
    else:
        quotes = sign != NONE or file.path.suffix.lower() == ".csv"
    spaced = (
        sign != " " and all(line.count(sign) == line.count(f"{sign} ") for line in named) and sign in sample
    )
    delimiter = str(ReadOptions(delimiter=sign).delimiter)
    return delimiter, quotes if options.quotes is None else options.quotes, spaced


def _rows(table: Table, file: TextFile, sign: str, quotes: bool, spaced: bool) -> Iterator[GridRow]:
    """The rows that aren't blank, each with the line that it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_CHARACTERS))
    reader = csv.reader(
        _closed_up(_data_lines(file)) if quotes else _data_lines(file),
        delimiter=sign,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        skipinitialspace=spaced,
        strict=True,
    )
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
        elif len(cells) < min(width, usual) and not names.is_total(cells[0]):
            raise table.error(
                number,
                f"this has {len(cells)} of the {width} cells, and it is unclear which is missing. Keep "
                f"the delimiter ({table.layout['delimiter']}) around an empty cell, or remove the line.",
            )
        yield number, cells
