"""An experiment's scores and verdicts, from its counts alone."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from headtohead.verdicts.counts import DatasetCounts, Seeds
from headtohead.verdicts.intervals import (
    MARGIN,
    Comparison,
    Estimate,
    Pair,
    compare_across,
    estimate,
)
from headtohead.verdicts.looks import look_after
from headtohead.verdicts.resampling import RESAMPLES, Resampled, Runs, resample_counts

Role = Literal["main", "exploratory"]


@dataclass(frozen=True)
class Question:
    """Is the candidate better than the baseline, on this data set or on average over these?"""

    baseline: str
    candidate: str
    datasets: tuple[str, ...]
    planned_rounds: tuple[int, ...] = ()
    """The numbers of rounds at each look of a plan, from the first on."""
    family: int = 1
    """Main questions are corrected within a family, so one that is asked later changes no earlier verdict."""

    @property
    def key(self) -> tuple[frozenset[str], frozenset[str]]:
        """The same for the question put the other way round."""
        return frozenset((self.baseline, self.candidate)), frozenset(self.datasets)


@dataclass(frozen=True)
class Judged:
    question: Question
    role: Role
    comparison: Comparison | None
    """None if a side has no run on one of the data sets."""
    rounds: int = 0
    """The most that a side is compared on. On one split, a round is a seed."""
    earlier_looks: int = 0
    """How often a verdict on the question has been shown with other runs."""


@dataclass(frozen=True)
class Unseen:
    """The main metric on the test rows whose text the run had not learnt from."""

    score: float
    rows: int
    of_rows: int


@dataclass(frozen=True)
class Judgement:
    estimates: dict[tuple[str, str], dict[str, Estimate]]
    """By data set and method, and then by metric."""
    unseen: dict[tuple[str, str], Unseen]
    """Only where some test texts were seen, and some weren't."""
    verdicts: list[Judged]
    """The main ones first."""


def judge(
    data: Mapping[str, DatasetCounts],
    main: Sequence[Question],
    exploratory: Sequence[Question] = (),
    margin: float = MARGIN,
    resamples: int = RESAMPLES,
) -> Judgement:
    """The main questions are corrected among themselves, answered or not, so no other run can move them.

    A main question on several data sets also gets an exploratory verdict on each.
    """
    parts = [Question(one.baseline, one.candidate, (name,)) for one in main for name in one.datasets]
    asked: dict[object, tuple[Question, Role]] = {}
    for question in main:
        asked.setdefault(question.key, (question, "main"))
    named = Counter(question.family for question, _ in asked.values())
    for question in (*parts, *exploratory):
        asked.setdefault(question.key, (question, "exploratory"))

    whole = {
        name: {method: (method, tuple(runs)) for method, runs in data[name].runs.items()} for name in data
    }
    sides = {
        (question, name): found
        for question, _ in asked.values()
        for name in question.datasets
        if name in data and (found := _sides(data[name], question))
    }
    scored = {}
    for name, counts in data.items():
        compared = (runs for (_, dataset), pair in sides.items() if dataset == name for runs in pair)
        scored[name] = resample_counts(counts, [*whole[name].values(), *compared], resamples)

    pairs: dict[Question, list[Pair]] = {}
    for question, _ in asked.values():
        if all((question, name) in sides for name in question.datasets):
            pairs[question] = [
                _on_shared_rows(data[name], sides[question, name], scored[name], resamples)
                for name in question.datasets
            ]
    # A pair with one seed on a side can't give a false verdict, so it widens no interval that can.
    one_seed = {key: any(side.lacks_seeds for pair in own for side in pair) for key, own in pairs.items()}
    explored = Counter(one_seed[one] for one, role in asked.values() if role != "main" and one in pairs)

    def judged(question: Question, role: Role) -> Judged:
        if question not in pairs:
            return Judged(question, role, None)
        among = named[question.family] if role == "main" else explored[one_seed[question]]
        earlier = _earlier_looks([data[name] for name in question.datasets], question)
        return _judged(question, role, pairs[question], None, among, margin, earlier)

    methods = [(name, method) for name in data for method in data[name].runs]
    return Judgement(
        estimates={
            (name, method): {
                metric: estimate(scored[name][whole[name][method]], metric)
                for metric in data[name].task.metrics
            }
            for name, method in methods
        },
        unseen={(name, method): score for name, method in methods if (score := _unseen(data[name], method))},
        verdicts=[judged(*one) for one in asked.values()],
    )


