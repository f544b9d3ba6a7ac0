"""A labelled passage: what every source of labels gives, and what a parser predicts."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from itertools import accumulate

Span = tuple[int, int]
"""Character offsets into the passage, as in `text[start:end]`."""


class Source(StrEnum):
    CORPUS = "corpus"
    """A user's own file."""
    TREEBANK = "treebank"
    """Derived by rule from dependency trees."""
    SILVER = "silver"
    """Made from raw text by the automatic labeller."""
    PARSER = "parser"
    """Predicted by a trained parser."""


class Sharing(StrEnum):
    NONE = "none"
    STACK = "stack"
    NEW_BRANCH = "new branch"
    POSTPOSED = "postposed"
    CONFLUENCE = "confluence"


def joined(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Return the spans in their order, without the empty ones. Neighbours that touch become one span."""
    result: list[Span] = []
    for start, end in spans:
        if result and result[-1][1] == start:
            result[-1] = (result[-1][0], end)
        elif start < end:
            result.append((start, end))
    return tuple(result)


@dataclass(frozen=True)
class Clause:
    start: int
    end: int
    naming: tuple[Span, ...] = ()
    """What is missing before the clause. It has several parts where they stand in several places."""
    ending: tuple[Span, ...] = ()
    """What is missing after it."""
    head: Span | None = None
    """The head word of the subject in `naming`, where a treebank gives it."""
    known: bool = True
    """False where the source doesn't say what is missing, so the clause is neither learned nor scored."""


@dataclass(frozen=True)
class Passage:
    text: str
    clauses: tuple[Clause, ...]
    """They are in order, and together they are the whole text."""
    source: Source

    @property
    def spans(self) -> list[Span]:
        return [(clause.start, clause.end) for clause in self.clauses]

    def words(self, spans: Iterable[Span]) -> str:
        return "".join(self.text[start:end] for start, end in spans)

    def complete(self, index: int) -> str:
        """Return the NT clause, which is the clause with its missing parts put back."""
        clause = self.clauses[index]
        own = self.text[clause.start : clause.end]
        if clause.ending:
            own = own.rstrip().rstrip("，,；;")
        return self.words(clause.naming) + own + self.words(clause.ending)

    def sharing(self, index: int) -> Sharing:
        """Return the kind of a clause's sharing, which follows from where its missing parts stand."""
        clause = self.clauses[index]
        if clause.ending:
            return Sharing.CONFLUENCE
        if not clause.naming:
            return Sharing.NONE
        if index > 0 and _begins(self.clauses[index - 1], clause.naming):
            return Sharing.STACK
        last_start, _ = clause.naming[-1]
        return Sharing.POSTPOSED if last_start >= clause.end else Sharing.NEW_BRANCH

    def complexes(self) -> list[int]:
        """Return the number of each clause's complex, which is the shortest run that no sharing crosses."""
        # Each clause reaches from the first to the last character that it has or shares.
        starts, ends = [], []
        for clause in self.clauses:
            spans = ((clause.start, clause.end), *clause.naming, *clause.ending)
            starts.append(min(start for start, _ in spans))
            ends.append(max(end for _, end in spans))
        # For each clause, the furthest back that it or any later clause reaches.
        back_reaches = list(accumulate(reversed(starts), min))[::-1]

        numbers = []
        number, forward_reach = -1, 0
        for clause, end, back_reach in zip(self.clauses, ends, back_reaches, strict=True):
            nothing_crosses_its_start = forward_reach <= clause.start <= back_reach
            if nothing_crosses_its_start:
                number += 1
            forward_reach = max(forward_reach, end)
            numbers.append(number)
        return numbers


def _begins(clause: Clause, naming: tuple[Span, ...]) -> bool:
    """Say whether `naming` is how the clause begins, once its own naming is put back."""
    whole = joined((*clause.naming, (clause.start, clause.end)))
    last = len(naming) - 1
    if last >= len(whole) or naming[:last] != whole[:last]:
        return False
    (start, end), (whole_start, whole_end) = naming[last], whole[last]
    return start == whole_start and end <= whole_end
