"""The results as plain text, for the end of a command and for Prefect's artifact."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size

from headtohead.experiment.best import read_best
from headtohead.experiment.workspace import Workspace
from headtohead.report.advice import advise, current_best, warnings
from headtohead.report.method_summary import MethodSummary, titles_by_note
from headtohead.report.origins import MADE_UP
from headtohead.report.pairing import Pairing
from headtohead.report.summary import Summary

MAIN_METRICS = 3
"""So many of a task's metrics are printed, so that the table fits 80 columns."""
MADE_UP_MARK = "made-up data"


@dataclass(frozen=True)
class MethodScores:
    """Each method's test scores on one data set."""

    title: str
    rows: list[list[str]]
    """The first holds the headings."""
    notes: list[str]


@dataclass(frozen=True)
class Undone:
    """The runs that lack a result for one reason."""

    runs: str
    reason: str


def overview(summary: Summary) -> Iterator[str]:
    """Yield paragraphs for a terminal, where the last lines are the ones that stay in view.

    So the scores come first, then why any run has no result, and the main verdicts last.
    """
    for table in score_tables(summary):
        yield "\n".join([table.title, *_aligned(table.rows), *(f"  {note}" for note in table.notes)])
    for one in undone(summary):
        yield f"{one.runs}\n  {one.reason}"
    closing = [f"- {verdict}" for verdict in main_verdicts(summary)]
    if closing:
        closing.insert(0, "Main verdicts")
    if note := exploratory_note(summary):
        closing.append(note)
    if summary.has_made_up_scores:
        closing.append(MADE_UP)
    if closing:
        yield "\n".join(closing)


def ending(workspace: Workspace, summary: Summary) -> list[str]:
    """Return the paragraphs that end a run: any warnings, the overview, and which model is the best."""
    best = current_best(workspace, summary)
    return [*warnings(summary, best), *overview(summary), *on_the_model(workspace, summary)]


def on_the_model(workspace: Workspace, summary: Summary) -> Iterator[str]:
    """Yield a paragraph on the best model of the user's own data, if there is anything new to say of it."""
    best = read_best(workspace.reports)
    if not (best and summary.experiment.best_dataset):
        return
    if best.passed_over and best.passed_over.reason:
        return  # The command ends with an error that says the same.
    advice = advise(summary, summary.experiment.best_dataset, current_best(workspace, summary))
    yield best.summary.removeprefix(advice.warning if advice else "").strip()


def main_verdicts(summary: Summary) -> list[str]:
    """Return each main verdict in words, after the data set that it is about."""
    return [
        f"On {_place(summary, one)}: {one.finding}"
        for one in summary.verdicts
        if one.role == "main" and one.comparison
    ]


def exploratory_note(summary: Summary) -> str:
    """Return a sentence that says where the exploratory verdicts are. It is empty if there are none."""
    count = sum(1 for one in summary.verdicts if one.role != "main" and one.comparison)
    if not count:
        return ""
    return f"The report has {count} exploratory {'verdict' if count == 1 else 'verdicts'}."


def score_tables(summary: Summary) -> list[MethodScores]:
    """Return a table for each data set that has a result."""
    return [_score_table(name, summary.on(name)) for name in summary.datasets if summary.ranked(name)]


def undone(summary: Summary) -> list[Undone]:
    """Return the runs that have no result, gathered by their reason."""
    runs: dict[tuple[str, str], list[str]] = {}
    for one in summary.outcomes:
        if not one.result:
            runs.setdefault((one.status, one.reason), []).append(one.name)
    found = []
    for (status, reason), names in runs.items():
        named = ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more runs"
        found.append(Undone(f"{status.capitalize()}: {named}", reason))
    return found


def _place(summary: Summary, pairing: Pairing) -> str:
    is_made_up = any(side.sample for side in summary.sides(pairing))
    return f"{pairing.dataset} ({MADE_UP_MARK})" if is_made_up else pairing.dataset


def _score_table(dataset: str, methods: list[MethodSummary]) -> MethodScores:
    metrics = next(list(method.estimates) for method in methods if method.estimates)[:MAIN_METRICS]
    runs, unit = ("runs", "rounds of folds") if methods[0].folds else ("seeds", "seeds")
    rows = [["method", runs, *metrics]]
    for method in methods:
        rows.append([method.title, str(len(method.results)), *(_cell(method, one) for one in metrics)])
    titles = titles_by_note(methods, lambda method: (method.shortfall, method.encoder_note))
    notes = [f"{', '.join(names)}: {note}." for note, names in titles.items()]
    if any(method.spread(metrics[0]) is not None for method in methods):
        notes.insert(0, f"Mean ± standard deviation over {unit}.")
    title = f"Test scores on {dataset}"
    return MethodScores(f"{title} ({MADE_UP_MARK})" if methods[0].sample else title, rows, notes)


def _cell(method: MethodSummary, metric: str) -> str:
    if not method.results:
        return "-"
    spread = method.spread(metric)
    return f"{method.estimates[metric].mean:5.2f}" + ("" if spread is None else f" ± {spread:.2f}")


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (set_cell_size(cell, width) for cell, width in zip(row, widths, strict=True))
        yield f"  {'  '.join(cells)}".rstrip()
