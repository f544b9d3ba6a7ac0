"""Read CSV, TSV and other delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from headtohead.data import limits
from headtohead.data.intake import names
from headtohead.data.intake.header import TITLE_ROWS, GridRow, below_header, header_line, take_header
from headtohead.data.intake.options import DELIMITERS, NONE, ReadOptions, delimiter_name
from headtohead.data.intake.table import HEAD_ROWS, RawTable
from headtohead.data.text import TextFile
from headtohead.errors import UserError

_EXCEL_HINT = re.compile(r'"?sep=[^"\n]"?\W*', re.IGNORECASE)
_FENCE = re.compile(r"```\w*\s*")
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 100, 50_000


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    """As the option spells it: a name such as `comma`, a sign, or `none`."""
    quotes: bool
    """Whether quotes enclose cells."""
    is_spaced: bool
    """Whether a space follows each delimiter."""

    @property
    def sign(self) -> str:
        # No line holds a NUL, so with that as the delimiter each line is one cell.
        return "\0" if self.delimiter == NONE else DELIMITERS.get(self.delimiter, self.delimiter)


def read_delimited(file: TextFile, options: ReadOptions) -> RawTable:
    dialect = _find_dialect(file, options)
    table = RawTable(file.path, "TSV" if dialect.delimiter == "tab" else "CSV", "line")
    table.layout.update(delimiter=dialect.delimiter, quotes=dialect.quotes)
    is_guessed_punctuation = not options.delimiter and dialect.sign in ",;|"
    table.may_be_prose = is_guessed_punctuation and (dialect.is_spaced or not _is_named_csv(file))
    rows = _rows(table, file, dialect)
    head = list(islice(rows, HEAD_ROWS))
    widths = Counter(len(cells) for _, cells in head if len(cells) > 1)
    usual_width = max(widths, key=lambda width: widths[width], default=1)
    header = take_header(table, head, options, usual_width)
    table.rows = _checked_widths(table, below_header(table, chain(head, rows), header), usual_width)
    return table


def _is_named_csv(file: TextFile) -> bool:
    return file.path.suffix.lower() == ".csv"


def _data_lines(file: TextFile) -> Iterator[str]:
    """Yield the lines, with Excel's `sep=;` made blank, and also the fences around a table from Markdown."""
    lines = file.lines(limits.ROW_CHARACTERS)
    first = next(lines, "")
    is_fenced = _FENCE.fullmatch(first)
    yield "\n" if is_fenced or _EXCEL_HINT.fullmatch(first) else first
    for line in lines:
        yield "\n" if is_fenced and _FENCE.fullmatch(line) else line


def _find_dialect(file: TextFile, options: ReadOptions) -> _Dialect:
    """Find the dialect with CleverCSV, from the first lines and from later ones that have quotes."""
    from clevercsv import Detector

    filled_lines = enumerate(filter(str.strip, _data_lines(file)))
    telling_lines = (line for at, line in filled_lines if at < TITLE_ROWS or '"' in line)
    lines = list(islice(telling_lines, _SAMPLE_LINES))
    header = header_line(lines, options)
    sample = "".join(lines[header or 0 :])[:_SAMPLE_CHARACTERS]
    # Prose is full of commas and the like, so only the signs of the header, or of most lines, are offered.
    model_lines = lines if header is None else [lines[header]]
    if options.delimiter:
        signs = [DELIMITERS.get(options.delimiter, options.delimiter)]
    else:
        signs = [sign for sign in DELIMITERS.values() if _is_in_most(sign, model_lines)]
        if "\t" in signs:
            signs = ["\t"]

    found = Detector().detect(sample, signs)
    is_certain = len(signs) == 1 and (options.delimiter or header is not None or signs == ["\t"])
    if is_certain:
        sign = signs[0]
    elif found:
        sign = found.delimiter or NONE
    elif not signs:
        sign = NONE
    else:
        choices = " or ".join(f"--delimiter {name}" for name, sign in DELIMITERS.items() if sign in signs)
        raise UserError(f"{file.path}: it is unclear what divides its cells. Pass {choices}, or {NONE}.")

    if options.quotes is not None:
        quotes = options.quotes
    elif sign == "\t":
        # In TSV, spreadsheets quote cells, and scripts just join them.
        quotes = not found or found.quotechar == '"' or '"' not in sample
    else:
        quotes = sign != NONE or _is_named_csv(file)
    always_before_space = all(line.count(sign) == line.count(f"{sign} ") for line in model_lines)
    is_spaced = sign != " " and sign in sample and always_before_space
    return _Dialect(delimiter_name(sign), quotes, is_spaced)


def _is_in_most(sign: str, lines: list[str]) -> bool:
    return len([line for line in lines if sign in line]) > len(lines) / 2


def _rows(table: RawTable, file: TextFile, dialect: _Dialect) -> Iterator[GridRow]:
    """Yield the rows that aren't blank, each with the line that it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_CHARACTERS))
    lines = _data_lines(file)
    reader = csv.reader(
        _trimmed_after_quotes(lines) if dialect.quotes else lines,
        delimiter=dialect.sign,
        quoting=csv.QUOTE_MINIMAL if dialect.quotes else csv.QUOTE_NONE,
        skipinitialspace=dialect.is_spaced,
        strict=True,
    )
    number = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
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


def _trimmed_after_quotes(lines: Iterable[str]) -> Iterator[str]:
    """Drop the spaces after a line's closing quote, which the csv module would refuse."""
    quotes = 0
    for line in lines:
        if '"' in line:
            quotes += line.count('"')
            stripped = line.rstrip(" \n")
            if quotes % 2 == 0 and stripped.endswith('"'):
                line = f"{stripped}\n"
        yield line


def _checked_widths(table: RawTable, rows: Iterable[GridRow], usual_width: int) -> Iterator[GridRow]:
    """Pass the rows on, and refuse one whose cells can't be matched to the columns."""
    width = len(table.columns)
    for number, cells in rows:
        if len(cells) > width:
            # Spare delimiters at the end are harmless, unless one in a text has pushed the cells along.
            pushed = len(cells) != usual_width and any(cell.startswith(" ") for cell in cells[1:width])
            if pushed or "".join(cells[width:]).strip():
                raise table.error(
                    number,
                    f"there are {len(cells)} cells for {width} columns. Put quotes around each cell that "
                    f"holds the delimiter ({table.layout['delimiter']}), or correct --delimiter or --header.",
                )
        elif len(cells) < min(width, usual_width) and not names.is_total(cells[0]):
            raise table.error(
                number,
                f"this has {len(cells)} of the {width} cells, and it is unclear which is missing. Keep "
                f"the delimiter ({table.layout['delimiter']}) around an empty cell, or remove the line.",
            )
        yield number, cells
