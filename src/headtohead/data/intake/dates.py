"""Read a column of dates or times, as people save them.

pandas does the parsing. Left to itself, it would guess the order of day and month anew for each cell, and
would take a cell with no year for today. So the order is settled here for the whole column, and pandas is
given only cells that name a year.
"""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

import pandas as pd

from headtohead.data.intake.table import RawTable, Row, Typed, cell_at, string
from headtohead.data.json_values import BadRecord
from headtohead.data.records import Record
from headtohead.data.text import shown

NO_DATE = frozenset(("", "-", "na", "n/a", "#n/a", "nan", "nat", "none", "null"))
FIRST_YEAR, LAST_YEAR = 1000, 2999
"""Other years are refused. Databases write the years 1 and 9999 for a date that they don't have."""
CENTURY_TURNS_AT = 69
"""As in POSIX, a year of two digits is in the 1900s from here on."""
FEWEST_SWAPPED = 20
"""If so many different dates all fall on a month's first twelve days, that is no chance."""

_ZONES = {"EST": "-05", "EDT": "-04", "CDT": "-05", "MST": "-07", "MDT": "-06", "PST": "-08", "PDT": "-07"}
_ZONES |= {"CET": "+01", "CEST": "+02", "EET": "+02", "EEST": "+03", "JST": "+09", "KST": "+09"}
"""The names that stand for one offset only. CST and IST have three each."""

_ZONE_IN_BRACKETS = r"(?<![-+\d])(\d{1,2}:[\d:]+(?: ?[AP]M)?) ?\(([A-Z]{3,4}(?:[-+][\d:]+)?)\)$"
"""As in "14:30 (PST)" or "14:30 (GMT+09:00)", where no offset stands before the brackets."""

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_REWRITES = {
    r"\s+": " ",
    r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? (?=\d{1,2}[-/.]\d)": "",  # Mon 25/03/2024
    r"^((?:19|20)\d{6})\.0$": r"\1",  # pandas writes 20240325.0 in a column with a gap.
    r"^((?:19|20)\d\d)(\d\d)(\d\d)(\d\d)(\d\d)$": r"\1-\2-\3 \4:\5",  # 202403251430
    r" (\d{1,2})\.(\d\d)$": r" \1:\2",  # 25.3.2024 14.30
    r" ?上午 ?([\d:]+)$": r" \1 AM",
    r" ?下午 ?([\d:]+)$": r" \1 PM",
    r" ?\([^()]*\)$": "",  # JavaScript adds the zone's name in brackets.
    r"(GMT|UTC)(?=[-+]\d)": "",  # pandas would turn the sign of "GMT+1" round.
    r"^(\d{4}) ?年 ?(\d{1,2}) ?月 ?(\d{1,2}) ?日": r"\1-\2-\3 ",
    r"^(\d{4})[/.] ?(\d{1,2})[/.] ?(\d{1,2})\.?": r"\1-\2-\3",
    r"^(\d{4})[-/年]?(\d\d|(?<!\d)\d)月?$": r"\1-\2-01",
    r"^(\d{1,2})[-/](\d{4})$": r"\2-\1-01",
}
"""Spellings that pandas lacks, in the order in which they are replaced."""
_YEAR_LAST = (
    r"^(?P<first>\d{1,2})[-/.] ?(?P<second>\d{1,2})[-/.] ?(?P<year>\d{4}|\d\d)\.?(?P<clock>[ ,T].*|)$"
)
_YEAR_FIRST = r"\d{4}-\d{1,2}-\d{1,2}|(19|20)\d\d(\d{4}(T?\d{6}Z?)?)?$"
"""As in 2024-3-25, 2024, 20240325 or 20240325T143000Z."""
_WITH_A_MONTHS_NAME = rf"(?i)(?=.*{_MONTH})(.*(?<![-+\d])\d{{4}}(?!\d)|\d{{1,2}}[-/ ]?[a-z]+\.?[-/ ]?\d\d)"
"""As in March 25, 2024 or 25-Mar-24. It must name a year."""
_COUNTED: tuple[tuple[float, float, Literal["D", "s", "ms", "us", "ns"], str], ...] = (
    (1e4, 1e5, "D", "1899-12-30"),  # A spreadsheet counts days.
    (1e8, 1e10, "s", "unix"),
    (1e11, 1e13, "ms", "unix"),
    (1e14, 1e16, "us", "unix"),
    (1e17, 9e18, "ns", "unix"),
)
"""The sizes of the numbers that count time, each with its unit and what it counts from."""


