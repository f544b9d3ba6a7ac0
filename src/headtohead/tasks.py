"""The tasks: what their records hold, and how those become scores.

A task turns each item into a row of counts, and a sum of such rows into metrics. That is all that
resampling needs, so a new entry in `TASKS` gets `score` and `verdict` with no more code.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from headtohead.classify import metrics as classify
from headtohead.data.records import LABEL_LIST, ONE_LABEL, Answer, Record, match
from headtohead.errors import UserError, suggest
from headtohead.multilabel import metrics as multilabel
from headtohead.multilabel.metrics import Floats


@dataclass(frozen=True)
class Task:
    name: str
    metrics: tuple[str, ...]
    """The metric keys, the main one first."""
    answer: Answer
    count: Callable[[Sequence[Record], Sequence[Record], Sequence[str]], csr_array]
    """Gold, predictions in the same order and the label set -> counts [items, columns]."""
    from_counts: Callable[[Floats], dict[str, Floats]]
    """Summed counts [..., columns] -> every metric, each [...]."""

    def metric(self, name: str | None = None) -> str:
        """The named metric if the task has it, or the main one."""
        if name is None:
            return self.metrics[0]
        if name not in self.metrics:
            raise UserError(f"The task {self.name} has no metric '{name}'. {suggest(name, self.metrics)}")
        return name

    def labels_in(self, *record_lists: Iterable[Record]) -> list[str]:
        """Every label that the records use, sorted."""
        answers = (record[self.answer.key] for records in record_lists for record in records)
        return sorted({label for answer in answers for label in self.answer.labels_in(answer)})

    def score(
        self, gold: Sequence[Record], predictions: Sequence[Record], labels: Sequence[str] | None = None
    ) -> dict[str, float]:
        """Every metric, with the predictions matched to the gold by id."""
        predictions = match(gold, predictions, "The set of predictions")
        counts = self.count(gold, predictions, labels or self.labels_in(gold, predictions))
        return {metric: float(value) for metric, value in self.from_counts(counts.sum(axis=0)).items()}


def _label_task(
    name: str, metrics: tuple[str, ...], answer: Answer, from_counts: Callable[[Floats], dict[str, Floats]]
) -> Task:
    """A task whose columns are each label's true positives, then false positives, then false negatives."""

    def count(gold: Sequence[Record], predictions: Sequence[Record], labels: Sequence[str]) -> csr_array:
        # With no label anywhere, one that nothing uses keeps the macro means defined.
        width = max(len(labels), 1)
        index = {label: column for column, label in enumerate(labels)}

        def columns_of(record: Record) -> set[int]:
            return {index[label] for label in answer.labels_in(record[answer.key])}

        columns: list[int] = []
        row_starts = [0]
        for wanted, given in zip(map(columns_of, gold), map(columns_of, predictions), strict=True):
            for column in wanted | given:
                kind = 2 if column not in given else 1 if column not in wanted else 0
                columns.append(kind * width + column)
            row_starts.append(len(columns))
        # Sparse, since an item touches a few of what may be thousands of labels.
        content = (np.ones(len(columns)), np.array(columns, dtype=np.int64), row_starts)
        return csr_array(content, shape=(len(gold), 3 * width))

    return Task(name, metrics, answer, count, lambda sums: from_counts(sums.reshape(*sums.shape[:-1], 3, -1)))


TASKS = {
    task.name: task
    for task in (
        _label_task("multilabel", multilabel.METRICS, LABEL_LIST, multilabel.from_counts),
        _label_task("classify", classify.METRICS, ONE_LABEL, classify.from_counts),
    )
}
PLANNED = ("qa",)


def get_task(name: str) -> Task:
    if name in TASKS:
        return TASKS[name]
    if name in PLANNED:
        raise UserError(f"The task '{name}' is not available yet. Choose from: {', '.join(TASKS)}.")
    raise UserError(f"There is no task '{name}'. {suggest(name, TASKS)}")
