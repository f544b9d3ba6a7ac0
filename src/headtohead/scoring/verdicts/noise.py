"""How far a mean score, or a difference of two, moves with the test items and the runs that were drawn.

A run differs from the next by its seed and, with folds, by its training rows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from scipy.special import stdtrit

from headtohead.scoring.task import Floats
from headtohead.scoring.verdicts.looks import ONLY, Look
from headtohead.scoring.verdicts.resampling import Resampled


@dataclass(frozen=True)
class RunNoise:
    """The variance of a mean over runs."""

    runs: int
    variance: float
    overlap: float
    """The part that comes from runs erring on different items, which the bootstrap counts as well."""
    passing: float = 0.0
    """The part of the bootstrap's variance that more rounds would average away. One round can't show it."""

    @classmethod
    def of(cls, by_run: Floats, resampled: Floats) -> "RunNoise":
        """Estimate it from each run's score [rounds, folds] and the bootstrap's [rounds, resamples]."""
        rounds, folds = by_run.shape
        runs = rounds * folds
        # What items alone add to the runs' sum of squares, within the rounds and between them.
        within = folds * (folds - 1) * float(resampled.var(axis=1, ddof=1).sum())
        between = folds * float((resampled - resampled.mean(axis=0)).var(axis=1, ddof=1).sum())
        passing = between / (runs * (rounds - 1)) if rounds > 1 else 0.0
        overlap = (within + between) / (runs * (runs - 1))
        return cls(runs, float(by_run.var(ddof=1)) / runs, overlap, passing)

    def times(self, factor: float) -> "RunNoise":
        """Multiply every variance by a factor."""
        return RunNoise(self.runs, factor * self.variance, factor * self.overlap, factor * self.passing)


@dataclass(frozen=True)
class Noise:
    """All the chance in a figure: that of the test items, and that of each side's runs."""

    item_variance: float
    """Over the bootstrap resamples."""
    groups: float
    """How many groups that variance rests on."""
    sides: tuple[RunNoise, ...]

    @classmethod
    def of_mean(cls, noises: Sequence["Noise"]) -> "Noise":
        """Return the noise of the mean of independent figures."""
        weight = 1 / len(noises) ** 2
        groups = 1 + _welch([(noise.item_variance, max(noise.groups - 1, 1)) for noise in noises])
        sides = tuple(side.times(weight) for noise in noises for side in noise.sides)
        return cls(weight * sum(noise.item_variance for noise in noises), groups, sides)

    def half_width(self, error_rate: float, look: Look = ONLY) -> float:
        """Return half the width of an interval that misses the truth at this rate.

        Items and runs each get their own t value. One Welch t over both is too narrow when a few
        runs agree by luck, since it then takes its degrees of freedom from the many items.
        """
        t_items = stdtrit(max(self.groups - 1, 1), 1 - look.items * error_rate / 2)
        squared = t_items**2 * self.item_variance
        if run_variance := sum(side.variance for side in self.sides):
            freedom = _welch([(side.variance, side.runs - 1) for side in self.sides])
            t_runs = stdtrit(freedom, 1 - look.runs * error_rate / 2)
            counted_already = t_items**2 * sum(side.overlap for side in self.sides)
            squared += max(t_runs**2 * run_variance - counted_already, 0)
        return math.sqrt(squared)

    def with_more_runs(self, times: int) -> "Noise":
        """Predict the noise with so many times as many runs."""
        gone = (1 - 1 / times) * sum(side.passing for side in self.sides)
        # Runs that agree more than their items allow do so by luck, which won't last.
        expected = (replace(side, variance=max(side.variance, side.overlap)) for side in self.sides)
        sides = (replace(side.times(1 / times), runs=times * side.runs) for side in expected)
        return Noise(max(self.item_variance - gone, 0), self.groups, tuple(sides))

    def with_more_items(self, times: float) -> "Noise":
        """Predict the noise with so many times as many test items."""
        sides = []
        for side in self.sides:
            from_training, from_items = max(side.variance - side.overlap, 0), side.overlap / times
            sides.append(RunNoise(side.runs, from_training + from_items, from_items))
        return Noise(self.item_variance / times, times * self.groups, tuple(sides))


def _welch(parts: Sequence[tuple[float, float]]) -> float:
    """Return the degrees of freedom of a sum of variances. Each part is a variance with its own."""
    total = sum(variance for variance, _ in parts)
    if not total:
        return min(freedom for _, freedom in parts)
    return 1 / sum((variance / total) ** 2 / freedom for variance, freedom in parts)


def run_noise(metric: str, *methods: Resampled) -> tuple[RunNoise, ...]:
    """Return the runs' noise in one method's mean, or in the difference of two.

    If a method has too few seeds to show its noise, none is counted for the other either.
    """
    if any(method.lacks_seeds for method in methods):
        return ()
    varying = [method for method in methods if method.seeds > 1]
    if len(varying) == 2 and varying[0].paired:
        old, new = varying
        by_run = new.by_run[metric] - old.by_run[metric]
        return (RunNoise.of(by_run, new.resampled[metric] - old.resampled[metric]),)
    return tuple(RunNoise.of(method.by_run[metric], method.resampled[metric]) for method in varying)
