"""Score methods on their test rows, and on the same bootstrap resamples of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from operator import add

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array, vstack

from headtohead.data.records import Record, match
from headtohead.errors import UserError
from headtohead.scoring.task import Floats, Task
from headtohead.scoring.verdicts.counts import DatasetCounts, Ints, RunCounts, Seeds, groups_of

RESAMPLES = 2000
"""Leaves a standard error uncertain by 1 / sqrt(2 * 2000), or 1.6%."""
BLOCK_CELLS = 1_000_000
"""Resamples are worked in blocks whose largest array has this many floats, or 8 MB."""
SEED = 0
NUDGE = 1e-4
"""The extra weight that a fold gets, to see how it moves the pooled score."""

Runs = tuple[str, Seeds]
"""A method, and some of its seeds."""


@dataclass(frozen=True)
class MethodPredictions:
    """One method's predictions on the test set: a list of records for each seed."""

    seeds: Sequence[Sequence[Record]]
    deterministic: bool = False
    """Training it again would give the same predictions, so one seed says all."""


@dataclass(frozen=True, eq=False)
class Resampled:
    """One method's scores. Those on the same rows have the same resamples, and can be compared."""

    task: Task
    deterministic: bool
    paired: bool
    """With folds, two methods' runs with one seed share their training and test rows."""
    items: int
    observed: dict[str, Floats]
    """For each metric, [rounds]: of the counts pooled over the round's folds."""
    by_run: dict[str, Floats]
    """For each metric, [rounds, folds]: each run's part in that, scaled so that they average to it."""
    resampled: dict[str, Floats]
    """For each metric, [rounds, resamples]."""
    counts: csr_array
    """[groups, columns], summed over the rounds."""
    collapsed: int
    """How many runs score 0, or give every row the same answer."""

    @property
    def rounds(self) -> int:
        return len(self.observed[self.task.metric()])

    @property
    def seeds(self) -> int:
        return self.by_run[self.task.metric()].size

    @property
    def groups(self) -> int:
        return self.counts.shape[0]

    @property
    def lacks_seeds(self) -> bool:
        """Whether training is random, but ran too few times to show by how much."""
        return self.seeds == 1 and not self.deterministic


def resample(
    task: Task,
    gold: Sequence[Record],
    methods: Mapping[str, MethodPredictions],
    labels: Sequence[str] | None = None,
    resamples: int = RESAMPLES,
) -> dict[str, Resampled]:
    """Score every seed of every method on the same resamples of one test set.

    Without `labels`, the label set is what the gold and all the predictions hold.
    """
    if not gold:
        raise UserError("There are no gold records to compare on. Give a test set of at least one.")
    every_seed = [seed for method in methods.values() for seed in method.seeds]
    labels = sorted(labels or task.labels_in(gold, *every_seed))
    rows = np.arange(len(gold))
    runs = {}
    for name, method in methods.items():
        if not method.seeds:
            raise UserError(f"{name} has no predictions. Give those of at least one seed.")
        counts = (task.count(gold, match(gold, seed, name), labels) for seed in method.seeds)
        runs[name] = {seed: RunCounts(rows, one) for seed, one in enumerate(counts, 1)}
    fixed = [name for name, method in methods.items() if method.deterministic]
    data = DatasetCounts(task, groups_of(gold), runs, deterministic=fixed)
    scored = resample_counts(data, [(name, tuple(seeds)) for name, seeds in runs.items()], resamples)
    return {name: one for (name, _), one in scored.items()}


