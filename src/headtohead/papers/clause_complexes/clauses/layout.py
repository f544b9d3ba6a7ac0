"""The geometry of newline-indent notation: which text an indent stands under.

Reading and writing share it. The writer proposes an indent, and keeps it only if it reads back the same.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from headtohead.papers.clause_complexes.clauses.passage import Span, joined


class BadLine(Exception):
    """What is wrong with one line, and the cure. The reader adds the file and the line."""


def width(written: str) -> int:
    """Count the columns in a terminal: two for a Chinese character or mark, one for the rest."""
    return sum(2 if unicodedata.east_asian_width(character) in ("W", "F") else 1 for character in written)


@dataclass(frozen=True)
class Line:
    """A line of the notation, which holds one clause."""

    start: int
    """Where its clause starts in the passage."""
    naming: tuple[Span, ...]
    indent: int
    edges: list[int]
    """The column before each character of the clause, and the one after the last."""

    @classmethod
    def of(
        cls, start: int, naming: tuple[Span, ...], indent: int, quotes: str, characters: Sequence[str]
    ) -> "Line":
        """Lay a line out: the indent, then `quotes`, then the clause's `characters` as they are written."""
        edges = accumulate(map(width, characters), initial=indent + width(quotes))
        return cls(start, naming, indent, list(edges))

    def offset(self, column: int, what: str) -> int:
        """Return the place in the passage that a column stands for. `what` names the column in an error."""
        if column not in self.edges:
            nearest = min(self.edges, key=lambda edge: abs(edge - column))
            raise BadLine(
                f"{what} {column} columns in, which is no edge of a character in the clause above. "
                f"The nearest is {nearest}. A Chinese character is two spaces wide, a curly quote or · one."
            )
        return self.start + self.edges.index(column)


def shared(above: Sequence[Line], indent: int, bar: int | None) -> tuple[Span, ...]:
    """Return the naming that an indent stands for. It ends in the nearest line above with a smaller one."""
    if not indent:
        return ()
    owner = next((line for line in reversed(above) if line.indent < indent), None)
    if owner is None:
        raise BadLine("a passage's first clause has nothing above it to share. Remove the indent.")
    end = owner.offset(indent, "the indent ends")
    if bar is None:
        return joined((*owner.naming, (owner.start, end)))
    return ((owner.offset(bar, "the bar stands"), end),)
