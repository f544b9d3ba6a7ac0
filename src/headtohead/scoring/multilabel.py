"""Multi-label metrics, from 0 to 100.

Every metric is a function of per-label counts. Counts add up over items, so a resampled test set is
scored by summing them again.
"""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from headtohead.data.prepared import Marks
from headtohead.data.records import Record
from headtohead.scoring.task import Floats, LabelTask, f1_per_label, percent

METRICS = ("average", "micro_f1", "macro_f1", "macro_precision", "macro_recall", "cail_score")


def count(gold: Marks, predicted: Marks) -> Floats:
    """Count each label's true positives, false positives and false negatives, as [3, labels]."""
    kinds = (gold & predicted, ~gold & predicted, gold & ~predicted)
    return np.stack([kind.sum(axis=0) for kind in kinds]).astype(np.float64)


def per_label(counts: Floats) -> tuple[Floats, Floats, Floats]:
    """Return precision, recall and F1, each [..., labels], from counts [..., 3, labels]."""
    tp, fp, fn = np.moveaxis(counts, -2, 0)
    return percent(tp, tp + fp), percent(tp, tp + fn), f1_per_label(counts)


def from_counts(counts: Floats) -> dict[str, Floats]:
    """Return every metric, each [...], from counts [..., 3, labels]."""
    pooled = counts.sum(axis=-1, keepdims=True)
    micro_f1 = f1_per_label(pooled)[..., 0]
    macro_precision, macro_recall, macro_f1 = (values.mean(axis=-1) for values in per_label(counts))
    # The CAIL2019 judge gives full marks for a label that is never gold and never predicted.
    cail_micro_f1 = f1_per_label(pooled, if_empty=100.0)[..., 0]
    cail_macro_f1 = f1_per_label(counts, if_empty=100.0).mean(axis=-1)
    return {
        "average": (micro_f1 + macro_f1) / 2,
        "micro_f1": micro_f1,
        "macro_f1": macro_f1,
        "macro_precision": macro_precision,
        "macro_recall": macro_recall,
        "cail_score": (cail_micro_f1 + cail_macro_f1) / 2,
    }


class Multilabel(LabelTask):
    """Give each text any number of labels."""

    name = "multilabel"
    metrics = METRICS
    outputs: ClassVar = {"labels": list[str], "scores": dict[str, float]}
    meanings: ClassVar = {"average": "the mean of micro and macro F1"}
    metric_of_parts = "micro_f1"

    def prediction(self, labels: Sequence[str]) -> Record:
        return {"labels": list(labels)}

    def from_label_counts(self, counts: Floats) -> dict[str, Floats]:
        return from_counts(counts)


TASK = Multilabel()
