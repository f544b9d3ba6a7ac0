"""Every sentence about a verdict. The terminal, the report, MLflow and Prefect all take theirs from here."""

import math
from collections.abc import Mapping, Sequence
from typing import Protocol

from headtohead.scoring.verdicts.intervals import ERROR_RATE, FULL_SCALE, Comparison

LEVEL = f"{1 - ERROR_RATE:.0%}"
PREPOSITIONS = {"better": "than", "worse": "than", "equivalent": "to"}
ONE_SEED = "Where a method has one seed, the interval covers the test items only, and the verdict is unclear."
CORRECTED_BY_FAMILY = (
    f"Main questions that were asked together are corrected together, and hold together at {LEVEL}."
)


class Difference(Protocol):
    """A difference of two scores with its interval, in points."""

    @property
    def difference(self) -> float: ...
    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...


# The numbers.


def signed(value: float) -> str:
    """Write a number with its sign and two decimals, or more if it would otherwise look like 0."""
    if 0 < abs(value) < 0.005:
        return f"{value:+.1g}"
    return f"{value:+.2f}"


def bounds(found: Difference) -> str:
    """Return the ends of an interval, as in "+0.62 to +3.41"."""
    return f"{signed(found.low)} to {signed(found.high)}"


def gain(found: Difference) -> str:
    """Return a difference with its uncorrected interval, as in "+2.01 points (95% interval ...)"."""
    return f"{signed(found.difference)} points ({LEVEL} interval {bounds(found)})"


def interval(comparison: Comparison) -> str:
    """Return the interval with its level, what it leaves out, and what it is corrected for."""
    text = f"{comparison.confidence:.4g}% interval {bounds(comparison)}"
    if comparison.items_only:
        text += ", over test items only"
    if comparison.comparisons > 1:
        text += f", corrected for {comparison.comparisons} comparisons"
    return text


# The verdict.


def preposition(label: str) -> str:
    """Return the word between a verdict's label and the baseline, as in "better than"."""
    return PREPOSITIONS.get(label, "against")


def claim(verdict: str, baseline: str, candidate: str) -> str:
    """Return a verdict as a clause, such as "B is better than A"."""
    if verdict == "unclear":
        return f"it is unclear whether {candidate} beats {baseline}"
    return f"{candidate} is {verdict} {preposition(verdict)} {baseline}"


def describe(comparison: Comparison, baseline: str, candidate: str) -> str:
    """Return the verdict with its interval and, if it is unclear, what would settle it."""
    return " ".join(_sentences(comparison, baseline, candidate))


def describe_unnamed(comparison: Comparison) -> str:
    """Describe a verdict whose two sides have no names of their own."""
    return " ".join(map(_capitalised, _sentences(comparison, "the baseline", "the candidate")))


def title(comparison: Comparison, baseline: str, candidate: str, dataset: str, *, in_folds: bool) -> str:
    """Return the verdict and both scores in one line, for a place that shows nothing else."""
    label = comparison.label
    if comparison.items_only:
        label += ", on one fold" if in_folds else ", on one seed"
    scores = f"{candidate} {comparison.candidate_mean:.2f} against {baseline} {comparison.baseline_mean:.2f}"
    numbers = f"{signed(comparison.difference)} ({comparison.confidence:.4g}% interval {bounds(comparison)})"
    return f"{label}: {scores} on {dataset}, {numbers}"


def not_better(comparison: Comparison, baseline: str, candidate: str) -> str:
    """Say that the candidate fails to beat a baseline that any useful model should beat."""
    relation = "not clearly better" if comparison.difference >= comparison.margin else "no better"
    return (
        f"{candidate} is {relation} than {baseline}: {comparison.candidate_mean:.2f} against "
        f"{comparison.baseline_mean:.2f} in {comparison.metric}, or {signed(comparison.difference)} points "
        f"({interval(comparison)})."
    )


def _sentences(comparison: Comparison, baseline: str, candidate: str) -> list[str]:
    headline = claim(comparison.verdict, baseline, candidate)
    if comparison.reason == "one_seed":
        headline = f"With one seed on a side, {headline}"
    elif comparison.verdict == "unclear":
        headline = _capitalised(headline)
    elif comparison.verdict == "equivalent":
        headline += f", within {_points(comparison.margin)}"
    numbers = f"{signed(comparison.difference)} points of {comparison.metric} ({interval(comparison)})"
    return [*_failures(comparison, baseline, candidate), f"{headline}: {numbers}.", *_outlook(comparison)]


def _failures(comparison: Comparison, baseline: str, candidate: str) -> list[str]:
    """Name each side that has runs which learnt nothing."""
    sides = (
        ("baseline", baseline, comparison.baseline_failed, comparison.baseline_seeds),
        ("candidate", candidate, comparison.candidate_failed, comparison.candidate_seeds),
    )
    sentences = []
    for side, name, failed, runs in sides:
        if failed:
            how_often = f" in {failed} of {runs} runs" if failed < runs else ""
            sentences.append(
                f"The {side} failed{how_often}: {name} scores 0 or gives every row the same answer."
            )
    mostly_failed = any(2 * failed >= runs for _, _, failed, runs in sides)
    if mostly_failed and comparison.verdict != "unclear":
        sentences.append("So this verdict shows a failure, not a gain.")
    return sentences


