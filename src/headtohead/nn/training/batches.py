"""Divide rows into batches, for training and for prediction."""

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int64]

BATCHES_SORTED_TOGETHER = 50
"""Sorting this many batches by length leaves little padding, and batches still differ between epochs."""
CPU_TOKENS = 1024
"""The most tokens in a batch on a CPU. Matrix products reach full speed, and the states stay in the cache."""


def for_epoch(lengths: Rows, size: int, seed: int, epoch: int, *, group_by_length: bool) -> list[Rows]:
    """Return an epoch's batches, which hold every row once.

    The order follows from the arguments alone, so a resumed run finds it again.
    """
    random = np.random.default_rng([seed, epoch])
    order = random.permutation(len(lengths))
    if not group_by_length:
        return _cut(order, size)
    grouped = []
    for pool in _cut(order, size * BATCHES_SORTED_TOGETHER):
        longest_first = pool[np.argsort(-lengths[pool], kind="stable")]
        grouped += _cut(longest_first, size)
    return [grouped[index] for index in random.permutation(len(grouped))]


def for_prediction(lengths: Rows, tokens: int) -> list[Rows]:
    """Return batches of all rows, the longest first. Even when padded, a batch holds at most `tokens`."""
    order = np.argsort(-lengths, kind="stable")
    batches, start = [], 0
    while start < len(order):
        size = max(1, tokens // int(lengths[order[start]]))
        batches.append(order[start : start + size])
        start += size
    return batches


def _cut(rows: Rows, size: int) -> list[Rows]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
