"""How often predicted labels are right, by the labels of a treebank or a corpus."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from headtohead.papers.clause_complexes.clauses.passage import Clause, Passage, Sharing


@dataclass(frozen=True)
class Tally:
    cases: int
    right: int
    overlap: float
    """The sum of each case's F1 over the characters of what is missing."""

    @property
    def f1(self) -> float | None:
        return 100 * self.overlap / self.cases if self.cases else None

    @property
    def accuracy(self) -> float | None:
        return 100 * self.right / self.cases if self.cases else None


def is_right(gold: Clause, predicted: Clause) -> bool:
    """Say whether the predicted clause lacks what the gold one lacks.

    A treebank says only which word heads the subject, so there it is enough that the naming holds that word.
    """
    if gold.head is None:
        return (gold.naming, gold.ending) == (predicted.naming, predicted.ending)
    head_start, head_end = gold.head
    return any(start <= head_start and head_end <= end for start, end in predicted.naming)


def overlap(gold: Clause, predicted: Clause) -> float:
    """Return the F1, from 0 to 1, over the characters that the two clauses lack."""
    wanted, given = _missing_characters(gold), _missing_characters(predicted)
    if not (wanted or given):
        return 1.0
    return 2 * len(wanted & given) / (len(wanted) + len(given))


def _missing_characters(clause: Clause) -> set[int]:
    return {place for start, end in (*clause.naming, *clause.ending) for place in range(start, end)}


def score(gold: Iterable[Passage], predictions: Iterable[Passage]) -> dict[str, Tally]:
    """Tally `all` clauses, those that are `sharing`, and each kind of sharing by its gold label.

    The predictions must have the same clauses as the gold passages.
    """
    cases: Counter[str] = Counter()
    right: Counter[str] = Counter()
    overlaps: defaultdict[str, float] = defaultdict(float)
    for wanted, given in zip(gold, predictions, strict=True):
        for index, (clause, predicted) in enumerate(zip(wanted.clauses, given.clauses, strict=True)):
            if not clause.known:
                continue
            for row in _rows_for(wanted.sharing(index), is_first=index == 0):
                cases[row] += 1
                if is_right(clause, predicted):
                    right[row] += 1
                overlaps[row] += overlap(clause, predicted)
    return {str(row): Tally(cases[row], right[row], overlaps[row]) for row in ("all", "sharing", *Sharing)}


def _rows_for(kind: Sharing, *, is_first: bool) -> list[str]:
    """Return the tallies in which a clause counts.

    A passage's first clause seldom shares, and would flatter the totals. So it counts only if it does share,
    and then only under its kind.
    """
    if kind is Sharing.NONE:
        return [] if is_first else ["all", kind]
    return [kind] if is_first else ["all", "sharing", kind]
