"""A data set's held-out rows and each run's predictions for them, as records and as counts."""

from collections.abc import Iterable
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from headtohead.data.folds import split_of
from headtohead.data.prepared import Prepared, Record
from headtohead.experiment.outcomes import Outcome
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_jsonl
from headtohead.scoring.tasks import get_task
from headtohead.scoring.verdicts import DatasetCounts, RunCounts, groups_of
from headtohead.scoring.verdicts.counts import Ints

PREDICTIONS = "predictions.jsonl"


class HeldOutRows:
    """The rows of a data set that are tested: its test split or, with folds, all of them."""

    def __init__(self, workspace: Workspace, dataset: str) -> None:
        self.workspace, self.data = workspace, Prepared(workspace.prepared(dataset))
        self.folds, metric = self.data.card.folds, workspace.experiment.params.metric
        self.task = get_task(self.data.card.task).judged_by(metric, sorted(self.data.labels))
        self.records = list(self.data.records("all" if self.folds else "test"))

    def rows(self, seed: int) -> Ints:
        """Return the rows that the run with this seed is tested on, in the order of its predictions."""
        if not self.folds:
            return np.arange(len(self.records))
        return np.flatnonzero([split_of(place, seed, self.folds) == "test" for place in self.data.places])

    def answers(self, outcome: Outcome) -> tuple[Ints, list[Record]]:
        """Return the rows that the run answered, and its predictions. Outside ones may cover only some."""
        given = list(read_jsonl(self.workspace.results(outcome.name) / PREDICTIONS))
        answered = np.array([record[self.task.key] is not None for record in given])
        return self.rows(outcome.run.seed)[answered], list(compress(given, answered))

    def counts(self, outcome: Outcome) -> RunCounts:
        rows, given = self.answers(outcome)
        counts = self.task.count([self.records[row] for row in rows], given, sorted(self.data.labels))
        unseen = self._unseen(self.rows(outcome.run.seed))[rows] if self.task.has_labels else None
        return RunCounts(rows, counts, unseen)

    def _unseen(self, rows: Ints) -> NDArray[np.bool_]:
        """Mark the records whose text a run that is tested on `rows` has never met.

        Dev counts as seen: a linear model learns it, and a network has its epoch and thresholds chosen there.
        """
        if not self.folds:
            return np.array([record["text"] not in self._learnt for record in self.records])
        return ~np.isin(self._texts, np.delete(self._texts, rows))

    @cached_property
    def _learnt(self) -> set[str]:
        return {text for split in ("train", "dev") for text in self.data.texts(split)}

    @cached_property
    def _texts(self) -> Ints:
        """A number for each row, the same for the same text."""
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(record["text"], len(numbers)) for record in self.records])


def counts_of(workspace: Workspace, dataset: str, outcomes: Iterable[Outcome]) -> DatasetCounts:
    """Count the answers of those runs that are on this data set and done. The labels go in sorted order."""
    held_out = HeldOutRows(workspace, dataset)
    runs: dict[str, dict[int, RunCounts]] = {}
    for one in outcomes:
        if one.result and one.run.dataset == dataset:
            runs.setdefault(one.run.method, {})[one.run.seed] = held_out.counts(one)
    fixed = set(filter(workspace.experiment.is_deterministic, runs))
    return DatasetCounts(held_out.task, groups_of(held_out.records), runs, held_out.folds, fixed)
