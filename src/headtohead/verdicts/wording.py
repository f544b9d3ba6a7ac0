"""A comparison in plain English."""

from headtohead.verdicts.intervals import ERROR_RATE, FULL_SCALE, POWER, Comparison

LEVEL = f"{1 - ERROR_RATE:.0%}"


def describe(comparison: Comparison, baseline: str, candidate: str) -> str:
    """The verdict with its interval and, if it is unclear, why and what would help."""
    numbers = f"{_points(comparison.difference)} points of {comparison.metric} ({_interval(comparison)})"
    if comparison.verdict != "unclear":
        return f"{candidate} is {comparison.verdict} than {baseline}: {numbers}."
    return f"It is unclear whether {candidate} beats {baseline}: {numbers}. {_why_unclear(comparison)}"


def describe_correction(comparisons: int, items_only: int = 0) -> str:
    """The note for a table with this many comparisons that can get a verdict, and this many that can't."""
    if comparisons and items_only:
        apart = "Intervals over test items only give no verdict, and are counted apart from the others."
        return f"{apart} {describe_correction(comparisons)}"
    comparisons = comparisons or items_only
    if comparisons <= 1:
        return f"The interval is at {LEVEL}."
    return (
        f"Corrected for {comparisons} comparisons (Bonferroni): each interval is at "
        f"{100 * (1 - ERROR_RATE / comparisons):.4g}%, so that all of them hold together at {LEVEL}."
    )


def _points(value: float) -> str:
    """Two decimals, or more where a bound would otherwise look like 0 and belie the verdict."""
    return f"{value:+.1g}" if 0 < abs(value) < 0.005 else f"{value:+.2f}"


def _interval(comparison: Comparison) -> str:
    text = f"{LEVEL} interval {_points(comparison.low)} to {_points(comparison.high)}"
    if comparison.items_only:
        text += ", over test items only"
    if comparison.comparisons > 1:
        text += f", corrected for {comparison.comparisons} comparisons"
    return text


def _why_unclear(comparison: Comparison) -> str:
    if comparison.reason == "one_seed":
        return "One seed can't show how much training varies, so no gain can be seen. Train 3 or more a side."
    if comparison.reason == "identical":
        return (
            "They score the same on every part of the test set. Only other test data could tell them apart."
        )
    if comparison.reason == "few_groups":
        unit = "item" if comparison.groups == comparison.items else "group"
        return (
            f"They differ on {comparison.differing_groups} of {comparison.groups:,} test "
            f"{unit}{'' if comparison.groups == 1 else 's'}, too few to show a gain of any size. "
            f"More test {unit}s would help."
        )
    if comparison.detectable is None:
        return "Their predictions differ, but not in a way that this metric sees."
    remedy = "More seeds" if comparison.more == "seeds" else "More test data"
    if comparison.detectable >= FULL_SCALE:
        return f"With this much noise, no gain could be seen reliably. {remedy} would help most."
    return (
        f"A gain would have to be about {comparison.detectable:.2f} points to be seen {POWER:.0%} of the "
        f"time. {remedy} would help most."
    )
