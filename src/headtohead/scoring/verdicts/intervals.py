"""A method's mean with its interval, and the verdict on two methods."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

import numpy as np

from headtohead.errors import UserError
from headtohead.scoring.verdicts.looks import ONLY, Look, look_number
from headtohead.scoring.verdicts.noise import Noise, run_noise
from headtohead.scoring.verdicts.resampling import Resampled

ERROR_RATE = 0.05
POWER = 0.8
MARGIN = 1.0
"""In points: a difference that is surely smaller counts as none."""
FULL_SCALE = 100.0
DIGITS = 10
"""Rounding here keeps the error of floating-point sums from passing for a difference."""
MORE_RUNS = (2, 3, 4, 5, 6, 8, 10)
MORE_ITEMS = (1.5, 2, 3, 4, 6, 8, 12, 16, 25, 50)
"""The multiples that are tried, to say what would settle an unclear verdict."""

Verdict = Literal["better", "worse", "equivalent", "unclear"]
Reason = Literal["one_seed", "identical", "few_groups", "noise"]
Remedy = Literal["seeds", "test_data"]
Pair = tuple[Resampled, Resampled]
"""A baseline and a candidate, on the same rows and, with folds, on the same runs."""


@dataclass(frozen=True)
class Estimate:
    """A method's mean score over its rounds, with a 95% interval."""

    metric: str
    mean: float
    low: float
    high: float
    seeds: int
    items: int
    items_only: bool
    """The interval leaves out seed noise, because a trained method has one seed."""
    by_round: tuple[float, ...]
    collapsed: int
    """How many runs score 0, or give every row the same answer."""


@dataclass(frozen=True)
class Comparison:
    """The difference between two methods' mean scores, with its interval and the verdict."""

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
    margin: float
    baseline_mean: float
    candidate_mean: float
    baseline_seeds: int
    candidate_seeds: int
    baseline_failed: int
    candidate_failed: int
    """How many of the side's runs score 0, or give every row the same answer."""
    items: int
    groups: int
    differing_groups: int
    """The groups on which the two sides' counts aren't the same."""
    reason: Reason | None = None
    """Why the verdict is `unclear`."""
    detectable: float | None = None
    """For `unclear`, the smallest true gain that would be found 80% of the time, if that can be told."""
    more: Remedy | None = None
    """For `unclear`, which would narrow the interval more if it were doubled."""
    times_the_runs: int | None = None
    times_the_items: float | None = None
    """For `unclear`, the multiple of either that would alone settle it, if the difference stayed as it is."""

    @property
    def label(self) -> str:
        """The verdict as it is shown. To match or beat a baseline that mostly failed is no success."""
        baseline_mostly_failed = 2 * self.baseline_failed >= self.baseline_seeds
        if baseline_mostly_failed and self.verdict in ("better", "equivalent"):
            return "baseline failed"
        return self.verdict

    def swapped(self) -> "Comparison":
        """Return the same comparison with the candidate as the baseline."""
        opposite: dict[Verdict, Verdict] = {"better": "worse", "worse": "better"}
        return replace(
            self,
            # Subtracting from 0.0, unlike negating, never gives -0.0.
            difference=0.0 - self.difference,
            low=0.0 - self.high,
            high=0.0 - self.low,
            verdict=opposite.get(self.verdict, self.verdict),
            baseline_mean=self.candidate_mean,
            candidate_mean=self.baseline_mean,
            baseline_seeds=self.candidate_seeds,
            candidate_seeds=self.baseline_seeds,
            baseline_failed=self.candidate_failed,
            candidate_failed=self.baseline_failed,
        )


def estimate(method: Resampled, metric: str | None = None) -> Estimate:
    """Return a method's mean score with its interval, by default in the task's main metric."""
    metric = method.task.metric(metric)
    by_round = tuple(method.observed[metric].tolist())
    mean = fmean(by_round)
    item_variance = float(method.resampled[metric].mean(axis=0).var(ddof=1))
    noise = Noise(item_variance, method.groups, run_noise(metric, method))
    half = noise.half_width(ERROR_RATE) if method.groups > 1 else math.inf
    low, high = max(mean - half, 0.0), min(mean + half, FULL_SCALE)
    return Estimate(
        metric, mean, low, high, method.seeds, method.items, method.lacks_seeds, by_round, method.collapsed
    )


def compare(
    baseline: Resampled,
    candidate: Resampled,
    metric: str | None = None,
    comparisons: int = 1,
    margin: float = MARGIN,
) -> Comparison:
    """Compare two results of one `resample` call, as one of the `comparisons` in a table."""
    return compare_across([(baseline, candidate)], metric, comparisons, margin)


