"""An experiment's results as plain data: each method's mean, and each pair's verdict.

The report and MLflow both start from here, so it imports neither PyTorch nor Matplotlib.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, median, stdev

import numpy as np

from headtohead.data.folds import ROUNDS
from headtohead.data.prepared import DatasetCard, Prepared
from headtohead.experiment.outcomes import LabelScore, Outcome, Result, outcomes
from headtohead.experiment.plan import fetched_encoders
from headtohead.files import digest
from headtohead.metrics.multilabel import per_label
from headtohead.report import looks
from headtohead.report.counting import counts_of
from headtohead.report.questions import exploratory_questions, main_questions
from headtohead.settings.experiment import Experiment, source_of
from headtohead.settings.methods import SAMPLE_ENCODER
from headtohead.settings.recipes import Pretrained
from headtohead.verdicts import (
    Comparison,
    DatasetCounts,
    Estimate,
    Judged,
    Question,
    Role,
    Unseen,
    describe,
    describe_correction,
    explore,
    judge,
)
from headtohead.workspace import Workspace

MADE_UP = "Made-up sample data: these scores say nothing about the methods."
PRECOMPUTED = "Precomputed: these are headtohead's own runs, not yours and not the papers'."


@dataclass(frozen=True)
class MethodSummary:
    """One method on one data set, over its runs."""

    dataset: str
    method: str
    title: str
    task: str
    sample: bool
    deterministic: bool
    folds: int | None
    outcomes: list[Outcome]
    estimates: dict[str, Estimate]
    """By metric, the main one first: the mean and interval of the runs that are done. Empty if none is."""
    per_label: dict[str, LabelScore]
    """Means over the rounds, each pooled over its folds."""
    unseen: Unseen | None
    rows: int
    """How many of the data set's rows are tested."""
    encoder_note: str
    """Set if the encoder is a stand-in or shortened. Show it wherever the title shows."""

    @property
    def results(self) -> list[Result]:
        return [one.result for one in self.outcomes if one.result]

    @property
    def main(self) -> Estimate:
        return next(iter(self.estimates.values()))

    @property
    def seconds(self) -> float:
        """Of one run's training, on average."""
        return fmean([one.trained.record.seconds for one in self.results if one.trained.record] or [0])

    @property
    def parameters(self) -> int:
        return max((one.trained.record.parameters for one in self.results if one.trained.record), default=0)

    @property
    def texts_per_second(self) -> float | None:
        records = (one.trained.record for one in self.results)
        speeds = [one.texts_per_second for one in records if one and one.texts_per_second]
        return median(speeds) if speeds else None

    def spread(self, metric: str) -> float | None:
        """The standard deviation over seeds, or rounds of folds, if there are several that can differ."""
        scores = self.estimates[metric].by_round if self.estimates else ()
        return stdev(scores) if len(scores) > 1 and (self.folds or not self.deterministic) else None

    @property
    def partial(self) -> str:
        """Like `2 of 5 folds`, if it has results but no whole round."""
        short = self.folds and self.results and self.main.seeds < self.folds
        return f"{self.main.seeds} of {self.folds} folds" if short else ""

    @property
    def shortfall(self) -> str:
        """Empty if every run is done. Otherwise like `failed`, or `2 of 3 seeds done, 1 failed`."""
        undone = [one.status for one in self.outcomes if not one.result]
        if not self.results and len(set(undone)) == 1:
            return undone[0]
        counts = [f"{undone.count(status)} {status}" for status in dict.fromkeys(undone)]
        if self.partial:
            return ", ".join([self.partial, *counts])
        done = f"{len(self.results)} of {len(self.outcomes)} {'runs' if self.folds else 'seeds'} done"
        if undone:
            return ", ".join([done, *counts])
        return f"answers {self.main.items:,} of {self.rows:,} rows" * (self.main.items < self.rows)


