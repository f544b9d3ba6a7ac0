"""What a sample of a column's cells says about its role."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from headtohead.intake import spellings
from headtohead.intake.table import Row, Unusable, cell_at

_SAMPLE_CELLS = 100_000
_SAMPLE_ROWS = 2000
_WORD = re.compile(r"[^\W\d_]")
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}([ T].*)?")
_PARTS = re.compile(rf"""[{spellings.SEPARATORS}\[\]'"]""")
_SPLIT_NAMES = frozenset(("train", "training", "dev", "val", "valid", "validation", "test", "testing"))


@dataclass(frozen=True)
class Profile:
    filled: bool
    prose: float
    """Bytes per row, counting each phrase once. Labels score low, as they repeat."""
    variety: float
    """Distinct values over all values, counting each label of a list. 1 if nothing repeats."""
    marks: bool
    """Only 0 and 1, or the like."""
    splits: bool
    """Only the names of splits."""
    could_be_labels: bool


def profile_columns(rows: Sequence[Row], width: int) -> list[Profile]:
    size = max(min(_SAMPLE_ROWS, _SAMPLE_CELLS // max(width, 1)), 20)
    # Spread over the file, which may be sorted. The golden ratio falls in step with no pattern of rows.
    picks = (
        range(len(rows)) if len(rows) <= size else {int(n * 0.618034 % 1 * len(rows)) for n in range(size)}
    )
    sample = [rows[at][1] for at in sorted(picks)]
    return [_profile([cell_at(cells, column) for cells in sample]) for column in range(width)]


def _profile(cells: Sequence[object]) -> Profile:
    usable = [cell for cell in cells if not isinstance(cell, Unusable)]
    texts = [text for cell in usable if isinstance(cell, str) and (text := cell.strip())]
    lists = [cell for cell in usable if isinstance(cell, list)]
    distinct = set(texts)
    values = [value for text in texts for part in _PARTS.split(text[:1000]) if (value := part.strip())]
    values += [item for items in lists for item in items if isinstance(item, str)]
    # A few stray cells are mistakes in a 0/1 column, which reading it will name.
    marks = (
        bool(texts) and not lists and sum(spellings.mark(text) is None for text in texts) <= len(texts) / 5
    )
    splits = len(distinct) > 1 and all(text.lower() in _SPLIT_NAMES for text in distinct)
    dates = bool(texts) and all(map(_DATE.fullmatch, distinct))
    parts = set() if dates else {part.strip() for text in distinct for part in _PARTS.split(text)}
    worded = filter(_WORD.search, parts)
    return Profile(
        filled=bool(texts or lists),
        prose=sum(len(text.encode(errors="replace")) for text in worded) / len(cells),
        variety=len(set(values)) / len(values) if values else 1,
        marks=marks,
        splits=splits,
        could_be_labels=bool(values) and not splits and not dates,
    )
