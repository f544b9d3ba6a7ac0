"""What a task is: what its records hold, how outputs become predictions, and how those are scored and shown.

A task turns each item into a row of counts, and a sum of such rows into metrics. That is all that
resampling needs.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from copy import copy
from itertools import compress
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from headtohead.data.records import Record, labels_of, match
from headtohead.errors import UserError, suggest

Floats = NDArray[np.float64]

Outputs = dict[str, NDArray[Any]]

LONGEST_SHOWN = 400
"""The report cuts a text or an answer to so many characters."""
LABEL_F1 = "f1:"
"""Before a label, this names the metric that is the F1 of that label alone."""


class Decides(Protocol):
    """A method's `Decision`. It is not imported, so that no training depends on its code."""

    def apply(self, outputs: Outputs) -> NDArray[np.bool_]: ...


class Focus(NamedTuple):
    """The label whose F1 is the main metric, and its place among the labels."""

    label: str
    column: int


class Task(ABC):
    """The base of every task. A new one needs `metrics`, `outputs` and the three abstract methods."""

    name: str
    """For a task of the user's own, `get_task` sets this to its `package.module:Class`."""
    metrics: tuple[str, ...]
    """The metric keys, the main one first. Each runs from 0 to 100, and higher is better."""
    outputs: ClassVar[dict[str, Any]]
    """The type of each key of a prediction. The answer is first, and a `score` says how sure it is."""
    fields: ClassVar[tuple[str, ...]] = ("text",)
    """What a model reads."""
    meanings: ClassVar[dict[str, str]] = {}
    """What a metric is, where its name doesn't say."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """The modules that scoring imports late. A pack brings them along."""
    has_labels: ClassVar[bool] = False
    """Whether its answers come from a fixed set of labels, each of which gets a score."""
    one_label: ClassVar[bool] = False
    """Whether a row has exactly one label, so that the highest score wins."""

    usual: "Task | None" = None
    """Where the user has asked for another main metric, the same task with its own. See `judged_by`."""
    focus: Focus | None = None

    @property
    def key(self) -> str:
        """The key under which a prediction holds its answer."""
        return next(iter(self.outputs))

    @property
    def has_thresholds(self) -> bool:
        return self.has_labels and not self.one_label

    @property
    def metric_of_parts(self) -> str:
        """The metric that can be compared between slices of the rows, whichever the main one is.

        A macro score can't, as it would count 0 for each label that a slice lacks.
        """
        return (self.usual or self).metric()

    # From a file to records, and from outputs to predictions.

    def read_answer(self, cell: str | list[Any], record: Record) -> Any:
        """Return the right answer that a cell of the user's file gives, which the record keeps under `key`.

        Raise `ValueError` to refuse the row. Our own tasks need more than a cell, so each has a class of
        its own in `data.intake.tasks`.
        """
        return cell

    @abstractmethod
    def predictions(self, records: Sequence[Record], outputs: Outputs) -> list[Record]:
        """Return a prediction for each record, without its id, from a model's outputs."""

    def decided(
        self, records: Sequence[Record], outputs: Outputs, decision: Decides, labels: Sequence[str]
    ) -> list[Record]:
        """Return the predictions under a method's decision, which only a task with labels has a use for."""
        return self.predictions(records, outputs)

    def to_keep(self, prediction: Record) -> Record:
        """Return what a shipped model keeps of a held-out prediction, for the gate of a later one."""
        return {self.key: prediction[self.key]}

    def from_kept(self, kept: Record, gold: Record) -> Record:
        """Return the prediction that `to_keep` stands for, given its row."""
        return kept

    # How the report shows an example.

    def is_right(self, gold: Record, prediction: Record) -> bool:
        """Say whether a prediction is wholly right."""
        return prediction[self.key] == gold[self.key]

    def shown_text(self, record: Record) -> str:
        """Return what the model read."""
        return shortened(" — ".join(record[field] for field in self.fields))

    def shown_answer(self, prediction: Record) -> tuple[str, ...]:
        """Return the parts of an answer, such as its labels."""
        answer = prediction[self.key]
        return (shortened(" ".join(map(str, answer)) if isinstance(answer, list) else str(answer)),)

    def shown_gold(self, record: Record) -> tuple[str, ...]:
        """Return the same for a row's right answer."""
        return self.shown_answer(record)

    # Counts and metrics.

    @abstractmethod
    def count(
        self, gold: Sequence[Record], predictions: Sequence[Record], labels: Sequence[str]
    ) -> csr_array:
        """Return the counts [items, columns] of the predictions, which are in the order of the gold."""

    @abstractmethod
    def from_counts(self, sums: Floats) -> dict[str, Floats]:
        """Turn summed counts [..., columns] into every metric, each [...]."""

    def metric(self, name: str | None = None) -> str:
        """Return the named metric, or by default the main one. Refuse a name that the task lacks."""
        if name is None:
            return self.metrics[0]
        if name not in self.metrics:
            raise UserError(f"The task {self.name} has no metric '{name}'. {suggest(name, self.metrics)}")
        return name

    def judged_by(self, metric: str | None, labels: Sequence[str]) -> Self:
        """Return the task with this as its main metric, by which everything is chosen and judged.

        `labels` must be in the order that the counts and the scores will have.
        """
        if metric is None or metric == self.metric():
            return self
        judged = copy(self)
        judged.usual = self
        judged.metrics = (metric, *(name for name in self.metrics if name != metric))
        if metric in self.metrics:
            return judged
        if not (self.has_labels and metric.startswith(LABEL_F1)):
            names = [*self.metrics, f"{LABEL_F1}LABEL"] if self.has_labels else self.metrics
            raise UserError(f"'{metric}' is no metric of {self.name} data. {suggest(metric, names)}")
        label = metric.removeprefix(LABEL_F1)
        if label not in labels:
            raise UserError(f"The metric {metric} names no label of the data. {suggest(label, labels)}")
        judged.focus = Focus(label, labels.index(label))
        return judged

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


