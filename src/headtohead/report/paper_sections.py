"""Draw each paper's section of the report, from the tables and figures that the paper describes."""

from functools import partial
from statistics import fmean, stdev

from headtohead.experiment.settings.experiment import source_of
from headtohead.experiment.workspace import Workspace
from headtohead.papers import exhibits
from headtohead.papers.paper import Analysis, Paper, Study
from headtohead.papers.registry import PAPERS
from headtohead.report import cells, figures
from headtohead.report.paper_tables import beside_published, made_up, runs_of
from headtohead.report.parts import Cell, Column, Excerpt, Figure, Section, Table
from headtohead.report.questions import LINEAR
from headtohead.report.summary import Summary


def paper_sections(workspace: Workspace, summary: Summary) -> list[Section]:
    """Return a section for each paper that has a data set here."""
    papers = (paper for paper in PAPERS.values() if paper.datasets_in(summary.experiment))
    return [_section(paper, _study(paper, workspace, summary), summary) for paper in papers]


def _study(paper: Paper, workspace: Workspace, summary: Summary) -> Study:
    cards = {
        name: summary.cards[name] for name in paper.datasets_in(summary.experiment) if name in summary.cards
    }
    methods = [runs_of(one) for name in cards for one in summary.on(name) if one.results]
    analyses = {}
    if paper.analyse:
        for name in cards:
            # Only a step behind a result is known to be up to date.
            done = [one for one in summary.outcomes if one.result and one.run.dataset == name]
            compute = partial(paper.analyse, workspace, done)
            analyses[name] = summary.stored.get(analysis_key(name), Analysis, compute)
    return Study(summary.experiment, cards, methods, analyses, None if summary.precomputed else workspace)


def analysis_key(dataset: str) -> str:
    """Return the name under which a summary keeps a data set's analysis. A stored study brings it along."""
    return f"analysis of {dataset}"


def _section(paper: Paper, study: Study, summary: Summary) -> Section:
    datasets = paper.datasets_in(summary.experiment)
    samples = [name for name in datasets if source_of(summary.experiment.params.datasets[name]).sample]
    tables, charts, excerpts = [], [], []
    covers = {(name, LINEAR) for name in datasets}
    for one in paper.exhibits(study):
        match one:
            case exhibits.ScoreTable():
                shown = [name for name in datasets if study.source(name) in one.domains]
                if shown:
                    tables.append(beside_published(paper, study, one, summary, shown))
                if samples and one.on_sample:
                    tables.append(made_up(paper, one, summary, samples))
                    shown += samples
                covers |= {(name, row.method) for name in shown for row in one.rows}
            case exhibits.Listing():
                tables.append(_table(one, summary))
            case exhibits.Quotation():
                excerpts.append(Excerpt(one.title, one.lines, one.sample, one.note))
            case _:
                charts.append(_figure(one))
    intro = paper.intro
    if samples:
        intro += " Tables of made-up data leave the published figures out."
    tables = [table for table in tables if table.rows]
    citation = paper.citation.paper.text
    return Section(paper.name, paper.title, intro, tables, charts, frozenset(covers), excerpts, citation)


def _table(listing: exhibits.Listing, summary: Summary) -> Table:
    columns = [Column(heading, numeric=False) for heading in listing.labels]
    for heading in listing.figures:
        group, title = heading if isinstance(heading, tuple) else ("", heading)
        columns.append(Column(title, group))
    rows = [[_cell(entry, listing.sample, summary) for entry in row] for row in listing.rows]
    return Table(listing.name, listing.title, columns, rows, list(listing.notes), made_up=listing.sample)


def _cell(entry: exhibits.Entry, sample: bool, summary: Summary) -> Cell:
    match entry:
        case str():
            return Cell(entry)
        case int():
            return cells.count(entry)
        case exhibits.Ours(seeds):
            return cells.points(fmean(seeds), sample=sample, spread=stdev(seeds) if len(seeds) > 1 else None)
        case exhibits.Published(value):
            return cells.published(value)
        case exhibits.Named(title, note):
            return Cell(title, note=note)
        case exhibits.Absent(reason, columns):
            return cells.status(reason, columns) if reason else Cell(span=columns)
        case exhibits.RowOrigin(published):
            if published:
                return Cell("published", "published")
            return Cell("made-up" if sample else summary.source)


def _figure(chart: exhibits.Lines | exhibits.Bars | exhibits.Correlations) -> Figure:
    match chart:
        case exhibits.Lines(title, series, x, y, sample, note, log_x, log_y):
            return figures.lines(title, series, y, sample, note, x=x, log=log_y, log_x=log_x)
        case exhibits.Bars(title, labels, series, unit, sample):
            return figures.bars(title, labels, series, unit, sample)
        case exhibits.Correlations(title, labels, values, sample, note):
            return figures.triangle(title, labels, values, sample, note)
