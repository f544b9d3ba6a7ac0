"""A method's name, scores and cost as table cells."""

from collections.abc import Callable
from statistics import fmean, stdev

from headtohead.experiment.outcomes import Result
from headtohead.experiment.trained import TrainingRecord
from headtohead.report.parts import Cell, Column
from headtohead.report.summary import MethodSummary, duration
from headtohead.settings.recipes import Embedding
from headtohead.verdicts import Comparison, Unseen
from headtohead.verdicts.wording import signed

TIME = "Time"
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


def spread_note(split: str = "test") -> str:
    return (
        f"{split.capitalize()} scores: the mean over seeds, or rounds of folds, ± their standard deviation. "
        "Time is one run's training, on average, less any embedding that runs share."
    )


def heading(metric: str) -> str:
    return HEADINGS.get(metric, metric)


def time_column(group: str = "") -> Column:
    return Column(TIME, group, unit="seconds")


def full_title(method: MethodSummary) -> str:
    """For places with no room for a note."""
    notes = "; ".join(filter(None, (method.encoder_note, method.shortfall)))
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
    """Under the columns of `VERDICT`."""
    numbers = (gain(number, sample=sample) for number in (found.difference, found.low, found.high))
    return [*numbers, Cell(found.label, note="interval over items only" * found.items_only)]


def score(method: MethodSummary, metric: str) -> Cell:
    return points(method.estimates[metric].mean, sample=method.sample, spread=method.spread(metric))


def mean(method: MethodSummary, figure: Callable[[Result, str], float], key: str) -> Cell:
    values = [figure(result, key) for result in method.results]
    spread = stdev(values) if len(values) > 1 and not method.deterministic else None
    return points(fmean(values), sample=method.sample, spread=spread)


def tuning_notes(methods: list[MethodSummary]) -> list[str]:
    """For each list of learning rates, the rate that each method took from it."""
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
    """For each data set whose test texts recur in training, the main score without them."""
    found: dict[str, list[tuple[MethodSummary, Unseen]]] = {}
    for method in methods:
        if method.unseen:
            found.setdefault(method.dataset, []).append((method, method.unseen))
    return [
        f"On {name}, {own[0][1].of_rows - own[0][1].rows:,} of {own[0][1].of_rows:,} test texts are also in "
        f"train or dev. {heading(own[0][0].main.metric)} on the unseen ones: "
        f"{'; '.join(f'{method.title} {unseen.score:.2f}' for method, unseen in own)}."
        for name, own in found.items()
    ]


def status(text: str, span: int) -> Cell:
    return Cell(text, "status", span=span)


def records(method: MethodSummary) -> list[TrainingRecord]:
    return [result.trained.record for result in method.results if result.trained.record]


def time(method: MethodSummary) -> Cell:
    return Cell(duration(method.seconds), "number", method.seconds)


def parameters(*methods: MethodSummary) -> Cell:
    """The largest model's, as the vocabulary and the labels differ between data sets."""
    if not (most := max((method.parameters for method in methods), default=0)):
        return Cell()
    unit, size = ("M", 10**6) if most >= 999_500 else ("k", 10**3)
    return Cell(f"{_short(most / size)} {unit}" if most >= 1000 else str(most), "number", most)


def costs(method: MethodSummary) -> list[str]:
    plans = (result.trained.plan for result in method.results)
    embeds = any(isinstance(plan.recipe, Embedding) and plan.encoder for plan in plans)
    found = [f"trains in {duration(method.seconds)}{' after embedding' * embeds}"] * bool(method.seconds)
    found += [f"{parameters(method).text} weights"] * bool(method.parameters)
    if speed := method.texts_per_second:
        found.append(f"{float(f'{speed:.2g}'):,.10g} texts a second")
    return found or ["not known"]


def _short(value: float) -> str:
    return f"{value:.1f}" if value < 9.95 else f"{value:.0f}"
