"""A verdict on two methods, with the sentences and the caveats that go with it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from headtohead.data.folds import ROUNDS
from headtohead.experiment.settings.experiment import Experiment
from headtohead.report.method_summary import MethodSummary, titles_by_note
from headtohead.report.origins import origin_notes
from headtohead.report.units import duration
from headtohead.scoring.verdicts import (
    Comparison,
    Judged,
    Question,
    Role,
    wording,
)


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


def pairing_of(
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

    def notes_on(side: MethodSummary) -> list[str]:
        where = f" on {side.dataset}" if side.shortfall and name_the_dataset else ""
        return [side.encoder_note, side.shortfall + where]

    titles = titles_by_note(sides, notes_on)
    return [f"{' and '.join(dict.fromkeys(names))}: {note}." for note, names in titles.items()]
