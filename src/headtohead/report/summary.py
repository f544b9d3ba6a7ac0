"""An experiment's results as plain data: each method's mean, and each pair's verdict.

A run's counts are a row of numbers for each test row, such as its true and false positives. The bootstrap
turns them into an `Estimate` for each method, and a `Comparison` for each question. A `Pairing` adds words.

The report, MLflow and the terminal all start from `summarise`. The first to call it on new results reads the
predictions and runs the bootstrap, and stores what it finds in `.headtohead/summary.json`. The others only
check that each run is still current, and read that file. It holds none of the rows' texts.

This module imports neither PyTorch nor Matplotlib.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from statistics import fmean, median, stdev

from headtohead.data.folds import ROUNDS
from headtohead.data.prepared import DatasetCard, Prepared
from headtohead.experiment.outcomes import LabelScore, Outcome, Result, outcomes
from headtohead.experiment.plan import fetched_encoders
from headtohead.experiment.settings.experiment import Experiment, source_of
from headtohead.experiment.settings.methods import SAMPLE_ENCODER
from headtohead.experiment.trained import TrainingRecord
from headtohead.experiment.workspace import Workspace
from headtohead.files import digest, sha256_of
from headtohead.report import looks
from headtohead.report.counting import PREDICTIONS, counts_of
from headtohead.report.questions import exploratory_questions, main_questions
from headtohead.report.stored import StoredParts, our_source
from headtohead.scoring.multilabel import per_label
from headtohead.scoring.task import by_label
from headtohead.scoring.verdicts import (
    Comparison,
    DatasetCounts,
    Estimate,
    Judged,
    Question,
    Role,
    Unseen,
    explore,
    judge,
    wording,
)

MADE_UP = "Made-up sample data: these scores say nothing about the methods."
PRECOMPUTED = "Precomputed: these are headtohead's own runs, not yours and not the papers'."


@dataclass(frozen=True)
class MethodFigures:
    """What a method's counts on one data set give. The fields are those of `MethodSummary`."""

    estimates: dict[str, Estimate] = field(default_factory=dict)
    per_label: dict[str, LabelScore] = field(default_factory=dict)
    unseen: Unseen | None = None
    rows: int = 0


@dataclass(frozen=True)
class Figures:
    """What the counts of a whole experiment give."""

    methods: dict[str, dict[str, MethodFigures]]
    """By data set and method, for those that have a result."""
    verdicts: list[Judged]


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
    """The score on only those test rows whose text is not among the training rows too."""
    rows: int
    """How many of the data set's rows are tested."""
    encoder_note: str
    """Set if the encoder is a stand-in or shortened. Show it wherever the title shows."""

    @property
    def results(self) -> list[Result]:
        return [one.result for one in self.outcomes if one.result]

    @property
    def records(self) -> list[TrainingRecord]:
        return [result.trained.record for result in self.results if result.trained.record]

    @property
    def main(self) -> Estimate:
        """The estimate in the task's main metric."""
        return next(iter(self.estimates.values()))

    @property
    def seconds(self) -> float:
        """How long one run trains, on average."""
        return fmean(record.seconds for record in self.records) if self.records else 0.0

    @property
    def parameters(self) -> int:
        return max((record.parameters for record in self.records), default=0)

    @property
    def texts_per_second(self) -> float | None:
        speeds = [record.texts_per_second for record in self.records if record.texts_per_second]
        return median(speeds) if speeds else None

    def spread(self, metric: str) -> float | None:
        """Return the standard deviation over seeds, or rounds of folds, if several of them can differ."""
        scores = self.estimates[metric].by_round if self.estimates else ()
        can_differ = self.folds or not self.deterministic
        return stdev(scores) if len(scores) > 1 and can_differ else None

    @property
    def partial(self) -> str:
        """A note such as `2 of 5 folds`, if the method has results but no whole round. Otherwise empty."""
        if self.folds and self.results and self.main.seeds < self.folds:
            return f"{self.main.seeds} of {self.folds} folds"
        return ""

    @property
    def shortfall(self) -> str:
        """A note on what the method lacks, such as `2 of 3 seeds done, 1 failed`. Empty if that's nothing."""
        undone = Counter(one.status for one in self.outcomes if not one.result)
        if not self.results and len(undone) == 1:
            return next(iter(undone))
        counts = [f"{count} {status}" for status, count in undone.items()]
        if self.partial:
            return ", ".join([self.partial, *counts])
        if undone:
            done = f"{len(self.results)} of {len(self.outcomes)} {'runs' if self.folds else 'seeds'} done"
            return ", ".join([done, *counts])
        if self.main.items < self.rows:
            return f"answers {self.main.items:,} of {self.rows:,} rows"
        return ""


