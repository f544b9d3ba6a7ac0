"""A paper's table, with our scores set above the published ones."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from headtohead.data.prepared import DatasetCard
from headtohead.experiment.outcomes import Result
from headtohead.report import cells
from headtohead.report.parts import Cell, Column, Table
from headtohead.report.questions import LINEAR
from headtohead.report.shared_folds import on_shared_folds
from headtohead.report.summary import MethodSummary, Summary

NOT_RUN = "not run"
SOME_FOLDS = (
    "Some methods have run on only a part of the folds. Where the others have those folds too, they are "
    "scored on them alone, and so differ from their scores in other tables."
)


@dataclass(frozen=True)
class PaperRow:
    method: str
    """Its name in methods.yaml."""
    title: str
    """Its name in the paper's table."""
    published: Mapping[str, tuple[float, ...]]
    """By domain, a figure for each of the table's metrics."""


@dataclass(frozen=True)
class PaperTable:
    name: str
    title: str
    metrics: Mapping[str, str]
    """The paper's heading for each of our metric keys."""
    rows: list[PaperRow]
    published_notes: list[str] = field(default_factory=list)
    figure: Callable[[Result, str], float] | None = None
    """A run's figure for a key of `metrics`, where that is not one of the task's."""
    digits: int = 2
    """Of the published figures."""
    linear: bool = True
    split: str = "test"


@dataclass(frozen=True)
class Paper:
    """What a study knows about its paper, beyond the tables."""

    domains: tuple[str, ...]
    published_note: str
    encoder_note: Callable[[MethodSummary], str]
    """For a method with results: what must be said wherever it stands under the paper's name."""
    differences: Callable[[list[MethodSummary]], list[str]]
    """For methods with results: how their data and settings differ from the paper's."""


def finished_cards(summary: Summary, datasets: list[str]) -> dict[str, DatasetCard]:
    return {name: summary.cards[name] for name in datasets if name in summary.cards}


def sizes_table(
    name: str,
    title: str,
    first: str,
    unit: str,
    cards: Mapping[str, DatasetCard],
    ours: Callable[[DatasetCard], Sequence[int | None]],
    published: Mapping[str, Sequence[int]],
) -> Table:
    """Return each data set's size: the count that `first` names, and each split's rows under `unit`."""
    rows = []
    for dataset, card in cards.items():
        counts = (Cell() if count is None else cells.count(count) for count in ours(card))
        rows.append([Cell(dataset), Cell("made-up" if card.sample else "ours"), *counts])
        if dataset in published:
            figures = (Cell(f"{count:,}", "published", count) for count in published[dataset])
            rows.append([Cell(dataset), Cell("published", "published"), *figures])
    columns = [Column("Data set", numeric=False), Column("Source", numeric=False)]
    columns += [Column(first), *(Column(split, unit) for split in ("Train", "Dev", "Test"))]
    return Table(name, title, columns, rows, made_up=all(card.sample for card in cards.values()))


def beside_published(paper: Paper, table: PaperTable, summary: Summary, domains: Mapping[str, str]) -> Table:
    """Return the paper's table, with our row above each published one.

    `domains` gives each real data set's domain. A domain with no data set shows the published figures alone.
    """
    groups: list[tuple[str, str | None]] = []
    for domain in paper.domains:
        datasets = [dataset for dataset in domains if domains[dataset] == domain]
        groups += [(domain, dataset) for dataset in datasets] or [(domain, None)]
    headings = [
        domain if dataset in (None, domain) else f"{domain} ({dataset})" for domain, dataset in groups
    ]

    rows, shown = [], []
    for row, ours in _ours_by_row(table, summary, [dataset or "" for _, dataset in groups]):
        if any(ours):
            rows.append([_name(paper, row, ours), Cell(summary.source), *_our_cells(table, ours)])
            shown += [method for method in ours if method]
        if row.published:
            name = Cell(row.title, note="" if any(ours) else NOT_RUN)
            figures = (cell for domain, _ in groups for cell in _published_cells(row, domain, table.digits))
            rows.append([name, Cell("published", "published"), *figures, Cell()])

    columns = [Column("Method", numeric=False), Column("Source", numeric=False), *_columns(table, headings)]
    notes = [*_our_notes(table, shown), paper.published_note, *table.published_notes]
    differences = paper.differences([method for method in shown if method.results])
    return Table(table.name, table.title, columns, rows, notes, differences)


def made_up(paper: Paper, table: PaperTable, summary: Summary, datasets: list[str]) -> Table:
    """Return the paper's table for sample data, with no published figures to invite a comparison."""
    rows, shown, absent = [], [], []
    for row, ours in _ours_by_row(table, summary, datasets):
        if any(ours):
            rows.append([_name(paper, row, ours), *_our_cells(table, ours)])
            shown += [method for method in ours if method]
        elif row.published:
            absent.append(f"‘{row.title}’")
    notes = _our_notes(table, shown)
    if absent:
        notes.append(f"Rows not run: {', '.join(absent)}.")
    columns = [Column("Method", numeric=False), *_columns(table, datasets)]
    return Table(f"{table.name}-sample", table.title, columns, rows, notes)


def _ours_by_row(
    table: PaperTable, summary: Summary, datasets: list[str]
) -> list[tuple[PaperRow, list[MethodSummary | None]]]:
    """Return each row of the table with its method on each data set, or None where that didn't run."""
    title = next((one.title for one in summary.methods.values() if one.method == LINEAR), LINEAR)
    rows = [PaperRow(LINEAR, title, {}), *table.rows] if table.linear else table.rows
    columns = [on_shared_folds(summary, dataset, [row.method for row in rows]) for dataset in datasets]
    return [(row, [column.get(row.method) for column in columns]) for row in rows]


def _columns(table: PaperTable, groups: list[str]) -> Iterator[Column]:
    for group in groups:
        yield from (Column(heading, group) for heading in table.metrics.values())
        yield cells.time_column(group)
    yield cells.PARAMETERS


def _name(paper: Paper, row: PaperRow, ours: list[MethodSummary | None]) -> Cell:
    done = [method for method in ours if method and method.results and method.method != LINEAR]
    notes = dict.fromkeys(["" if row.published else "not in the paper", *map(paper.encoder_note, done)])
    return Cell(row.title, note="; ".join(filter(None, notes)))


def _our_cells(table: PaperTable, ours: list[MethodSummary | None]) -> Iterator[Cell]:
    for method in ours:
        if method and method.results:
            first, *others = (
                cells.mean(method, table.figure, key) if table.figure else cells.score(method, key)
                for key in table.metrics
            )
            yield from (replace(first, note=method.shortfall), *others, cells.time(method))
        else:
            yield cells.status(method.shortfall if method else NOT_RUN, len(table.metrics) + 1)
    yield cells.parameters(*filter(None, ours))


def _published_cells(row: PaperRow, domain: str, digits: int) -> Iterator[Cell]:
    yield from (Cell(f"{value:.{digits}f}", "published", value) for value in row.published[domain])
    yield Cell()


def _our_notes(table: PaperTable, methods: list[MethodSummary]) -> list[str]:
    seeds = sorted({len(one.results) for one in methods if one.results and not one.deterministic})
    spread = " ".join([cells.spread_note(table.split), *cells.unseen_notes([] if table.figure else methods)])
    if not seeds:
        return [spread]
    span = str(seeds[0]) if len(seeds) == 1 else f"{seeds[0]} to {seeds[-1]}"
    runs = f"{spread} Runs of each trained method: {span}."
    notes = [SOME_FOLDS] if any(one.partial for one in methods) else []
    return [*notes, runs, *cells.tuning_notes(methods)]