class LabelTask(Task):
    """A task whose answers are labels from a fixed set. A model gives `scores` [items, labels]."""

    has_labels = True

    @abstractmethod
    def prediction(self, labels: Sequence[str]) -> Record:
        """Return the prediction that gives these labels."""

    @abstractmethod
    def from_label_counts(self, counts: Floats) -> dict[str, Floats]:
        """Turn each label's counts [..., 3, labels] into the task's own metrics, each [...]."""

    def predictions(self, records: Sequence[Record], outputs: Outputs) -> list[Record]:
        raise TypeError("Scores become labels only by a decision. Call `decided`.")

    def decided(
        self, records: Sequence[Record], outputs: Outputs, decision: Decides, labels: Sequence[str]
    ) -> list[Record]:
        return [self.prediction(list(compress(labels, marks))) for marks in decision.apply(outputs)]

    def is_right(self, gold: Record, prediction: Record) -> bool:
        return set(labels_of(prediction)) == set(labels_of(gold))

    def shown_answer(self, prediction: Record) -> tuple[str, ...]:
        return tuple(sorted(set(labels_of(prediction))))

    def count(
        self, gold: Sequence[Record], predictions: Sequence[Record], labels: Sequence[str]
    ) -> csr_array:
        return count_labels(gold, predictions, labels)

    def from_counts(self, sums: Floats) -> dict[str, Floats]:
        counts = by_label(sums)
        metrics = self.from_label_counts(counts)
        if not self.focus:
            return metrics
        return {self.metric(): f1_per_label(counts[..., [self.focus.column]])[..., 0], **metrics}


def shortened(text: str, start: int = 0, length: int = LONGEST_SHOWN) -> str:
    """Return a stretch of the text, with an ellipsis at each end where something is left out."""
    before = "…" if start > 0 else ""
    after = "…" if len(text) > start + length else ""
    return before + text[start : start + length] + after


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