@dataclass(frozen=True)
class Pairing:
    """The verdict on two methods, in figures and in words.

    It is in the task's main metric, on one data set or on the mean over several.
    """

    question: Question
    role: Role
    titles: tuple[str, str]
    """The baseline's and the candidate's."""
    comparison: Comparison | None
    """None if a side has no result."""
    finding: str
    """The verdict in words, or why there is none."""
    caveats: list[str] = field(default_factory=list)
    """What to bear in mind, such as made-up data, a changed encoder, or seeds that aren't done."""
    rounds: int = 0
    """The most rounds of folds, or seeds on one split, that a side is compared on."""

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
    """Every method's scores and every verdict of an experiment."""

    methods: dict[tuple[str, str], MethodSummary]
    """By data set and method, in the order of params.yaml."""
    verdicts: list[Pairing]
    """The main ones first."""
    cards: Mapping[str, DatasetCard]
    """For the data sets that have a result. Only those are known to be prepared as params.yaml says."""
    experiment: Experiment
    precomputed: bool
    """Whether it is a study that came with headtohead, with no texts or models at hand."""
    read_counts: Callable[[], Mapping[str, DatasetCounts]]
    stored: StoredParts
    """Where anything that takes a bootstrap of these results is kept."""
    outdated_note: str = ""
    """In a stored study, a sentence that names the methods whose runs come from an earlier revision."""

    @property
    def counts(self) -> Mapping[str, DatasetCounts]:
        """Each data set's counts. The first use reads every run's predictions."""
        return self.read_counts()

    @property
    def source(self) -> str:
        """What our rows are called in a table that also has published figures."""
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
        """The verdicts on the mean over several data sets."""
        return [one for one in self.verdicts if len(one.datasets) > 1]

    @property
    def correction(self) -> str:
        """The note on how all the verdicts are corrected."""
        return " ".join(filter(None, (self.correction_of("main"), self.correction_of("exploratory"))))

    def correction_of(self, role: Role) -> str:
        """Return the note on how the verdicts of one role are corrected. It is empty if there are none."""
        found = [
            (one.question, one.comparison) for one in self.verdicts if one.role == role and one.comparison
        ]
        if not found:
            return ""
        if role == "exploratory":
            one_seed = len([comparison for _, comparison in found if comparison.items_only])
            return wording.describe_correction(len(found) - one_seed, one_seed, "exploratory comparisons")
        if len({question.family for question, _ in found}) > 1:
            return wording.CORRECTED_BY_FAMILY
        _, first = found[0]
        return wording.describe_correction(first.comparisons, kind="main comparisons")

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(dataset for dataset, _ in self.methods))

    @property
    def fingerprint(self) -> str:
        """A digest of the results that the summary was made from."""
        return digest([result.fingerprint for method in self.methods.values() for result in method.results])

    @property
    def outcomes(self) -> list[Outcome]:
        return [one for method in self.methods.values() for one in method.outcomes]

    def sides(self, pairing: Pairing) -> list[MethodSummary]:
        """Return the baseline and the candidate on each of the pairing's data sets, if they have runs."""
        keys = ((name, side) for name in pairing.datasets for side in (pairing.baseline, pairing.candidate))
        return [self.methods[key] for key in keys if key in self.methods]

    def on(self, dataset: str) -> list[MethodSummary]:
        return [one for one in self.methods.values() if one.dataset == dataset]

    def ranked(self, dataset: str) -> list[MethodSummary]:
        """Return the methods that have a result, the highest test score first.

        Those with no whole round come last, since their folds may be the easy ones.
        """
        done = (one for one in self.on(dataset) if one.results)
        return sorted(done, key=lambda one: (bool(one.partial), -one.main.mean))

    def versus(self, baseline: MethodSummary, candidate: MethodSummary) -> Pairing:
        """Return the verdict on two methods.

        If the pair is among the summary's verdicts, that one is returned, even if it has the baseline and the
        candidate the other way round. Any other pair is corrected as one of all the possible pairs.
        """
        dataset = baseline.dataset
        question = Question(baseline.method, candidate.method, (dataset,))
        if asked := next((one for one in self.verdicts if one.question.key == question.key), None):
            return asked
        pairs = math.comb(len(self.ranked(dataset)), 2)
        judged = self.stored.get(
            f"{candidate.method} against {baseline.method} on {dataset}",
            Judged,
            lambda: explore(self.counts[dataset], question, pairs, self.margin),
        )
        return _pairing(self.experiment, self.methods, judged, self.precomputed)


