"""Keep a question's error rate when it is judged again after more runs. Each such time is a look."""

import math
from collections.abc import Sequence
from typing import NamedTuple


class Look(NamedTuple):
    """The shares of the error rate at which the items' noise and the runs' are taken."""

    items: float
    runs: float
    number: int = 0
    """How many looks came before it."""


ONLY = Look(1, 1)
"""For given predictions, to which no run can be added."""
FIRST = Look(0.8, 0.8)
LATER = Look(0.5, 0.075)
"""Each look has new runs, so one first and two later looks divide most of the runs' share between them.

The items are the same at every look, so their errors coincide and needn't be added up. What is held back
from them covers the mix of the two. `tests/verdicts/test_simulation.py` checks these figures.
"""
LATER_LOOKS = 2
FURTHER = Look(0.2, 0.05)
"""All looks after those divide this share of the runs: a half of it, a sixth, a twelfth and so on."""
WORTH_A_STOP = 5
"""A plan that multiplies the runs by this much also looks halfway."""


def look_number(number: int) -> Look:
    """Return the look that follows so many others."""
    if number == 0:
        return FIRST
    if number <= LATER_LOOKS:
        return LATER._replace(number=number)
    further = number - LATER_LOOKS
    return Look(FURTHER.items, FURTHER.runs / (further * (further + 1)), number)


def look_after(rounds: int, planned: Sequence[int], earlier: int = 0) -> Look:
    """Return the look at so many rounds, after `earlier` ones on record. A plan's first is known without."""
    if planned and rounds > planned[0]:
        return look_number(max(earlier, 1))
    return look_number(earlier)


def plan_looks(done: int, most: int) -> list[int]:
    """Return the number of rounds at each look, starting with the look that has been taken."""
    if most < WORTH_A_STOP * done:
        return [done, most]
    halfway = round(math.sqrt(done * most))
    return [done, halfway, most]