def explore(
    data: DatasetCounts, question: Question, among: int, margin: float, metric: str | None = None
) -> Judged:
    """One more exploratory verdict on one data set, corrected as one of `among`."""
    if not (sides := _sides(data, question)):
        return Judged(question, "exploratory", None)
    pair = _on_shared_rows(data, sides, {}, RESAMPLES)
    return _judged(question, "exploratory", [pair], metric, among, margin, _earlier_looks([data], question))


def _judged(
    question: Question,
    role: Role,
    pairs: list[Pair],
    metric: str | None,
    among: int,
    margin: float,
    earlier_looks: int,
) -> Judged:
    rounds = max(side.rounds for pair in pairs for side in pair)
    look = look_after(rounds, question.planned_rounds, earlier_looks)
    return Judged(question, role, compare_across(pairs, metric, among, margin, look), rounds, earlier_looks)


def _earlier_looks(datasets: Sequence[DatasetCounts], question: Question) -> int:
    """Count the other sets of runs on which the question could have been decided before today's."""

    def compared(seeds: Iterable[Mapping[str, Collection[int]]]) -> tuple[object, ...]:
        return tuple(_rounds_compared(data, question, own) for data, own in zip(datasets, seeds, strict=True))

    reports = zip(*(data.shown for data in datasets), strict=True)
    looks = [look for look in dict.fromkeys(map(compared, reports)) if None not in look]
    done = compared(data.runs for data in datasets)
    # A view of runs that are still training belongs to the last look, which they are part of.
    return looks.index(done) if done in looks else max(len(looks) - 1, 0)


def _rounds_compared(
    data: DatasetCounts, question: Question, seeds: Mapping[str, Collection[int]]
) -> tuple[tuple[Seeds, ...], ...] | None:
    """Return each side's rounds among these seeds, or None if they are too few for any verdict."""
    sides = _paired(data, question, seeds)
    for method, own in sides:
        if len(own) < (1 if method in data.deterministic else 2):
            return None
    return tuple(tuple(data.rounds(own)) for _, own in sides)


def _on_shared_rows(
    data: DatasetCounts, sides: tuple[Runs, Runs], scored: Mapping[Runs, Resampled], resamples: int
) -> Pair:
    old, new = (data.tested(*side) for side in sides)
    if not scored or (old != new).any():
        scored = resample_counts(data.only(old & new), sides, resamples)
    return scored[sides[0]], scored[sides[1]]


def _sides(data: DatasetCounts, question: Question) -> tuple[Runs, Runs] | None:
    """Return the runs to compare, or None if a side has none, or they have no test row in common."""
    old, new = _paired(data, question, data.runs)
    if old[1] and new[1] and (data.tested(*old) & data.tested(*new)).any():
        return old, new
    return None


def _paired(
    data: DatasetCounts, question: Question, seeds: Mapping[str, Collection[int]]
) -> tuple[Runs, Runs]:
    """Return each side's seeds. With folds, only those that both have: any other would unpair the rows."""
    old, new = (set(seeds.get(side, ())) for side in (question.baseline, question.candidate))
    if data.folds:
        old = new = old & new
    return (question.baseline, tuple(sorted(old))), (question.candidate, tuple(sorted(new)))


def _unseen(data: DatasetCounts, method: str) -> Unseen | None:
    totals, kept, tested = [], [], 0
    for seeds in data.rounds(data.runs[method]):
        runs = [data.runs[method][seed] for seed in seeds]
        masks = [np.ones(len(run.rows), bool) if run.unseen is None else run.unseen for run in runs]
        totals.append(sum(run.counts.T @ mask.astype(float) for run, mask in zip(runs, masks, strict=True)))
        kept.append(sum(int(mask.sum()) for mask in masks))
        tested = sum(map(len, masks))
    if not 0 < min(kept) < tested:
        return None
    score = data.task.from_counts(np.array(totals))[data.task.metric()].mean()
    return Unseen(float(score), round(np.mean(kept)), tested)