@dataclass(frozen=True)
class Pairing:
    """Two methods on one data set, or on average over several, on the task's main metric."""

    question: Question
    role: Role
    titles: tuple[str, str]
    """The baseline's and the candidate's."""
    comparison: Comparison | None
    """None if a side has no result."""
    finding: str
    """The verdict in words, or why there is none."""
    caveats: list[str] = field(default_factory=list)
    """Made-up data, a changed encoder, seeds that aren't done."""
    rounds: int = 0

    @property
    def baseline(self) -> str:
        return self.question.baseline

    @property
    def candidate(self) -> str:
        return self.question.candidate

    @property
    def datasets(self) -> tuple[str, ...]:
        return self.question.datasets

    @property
    def dataset(self) -> str:
        return "+".join(self.datasets)

    @property
    def sentence(self) -> str:
        return " ".join([self.finding, *self.caveats])


@dataclass(frozen=True)
class Summary:
    methods: dict[tuple[str, str], MethodSummary]
    """By data set and method, in the order of params.yaml."""
    verdicts: list[Pairing]
    """The main ones first."""
    counts: Mapping[str, DatasetCounts]
    cards: Mapping[str, DatasetCard]
    """Both for the data sets that have a result. Only those are known to be prepared as params.yaml says."""
    experiment: Experiment
    precomputed: bool
    """From stored counts, with no texts or models at hand."""

    @property
    def source(self) -> str:
        """For a table that also has published figures."""
        return "ours, precomputed" if self.precomputed else "ours"

    @property
    def margin(self) -> float:
        return self.experiment.params.margin

    @property
    def pairings(self) -> list[Pairing]:
        """The verdicts on a single data set."""
        return [one for one in self.verdicts if len(one.datasets) == 1]

    @property
    def across(self) -> list[Pairing]:
        return [one for one in self.verdicts if len(one.datasets) > 1]

    @property
    def correction(self) -> str:
        return " ".join(filter(None, (self.correction_of("main"), self.correction_of("exploratory"))))

    def correction_of(self, role: Role) -> str:
        found = [one for one in self.verdicts if one.role == role and one.comparison]
        kinds = Counter(one.comparison.items_only for one in found if one.comparison)
        if role != "main":
            return describe_correction(kinds[False], kinds[True], f"{role} comparisons") if found else ""
        families = {one.question.family: one.comparison.comparisons for one in found if one.comparison}
        if len(families) > 1:
            return "Main questions that were asked together are corrected together, and hold together at 95%."
        return "".join(describe_correction(size, kind="main comparisons") for size in families.values())

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(dataset for dataset, _ in self.methods))

    @property
    def fingerprint(self) -> str:
        """Of the results that it was made from."""
        return digest([result.fingerprint for method in self.methods.values() for result in method.results])

    @property
    def outcomes(self) -> list[Outcome]:
        return [one for method in self.methods.values() for one in method.outcomes]

    def sides(self, pairing: Pairing) -> list[MethodSummary]:
        """On each of its data sets, the baseline and the candidate, if they have runs."""
        keys = ((name, side) for name in pairing.datasets for side in (pairing.baseline, pairing.candidate))
        return [self.methods[key] for key in keys if key in self.methods]

    def on(self, dataset: str) -> list[MethodSummary]:
        return [one for one in self.methods.values() if one.dataset == dataset]

    def ranked(self, dataset: str) -> list[MethodSummary]:
        """Those with a result, the highest test score first. An easy fold doesn't outrank a whole round."""
        done = (one for one in self.on(dataset) if one.results)
        return sorted(done, key=lambda one: (bool(one.partial), -one.main.mean))

    def versus(self, baseline: MethodSummary, candidate: MethodSummary) -> Pairing:
        """Their verdict, in either direction. If nobody asked for it, it is one of all the possible pairs."""
        question = Question(baseline.method, candidate.method, (baseline.dataset,))
        if asked := next((one for one in self.verdicts if one.question.key == question.key), None):
            return asked
        pairs = math.comb(len(self.ranked(baseline.dataset)), 2)
        judged = explore(self.counts[baseline.dataset], question, pairs, self.margin)
        return _pairing(self.experiment, self.methods, judged, self.precomputed)


