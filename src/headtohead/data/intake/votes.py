"""Settle what several annotators chose for one text."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from headtohead.data.intake.table import Cell, unlabelled

TIED = unlabelled("on which the annotators are evenly divided")


def as_cell(labels: Iterable[str]) -> Cell:
    """Return no label as an empty cell, one as a string, and several as a list.

    Labelling tools list a single class too, but only a row with several should make the task multi-label.
    """
    distinct = sorted(set(labels))
    if len(distinct) > 1:
        return distinct
    return distinct[0] if distinct else ""


def majority(votes: Sequence[Collection[str]], *, several: bool) -> Cell:
    """Return the labels that win the vote, or `TIED`. Each vote is the labels that one annotator chose.

    If a text may have `several` labels, each label wins if more than half of the annotators chose it.
    Otherwise the label with the most votes wins, and an annotator who chose none has abstained.
    """
    counts = Counter(label for vote in votes for label in set(vote))
    if several:
        half = len(votes) / 2
        if half in counts.values():
            return TIED
        return as_cell(label for label, count in counts.items() if count > half)
    most = max(counts.values(), default=0)
    leading = [label for label, count in counts.items() if count == most]
    return TIED if len(leading) > 1 else as_cell(leading)