class BadDate(BadRecord):
    """What is wrong with a column of dates, and the position of a cell that shows it."""

    def __init__(self, position: int, message: str) -> None:
        super().__init__(message)
        self.position = position


class UnknownOrder(BadDate):
    """The cells are dates whether the day or the month comes first."""


def add_times(
    table: RawTable, rows: list[Row], records: list[Record], column: int, day_first: bool | None
) -> bool | None:
    """Give each record its `time`, unless its cell is blank. Return whether the day comes first."""
    written = []
    for number, cells in rows:
        cell = cell_at(cells, column)
        if isinstance(cell, Typed) and isinstance(cell.value, datetime):
            cell = cell.value.isoformat()  # At midnight, its text has no zone.
        with table.at(number):
            written.append(string(cell, "the time"))
    try:
        times, day_first = read_times(written, day_first)
    except BadDate as error:
        number, _ = rows[error.position]
        raise table.error(number, f"in the column {shown(table.columns[column])}, {error}") from None
    for record, time in zip(records, times, strict=True):
        if time:
            record["time"] = time
    return day_first


def read_times(
    cells: Sequence[str], day_first: bool | None = None, *, strict: bool = True
) -> tuple[list[str | None], bool | None]:
    """Return each cell's time in UTC, and whether the day comes first if any cell has the year last.

    The times are in ISO form, so they sort as text. A blank cell has None. A time with no zone counts as UTC.
    Unless `strict` is set, a cell that is no date counts as a blank one.
    """
    # Each spelling is parsed once, and its index is the position of its first cell.
    written = pd.Series(cells, dtype=object).drop_duplicates()
    written = written[~written.str.strip().str.lower().isin(NO_DATE)]
    if written.empty:
        return [None] * len(cells), None
    texts = written.str.strip().str.replace(_ZONE_IN_BRACKETS, r"\1 \2", regex=True)
    texts = texts.str.replace(r"\b[A-Z]{3,4}$", _offset_of_zone, regex=True)
    for pattern, replacement in _REWRITES.items():
        texts = texts.str.replace(pattern, replacement, regex=True)

    parts = texts.str.extract(_YEAR_LAST).dropna()
    others = _parsed(texts.drop(parts.index).str.strip())
    if strict:
        _require_dates(others, written)
    if parts.empty:
        times, day_first = others, None
    else:
        if day_first is None:
            day_first = _order_of(parts, written)
            _refuse_half_swapped(parts, others, written)
        in_order = _in_order(parts, day_first)
        if strict:
            _require_dates(in_order, written, f" with the {'day' if day_first else 'month'} first")
        times = pd.concat([others, in_order])
    times = times.dropna()
    in_iso = (time.isoformat() for time in times.dt.tz_localize(None).dt.to_pydatetime())
    time_of = dict(zip(written[times.index], in_iso, strict=True))
    return [time_of.get(cell) for cell in cells], day_first


def _offset_of_zone(name: re.Match[str]) -> str:
    return f"{_ZONES[name[0]]}:00" if name[0] in _ZONES else name[0]


