"""What verdicts rest on: each run's counts for the rows that it was tested on. They hold no text."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from headtohead.data.records import Record
from headtohead.scoring.task import Task

Ints = NDArray[np.int64]
Seeds = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class RunCounts:
    """One run's right and wrong answers, as a row of counts for each test row."""

    rows: Ints
    """The test rows, as places in the data set's `groups`."""
    counts: csr_array
    """[rows, columns], from `Task.count`."""
    unseen: NDArray[np.bool_] | None = None
    """[rows]: whether the row's text is absent from what the run learnt from."""

    @cached_property
    def total(self) -> NDArray[np.float64]:
        """The sum of the counts over all rows, as [columns]."""
        return np.bincount(self.counts.indices, self.counts.data, self.counts.shape[1]).astype(np.float64)


@dataclass(frozen=True, eq=False)
class DatasetCounts:
    """The counts of all the runs on one data set."""

    task: Task
    groups: Ints
    """Each row's group. Rows of one group are resampled together."""
    runs: Mapping[str, Mapping[int, RunCounts]]
    """By method and seed."""
    folds: int | None = None
    """Seed s is fold (s - 1) % folds of round (s - 1) // folds. On one split, each seed is a round."""
    deterministic: Collection[str] = ()
    """The methods that would give the same predictions if trained again on the same rows."""
    shown: Sequence[Mapping[str, Collection[int]]] = ()
    """Each method's seeds in each report so far, and last in today's. See `report.looks`."""

    def rounds(self, seeds: Iterable[int]) -> list[Seeds]:
        """Group these seeds into whole rounds. If no round is whole, return the fullest alone.

        Pooling a part of a round with whole ones would weigh some rows more than others.
        """
        size = self.folds or 1
        rounds: dict[int, list[int]] = {}
        for seed in sorted(seeds):
            rounds.setdefault((seed - 1) // size, []).append(seed)
        whole = [tuple(one) for one in rounds.values() if len(one) == size]
        if rounds and not whole:
            fullest = max(rounds.values(), key=len)
            return [tuple(fullest)]
        return whole

    def totals_by_round(self, method: str) -> NDArray[np.float64]:
        """Sum a method's counts over each round's folds, into [rounds, columns]."""
        runs = self.runs[method]
        return np.array([sum(runs[seed].total for seed in seeds) for seeds in self.rounds(runs)])

    def tested(self, method: str, seeds: Iterable[int]) -> NDArray[np.bool_]:
        """Mark the rows that these runs answered. Outside predictions may cover only some."""
        rows = np.concatenate([self.runs[method][seed].rows for seed in seeds])
        return np.bincount(rows, minlength=len(self.groups)) > 0

    def only(self, kept: NDArray[np.bool_]) -> "DatasetCounts":
        """Return the same runs on a slice of the rows, without the methods that answer none of it."""

        def cut(run: RunCounts) -> RunCounts:
            inside = np.flatnonzero(kept[run.rows])
            return RunCounts(run.rows[inside], run.counts[inside])

        runs = {
            name: {seed: cut(run) for seed, run in own.items()}
            for name, own in self.runs.items()
            if all(self.tested(name, seeds)[kept].any() for seeds in self.rounds(own))
        }
        return replace(self, runs=runs)


def groups_of(records: Sequence[Record]) -> Ints:
    """Return each record's group as a number. A record with no group forms one by itself."""
    keys = [
        ("item", str(record["id"])) if record.get("group") is None else ("group", str(record["group"]))
        for record in records
    ]
    # Sorted, so that the order of the rows doesn't change what is drawn.
    numbers = {key: number for number, key in enumerate(sorted(set(keys)))}
    return np.array([numbers[key] for key in keys], dtype=np.int64)
