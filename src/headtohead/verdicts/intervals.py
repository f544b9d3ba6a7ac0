"""A method's mean with its interval, and the verdict on two methods."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from headtohead.errors import UserError
from headtohead.verdicts.noise import Noise, seed_noise
from headtohead.verdicts.resampling import Resampled

ERROR_RATE = 0.05
POWER = 0.8
FULL_SCALE = 100.0
DIGITS = 10
"""Rounding here keeps the error of floating-point sums from passing for a difference."""

Verdict = Literal["better", "worse", "unclear"]
Reason = Literal["one_seed", "identical", "few_groups", "noise"]
Remedy = Literal["seeds", "test_data"]


@dataclass(frozen=True)
class Estimate:
    """A method's mean score over its seeds, with a 95% interval."""

    metric: str
    mean: float
    low: float
    high: float
    seeds: int
    items_only: bool
    """The interval leaves out seed noise, because a trained method has one seed."""


@dataclass(frozen=True)
class Comparison:
    metric: str
    difference: float
    """The candidate's mean score less the baseline's."""
    low: float
    high: float
    verdict: Verdict
    """`better` or `worse` just when the interval leaves out 0 and isn't `items_only`."""
    items_only: bool
    """The interval leaves out seed noise, because a trained side has one seed."""
    comparisons: int
    """How many intervals hold together at 95%."""
    confidence: float
    """The level of this one interval, in percent: 95 alone, 99 as one of five."""
    reason: Reason | None
    """Why the verdict is `unclear`."""
    detectable: float | None
    """For `unclear`, the smallest true gain that would be found 80% of the time, if that can be told."""
    more: Remedy | None
    """For `unclear`, which would narrow the interval more if it were doubled."""
    baseline_mean: float
    candidate_mean: float
    baseline_seeds: int
    candidate_seeds: int
    items: int
    groups: int
    differing_groups: int
    """The groups on which the two sides' counts aren't the same."""


def estimate(method: Resampled, metric: str | None = None) -> Estimate:
    metric = method.task.metric(metric)
    mean = float(method.observed[metric].mean())
    item_variance = float(method.resampled[metric].mean(axis=0).var(ddof=1))
    noise = Noise(item_variance, method.groups, seed_noise(metric, method))
    margin = noise.margin(1 - ERROR_RATE / 2) if method.groups > 1 else math.inf
    low, high = max(mean - margin, 0.0), min(mean + margin, FULL_SCALE)
    return Estimate(metric, mean, low, high, method.seeds, method.lacks_seeds)


def compare(
    baseline: Resampled, candidate: Resampled, metric: str | None = None, comparisons: int = 1
) -> Comparison:
    """Compare two results of one `resample` call, as one of the `comparisons` in a table."""
    if comparisons < 1:
        raise UserError(f"The number of comparisons is {comparisons}. Give 1 or more.")
    metric = baseline.task.metric(metric)
    # Bonferroni's correction. Holm's finds a little more, but has no intervals that agree with it.
    error_rate = ERROR_RATE / comparisons
    quantile = 1 - error_rate / 2

    baseline_mean, candidate_mean = (float(side.observed[metric].mean()) for side in (baseline, candidate))
    difference = _rounded(candidate_mean - baseline_mean)
    differences = candidate.resampled[metric].mean(axis=0) - baseline.resampled[metric].mean(axis=0)
    differing = _differing_groups(baseline, candidate)
    # Two equal methods have a chance of 2 / 2^n that all n groups favour the same one. Where even
    # that is no surprise, the bootstrap has too little to go on, however small its variance.
    enough = math.ceil(math.log2(2 / error_rate))
    too_few = differing < enough
    # With fewer degrees of freedom than that, t would stretch one item's worth over the whole scale.
    seeds = seed_noise(metric, baseline, candidate)
    noise = Noise(float(differences.var(ddof=1)), max(differing, enough), seeds)
    margin = _rounded(noise.margin(quantile))
    if too_few:
        margin = max(margin, abs(difference)) if baseline.groups > 1 else math.inf
    low, high = max(difference - margin, -FULL_SCALE), min(difference + margin, FULL_SCALE)

    items_only = baseline.lacks_seeds or candidate.lacks_seeds
    verdict: Verdict = "unclear"
    reason: Reason | None = None
    detectable: float | None = None
    more: Remedy | None = None
    if items_only:
        reason, more = "one_seed", "seeds"
    elif too_few:
        reason, more = "few_groups" if differing else "identical", "test_data"
    elif low <= 0 <= high:
        reason, more = "noise", _remedy(noise, quantile)
        detectable = _rounded(margin + noise.margin(POWER)) or None
    else:
        verdict = "better" if difference > 0 else "worse"

    return Comparison(
        metric=metric,
        difference=difference,
        low=low,
        high=high,
        verdict=verdict,
        items_only=items_only,
        comparisons=comparisons,
        confidence=_rounded(100 * (1 - error_rate)),
        reason=reason,
        detectable=detectable,
        more=more,
        baseline_mean=baseline_mean,
        candidate_mean=candidate_mean,
        baseline_seeds=baseline.seeds,
        candidate_seeds=candidate.seeds,
        items=baseline.items,
        groups=baseline.groups,
        differing_groups=differing,
    )


def _rounded(value: float) -> float:
    return round(value, DIGITS) + 0.0  # Adding 0.0 turns -0.0 into 0.0.


def _differing_groups(baseline: Resampled, candidate: Resampled) -> int:
    # Each side's sum times the other's seeds compares their means in whole numbers.
    gaps = abs(candidate.counts * baseline.seeds - baseline.counts * candidate.seeds)
    return int(np.count_nonzero(gaps.sum(axis=1).round(DIGITS)))


def _remedy(noise: Noise, quantile: float) -> Remedy:
    seeds_help_more = noise.with_twice_the_seeds().margin(quantile) < noise.with_twice_the_items().margin(
        quantile
    )
    return "seeds" if seeds_help_more else "test_data"
