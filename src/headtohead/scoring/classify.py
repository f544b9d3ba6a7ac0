"""Single-label metrics, from 0 to 100.

A single label is a label set of one, so the counts are the multi-label task's: true positives, false
positives and false negatives per label.
"""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from headtohead.data.records import Record
from headtohead.scoring.task import Floats, LabelTask, f1_per_label

METRICS = ("weighted_f1", "accuracy", "macro_f1")


def from_counts(counts: Floats) -> dict[str, Floats]:
    """Return every metric, each [...], from the counts [..., 3, labels] of at least one item."""
    tp, _, fn = np.moveaxis(counts, -2, 0)
    support = tp + fn
    items = support.sum(axis=-1)
    f1 = f1_per_label(counts)
    return {
        "weighted_f1": (f1 * support).sum(axis=-1) / items,
        "accuracy": 100 * tp.sum(axis=-1) / items,
        "macro_f1": f1.mean(axis=-1),
    }


class Classify(LabelTask):
    """Give each text one label."""

    name = "classify"
    metrics = METRICS
    outputs: ClassVar = {"label": str, "scores": dict[str, float]}
    one_label = True
    metric_of_parts = "accuracy"

    def prediction(self, labels: Sequence[str]) -> Record:
        return {"label": labels[0]}

    def from_label_counts(self, counts: Floats) -> dict[str, Floats]:
        return from_counts(counts)


TASK = Classify()