def resample_counts(
    data: DatasetCounts, wanted: Iterable[Runs], resamples: int = RESAMPLES
) -> dict[Runs, Resampled]:
    """Score each set of runs, and its resamples. A round that several sets share is resampled only once."""
    rounds = {(method, seeds): [(method, one) for one in data.rounds(seeds)] for method, seeds in wanted}
    pooled: dict[Runs, csr_array] = {}
    on_the_same_groups: dict[bytes, list[Runs]] = {}
    for round_ in dict.fromkeys(chain.from_iterable(rounds.values())):
        groups, pooled[round_] = _pooled_by_group(data, round_)
        on_the_same_groups.setdefault(groups.tobytes(), []).append(round_)

    drawn: dict[Runs, dict[str, Floats]] = {}
    for batch in on_the_same_groups.values():
        scores = _scores(data.task, [pooled[round_] for round_ in batch], resamples)
        for number, round_ in enumerate(batch):
            drawn[round_] = {metric: values[number] for metric, values in scores.items()}

    def gathered(method: str, own: list[Runs]) -> Resampled:
        runs = [[data.runs[method][seed] for seed in seeds] for _, seeds in own]
        totals = np.array([[run.total for run in folds] for folds in runs])
        rows = np.array([[len(run.rows) for run in folds] for folds in runs])
        observed = data.task.from_counts(totals.sum(axis=1))
        return Resampled(
            task=data.task,
            deterministic=method in data.deterministic,
            paired=bool(data.folds),
            items=int(rows[0].sum()),
            observed=observed,
            by_run=_by_run(data.task, totals, observed),
            resampled={metric: np.stack([drawn[one][metric] for one in own]) for metric in observed},
            counts=reduce(add, (pooled[one] for one in own)),
            collapsed=_collapsed(data.task, totals, rows),
        )

    return {(method, seeds): gathered(method, own) for (method, seeds), own in rounds.items()}


def _pooled_by_group(data: DatasetCounts, round_: Runs) -> tuple[Ints, csr_array]:
    """Return the groups that a round was tested on, and its counts summed into [groups, columns]."""
    method, seeds = round_
    folds = [data.runs[method][seed] for seed in seeds]
    rows = np.concatenate([fold.rows for fold in folds])
    groups, group_of_row = np.unique(data.groups[rows], return_inverse=True)
    # [groups, rows], with a 1 where the row belongs to the group.
    members = csc_array((np.ones(len(rows)), group_of_row, np.arange(len(rows) + 1))).tocsr()
    return groups, members @ csr_array(vstack([fold.counts for fold in folds]))


def _by_run(task: Task, totals: Floats, observed: dict[str, Floats]) -> dict[str, Floats]:
    """Return each run's part in its round's score, as a jackknife pseudo-value.

    `totals` has each run's summed counts, as [rounds, folds, columns]. For accuracy on equal folds, the
    values are the folds' own scores. A fold's own macro F1 would not do, as it counts 0 for every label
    that the fold lacks.
    """
    folds = totals.shape[1]
    if folds == 1:
        return {metric: scores[:, None] for metric, scores in observed.items()}
    nudged = task.from_counts(totals.sum(axis=1, keepdims=True) + NUDGE * totals)
    pulls = {metric: scores - scores.mean(axis=1, keepdims=True) for metric, scores in nudged.items()}
    return {metric: observed[metric][:, None] + folds * pull / NUDGE for metric, pull in pulls.items()}


def _collapsed(task: Task, totals: Floats, rows: Ints) -> int:
    """Count the runs that score 0, or give every row the same answer although the right answers differ.

    `totals` has each run's summed counts, as [rounds, folds, columns], and `rows` its number of rows.
    """

    def is_constant(times: Floats) -> NDArray[np.bool_]:
        """Tell for each run whether every label is on all of its rows or on none."""
        return ((times == 0) | (times == rows[..., None])).all(axis=-1)

    # A sound run may score 0 by the user's metric, such as the F1 of a label that its fold lacks.
    failed = task.from_counts(totals)[(task.usual or task).metric()] == 0
    if task.has_labels:
        right, extra, missed = np.split(totals, 3, axis=-1)
        failed |= is_constant(right + extra) & ~is_constant(right + missed)
    return int(np.count_nonzero(failed & (rows > 0)))


def _scores(task: Task, counts: Sequence[csr_array], resamples: int) -> dict[str, Floats]:
    """Return every metric as [rounds, resamples], from each round's counts [groups, columns]."""
    groups, columns = counts[0].shape
    block = max(BLOCK_CELLS // max(groups, len(counts) * columns), 1)
    blocks = [
        task.from_counts(np.stack([(one.T @ times).T for one in counts]))
        for times in _times_drawn(groups, resamples, block)
    ]
    return {metric: np.concatenate([scores[metric] for scores in blocks], axis=1) for metric in task.metrics}


def _times_drawn(groups: int, resamples: int, block: int) -> Iterator[Floats]:
    """Yield [groups, up to `block` resamples]: how often each resample draws each group."""
    random = np.random.default_rng(SEED)
    for start in range(0, resamples, block):
        draws = random.integers(groups, size=(min(block, resamples - start), groups))
        times = np.array([np.bincount(row, minlength=groups) for row in draws])
        yield np.ascontiguousarray(times.T, dtype=np.float64)