def summarise(workspace: Workspace) -> Summary:
    found = outcomes(workspace)
    done = dict.fromkeys(one.run.dataset for one in found if one.result)
    shown = looks.with_today(workspace, found)
    counts = {
        name: replace(counts_of(workspace, name, found), shown=[report.get(name, {}) for report in shown])
        for name in done
    }
    cards = {name: Prepared(workspace.prepared(name)).card for name in done}
    encoded = any(one.result and one.result.trained.plan.base.encoder for one in found)
    layers = {name: one.layers for name, one in fetched_encoders(workspace).items()} if encoded else {}
    return summary_of(workspace.experiment, found, counts, cards, layers)


def summary_of(
    experiment: Experiment,
    outcomes: Sequence[Outcome],
    counts: Mapping[str, DatasetCounts],
    cards: Mapping[str, DatasetCard],
    layers: Mapping[str, int] | None = None,
    precomputed: bool = False,
) -> Summary:
    """Reads no file. `layers` is how many each encoder has in all, to tell which runs shortened it."""
    margin = experiment.params.margin
    judgement = judge(counts, main_questions(experiment), exploratory_questions(experiment), margin)
    grouped: dict[str, dict[str, list[Outcome]]] = {}
    for one in outcomes:
        grouped.setdefault(one.run.dataset, {}).setdefault(one.run.method, []).append(one)

    def summarised(dataset: str, method: str, runs: list[Outcome]) -> MethodSummary:
        result = next((one.result for one in runs if one.result), None)
        return MethodSummary(
            dataset=dataset,
            method=method,
            title=experiment.title(method),
            task=experiment.task(dataset),
            sample=source_of(experiment.params.datasets[dataset]).sample,
            deterministic=experiment.is_deterministic(method),
            folds=experiment.folds(dataset),
            outcomes=runs,
            estimates=judgement.estimates.get((dataset, method), {}),
            per_label=_per_label(counts[dataset], method, sorted(cards[dataset].labels)) if result else {},
            rows=len(counts[dataset].groups) if result else 0,
            unseen=judgement.unseen.get((dataset, method)),
            encoder_note=_encoder_note(result, experiment.is_own(dataset), layers or {}) if result else "",
        )

    methods = {
        (dataset, method): summarised(dataset, method, runs)
        for dataset, own in grouped.items()
        for method, runs in own.items()
    }
    verdicts = [_pairing(experiment, methods, one, precomputed) for one in judgement.verdicts]
    return Summary(methods, verdicts, counts, cards, experiment, precomputed)


def _per_label(data: DatasetCounts, method: str, labels: list[str]) -> dict[str, LabelScore]:
    if not labels:
        return {}
    runs = data.runs[method]
    rounds = [sum(runs[seed].total for seed in seeds) for seeds in data.rounds(runs)]
    totals = np.array(rounds).reshape(len(rounds), 3, -1)
    means = (scores.mean(axis=0) for scores in per_label(totals))
    columns = zip(labels, totals[0, 0] + totals[0, 2], *means, strict=True)
    return {label: LabelScore(support=n, precision=p, recall=r, f1=f1) for label, n, p, r, f1 in columns}


def _encoder_note(result: Result, own_data: bool, layers: Mapping[str, int]) -> str:
    plan = result.trained.plan.base
    if not (plan.encoder and isinstance(plan.recipe, Pretrained)):
        return ""
    notes = []
    if plan.encoder.name != plan.recipe.encoder or result.trained.encoder_source == SAMPLE_ENCODER:
        # On a user's own data there is no paper whose encoder it would stand in for.
        notes.append(f"{'encoder' if own_data else 'stand-in encoder'} ‘{plan.encoder.name}’")
    if plan.encoder.layers < layers.get(plan.encoder.name, 0):
        notes.append(f"first {plan.encoder.layers} of {layers[plan.encoder.name]} layers")
    return ", ".join(notes)


