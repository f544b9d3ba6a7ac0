"""Divide rows by a number or a time into ranges of about the same size, which are then scored apart."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Ordered = TypeVar("Ordered", float, str)


def even_ranges(values: Sequence[Ordered | None], count: int) -> list[NDArray[np.bool_]]:
    """Mark the rows of up to `count` ranges, the lowest first, which are as even as equal values allow.

    A row with None is in no range.
    """
    in_order = sorted(value for value in values if value is not None)
    ends = sorted({in_order[(len(in_order) - 1) * part // count] for part in range(1, count + 1)})
    range_of_row = np.array([-1 if value is None else bisect_left(ends, value) for value in values])
    return [range_of_row == number for number in range(len(ends))]
