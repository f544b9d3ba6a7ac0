"""Work out how a delimited file is written: its delimiter, and whether quotes enclose cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from headtohead.errors import UserError
from headtohead.intake import limits
from headtohead.intake.decoding import TextFile
from headtohead.intake.header import TITLE_ROWS, count_names, wanted_names
from headtohead.intake.options import DELIMITERS, NONE, ReadOptions

if TYPE_CHECKING:
    from _csv import Reader

_SAMPLE_LINES = 300
_HINT = re.compile(r'"?sep=([^"\n])"?\W*', re.IGNORECASE)
_FENCE = re.compile(r"```\w*\s*")
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
# Tabs are rare in prose, so they are the delimiter even where commas fall as evenly.
_TAB_LEAD = 0.3


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    """As the option spells it."""
    quotes: bool = True
    spaced: bool = False
    """A space follows each delimiter."""

    @property
    def sign(self) -> str:
        # No line holds a NUL, so with it each is one cell.
        return "\0" if self.delimiter == NONE else DELIMITERS.get(self.delimiter, self.delimiter)

    def reader(self, lines: Iterable[str], *, strict: bool = True) -> "Reader":
        csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_CHARACTERS))
        return csv.reader(
            lines,
            delimiter=self.sign,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=strict,
        )


def data_lines(file: TextFile) -> Iterator[str]:
    """The lines, with Excel's `sep=;` made blank, and so too the fences of a table copied from Markdown."""
    lines = file.lines(limits.ROW_CHARACTERS)
    first = next(lines, "")
    is_fenced = _FENCE.fullmatch(first)
    yield "\n" if is_fenced or _HINT.fullmatch(first) else first
    yield from ("\n" if _FENCE.fullmatch(line) else line for line in lines) if is_fenced else lines


def find_dialect(file: TextFile, options: ReadOptions) -> Dialect:
    sample, size = [], 0
    for line in islice(data_lines(file), _SAMPLE_LINES):
        sample.append(line)
        if (size := size + len(line)) > limits.ROW_CHARACTERS:
            break
    hint = _HINT.fullmatch(next(file.lines(limits.ROW_CHARACTERS), ""))
    delimiter = options.delimiter or (hint and ReadOptions(delimiter=hint[1]).delimiter)
    dialect = Dialect(delimiter or _delimiter(file, sample, options))
    quotes = options.quotes
    if quotes is None:
        quotes = dialect.delimiter not in ("tab", NONE) or _uses_quotes(file, dialect.sign)
    following = re.findall(f"{re.escape(dialect.sign)}(.)", _QUOTED.sub('"', "".join(sample)))
    starts = [sign for sign in following if sign not in (dialect.sign, '"')]
    spaced = dialect.sign != " " and starts.count(" ") > 0.9 * len(starts)
    return Dialect(dialect.delimiter, quotes, spaced)


def _rows(sample: list[str], dialect: Dialect) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(row for row in dialect.reader(sample, strict=False) if "".join(row).strip())
    return rows


def _delimiter(file: TextFile, sample: list[str], options: ReadOptions) -> str:
    wanted = wanted_names(options)
    shares: dict[str, float] = {}
    named: dict[str, int] = {}
    for name in DELIMITERS:
        readings = [_rows(sample, Dialect(name, spaced=True))]
        if name == "tab":
            readings.append(_rows(sample, Dialect(name, quotes=False)))
        shares[name] = max(map(_evenness, readings))
        top = [row for row in readings[0][:TITLE_ROWS] if len(row) > 1]
        # The first row alone, unless two names agree: a list of labels may hold "question".
        counts = [count_names(row, wanted) for row in top]
        named[name] = max((count for at, count in enumerate(counts) if count > 1 or at == 0), default=0)
    first = next((line for line in sample if line.strip()), "")
    if max(named.values()) < 2 and count_names([first.strip().strip('"')], wanted):
        return NONE
    if max(named.values()) >= 2:
        shares = {name: share for name, share in shares.items() if named[name] == max(named.values())}
    elif max(shares.values()) < 0.5 and shares["tab"] < 0.2 and not any(named.values()):
        return NONE
    if shares.get("tab"):
        shares["tab"] += _TAB_LEAD
    best = max(shares.values())
    close = [name for name, share in shares.items() if share >= best - 0.02]
    if len(close) > 1:
        close = [name for name in close if named[name]] or [n for n in close if _parses(sample, n)] or close
    if len(close) > 1:
        raise UserError(
            f"{file.path}: its lines divide evenly at each {' and at each '.join(close)}. "
            f"Pass {' or '.join(f'--delimiter {name}' for name in close)}."
        )
    return close[0]


def _evenness(rows: list[list[str]]) -> float:
    """The share of rows that have the usual number of cells, if that is two or more."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values(), default=0) / max(len(rows), 1)


def _parses(lines: Iterable[str], delimiter: str) -> bool:
    try:
        return all(True for _ in Dialect(delimiter).reader(lines))
    except csv.Error:
        return False


def _uses_quotes(file: TextFile, sign: str) -> bool:
    """Spreadsheets quote the cells of a TSV file, but scripts mostly join them with tabs and no more."""
    widths: set[int] = set()
    bare = False
    open_at = 0
    for number, line in enumerate(data_lines(file), start=1):
        if line.strip() and (widths or sign in line or sign == "\0"):
            widths.add(line.count(sign))
        if '"' in line:
            for cell in line.rstrip("\n").split(sign):
                if '"' in cell and not _QUOTED.fullmatch(cell.strip()):
                    open_at = open_at or (number if cell.startswith('"') else 0)
                    bare = True
    if sign == "\0":
        return file.path.suffix.lower() == ".csv"
    if not bare or len(widths) > 1:
        return True
    if open_at and _parses(data_lines(file), "tab"):
        raise UserError(
            f"{file.path}, line {open_at}: the quote that opens here may enclose a cell of several lines, "
            "or be part of the text. Pass --quotes if it encloses a cell, or --no-quotes."
        )
    return False
