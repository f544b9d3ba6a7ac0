"""Score methods on the test set, and on the same bootstrap resamples of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
from scipy.sparse import csr_array

from headtohead.data.records import Record, match
from headtohead.errors import UserError
from headtohead.multilabel.metrics import Floats
from headtohead.tasks import Task

RESAMPLES = 2000
"""Leaves a standard error uncertain by 1 / sqrt(2 * 2000), or 1.6%."""
BLOCK_CELLS = 1_000_000
"""Resamples are worked in blocks whose largest array has this many floats, or 8 MB."""
SEED = 0


@dataclass(frozen=True)
class Method:
    """One method's predictions on the test set: a list of records for each seed."""

    seeds: Sequence[Sequence[Record]]
    deterministic: bool = False
    """Training it again would give the same predictions, so one seed says all."""


@dataclass(frozen=True, eq=False)
class Resampled:
    """One method's scores. Those from one call of `resample` are paired, and can be compared."""

    task: Task
    deterministic: bool
    items: int
    observed: dict[str, Floats]
    """For each metric, [seeds]."""
    resampled: dict[str, Floats]
    """For each metric, [seeds, resamples]."""
    counts: csr_array
    """[groups, columns], summed over the seeds."""

    @property
    def seeds(self) -> int:
        return len(self.observed[self.task.metric()])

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
    methods: Mapping[str, Method],
    labels: Sequence[str] | None = None,
    resamples: int = RESAMPLES,
) -> dict[str, Resampled]:
    """Score every seed of every method on the same resamples of the gold's groups.

    Without `labels`, the label set is what the gold and all the predictions hold.
    """
    if not gold:
        raise UserError("There are no gold records to compare on. Give a test set of at least one.")
    every_seed = [seed for method in methods.values() for seed in method.seeds]
    labels = sorted(labels or task.labels_in(gold, *every_seed))
    members = _members(gold)
    counts: list[csr_array] = []
    rows: dict[str, slice] = {}
    for name, method in methods.items():
        if not method.seeds:
            raise UserError(f"{name} has no predictions. Give those of at least one seed.")
        rows[name] = slice(len(counts), len(counts) + len(method.seeds))
        counts += [members @ task.count(gold, match(gold, seed, name), labels) for seed in method.seeds]
    if not counts:
        return {}

    observed = task.from_counts(np.stack([seed.sum(axis=0) for seed in counts]))
    resampled = _scores(task, counts, resamples)
    return {
        name: Resampled(
            task=task,
            deterministic=methods[name].deterministic,
            items=len(gold),
            observed={metric: values[own] for metric, values in observed.items()},
            resampled={metric: values[own] for metric, values in resampled.items()},
            counts=reduce(add, counts[own]),
        )
        for name, own in rows.items()
    }


def _members(gold: Sequence[Record]) -> csr_array:
    """[groups, items]: 1 where the item is in the group. An item with no group is one by itself."""
    keys = [
        ("item", str(record["id"])) if record.get("group") is None else ("group", str(record["group"]))
        for record in gold
    ]
    # Sorted, so that the order of the rows doesn't change what is drawn.
    index = {key: row for row, key in enumerate(sorted(set(keys)))}
    return csr_array((np.ones(len(gold)), ([index[key] for key in keys], np.arange(len(gold)))))


def _scores(task: Task, counts: Sequence[csr_array], resamples: int) -> dict[str, Floats]:
    """Every metric, [seeds, resamples], from each seed's counts [groups, columns]."""
    groups, columns = counts[0].shape
    block = max(BLOCK_CELLS // max(groups, len(counts) * columns), 1)
    blocks = [
        task.from_counts(np.stack([(seed.T @ times).T for seed in counts]))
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
