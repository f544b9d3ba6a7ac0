"""Notice answers that have slipped against their rows, as they do when a row is deleted or inserted.

Answers that are matched by row number carry no sign of the text that they were for. But if a long stretch of
them is right for the rows a little further on, and wrong for its own, then the rows have moved.
"""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

LARGEST_SHIFT = 20
LEAST_DEVIATIONS = 5
"""How far beyond chance the gain must be. The best of many stretches and shifts is taken, so this is high."""


class Shift(NamedTuple):
    first: int
    """The position of the row from which the answers have slipped."""
    by: int
    """Each row's own answer lies so many places later, or earlier if this is negative."""


def find_shift(gold: Sequence[Hashable], given: Sequence[Hashable]) -> Shift | None:
    """Return where and how far the answers have slipped, or None if there is no clear sign of that."""
    codes: dict[Hashable, int] = {}
    for answer in (*gold, *given):
        codes.setdefault(answer, len(codes))
    wanted = np.array([codes[answer] for answer in gold])
    answers = np.array([codes[answer] for answer in given])
    right_in_place = (answers == wanted).astype(int)
    found, strongest = None, float(LEAST_DEVIATIONS)
    for by in range(-LARGEST_SHIFT, LARGEST_SHIFT + 1):
        gains = (np.roll(answers, -by) == wanted).astype(int) - right_in_place
        # The stretch with the largest gain runs from a low point of the running total to a later high one.
        totals = np.concatenate([[0], gains.cumsum()])
        end = int((totals - np.minimum.accumulate(totals)).argmax())
        first = int(np.flatnonzero(totals[: end + 1] == totals[: end + 1].min())[-1])
        changed = int(np.count_nonzero(gains[first:end]))
        deviations = float(gains[first:end].sum()) / math.sqrt(max(changed, 1))
        if deviations > strongest:
            found, strongest = Shift(first, by), deviations
    return found