def summarise(workspace: Workspace) -> Summary:
    """Return the summary of the workspace's results as they stand now."""
    experiment, found = workspace.experiment, outcomes(workspace)
    done = [one for one in found if one.result]
    cards = {
        name: Prepared(workspace.prepared(name)).card
        for name in dict.fromkeys(one.run.dataset for one in done)
    }
    reports = looks.with_today(looks.recorded(workspace), found)

    @cache
    def read_counts() -> dict[str, DatasetCounts]:
        return {name: looks.with_looks(counts_of(workspace, name, done), name, reports) for name in cards}

    # Everything that a stored figure depends on. The predictions count by their content, because a forced
    # retraining may change them under the same fingerprint.
    inputs = {
        "code": our_source(),
        "params": experiment.params.model_dump(mode="json"),
        "methods": {name: method.model_dump(mode="json") for name, method in experiment.methods.items()},
        "order of the runs": list(experiment.params.runs),
        "data": {name: card.digest for name, card in cards.items()},
        "predictions": {one.name: sha256_of(workspace.results(one.name) / PREDICTIONS) for one in done},
        "looks": reports,
    }
    stored = StoredParts(workspace.state / "summary.json", digest(inputs))
    uses_an_encoder = any(one.result and one.result.trained.plan.base.encoder for one in done)
    encoders = fetched_encoders(workspace) if uses_an_encoder else {}
    layers = {name: encoder.layers for name, encoder in encoders.items()}
    return summary_of(experiment, found, read_counts, cards, layers, stored=stored)


def summary_of(
    experiment: Experiment,
    outcomes: Sequence[Outcome],
    read_counts: Callable[[], Mapping[str, DatasetCounts]],
    cards: Mapping[str, DatasetCard],
    layers: Mapping[str, int] | None = None,
    *,
    stored: StoredParts | None = None,
    precomputed: bool = False,
) -> Summary:
    """Put a summary together. `layers` is how many each encoder has, to tell which runs shortened it."""
    stored = stored or StoredParts()
    figures = stored.get("figures", Figures, lambda: _figures(experiment, read_counts(), cards))
    grouped: dict[str, dict[str, list[Outcome]]] = {}
    for one in outcomes:
        grouped.setdefault(one.run.dataset, {}).setdefault(one.run.method, []).append(one)

    def summarised(dataset: str, method: str, runs: list[Outcome]) -> MethodSummary:
        result = next((one.result for one in runs if one.result), None)
        own = figures.methods[dataset][method] if result else MethodFigures()
        return MethodSummary(
            dataset=dataset,
            method=method,
            title=experiment.title(method),
            task=experiment.task(dataset),
            sample=source_of(experiment.params.datasets[dataset]).sample,
            deterministic=experiment.is_deterministic(method),
            folds=experiment.folds(dataset),
            outcomes=runs,
            estimates=own.estimates,
            per_label=own.per_label,
            unseen=own.unseen,
            rows=own.rows,
            encoder_note=_encoder_note(result, experiment.is_own(dataset), layers or {}) if result else "",
        )

    methods = {
        (dataset, method): summarised(dataset, method, runs)
        for dataset, own in grouped.items()
        for method, runs in own.items()
    }
    verdicts = [_pairing(experiment, methods, one, precomputed) for one in figures.verdicts]
    return Summary(methods, verdicts, cards, experiment, precomputed, read_counts, stored)


def _figures(
    experiment: Experiment, counts: Mapping[str, DatasetCounts], cards: Mapping[str, DatasetCard]
) -> Figures:
    """Run the bootstrap, and return each method's estimates and each question's verdict."""
    margin = experiment.params.margin
    judgement = judge(counts, main_questions(experiment), exploratory_questions(experiment), margin)
    methods: dict[str, dict[str, MethodFigures]] = {dataset: {} for dataset in counts}
    for (dataset, method), estimates in judgement.estimates.items():
        methods[dataset][method] = MethodFigures(
            estimates=estimates,
            per_label=label_scores(counts[dataset], method, sorted(cards[dataset].labels)),
            unseen=judgement.unseen.get((dataset, method)),
            rows=len(counts[dataset].groups),
        )
    return Figures(methods, judgement.verdicts)


def label_scores(data: DatasetCounts, method: str, labels: list[str]) -> dict[str, LabelScore]:
    """Return each label's scores, as means over the rounds."""
    if not labels:
        return {}
    totals = by_label(data.totals_by_round(method))
    found, _, missed = totals[0]
    means = (scores.mean(axis=0) for scores in per_label(totals))
    columns = zip(labels, found + missed, *means, strict=True)
    return {label: LabelScore(support=n, precision=p, recall=r, f1=f1) for label, n, p, r, f1 in columns}


