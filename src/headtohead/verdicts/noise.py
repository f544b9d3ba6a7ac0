"""How far a mean score, or a difference of two, moves with the test items and seeds that were drawn."""

import math
from dataclasses import dataclass

from scipy.special import stdtrit

from headtohead.verdicts.resampling import Resampled


@dataclass(frozen=True)
class SeedNoise:
    """What the seeds of one method add to the variance of its mean score."""

    seeds: int
    variance: float
    overlap: float
    """The part that comes from seeds erring on different items, which the bootstrap counts as well."""

    @classmethod
    def of(cls, method: Resampled, metric: str) -> "SeedNoise":
        observed, resampled = method.observed[metric], method.resampled[metric]
        apart = resampled - resampled.mean(axis=0)
        overlap = apart.var(axis=1, ddof=1).sum() / (method.seeds - 1)
        return cls(method.seeds, float(observed.var(ddof=1)) / method.seeds, float(overlap) / method.seeds)


@dataclass(frozen=True)
class Noise:
    item_variance: float
    """Over the bootstrap resamples."""
    groups: int
    """How many groups that variance rests on."""
    sides: tuple[SeedNoise, ...]

    def margin(self, quantile: float) -> float:
        """The half-width of an interval that ends at this quantile.

        Items and seeds each get their own t value. One Welch t over both is too narrow when a few
        seeds agree by luck, since it then takes its degrees of freedom from the many items.
        """
        t_items = stdtrit(max(self.groups - 1, 1), quantile)
        squared = t_items**2 * self.item_variance
        if seed_variance := sum(side.variance for side in self.sides):
            welch = 1 / sum((side.variance / seed_variance) ** 2 / (side.seeds - 1) for side in self.sides)
            counted_already = t_items**2 * sum(side.overlap for side in self.sides)
            squared += max(stdtrit(welch, quantile) ** 2 * seed_variance - counted_already, 0)
        return math.sqrt(squared)

    def with_twice_the_seeds(self) -> "Noise":
        overlap = sum(side.overlap for side in self.sides)
        sides = (SeedNoise(2 * side.seeds, side.variance / 2, side.overlap / 2) for side in self.sides)
        return Noise(max(self.item_variance - overlap / 2, 0), self.groups, tuple(sides))

    def with_twice_the_items(self) -> "Noise":
        sides = (
            SeedNoise(side.seeds, side.variance - min(side.overlap, side.variance) / 2, side.overlap / 2)
            for side in self.sides
        )
        return Noise(self.item_variance / 2, 2 * self.groups, tuple(sides))


def seed_noise(metric: str, *methods: Resampled) -> tuple[SeedNoise, ...]:
    """The seed noise of the methods that have any. If one's is unknown, none is counted."""
    if any(method.lacks_seeds for method in methods):
        return ()
    return tuple(SeedNoise.of(method, metric) for method in methods if method.seeds > 1)