def _parsed(texts: pd.Series) -> pd.Series:
    """Parse the texts whose fields can't be mistaken for one another. Any other gives NaT."""
    times = pd.Series(pd.NaT, texts.index, "datetime64[us, UTC]")

    def fill(found: pd.Series) -> None:
        times.update(found[found.dt.year.between(FIRST_YEAR, LAST_YEAR)].dt.as_unit("us"))

    is_year_first = texts.str.match(_YEAR_FIRST)
    fill(pd.to_datetime(texts[is_year_first], format="ISO8601", utc=True, errors="coerce"))
    # This takes a hundred times as long for each cell, so it gets only what is left.
    is_left = times.isna() & (is_year_first | texts.str.match(_WITH_A_MONTHS_NAME))
    fill(pd.to_datetime(texts[is_left], format="mixed", utc=True, errors="coerce"))
    numbers = pd.to_numeric(texts[times.isna()].str.replace(",", "."), errors="coerce")
    for least, most, unit, origin in _COUNTED:
        counted = numbers[numbers.between(least, most)]
        fill(pd.to_datetime(counted, unit=unit, origin=origin, utc=True).dt.round("ms"))
    return times


def _in_order(parts: pd.DataFrame, day_first: bool) -> pd.Series:
    """Parse the dates that have the year last, with the day first or the month first."""
    day, month = (parts["first"], parts["second"]) if day_first else (parts["second"], parts["first"])
    return _parsed(parts["year"].map(_full_year) + "-" + month + "-" + day + parts["clock"])


def _full_year(year: str) -> str:
    if len(year) == 4:
        return year
    return f"19{year}" if int(year) >= CENTURY_TURNS_AT else f"20{year}"


def _order_of(parts: pd.DataFrame, written: pd.Series) -> bool:
    """Return whether the day comes first, if the dates show it. Otherwise refuse them."""
    first, second = parts["first"].astype(int), parts["second"].astype(int)
    with_day_first, with_month_first = parts.index[first > 12], parts.index[second > 12]
    if len(with_day_first) and len(with_month_first):
        usual, odd = sorted((with_day_first, with_month_first), key=len, reverse=True)
        raise BadDate(
            odd[0],
            f"{shown(written[odd[0]])} has its day and month in another order than "
            f"{shown(written[usual[0]])}. Write all the dates alike.",
        )
    differing = parts.index[first != second]
    if len(differing) and not len(with_day_first) and not len(with_month_first):
        raise UnknownOrder(
            differing[0],
            f"{shown(written[differing[0]])} may have the day or the month first, and no other date shows "
            "which. Pass --day-first or --month-first.",
        )
    # 24-03-05 to 24-03-31 would be read as 27 years with one day each.
    has_short_years = (parts["year"].str.len() == 2).all()
    if has_short_years and len(with_day_first):
        last = parts["year"].astype(int)
        if last.between(1, 31).all() and last.max() - last.min() > first.max() - first.min():
            raise UnknownOrder(
                parts.index[0],
                f"{shown(written[parts.index[0]])} may have the year or the day first. Write the years with "
                "four digits. If the day does come first, pass --day-first.",
            )
    return not len(with_month_first)


def _refuse_half_swapped(parts: pd.DataFrame, others: pd.Series, written: pd.Series) -> None:
    """Refuse a column that a spreadsheet has read in the wrong order.

    It then makes dates of the cells that it can, with day and month swapped, and leaves the others as text.
    """
    could_not_be_swapped = parts[["first", "second"]].astype(int).max(axis=1) > 12
    are_all_early = others.dt.date.nunique() >= FEWEST_SWAPPED and others.dt.day.max() <= 12
    if are_all_early and could_not_be_swapped.all():
        raise BadDate(
            parts.index[0],
            f"{shown(written[parts.index[0]])} is text, as are all dates after the 12th of a month. It seems "
            "that a spreadsheet has swapped day and month in the others. Export them as in 2024-03-25.",
        )


def _require_dates(times: pd.Series, written: pd.Series, how: str = "") -> None:
    if len(unread := times.index[times.isna()]):
        raise BadDate(
            unread[0],
            f"{shown(written[unread[0]])} is no date{how}. Write it as 2024-03-25 or "
            "2024-03-25 14:30+01:00, or leave the cell empty.",
        )
