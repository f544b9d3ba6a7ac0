"""Case factor recognition (CCL 2020, pp. 743–753): Tables 1, 3, 4 and 5, and the figures by label."""

from dataclasses import replace
from functools import partial

from headtohead.experiment.workspace import Workspace
from headtohead.report.paper_tables import Paper, PaperRow, beside_published, finished_cards, made_up
from headtohead.report.parts import Section, Table
from headtohead.report.questions import LINEAR
from headtohead.report.studies.case_factors import data
from headtohead.report.studies.case_factors.differences import FULL, SMALL, differences, encoder_note
from headtohead.report.studies.case_factors.published import DOMAINS, PADDLENLP, RECIPES, TABLES
from headtohead.report.summary import Summary


def section(workspace: Workspace, summary: Summary) -> Section | None:
    sources = {dataset: summary.experiment.params.datasets[dataset].source for dataset in summary.datasets}
    domains = {dataset: domain for dataset, source in sources.items() if (domain := _domain(source))}
    samples = [dataset for dataset, source in sources.items() if source == "sample-cases"]
    paddlenlp = [dataset for dataset, source in sources.items() if source == "paddlenlp/divorce"]
    if not (datasets := [*domains, *paddlenlp, *samples]):
        return None
    cards = finished_cards(summary, datasets)
    paper = Paper(DOMAINS, "Published figures are from one seed.", encoder_note, partial(differences, cards))
    tables = [data.sizes(cards, domains)]
    tables += [beside_published(paper, table, summary, domains) for table in TABLES if domains]
    tables += [_beside_ernie(summary, paddlenlp)] if paddlenlp else []
    tables += [made_up(paper, table, summary, samples) for table in TABLES if samples]
    tables += [data.label_counts(dataset, card) for dataset, card in cards.items()]
    intro = (
        "Each sentence of a court decision gets any number of labels. The paper (CCL 2020, pp. 743–753) "
        "fuses an encoder's last layers, and generates the labels with an LSTM in place of thresholds."
    )
    if samples:
        intro += " Tables of made-up data leave the published figures out."
    return Section(
        "case-factors",
        "Case factors",
        intro,
        [table for table in tables if table.rows],
        [figure for dataset in cards for figure in data.figures_of(workspace, summary, dataset)],
        frozenset((dataset, method) for dataset in datasets for method in (LINEAR, *RECIPES))
        | {(dataset, one.method) for dataset in paddlenlp for one in summary.on(dataset)},
    )


def _domain(source: str) -> str | None:
    release, _, domain = source.partition("/")
    return domain if release in (FULL, SMALL) else None


def _beside_ernie(summary: Summary, datasets: list[str]) -> Table:
    listed = {LINEAR, *(row.method for row in PADDLENLP.rows)}
    ours = {
        one.method: one.title for name in datasets for one in summary.on(name) if one.method not in listed
    }
    table = replace(PADDLENLP, rows=[*(PaperRow(*row, {}) for row in ours.items()), *PADDLENLP.rows])
    note = (
        "Published figures are PaddleNLP's, on its dev file. That file is our test split, and our dev split "
        "is a tenth of its training file. Every sentence has a label, which raises the scores."
    )
    paper = Paper(("divorce",), note, encoder_note, lambda _: [])
    return beside_published(paper, table, summary, dict.fromkeys(datasets, "divorce"))