def _encoder_note(result: Result, own_data: bool, layers: Mapping[str, int]) -> str:
    """Say whether the run's encoder is a stand-in or shortened. If it is neither, return nothing."""
    plan = result.trained.plan.base
    if not plan.encoder:
        return ""
    notes = []
    if plan.encoder.name != plan.recipe.named("encoder") or result.trained.encoder_source == SAMPLE_ENCODER:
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
    """Choose the sentences that go with a verdict, or those that say why there is none."""
    question, comparison = judged.question, judged.comparison
    titles = (experiment.title(question.baseline), experiment.title(question.candidate))
    keys = [(name, side) for name in question.datasets for side in (question.candidate, question.baseline)]
    several = len(question.datasets) > 1
    if comparison is None:
        reasons = []
        for dataset, side in keys:
            title, where = experiment.title(side), dataset if several else None
            if (dataset, side) not in methods:
                reasons.append(wording.no_run(title, where))
            elif not methods[dataset, side].results:
                reasons.append(wording.no_result(title, where, methods[dataset, side].shortfall))
        return Pairing(question, judged.role, titles, None, wording.no_verdict(*titles, reasons))

    sides = [methods[key] for key in keys]
    rounds_needed = (comparison.times_the_runs or 0) * judged.rounds
    needs_more_rounds_than_exist = rounds_needed > ROUNDS and any(side.folds for side in sides)
    if precomputed or question.planned_rounds or needs_more_rounds_than_exist:
        comparison = _without_advice_to_add_runs(comparison)
    sentences = [wording.describe(comparison, *titles)]
    if comparison.times_the_runs:
        sentences.append(_cost_of(rounds_needed, sides))
    sentences += _what_is_uneven(comparison, sides)
    if judged.earlier_looks:
        sentences.append(wording.further_look(judged.earlier_looks))
    if several:
        sentences.append(wording.mean_over(question.datasets))
    caveats = [*origin_notes(sample=sides[0].sample, precomputed=precomputed), *_caveats(sides, several)]
    return Pairing(question, judged.role, titles, comparison, " ".join(sentences), caveats, judged.rounds)


def origin_notes(*, sample: bool, precomputed: bool) -> list[str]:
    """Return the sentences that mark figures as made up, or as not the user's own."""
    notes = []
    if sample:
        notes.append(MADE_UP)
    if precomputed:
        notes.append(PRECOMPUTED)
    return notes


def _without_advice_to_add_runs(comparison: Comparison) -> Comparison:
    if comparison.reason == "noise" and comparison.more == "seeds":
        comparison = replace(comparison, more=None)
    return replace(comparison, times_the_runs=None)


def _cost_of(rounds: int, sides: Sequence[MethodSummary]) -> str:
    """Say what it would take to bring each side up to so many rounds."""
    runs, seconds = 0, 0.0
    for side in sides:
        if side.folds or not side.deterministic:
            added = max(rounds * (side.folds or 1) - len(side.results), 0)
            runs += added
            seconds += added * side.seconds
    return wording.cost_of_more_runs(runs, duration(seconds))


def duration(seconds: float) -> str:
    """Write a time in seconds, minutes or hours, as in "45 s" or "2.5 h"."""
    if seconds >= 90 * 60:
        return f"{short_number(seconds / 3600)} h"
    if seconds >= 90:
        return f"{short_number(seconds / 60)} min"
    return f"{short_number(seconds)} s"


def short_number(value: float) -> str:
    """Write a number with one decimal if it is below ten, and otherwise with none."""
    return f"{value:.1f}" if value < 9.95 else f"{value:.0f}"


def _what_is_uneven(comparison: Comparison, sides: Sequence[MethodSummary]) -> Iterator[str]:
    """Yield a sentence for each way in which the sides differ in their runs, their rows or their tuning."""
    if comparison.baseline_seeds + comparison.candidate_seeds < sum(side.main.seeds for side in sides):
        yield wording.on_shared_runs(comparison.baseline_seeds)
    rows_by_dataset = {side.dataset: side.rows for side in sides}
    if comparison.items < sum(rows_by_dataset.values()):
        yield wording.on_shared_rows(comparison.items)
    plans = {side.title: side.results[0].trained.plan.base for side in sides}
    rates_tried = {title: max(len(plan.rates), 1) for title, plan in plans.items() if plan.training}
    if len(set(rates_tried.values())) > 1:
        yield wording.uneven_tuning(rates_tried)


def _caveats(sides: Sequence[MethodSummary], name_the_dataset: bool) -> list[str]:
    """Return a line for each note on an encoder or on missing runs. Methods with the same note share it."""
    titles: dict[str, list[str]] = {}
    for side in sides:
        shortfall = side.shortfall
        if shortfall and name_the_dataset:
            shortfall += f" on {side.dataset}"
        for note in filter(None, (side.encoder_note, shortfall)):
            titles.setdefault(note, []).append(side.title)
    return [f"{' and '.join(dict.fromkeys(names))}: {note}." for note, names in titles.items()]