def compare_across(
    pairs: Sequence[Pair],
    metric: str | None = None,
    comparisons: int = 1,
    margin: float = MARGIN,
    look: Look = ONLY,
) -> Comparison:
    """Judge the mean difference over one or more data sets, which weigh the same and are taken as given."""
    if comparisons < 1:
        raise UserError(f"The number of comparisons is {comparisons}. Give 1 or more.")
    if not 0 <= margin <= FULL_SCALE:
        raise UserError(f"The margin is {margin:g}. Give it in points, from 0 to 100.")
    baselines, candidates = zip(*pairs, strict=True)
    metric = baselines[0].task.metric(metric)
    # Bonferroni's correction. Holm's finds a little more, but has no intervals that agree with it.
    error_rate = ERROR_RATE / comparisons
    old = fmean(one.observed[metric].mean() for one in baselines)
    new = fmean(one.observed[metric].mean() for one in candidates)
    difference = _rounded(new - old)

    # Two equal methods have a chance of 2 / 2^n that all n groups favour the same one. Where even
    # that is no surprise, the bootstrap has too little to go on, however small its variance.
    enough = math.ceil(math.log2(2 / error_rate))
    differing = [_differing_groups(*pair) for pair in pairs]
    too_few = sum(differing) < enough
    # With fewer degrees of freedom than that, t would stretch one item's worth over the whole scale.
    noises = [_noise(pair, metric, max(n, enough)) for pair, n in zip(pairs, differing, strict=True)]
    noise = Noise.of_mean(noises)
    half = noise.half_width(error_rate, look)
    if min(one.groups for one in baselines) == 1:
        half = math.inf
    elif too_few:
        # The share of groups that could differ, and yet all be missed this often: the rule of three.
        missed = fmean(-math.log(error_rate / 2) / one.groups for one in baselines)
        half = math.hypot(max(half, abs(difference)), FULL_SCALE * missed)
    low, high = max(difference - _rounded(half), -FULL_SCALE), min(difference + _rounded(half), FULL_SCALE)

    found = Comparison(
        metric=metric,
        difference=difference,
        low=low,
        high=high,
        verdict="unclear",
        items_only=any(one.lacks_seeds for one in (*baselines, *candidates)),
        comparisons=comparisons,
        confidence=_rounded(100 * (1 - error_rate)),
        margin=margin,
        baseline_mean=old,
        candidate_mean=new,
        baseline_seeds=sum(one.seeds for one in baselines),
        candidate_seeds=sum(one.seeds for one in candidates),
        baseline_failed=sum(one.collapsed for one in baselines),
        candidate_failed=sum(one.collapsed for one in candidates),
        items=sum(one.items for one in baselines),
        groups=sum(one.groups for one in baselines),
        differing_groups=sum(differing),
    )
    if found.items_only:
        return replace(found, reason="one_seed", more="seeds")
    if not low <= 0 <= high:
        return replace(found, verdict="better" if difference > 0 else "worse")
    if -margin < low and high < margin:
        return replace(found, verdict="equivalent")
    if too_few or math.isinf(half):
        return replace(found, reason="few_groups" if sum(differing) else "identical", more="test_data")
    return _with_outlook(found, noise, error_rate, look)


def _with_outlook(found: Comparison, noise: Noise, error_rate: float, look: Look) -> Comparison:
    """Add what would settle an unclear verdict."""
    # A narrower interval than this would either leave out 0 or lie within the margin.
    settling = max(abs(found.difference), found.margin - abs(found.difference))
    next_look = ONLY if look == ONLY else look_number(look.number + 1)
    runs = (n for n in MORE_RUNS if noise.with_more_runs(n).half_width(error_rate, next_look) < settling)
    items = (n for n in MORE_ITEMS if noise.with_more_items(n).half_width(error_rate, look) < settling)
    with_twice_the_runs = noise.with_more_runs(2).half_width(error_rate)
    with_twice_the_items = noise.with_more_items(2).half_width(error_rate)
    detectable = _rounded(noise.half_width(error_rate, look) + noise.half_width(2 * (1 - POWER)))
    return replace(
        found,
        reason="noise",
        detectable=detectable or None,
        more="seeds" if with_twice_the_runs < with_twice_the_items else "test_data",
        times_the_runs=next(runs, None),
        times_the_items=next(items, None),
    )


def _noise(pair: Pair, metric: str, groups: int) -> Noise:
    old, new = (side.resampled[metric].mean(axis=0) for side in pair)
    return Noise(float((new - old).var(ddof=1)), groups, run_noise(metric, *pair))


def _rounded(value: float) -> float:
    return round(value, DIGITS) + 0.0  # Adding 0.0 turns -0.0 into 0.0.


def _differing_groups(baseline: Resampled, candidate: Resampled) -> int:
    """Count the groups on which the two sides' counts, averaged over their rounds, aren't the same."""
    # Each side's sum times the other's rounds compares their means in whole numbers.
    gaps = candidate.counts * baseline.rounds - baseline.counts * candidate.rounds
    groups = np.repeat(np.arange(baseline.groups), np.diff(gaps.indptr))
    return len(np.unique(groups[gaps.data.round(DIGITS) != 0]))
