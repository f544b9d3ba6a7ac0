"""A method's name, scores and cost as table cells."""

from dataclasses import dataclass

from headtohead.report.method_summary import MethodSummary
from headtohead.report.parts import Cell, Column
from headtohead.report.units import duration, short_number
from headtohead.scoring.task import LABEL_F1
from headtohead.scoring.verdicts import Comparison, Unseen
from headtohead.scoring.verdicts.wording import signed

TIME = "Time"
ITEMS_ONLY = "interval over items only"
PARAMETERS = Column("Parameters")
VERDICT = [*map(Column, ("Difference", "Low", "High")), Column("Verdict", numeric=False)]
HEADINGS = {
    "average": "Average",
    "micro_f1": "Micro F1",
    "macro_f1": "Macro F1",
    "macro_precision": "Macro P",
    "macro_recall": "Macro R",
    "cail_score": "CAIL score",
    "weighted_f1": "Weighted F1",
    "accuracy": "Accuracy",
    "f1": "F1",
    "em": "EM",
}


@dataclass(frozen=True, kw_only=True)
class Score(Cell):
    """A cell with a method's mean score. It knows whose that is, so that LaTeX can mark it."""

    dataset: str
    method: str
    metric: str
    rows: int
    """The number of test rows that it rests on."""


def spread_note(methods: list[MethodSummary], split: str = "test") -> str:
    """Return the note under a table of these methods' scores, and of their times if those are known."""
    note = (
        f"{split.capitalize()} scores: the mean over seeds, or rounds of pooled folds, ± their standard "
        "deviation."
    )
    if any(method.seconds for method in methods):
        note += " Time is one run's training, on average, less any embedding that runs share."
    return note


def heading(metric: str) -> str:
    if metric.startswith(LABEL_F1):
        return f"F1 of ‘{metric.removeprefix(LABEL_F1)}’"
    return HEADINGS.get(metric, metric)


def time_column(group: str = "") -> Column:
    return Column(TIME, group, unit="seconds")


def notes_on(method: MethodSummary) -> str:
    """Return what must be said beside the method's title: a changed encoder, and runs that it lacks."""
    return "; ".join(filter(None, (method.encoder_note, method.shortfall)))


def full_title(method: MethodSummary) -> str:
    """Return the method's title with its notes in brackets, for a place that has no room beside it."""
    notes = notes_on(method)
    return f"{method.title} ({notes})" if notes else method.title


def name(method: MethodSummary) -> Cell:
    return Cell(method.title, note=method.encoder_note)


def count(value: int) -> Cell:
    return Cell(f"{value:,}", "number", value)


def published(value: float) -> Cell:
    return Cell(f"{value:,}" if isinstance(value, int) else f"{value:.2f}", "published", value)


def points(value: float, *, sample: bool, spread: float | None = None) -> Cell:
    return Cell(f"{value:.2f}", "sample" if sample else "ours", value, spread)


def gain(value: float, *, sample: bool, bar: float | None = None) -> Cell:
    text = signed(value).replace("-", "−") if value else "0.00"
    return Cell(text, "sample" if sample else "ours", value, bar=bar)


def verdict(found: Comparison, *, sample: bool) -> list[Cell]:
    """Return the cells that go under the columns of `VERDICT`."""
    numbers = (gain(number, sample=sample) for number in (found.difference, found.low, found.high))
    return [*numbers, Cell(found.label, note=ITEMS_ONLY if found.items_only else "")]


def score(method: MethodSummary, metric: str) -> Cell:
    estimate = method.estimates[metric]
    cell = points(estimate.mean, sample=method.sample, spread=method.spread(metric))
    return Score(
        **vars(cell), dataset=method.dataset, method=method.method, metric=metric, rows=estimate.items
    )


def tuning_notes(methods: list[MethodSummary]) -> list[str]:
    """Return a note for each list of learning rates, with the rate that each method took from it."""
    chosen: dict[str, list[str]] = {}
    for method in methods:
        if method.results and (tuning := method.results[0].trained.tuning):
            tried = ", ".join(f"{trial.rate:g}" for trial in tuning.trials)
            chosen.setdefault(tried, []).append(f"{tuning.rate:g} for {method.title} on {method.dataset}")
    return [
        f"Learning rates {tried} were tried on dev. Chosen: {'; '.join(names)}."
        for tried, names in chosen.items()
    ]


def unseen_notes(methods: list[MethodSummary]) -> list[str]:
    """Return a note for each data set whose test texts recur in training, with the score on the others."""
    found: dict[str, list[tuple[MethodSummary, Unseen]]] = {}
    for method in methods:
        if method.unseen:
            found.setdefault(method.dataset, []).append((method, method.unseen))
    notes = []
    for dataset, own in found.items():
        first, counts = own[0]
        scores = "; ".join(f"{method.title} {unseen.score:.2f}" for method, unseen in own)
        notes.append(
            f"On {dataset}, {counts.of_rows - counts.rows:,} of {counts.of_rows:,} test texts are also in "
            f"train or dev. {heading(first.main.metric)} on the unseen ones: {scores}."
        )
    return notes


def status(text: str, span: int) -> Cell:
    return Cell(text, "status", span=span)


def time(method: MethodSummary) -> Cell:
    return Cell(duration(method.seconds), "number", method.seconds)


def parameters(*methods: MethodSummary) -> Cell:
    """Return a cell with the largest model's size. The vocabulary and the labels differ between data sets."""
    most = max((method.parameters for method in methods), default=0)
    if not most:
        return Cell()
    unit, size = ("M", 10**6) if most >= 999_500 else ("k", 10**3)
    return Cell(f"{short_number(most / size)} {unit}" if most >= 1000 else str(most), "number", most)


def costs(method: MethodSummary) -> list[str]:
    """Return what is known of the method's training time, size and speed, as a phrase each."""
    phrases = []
    if method.seconds:
        plans = (result.trained.plan for result in method.results)
        embeds = any(plan.recipe.embeds and plan.encoder for plan in plans)
        phrases.append(f"trains in {duration(method.seconds)}{' after embedding' if embeds else ''}")
    if method.parameters:
        phrases.append(f"{parameters(method).text} parameters")
    if method.texts_per_second:
        to_two_digits = float(f"{method.texts_per_second:.2g}")
        phrases.append(f"{to_two_digits:,.10g} texts a second")
    return phrases or ["not known"]
