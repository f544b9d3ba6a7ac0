"""An experiment's scores and verdicts, from its counts alone."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np

from headtohead.scoring.verdicts.counts import DatasetCounts, Seeds
from headtohead.scoring.verdicts.intervals import MARGIN, Comparison, Estimate, Pair, compare_across, estimate
from headtohead.scoring.verdicts.looks import look_after
from headtohead.scoring.verdicts.resampling import RESAMPLES, Resampled, Runs, resample_counts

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
        """What identifies the question. It stays the same if the two sides are swapped."""
        return frozenset((self.baseline, self.candidate)), frozenset(self.datasets)


@dataclass(frozen=True)
class Judged:
    """A question with its answer."""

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
    """Every method's scores, and every question's answer."""

    estimates: dict[tuple[str, str], dict[str, Estimate]]
    """By data set and method, and then by metric."""
    unseen: dict[tuple[str, str], Unseen]
    """By data set and method. It is there only where some test texts were seen, and some weren't."""
    verdicts: list[Judged]
    """The main ones first."""


def judge(
    data: Mapping[str, DatasetCounts],
    main: Sequence[Question],
    exploratory: Sequence[Question] = (),
    margin: float = MARGIN,
    resamples: int = RESAMPLES,
) -> Judgement:
    """Score every method, and answer the questions.

    The main questions are corrected among themselves, answered or not, so no other run can move them.
    A main question on several data sets also gets an exploratory verdict on each.
    """
    roles = _roles(main, exploratory)
    sides: dict[str, dict[Question, tuple[Runs, Runs]]] = {name: {} for name in data}
    for question in roles:
        for name in question.datasets:
            if name in data and (found := _sides(data[name], question)):
                sides[name][question] = found

    scored: dict[str, dict[Runs, Resampled]] = {}
    estimates, unseen = {}, {}
    for name, counts in data.items():
        whole = [(method, tuple(runs)) for method, runs in counts.runs.items()]
        compared = chain.from_iterable(sides[name].values())
        scored[name] = resample_counts(counts, [*whole, *compared], resamples)
        for method, seeds in whole:
            own = scored[name][method, seeds]
            estimates[name, method] = {metric: estimate(own, metric) for metric in counts.task.metrics}
            if score := _unseen(counts, method):
                unseen[name, method] = score

    pairs: dict[Question, list[Pair]] = {}
    for question in roles:
        if all(name in data and question in sides[name] for name in question.datasets):
            pairs[question] = [
                _on_shared_rows(data[name], sides[name][question], scored[name], resamples)
                for name in question.datasets
            ]

    family_sizes = Counter(question.family for question, role in roles.items() if role == "main")
    # A pair with one seed on a side can't give a false verdict, so it widens no interval that can.
    has_one_seed = {
        question: any(side.lacks_seeds for side in chain(*own)) for question, own in pairs.items()
    }
    explored = Counter(has_one_seed[question] for question in pairs if roles[question] != "main")
    verdicts = []
    for question, role in roles.items():
        if question not in pairs:
            verdicts.append(Judged(question, role, None))
            continue
        among = family_sizes[question.family] if role == "main" else explored[has_one_seed[question]]
        earlier = count_earlier_looks([data[name] for name in question.datasets], question)
        verdicts.append(_judged(question, role, pairs[question], None, among, margin, earlier))
    return Judgement(estimates, unseen, verdicts)


def _roles(main: Sequence[Question], exploratory: Sequence[Question]) -> dict[Question, Role]:
    """Return each distinct question with its role, the main ones first."""
    on_each_dataset = [
        Question(one.baseline, one.candidate, (name,)) for one in main for name in one.datasets
    ]
    asked: dict[object, tuple[Question, Role]] = {}
    for question in main:
        asked.setdefault(question.key, (question, "main"))
    for question in (*on_each_dataset, *exploratory):
        asked.setdefault(question.key, (question, "exploratory"))
    return dict(asked.values())


def explore(
    data: DatasetCounts, question: Question, among: int, margin: float, metric: str | None = None
) -> Judged:
    """Return one more exploratory verdict on one data set, corrected as one of `among`."""
    if not (sides := _sides(data, question)):
        return Judged(question, "exploratory", None)
    pair = _on_shared_rows(data, sides, {}, RESAMPLES)
    earlier = count_earlier_looks([data], question)
    return _judged(question, "exploratory", [pair], metric, among, margin, earlier)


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


def count_earlier_looks(datasets: Sequence[DatasetCounts], question: Question) -> int:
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
    """Return both sides' scores on the rows that both answer. Those in `scored` serve if they fit."""
    old, new = (data.tested(*side) for side in sides)
    if not scored or (old != new).any():
        scored = resample_counts(data.only(old & new), sides, resamples)
    return scored[sides[0]], scored[sides[1]]


def _sides(data: DatasetCounts, question: Question) -> tuple[Runs, Runs] | None:
    """Return the runs to compare, or None if a side has none, or they have no test row in common."""
    sides = _paired(data, question, data.runs)
    if not all(seeds for _, seeds in sides):
        return None
    old, new = (data.tested(method, seeds) for method, seeds in sides)
    return sides if (old & new).any() else None


def _paired(
    data: DatasetCounts, question: Question, seeds: Mapping[str, Collection[int]]
) -> tuple[Runs, Runs]:
    """Return each side's seeds. With folds, only those that both have: any other would unpair the rows."""
    old, new = (set(seeds.get(side, ())) for side in (question.baseline, question.candidate))
    if data.folds:
        old = new = old & new
    return (question.baseline, tuple(sorted(old))), (question.candidate, tuple(sorted(new)))


def _unseen(data: DatasetCounts, method: str) -> Unseen | None:
    """Score a method on the texts that it hadn't seen. Return None if that is all of them, or none."""
    totals, unseen_rows, all_rows = [], [], 0
    for seeds in data.rounds(data.runs[method]):
        runs = [data.runs[method][seed] for seed in seeds]
        masks = [np.ones(len(run.rows), bool) if run.unseen is None else run.unseen for run in runs]
        totals.append(sum(run.counts.T @ mask.astype(float) for run, mask in zip(runs, masks, strict=True)))
        unseen_rows.append(sum(map(np.count_nonzero, masks)))
        all_rows = sum(map(len, masks))
    if not 0 < min(unseen_rows) < all_rows:
        return None
    score = data.task.from_counts(np.array(totals))[data.task.metric()].mean()
    return Unseen(float(score), round(np.mean(unseen_rows)), all_rows)
