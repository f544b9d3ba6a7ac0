"""What a task is: what its records hold, and how those become scores.

A task turns each item into a row of counts, and a sum of such rows into metrics. That is all that
resampling needs.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from headtohead.data.records import Record, labels_of, match
from headtohead.errors import UserError, suggest

Floats = NDArray[np.float64]

LABEL_F1 = "f1:"
"""Before a label, this names the metric that is the F1 of that label alone."""


class Focus(NamedTuple):
    """The label whose F1 is the main metric, and its place among the labels."""

    label: str
    column: int


@dataclass(frozen=True)
class Task:
    name: str
    metrics: tuple[str, ...]
    """The metric keys, the main one first."""
    outputs: tuple[str, ...]
    """A prediction's keys, the answer's first. With labels, the gold keeps its own answer there too."""
    count: Callable[[Sequence[Record], Sequence[Record], Sequence[str]], csr_array]
    """Turns the gold, the predictions in the same order and the label set into counts [items, columns]."""
    from_counts: Callable[[Floats], dict[str, Floats]]
    """Turns summed counts [..., columns] into every metric, each [...]."""
    fields: tuple[str, ...] = ("text",)
    """What a model reads."""
    has_labels: bool = True
    one_label: bool = False
    """Whether a row has exactly one label, so that the highest score wins."""
    usual: "Task | None" = None
    """Where the user has asked for another main metric, the same task with its own. See `judged_by`."""
    focus: Focus | None = None

    @property
    def key(self) -> str:
        """The key under which a prediction holds its answer."""
        return self.outputs[0]

    @property
    def has_thresholds(self) -> bool:
        return self.has_labels and not self.one_label

    def prediction(self, labels: Sequence[str]) -> Record:
        """Return the prediction that gives these labels."""
        return {self.key: labels[0] if self.one_label else list(labels)}

    def metric(self, name: str | None = None) -> str:
        """Return the named metric, or by default the main one. Refuse a name that the task lacks."""
        if name is None:
            return self.metrics[0]
        if name not in self.metrics:
            raise UserError(f"The task {self.name} has no metric '{name}'. {suggest(name, self.metrics)}")
        return name

    def judged_by(self, metric: str | None, labels: Sequence[str]) -> "Task":
        """Return the task with this as its main metric, by which everything is chosen and judged.

        `labels` must be in the order that the counts and the scores will have.
        """
        if metric is None or metric == self.metric():
            return self
        if metric in self.metrics:
            others = (name for name in self.metrics if name != metric)
            return replace(self, metrics=(metric, *others), usual=self)
        if not (self.has_labels and metric.startswith(LABEL_F1)):
            names = [*self.metrics, f"{LABEL_F1}LABEL"] if self.has_labels else self.metrics
            raise UserError(f"'{metric}' is no metric of {self.name} data. {suggest(metric, names)}")
        label = metric.removeprefix(LABEL_F1)
        if label not in labels:
            raise UserError(f"The metric {metric} names no label of the data. {suggest(label, labels)}")
        focus = Focus(label, labels.index(label))

        def from_counts(sums: Floats) -> dict[str, Floats]:
            own_counts = by_label(sums)[..., [focus.column]]
            return {metric: f1_per_label(own_counts)[..., 0], **self.from_counts(sums)}

        return replace(
            self, metrics=(metric, *self.metrics), from_counts=from_counts, usual=self, focus=focus
        )

    def label_weights(self, gold: NDArray[np.bool_]) -> Floats | None:
        """Return how much a row of each label counts for the user's metric, or None if all count alike."""
        if self.focus:
            return np.where(np.arange(gold.shape[1]) == self.focus.column, 1.0, 0.0)
        if self.usual and self.metric().startswith("macro_"):
            return 1 / gold.sum(axis=0).clip(min=1)
        return None

    def labels_in(self, *record_lists: Iterable[Record]) -> list[str]:
        """Return every label that the records use, sorted."""
        return sorted(
            {label for records in record_lists for record in records for label in labels_of(record)}
        )

    def score(
        self, gold: Sequence[Record], predictions: Sequence[Record], labels: Sequence[str] | None = None
    ) -> dict[str, float]:
        """Return every metric, with the predictions matched to the gold by id."""
        predictions = match(gold, predictions, "The set of predictions")
        counts = self.count(gold, predictions, labels or self.labels_in(gold, predictions))
        return self.scores_of(counts.sum(axis=0))

    def main_score(self, counts: Floats) -> Floats:
        """Return the main metric [...], from each label's counts [..., 3, labels]."""
        return self.from_counts(counts.reshape(*counts.shape[:-2], -1))[self.metric()]

    def scores_of(self, sums: Floats) -> dict[str, float]:
        """Return every metric, from counts that are summed over the items."""
        return {metric: float(value) for metric, value in self.from_counts(sums).items()}


def count_labels(gold: Sequence[Record], predictions: Sequence[Record], labels: Sequence[str]) -> csr_array:
    """Return a row for each item: each label's true positives, then false positives, then false negatives.

    A predicted label that is not in the set earns nothing.
    """
    # With no label anywhere, one that nothing uses keeps the macro means defined.
    width = max(len(labels), 1)
    index = {label: column for column, label in enumerate(labels)}

    def columns_of(record: Record) -> set[int]:
        return {index[label] for label in labels_of(record) if label in index}

    columns: list[int] = []
    row_starts = [0]
    for wanted, given in zip(map(columns_of, gold), map(columns_of, predictions), strict=True):
        for column in wanted | given:
            if column not in given:
                columns.append(2 * width + column)  # A false negative.
            elif column not in wanted:
                columns.append(width + column)  # A false positive.
            else:
                columns.append(column)
        row_starts.append(len(columns))
    # Sparse, since an item touches a few of what may be thousands of labels.
    content = (np.ones(len(columns)), np.array(columns, dtype=np.int64), row_starts)
    return csr_array(content, shape=(len(gold), 3 * width))


def by_label(sums: Floats) -> Floats:
    """Reshape sums of the counts of `count_labels` into [..., 3, labels]."""
    return sums.reshape(*sums.shape[:-1], 3, -1)


def percent(part: Floats, whole: Floats, if_empty: float = 0.0) -> Floats:
    return np.divide(100 * part, whole, out=np.full(np.shape(whole), if_empty), where=whole > 0)


def f1_per_label(counts: Floats, if_empty: float = 0.0) -> Floats:
    """Return each label's F1, as [..., labels], from counts [..., 3, labels].

    `if_empty` is the F1 of a label that is never gold and never predicted.
    """
    tp, fp, fn = np.moveaxis(counts, -2, 0)
    return percent(2 * tp, 2 * tp + fp + fn, if_empty)
