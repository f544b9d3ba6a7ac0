"""The ways that labels are written in a cell: `a,b`, `['a', 'b']`, or a 0/1 mark."""

import ast
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import pairwise

from headtohead.data import limits
from headtohead.data.intake import names
from headtohead.data.intake.options import NONE
from headtohead.data.intake.table import string
from headtohead.data.json_values import BadRecord
from headtohead.data.text import shown

SEPARATORS = ",;|，；、\n"
SPACE = "space"

MARKS = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y", "x", "✓", "是"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "no", "n", "", "否"), False),
}

_ITEM = re.compile(
    r"""\s*+(?:('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")\s*,?|([^,'"\[\]]++)(?:,|\Z))""", re.DOTALL
)
_SIGN = re.compile(f"([{SEPARATORS}])")
_BETWEEN_LABELS = re.compile(rf"""[{SEPARATORS}\[\]'"]""")
_ENDED = re.compile(f"[^{SEPARATORS}]+[{SEPARATORS}]")
_RATING = re.compile(r"-?\d+(,[05])?")


def mark(cell: object) -> bool | None:
    """Return whether the cell of a 0/1 column is set, or None if it is no such mark."""
    return MARKS.get(cell.strip().lower()) if isinstance(cell, str) else None


def label(cell: object) -> str:
    """Return the cell as one tidied label."""
    name = names.tidy(string(cell, "a label"))
    if len(name) > limits.LABEL_CHARACTERS:
        raise BadRecord(
            f"the label {shown(name)} is over the limit of {limits.LABEL_CHARACTERS} characters. "
            "Shorten it, or choose another column with --label."
        )
    return name


def is_list(cell: str) -> bool:
    """Return whether the cell is a list, tuple or set as Python, NumPy or JSON prints it."""
    ends = cell[:1] + cell[-1:]
    if ends in ("()", "{}"):  # A class may well be called "(other)".
        return len(cell) == 2 or cell[1] in "'\""
    return ends == "[]"


def list_items(cell: str) -> list[str]:
    """Return the items of a printed list.

    `ast.literal_eval` won't do: it would refuse [01], and join NumPy's ['a' 'b'] into one item.
    """
    inner = cell[1:-1].strip()
    if re.fullmatch(r"[-\d.\s]+", inner):
        return inner.split()
    items = []
    at = 0
    while at < len(inner):
        match = _ITEM.match(inner, at)
        if not match:
            raise BadRecord(
                f"{shown(cell)} isn't a list like ['a', 'b']. Correct it, "
                f"or pass --label-separator {NONE} if it is one label."
            )
        quoted, bare = match.groups()
        items.append(_unquoted(quoted) if quoted else bare)
        at = match.end()
    return items


def _unquoted(item: str) -> str:
    if "\\" not in item:
        return item[1:-1]
    try:
        with warnings.catch_warnings(action="error"):
            is_json = item.startswith('"') and "\\x" not in item
            return str(json.loads(item) if is_json else ast.literal_eval(item))
    except (ValueError, SyntaxError):
        raise BadRecord(f"the label {shown(item)} has a stray backslash. Write it twice.") from None


def split(cell: str, separators: str) -> list[str]:
    if separators == SPACE:
        return cell.split()
    if separators in ("", NONE):
        return [cell]
    return re.split(f"[{re.escape(separators)}]", cell)


def rough_labels(cell: str) -> list[str]:
    """Return the labels that a cell would list if it held labels, whichever way they are written."""
    stripped = map(str.strip, _BETWEEN_LABELS.split(cell))
    return [part for part in stripped if part]


def signs_in(cells: Iterable[str]) -> str:
    """Return those of the usual separators that occur in the cells."""
    found = {sign for cell in cells for sign in _SIGN.findall(cell)}
    return "".join(sign for sign in SEPARATORS if sign in found)


def only_ends(cells: Iterable[str], signs: str) -> bool:
    """Return whether each cell is one label and then a sign, as survey tools write after every choice."""
    return all(_ENDED.fullmatch(cell) for cell in cells if cell) and len(signs) == 1


def may_be_decimals(cells: Iterable[str]) -> bool:
    """Return whether the cells are ratings such as 4 and 4,5, as a European spreadsheet writes them."""
    return all(_RATING.fullmatch(cell) for cell in cells if cell)


def proven_separators(cells: Collection[str]) -> str:
    """Return the signs that the cells show to stand between labels.

    A sign is proven if the parts on its two sides also occur in other company, as `a` does in `a,b` and
    `a,c`. The comma of a class called "Billing, refunds" is not, since its two sides are never seen apart.
    """
    # For each part, the sign and the part that come after it and before it. Empty strings are the cell's end.
    after: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
    before: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
    pairs: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
    # For each part, its position in a cell and the number of parts there.
    places: defaultdict[str, set[tuple[int, int]]] = defaultdict(set)
    for cell in cells:
        pieces = _SIGN.split(cell)
        signs, parts = pieces[1::2], [part.strip() for part in pieces[::2]]
        before[parts[0]].add(("", ""))
        after[parts[-1]].add(("", ""))
        for sign, (left, right) in zip(signs, pairwise(parts), strict=True):
            after[left].add((sign, right))
            before[right].add((sign, left))
            pairs[sign].add((left, right))
        for place, part in enumerate(parts):
            places[part].add((place, len(parts)))
    # In "Billing, refunds" and "Billing, fees" each part keeps its place: these may be levels of one class.
    if all(len(seen) == 1 for seen in places.values()):
        return ""

    def is_proven(sign: str) -> bool:
        seen_apart = [
            (left, right) for left, right in pairs[sign] if len(after[left]) > 1 or len(before[right]) > 1
        ]
        return len(seen_apart) >= len(pairs[sign]) / 2

    return "".join(sign for sign in SEPARATORS if pairs[sign] and is_proven(sign))


def looks_joined(cells: Collection[str], signs: str) -> bool:
    """Return whether one sign joins labels as a program would, with no space after it as in a name."""
    if len(signs) > 1 or signs not in ",;|，；":
        return False
    is_always_as_often = len({cell.count(signs) for cell in cells}) == 1
    if is_always_as_often:
        return False
    return not any(re.search(r",\s|;\s|\d,\d", cell) for cell in cells)


def joined_by_hashes(cells: Collection[str]) -> bool:
    """Return whether `#` joins labels, as doccano writes them.

    It doesn't in `C#`, `#tag` or `issue#12`, whose parts are empty or never fill a cell alone.
    """
    parts = [part for cell in cells if "#" in cell for part in cell.split("#")]
    return all(parts) and any(part in cells for part in parts)


def unusual_separator(labels: Collection[str]) -> tuple[str, str] | None:
    """Find a label that seems to be other labels joined by a sign that we never assume. Return both."""
    for sign in (SPACE, "/", "+", "&"):
        for name in sorted(labels):
            parts = [part.strip() for part in split(name, sign)]
            if len(parts) > 1 and all(part in labels for part in parts):
                return sign, name
    return None