def _outlook(comparison: Comparison) -> list[str]:
    """Say, for an unclear verdict, what is known all the same and what would help."""
    if comparison.reason is None:
        return []
    if comparison.reason == "one_seed":
        return ["One seed can't show how much training varies. Train each method with 3 seeds or more."]
    if comparison.reason == "identical":
        return ["They score the same on every test row, but the rows are too few to call them equivalent."]
    if comparison.reason == "few_groups":
        unit = "row" if comparison.groups == comparison.items else "group"
        units = unit if comparison.groups == 1 else f"{unit}s"
        return [
            f"They differ on {comparison.differing_groups} of {comparison.groups:,} test {units}, "
            f"which is too few to show a gain of any size. More test {unit}s would help."
        ]
    if comparison.detectable is None:
        return ["Their predictions differ, but not in a way that changes this metric."]
    return [*_ruled_out(comparison), *_remedy(comparison)]


def _ruled_out(comparison: Comparison) -> list[str]:
    excluded = []
    for kind, size in (("gain", comparison.high), ("loss", -comparison.low)):
        if size < FULL_SCALE:
            rounded_up = math.ceil(10 * size) / 10  # So that it claims no more than the interval does.
            excluded.append(f"a {kind} of more than {_points(rounded_up)}")
    return [f"That rules out {' and '.join(excluded)}."] if excluded else []


def _remedy(comparison: Comparison) -> list[str]:
    ways = []
    if comparison.times_the_runs:
        ways.append(f"{comparison.times_the_runs} times as many runs")
    if comparison.times_the_items:
        rows_to_two_digits = float(f"{comparison.times_the_items * comparison.items:.2g}")
        ways.append(f"about {rows_to_two_digits:,.0f} test rows")
    if ways:
        return [f"If the difference stays as it is, {' or '.join(ways)} would settle the question."]
    if comparison.more:
        what = "runs" if comparison.more == "seeds" else "test rows"
        return [f"More {what} would help most, but they alone would not settle the question."]
    return []


# The release gate's verdict on a new model, "it", against the one in place.


def against_previous(verdict: str, previous: str, rows: int, found: Difference) -> str:
    """Return the verdict as a clause, such as "it is worse than v1 on 80 test rows: -4.20 points (...)"."""
    return _on_test_rows(claim(verdict, baseline=previous, candidate="it"), rows, found)


def why_installed(verdict: str, rows: int, found: Difference) -> str:
    """Return why a model took the previous one's place. It need not be better for that."""
    relation = "better" if verdict == "better" else "newer, and not clearly worse"
    return _on_test_rows(f"it is {relation}", rows, found)


def _on_test_rows(clause: str, rows: int, found: Difference) -> str:
    return f"{clause} on {rows:,} test rows: {gain(found)}"


# What an experiment adds to a verdict.


def cost_of_more_runs(runs: int, duration: str) -> str:
    return f"That means {runs} more runs, which would train for about {duration}."


def on_shared_runs(runs: int) -> str:
    shared = f"{runs} runs" if runs > 1 else "one run"
    return f"They are compared on the {shared} that both have."


def on_shared_rows(rows: int) -> str:
    return f"They are compared on the {rows:,} rows that both answer."


def uneven_tuning(rates_tried: Mapping[str, int]) -> str:
    counts = " and ".join(f"{count} for {name}" for name, count in rates_tried.items())
    return f"The number of learning rates that were tried on dev differs: {counts}."


def further_look(earlier_looks: int) -> str:
    return f"This is look {earlier_looks + 1} at the question, and the interval is wider to allow for that."


def mean_over(datasets: Sequence[str]) -> str:
    names = f"{', '.join(datasets[:-1])} and {datasets[-1]}"
    return f"This is the mean over {names}, and says nothing about other data sets."


def no_verdict(baseline: str, candidate: str, reasons: Sequence[str]) -> str:
    why = " ".join(reasons) or "They have no test row in common yet."
    return f"{candidate} can't be judged against {baseline}. {why}"


def no_run(name: str, dataset: str | None) -> str:
    return f"{name} has no run on {dataset or 'this data set'} in params.yaml."


def no_result(name: str, dataset: str | None, status: str) -> str:
    where = f" on {dataset}" if dataset else ""
    return f"{name} has no result{where} ({status})."


def describe_correction(comparisons: int, items_only: int = 0, kind: str = "comparisons") -> str:
    """Return the note under a table of verdicts.

    `comparisons` of them can get a verdict, and `items_only` can't, because a side has one seed.
    """
    if comparisons and items_only:
        apart = "Intervals over test items only give no verdict, and are counted apart from the others."
        return f"{describe_correction(comparisons, kind=kind)} {apart}"
    comparisons = comparisons or items_only
    if comparisons <= 1:
        return f"The {kind.removesuffix('s')} has a {LEVEL} interval."
    return (
        f"The {comparisons} {kind} are corrected together (Bonferroni). Each interval is at "
        f"{100 * (1 - ERROR_RATE / comparisons):.4g}%, so that all of them hold together at {LEVEL}."
    )


def _points(size: float) -> str:
    return "1 point" if size == 1 else f"{size:g} points"


def _capitalised(sentence: str) -> str:
    return sentence[0].upper() + sentence[1:]
