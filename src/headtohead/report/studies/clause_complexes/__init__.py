"""Reading comprehension with clause complexes (CCL 2021): Tables 1 to 5, the errors, and sample passages."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from headtohead.data.prepared import DatasetCard, Prepared
from headtohead.experiment.settings.recipes import Reading
from headtohead.experiment.workspace import Workspace
from headtohead.report.differences import merged, noted_encoder, of_settings
from headtohead.report.paper_tables import Paper, PaperTable, beside_published, finished_cards, made_up
from headtohead.report.parts import Section, Table
from headtohead.report.questions import LINEAR
from headtohead.report.studies.clause_complexes import parsers, published
from headtohead.report.studies.clause_complexes.questions import Questions
from headtohead.report.summary import MethodSummary, Summary

INTRO = (
    "A Chinese clause often leaves out what it is about, so a question's clue and answer end up far apart. "
    "The paper teaches an encoder to find what is left out, and joins it to a reader in three ways."
)
OVERLAP = "On questions, Linear is a word-overlap baseline that learns nothing."


def section(workspace: Workspace, summary: Summary) -> Section | None:
    sources = {dataset: summary.experiment.params.datasets[dataset].source for dataset in summary.datasets}
    domains = {dataset: published.DOMAIN for dataset, source in sources.items() if source == "cmrc2018"}
    samples = [dataset for dataset, source in sources.items() if source == "sample-questions"]
    if not (datasets := [*domains, *samples]):
        return None
    cards = finished_cards(summary, datasets)
    differences = partial(_differences, None if summary.precomputed else workspace, cards)
    paper = Paper((published.DOMAIN,), "Published figures are from one seed.", _encoder_note, differences)

    def both(table: PaperTable) -> Iterator[Table]:
        shown = [beside_published(paper, table, summary, domains)] if domains else []
        shown += [made_up(paper, table, summary, samples)] if samples else []
        return (replace(one, notes=[*one.notes, OVERLAP]) for one in shown)

    # These tables and excerpts need the texts.
    at_hand = () if summary.precomputed else cards
    done = {dataset: [method for method in summary.on(dataset) if method.results] for dataset in at_hand}
    questions = [
        Questions(workspace, Prepared(workspace.prepared(name)), methods) for name, methods in done.items()
    ]
    tables = [
        *(table for one in questions for table in one.across_clauses()),
        *both(published.BASELINE),
        *(table for methods in done.values() for table in parsers.tables(workspace, methods)),
        *both(published.READERS),
        *(table for one in questions for table in (*one.by_tag(), one.errors())),
    ]
    excerpts = [one for methods in done.values() for one in parsers.excerpts(workspace, methods)]
    covers = {(name, row.method) for name in datasets for row in published.READERS.rows}
    covers |= {(name, LINEAR) for name in datasets}
    shown = [table for table in tables if table.rows]
    return Section("clause-complexes", "Clause complexes", INTRO, shown, [], frozenset(covers), excerpts)


def _encoder_note(method: MethodSummary) -> str:
    wanted = published.ENCODERS["roberta" if method.method.startswith("roberta") else "bert"]
    return noted_encoder(method, wanted if method.results[0].trained.plan.encoder else None)


def _differences(
    workspace: Workspace | None, cards: dict[str, DatasetCard], methods: list[MethodSummary]
) -> list[str]:
    found = [(one.dataset, _of_data(cards[one.dataset])) for one in methods]
    return merged([*found, *((one.title, _of_method(workspace, one)) for one in methods)])


def _of_data(card: DatasetCard) -> Iterator[str]:
    train, dev = (card.splits[split].rows for split in ("train", "dev"))
    paper = published.TRAINING_QUESTIONS
    yield f"{train:,} training questions (paper: {paper:,}), and {dev:,} held out to choose the epoch"
    if (test := card.splits["test"].rows) != published.TEST_QUESTIONS:
        yield f"{test:,} test questions (paper: {published.TEST_QUESTIONS:,})"


def _of_method(workspace: Workspace | None, method: MethodSummary) -> Iterator[str]:
    trained = method.results[0].trained
    if not (isinstance(recipe := trained.plan.recipe, Reading) and trained.training):
        return
    if note := _encoder_note(method):
        yield f"{note} (paper: all 12 layers)"
    yield from of_settings(trained.training, published.SETTINGS)
    if recipe.freeze:
        yield "the second encoder is frozen"
    if workspace and (folder := parsers.step_folder(workspace, method, "clauses")):
        yield f"{parsers.learned_from(folder)} (paper: its own corpus of 37,635)"
