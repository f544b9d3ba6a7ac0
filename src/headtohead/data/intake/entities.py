"""Recognise annotations of entities, which mark parts of a text and so can't be learnt as its labels."""

import re
from collections.abc import Iterable, Sequence

from headtohead.data.intake import names
from headtohead.data.intake.table import HEAD_ROWS, Cell, RawTable, Row, cell_at, shown_column
from headtohead.errors import UserError

WAY_FORWARD = (
    "headtohead labels whole texts, and can't learn to tag words. To learn which kinds of entity a text "
    "mentions, give each text one row that lists them."
)

_TAG = re.compile(r"[BIO]|[BIESLU][-_]\S+")
_ITEM = re.compile(r"""[^\s,;|'"\[\]]+""")
_PRINTED_SPAN = re.compile(
    r"""\[[\[(]['"]?\d+['"]?, *['"]?\d+['"]?, *['"]"""  # [[0, 4, "PER"]]
    r"""|\[\{(?=[^}]*['"]start(_offset)?['"])(?=[^}]*['"]labels?['"])"""  # [{"start": 0, "label": "PER"}]
)
_NUMBERED_TAGS = ("ner_tags", "pos_tags", "chunk_tags")
"""Columns that hold tags even where these are stored as numbers."""
_LEAST_SHARE = 0.9
"""Of a column's cells. The rest may be headers and separators."""


def are_tags(cells: Iterable[Cell]) -> bool:
    """Return whether the cells are tags such as `B-PER` and `O`, or lists of them."""
    tags_of_cells = [_tags_in(cell) for cell in cells if cell]
    tagged = [tags for tags in tags_of_cells if tags]
    if len(tagged) < _LEAST_SHARE * len(tags_of_cells):
        return False
    tags = {tag for own in tagged for tag in own}
    # Classes such as `B-movie` and `E-book` look like tags, but come with no `O` and in no pairs.
    has_kinds = any(len(tag) > 1 for tag in tags)
    has_pair = any(tag.startswith("B") and f"I{tag[1:]}" in tags for tag in tags)
    return ("O" in tags and has_kinds) or has_pair


def _items_in(cell: Cell) -> list[str]:
    return _ITEM.findall(cell) if isinstance(cell, str) else list(map(str, cell))


def _are_numbered_tags(cells: Iterable[Cell]) -> bool:
    """Return whether most cells list numbers that repeat, as in [1, 0, 0, 3]. Labels wouldn't repeat."""
    lists = [_items_in(cell) for cell in cells if isinstance(cell, list)]
    numbers = [items for items in lists if all(map(str.isdecimal, items))]
    repeating = [items for items in numbers if len(set(items)) < len(items)]
    # Lists of one length that hold only 0 and 1 are marks for the labels.
    are_marks = len(set(map(len, numbers))) == 1 and all(set(items) <= {"0", "1"} for items in numbers)
    return len(repeating) > len(lists) / 2 and not are_marks


def _tags_in(cell: Cell) -> list[str]:
    """Return the cell's items if all are tags, or else its last one if that is, as in a line of CoNLL."""
    items = [item.upper() for item in _items_in(cell)]
    if all(map(_TAG.fullmatch, items)):
        return items
    return items[-1:] if _TAG.fullmatch(items[-1]) else []


def holds_spans(rows: Sequence[Row], column: int) -> bool:
    """Return whether the column lists spans, each with its offsets and its label."""
    return any(_PRINTED_SPAN.match(str(cell_at(cells, column))) for _, cells in rows[:HEAD_ROWS])


def holds_tags(table: RawTable, rows: Sequence[Row], column: int) -> bool:
    if names.fold(table.columns[column]) in _NUMBERED_TAGS:
        return True
    own_cells = [cell_at(cells, column) for _, cells in rows[:HEAD_ROWS]]
    return are_tags(own_cells) or _are_numbered_tags(own_cells)


def refuse_any(table: RawTable, rows: Sequence[Row], label: str | list[str] | None) -> None:
    """Refuse a file with a column of entities, unless the user has chosen another as the `label`."""
    for column, name in enumerate(table.columns):
        may_be_label = label is None or names.fold(str(label)) == names.fold(name)
        if may_be_label and (holds_spans(rows, column) or holds_tags(table, rows, column)):
            raise refusal(table, column) from None


def refusal(table: RawTable, column: int, *, may_be_classes: bool = False) -> UserError:
    otherwise = " If these are classes after all, pass --task classify." if may_be_classes else ""
    return UserError(
        f"{table.path}: {shown_column(table.columns[column])} holds entity tags. {WAY_FORWARD} "
        f"If another column labels whole texts, choose it with --label.{otherwise}"
    )