def _pairing(
    experiment: Experiment,
    methods: Mapping[tuple[str, str], MethodSummary],
    judged: Judged,
    precomputed: bool,
) -> Pairing:
    question, comparison = judged.question, judged.comparison
    titles = (experiment.title(question.baseline), experiment.title(question.candidate))
    keys = [(name, side) for name in question.datasets for side in (question.candidate, question.baseline)]
    several = len(question.datasets) > 1
    if comparison is None:
        reasons = [
            _why_no_result(experiment.title(side), methods.get((name, side)), name if several else "")
            for name, side in keys
            if (name, side) not in methods or not methods[name, side].results
        ]
        why = " ".join(reasons) or "They have no test row in common yet."
        finding = f"{titles[1]} can't be judged against {titles[0]}. {why}"
        return Pairing(question, judged.role, titles, None, finding)

    sides = [methods[key] for key in keys]
    rounds = (comparison.times_the_runs or 0) * judged.rounds
    if precomputed or question.planned_rounds or (rounds > ROUNDS and any(one.folds for one in sides)):
        more = None if comparison.reason == "noise" and comparison.more == "seeds" else comparison.more
        comparison = replace(comparison, times_the_runs=None, more=more)
    words = [describe(comparison, *titles), *_cost(comparison, sides, rounds)]
    words += [*_shared(comparison, sides), *_uneven_tuning(sides)]
    if judged.earlier_looks:
        words.append(
            f"This is look {judged.earlier_looks + 1} at the question, and the interval allows for that."
        )
    if several:
        names = f"{', '.join(question.datasets[:-1])} and {question.datasets[-1]}"
        words.append(f"This is the mean over {names}, and speaks of these data sets, not of others.")
    caveats = [MADE_UP] * sides[0].sample + [PRECOMPUTED] * precomputed + list(_caveats(sides))
    return Pairing(question, judged.role, titles, comparison, " ".join(words), caveats, judged.rounds)


def _cost(comparison: Comparison, sides: Sequence[MethodSummary], rounds: int) -> Iterator[str]:
    if comparison.times_the_runs:
        varying = [one for one in sides if one.folds or not one.deterministic]
        added = [max(rounds * (one.folds or 1) - len(one.results), 0) for one in varying]
        seconds = sum(runs * side.seconds for runs, side in zip(added, varying, strict=True))
        yield f"Those {sum(added)} more runs would train for about {duration(seconds)}."


def duration(seconds: float) -> str:
    unit, size = ("h", 3600) if seconds >= 5400 else ("min", 60) if seconds >= 90 else ("s", 1)
    return f"{seconds / size:.{1 if seconds / size < 9.95 else 0}f} {unit}"


def _caveats(sides: Sequence[MethodSummary]) -> Iterator[str]:
    noted: dict[str, dict[str, None]] = {}
    for side in sides:
        shortfall = f"{side.shortfall} on {side.dataset}" if side.shortfall and sides[2:] else side.shortfall
        for note in filter(None, (side.encoder_note, shortfall)):
            noted.setdefault(note, {})[side.title] = None
    yield from (f"{' and '.join(titles)}: {note}." for note, titles in noted.items())


def _shared(comparison: Comparison, sides: Sequence[MethodSummary]) -> Iterator[str]:
    """Why the difference isn't that of the two methods' own scores."""
    if comparison.baseline_seeds + comparison.candidate_seeds < sum(side.main.seeds for side in sides):
        runs = comparison.baseline_seeds
        yield f"Compared on the {f'{runs} runs' if runs > 1 else 'one run'} that both have."
    if comparison.items < sum(side.rows for side in sides[::2]):
        yield f"Compared on the {comparison.items:,} rows that both answer."


def _uneven_tuning(sides: Sequence[MethodSummary]) -> Iterator[str]:
    plans = {side.title: side.results[0].trained.plan.base for side in sides}
    tried = {title: len(plan.rates) or 1 for title, plan in plans.items() if plan.training}
    if len(set(tried.values())) > 1:
        yield f"Learning rates tried on dev: {', '.join(f'{n} for {title}' for title, n in tried.items())}."


def _why_no_result(title: str, method: MethodSummary | None, dataset: str) -> str:
    if method is None:
        return f"{title} has no run on {dataset or 'this data set'} in params.yaml."
    return f"{title} has no result{f' on {dataset}' * bool(dataset)} ({method.shortfall})."
