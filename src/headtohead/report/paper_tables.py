"""A paper's table, with our scores set above the published ones."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean, stdev

from headtohead.papers.exhibits import ScoreRow, ScoreTable
from headtohead.papers.paper import MethodRuns, Paper, Study
from headtohead.report import cells
from headtohead.report.method_summary import MethodSummary
from headtohead.report.parts import Cell, Column, Table
from headtohead.report.questions import LINEAR
from headtohead.report.shared_folds import on_shared_folds
from headtohead.report.summary import Summary

NOT_RUN = "not run"
SOME_FOLDS = (
    "Some methods have run on only a part of the folds. Where the others have those folds too, they are "
    "scored on them alone, and so differ from their scores in other tables."
)


Ours = list[MethodSummary | None]
"""A row's method on each data set, or None where that didn't run."""


def runs_of(method: MethodSummary) -> MethodRuns:
    """Return what a paper's code is shown of a method."""
    return MethodRuns(
        dataset=method.dataset,
        method=method.method,
        title=method.title,
        full_title=cells.full_title(method),
        encoder_note=method.encoder_note,
        sample=method.sample,
        results=method.results,
        label_f1={label: score.f1 for label, score in method.per_label.items()},
    )


def beside_published(
    paper: Paper, study: Study, table: ScoreTable, summary: Summary, datasets: list[str]
) -> Table:
    """Return the paper's table, with our row above each published one.

    A domain that has none of these data sets shows the published figures alone.
    """
    groups: list[tuple[str, str]] = []
    for domain in dict.fromkeys(table.domains.values()):
        own = [name for name in datasets if table.domains[study.source(name)] == domain]
        groups += [(domain, name) for name in own or [""]]
    headings = [domain if name in ("", domain) else f"{domain} ({name})" for domain, name in groups]
    by_row = _ours_by_row(table, summary, [name for _, name in groups])
    shown = [method for _, ours in by_row for method in ours if method]
    timed = any(method.seconds for method in shown)

    rows = []
    for row, ours in by_row:
        if any(ours):
            rows.append([_name(paper, row, ours), Cell(summary.source), *_our_cells(table, ours, timed)])
        if row.published:
            name = Cell(row.title, note="" if any(ours) else NOT_RUN)
            figures = (cell for domain, _ in groups for cell in _published_cells(table, row, domain, timed))
            rows.append([name, Cell("published", "published"), *figures, Cell()])

    labels = [Column("Method", numeric=False), Column("Source", numeric=False)]
    columns = [*labels, *_columns(table, headings, timed)]
    notes = [*_our_notes(table, shown), *table.published_notes, *table.notes]
    differences = paper.differences(study, [runs_of(method) for method in shown if method.results])
    return Table(table.name, table.title, columns, rows, notes, differences)


def made_up(paper: Paper, table: ScoreTable, summary: Summary, datasets: list[str]) -> Table:
    """Return the paper's table for sample data, with no published figures to invite a comparison."""
    rows, shown, absent = [], [], []
    for row, ours in _ours_by_row(table, summary, datasets):
        if any(ours):
            rows.append([_name(paper, row, ours), *_our_cells(table, ours, timed=True)])
            shown += [method for method in ours if method]
        elif row.published:
            absent.append(f"‘{row.title}’")
    notes = _our_notes(table, shown)
    if absent:
        notes.append(f"Rows not run: {', '.join(absent)}.")
    columns = [Column("Method", numeric=False), *_columns(table, datasets, timed=True)]
    return Table(f"{table.name}-sample", table.title, columns, rows, [*notes, *table.notes])


def _ours_by_row(table: ScoreTable, summary: Summary, datasets: list[str]) -> list[tuple[ScoreRow, Ours]]:
    title = next((one.title for one in summary.methods.values() if one.method == LINEAR), LINEAR)
    rows = [ScoreRow(LINEAR, title), *table.rows] if table.linear else table.rows
    columns = []
    for dataset in datasets:
        methods = on_shared_folds(summary, dataset, [row.method for row in rows])
        columns.append({name: one for name, one in methods.items() if _has_figures(table, one)})
    return [(row, [column.get(row.method) for column in columns]) for row in rows]


def _has_figures(table: ScoreTable, method: MethodSummary) -> bool:
    """Tell whether the method's runs have the kind of figure that the table shows."""
    if not table.figure:
        return True
    return all(table.figure(result, key) is not None for result in method.results for key in table.metrics)


def _columns(table: ScoreTable, groups: list[str], timed: bool) -> Iterator[Column]:
    for group in groups:
        yield from (Column(heading, group) for heading in table.metrics.values())
        if timed:
            yield cells.time_column(group)
    yield cells.PARAMETERS


def _name(paper: Paper, row: ScoreRow, ours: Ours) -> Cell:
    done = [method for method in ours if method and method.results and method.method != LINEAR]
    notes = ["" if row.published else "not in the paper", *(paper.encoder_note(runs_of(one)) for one in done)]
    return Cell(row.title, note="; ".join(filter(None, dict.fromkeys(notes))))


def _our_cells(table: ScoreTable, ours: Ours, timed: bool) -> Iterator[Cell]:
    width = len(table.metrics) + 1 if timed else len(table.metrics)
    for method in ours:
        if method and method.results:
            first, *others = (_score(table, method, key) for key in table.metrics)
            yield from (replace(first, note=method.shortfall), *others)
            if timed:
                yield cells.time(method)
        else:
            yield cells.status(method.shortfall if method else NOT_RUN, width)
    yield cells.parameters(*filter(None, ours))


def _score(table: ScoreTable, method: MethodSummary, key: str) -> Cell:
    if not table.figure:
        return cells.score(method, key)
    figures = [table.figure(result, key) for result in method.results]
    values = [value for value in figures if value is not None]
    spread = stdev(values) if len(values) > 1 and not method.deterministic else None
    return cells.points(fmean(values), sample=method.sample, spread=spread)


def _published_cells(table: ScoreTable, row: ScoreRow, domain: str, timed: bool) -> Iterator[Cell]:
    yield from (Cell(f"{value:.{table.digits}f}", "published", value) for value in row.published[domain])
    if timed:
        yield Cell()


def _our_notes(table: ScoreTable, methods: list[MethodSummary]) -> list[str]:
    seeds = sorted({len(one.results) for one in methods if one.results and not one.deterministic})
    # The score on unseen texts is in the main metric, and means nothing without that column.
    comparable = [one for one in methods if one.results and one.main.metric in table.metrics]
    unseen = [] if table.figure else cells.unseen_notes(comparable)
    spread = " ".join([cells.spread_note(methods, table.split), *unseen])
    if not seeds:
        return [spread]
    span = str(seeds[0]) if len(seeds) == 1 else f"{seeds[0]} to {seeds[-1]}"
    runs = f"{spread} Runs of each trained method: {span}."
    notes = [SOME_FOLDS] if any(one.partial for one in methods) else []
    return [*notes, runs, *cells.tuning_notes(methods)]
