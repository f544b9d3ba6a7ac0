"""Document classification with stop phrases (Kimura, Komamizu and Hatano): Tables 1 to 4, and the figures."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from headtohead.data.prepared import DatasetCard
from headtohead.experiment.settings.params import RunKey
from headtohead.experiment.settings.recipes import Classifier, Scratch
from headtohead.experiment.settings.wiring import steps_before
from headtohead.experiment.workspace import Workspace
from headtohead.papers.stop_phrases.phrases.files import PhraseCard
from headtohead.papers.stop_phrases.vocabularies.files import read_card
from headtohead.report.differences import merged, noted_encoder, of_settings
from headtohead.report.paper_tables import (
    Paper,
    PaperTable,
    beside_published,
    finished_cards,
    made_up,
    sizes_table,
)
from headtohead.report.parts import Figure, Section, Table
from headtohead.report.questions import LINEAR
from headtohead.report.studies.stop_phrases import phrases, published
from headtohead.report.studies.stop_phrases.published import CLASSIFYING, TAGGING, VOCABULARIES
from headtohead.report.summary import MethodSummary, Summary

DOMAINS = {"amazon": "Amazon", "imdb": "IMDb", "limit": "LiMiT", "yelp": "Yelp", "yelp-5k": "Yelp"}
"""By source."""
INTRO = (
    "The most frequent runs of subwords carry little meaning, as stop words do. The paper (Kimura, "
    "Komamizu and Hatano) merges such phrases into single tokens, and teaches a classifier to tag them."
)


def section(workspace: Workspace, summary: Summary) -> Section | None:
    sources = {dataset: summary.experiment.params.datasets[dataset].source for dataset in summary.datasets}
    domains = {dataset: DOMAINS[source] for dataset, source in sources.items() if source in DOMAINS}
    samples = [dataset for dataset, source in sources.items() if source == "sample-reviews"]
    if not (datasets := [*domains, *samples]):
        return None
    cards = finished_cards(summary, datasets)
    differences = partial(_differences, None if summary.precomputed else workspace, cards)
    paper = Paper(published.DOMAINS, "Published figures are from one seed.", _encoder_note, differences)
    imdb = {dataset: domain for dataset, domain in domains.items() if domain == "IMDb"}

    def both(
        table: PaperTable, shown: Summary, real: dict[str, str], paper: Paper = paper
    ) -> Iterator[Table]:
        yield from [beside_published(paper, table, shown, real)] if real else []
        if samples:
            sample, rows = (
                made_up(paper, published.of_sample(table), shown, samples),
                {row.method for row in table.rows},
            )
            done = [one for name in samples for one in shown.on(name) if one.method in rows and one.results]
            lowered = merged((one.title, _lowered_vocabulary(workspace, one)) for one in done)
            yield replace(sample, notes=[*sample.notes, *lowered])

    sizes = {dataset: published.SIZES[domain] for dataset, domain in domains.items()}
    tables = [
        *both(VOCABULARIES, summary, imdb, replace(paper, domains=("IMDb",))),
        sizes_table("stop-phrases-2", "Table 2. Data", "Classes", "Texts", cards, _sizes, sizes),
        *both(CLASSIFYING, summary, domains),
        *(one for table in TAGGING for one in both(table, _without_untagged(summary), domains)),
    ]
    lists, figures = ([], []) if summary.precomputed else _phrases(workspace, summary, cards, domains)
    covers = {(name, row.method) for name in datasets for row in CLASSIFYING.rows}
    covers |= {(name, row.method) for name in (*imdb, *samples) for row in VOCABULARIES.rows}
    covers |= {(name, LINEAR) for name in datasets}
    shown = [table for table in (*tables, *lists) if table.rows]
    return Section("stop-phrases", "Stop phrases", INTRO, shown, figures, frozenset(covers))


def _sizes(card: DatasetCard) -> list[int]:
    return [len(card.labels), *(split.rows for split in card.splits.values())]


def _without_untagged(summary: Summary) -> Summary:
    """A user may have set a method's `tag_weight` to 0."""
    methods = summary.methods.items()
    kept = {key: one for key, one in methods if all(r.phrases and r.phrases.tagging for r in one.results)}
    return replace(summary, methods=kept)


def _phrases(
    workspace: Workspace, summary: Summary, cards: dict[str, DatasetCard], domains: dict[str, str]
) -> tuple[list[Table], list[Figure]]:
    tables, attention = [], []
    texts: dict[bool, dict[str, PhraseCard]] = {}
    for dataset, data in cards.items():
        for step, (card, methods) in phrases.phrase_cards(workspace, summary.on(dataset)).items():
            as_in_paper = dataset in domains and any(one.method == "multi-task" for one in methods)
            number = published.PHRASES[domains[dataset]] if as_in_paper else None
            tables.append(phrases.phrase_table(step, card, methods, number))
            attention.append(phrases.attention_figure(methods))
            texts.setdefault(data.sample, {}).setdefault(dataset, card)
    figures = [figure for sample, some in texts.items() for figure in phrases.text_figures(some, sample)]
    return tables, [*figures, *filter(None, attention)]


def _encoder_note(method: MethodSummary) -> str:
    pretrained = isinstance(method.results[0].trained.plan.recipe, Classifier)
    return noted_encoder(method, published.ENCODER if pretrained else None)


def _differences(
    workspace: Workspace | None, cards: dict[str, DatasetCard], methods: list[MethodSummary]
) -> list[str]:
    found = [(one.dataset, _of_data(cards[one.dataset])) for one in methods]
    return merged([*found, *((one.title, _of_method(workspace, one)) for one in methods)])


def _of_data(card: DatasetCard) -> Iterator[str]:
    sides = (_sizes(card)[1:], published.SIZES[DOMAINS[card.settings["source"]]][1:])
    ours, theirs = (" / ".join(f"{rows:,}" for rows in side) for side in sides)
    if ours != theirs:
        yield f"{ours} texts in train / dev / test (paper: {theirs})"
    if card.settings["clean"]:
        yield "line-break markup removed"


def _lowered_vocabulary(workspace: Workspace, method: MethodSummary) -> Iterator[str]:
    if step := steps_before(workspace.experiment, RunKey(method.dataset, method.method)).get("tokenizers"):
        yield from filter(None, [read_card(workspace.root / step.folder).shortfall])


def _of_method(workspace: Workspace | None, method: MethodSummary) -> Iterator[str]:
    trained = method.results[0].trained
    if note := _encoder_note(method):
        yield f"{note} (paper: all of {published.ENCODER})"
    yield from _lowered_vocabulary(workspace, method) if workspace else ()
    if wanted := published.RECIPES.get(method.method):
        plan = trained.plan
        ours = plan.recipe.model_dump() | (plan.step.settings.model_dump() if plan.step else {})
        for key, theirs in (wanted | {"class_weights": "none"}).items():
            if ours.get(key) != theirs:
                yield f"{key} {ours.get(key, 'not set')} (paper's method: {theirs})"
    if trained.training:
        scratch = isinstance(trained.plan.recipe, Scratch)
        yield from of_settings(
            trained.training, published.VOCABULARY_SETTINGS if scratch else published.TAGGING_SETTINGS
        )
