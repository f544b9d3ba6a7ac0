"""The paper's Tables 1, 3, 4 and 5, and its figures on the labels."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from headtohead.data.prepared import DatasetCard, Marks, Prepared, label_titles
from headtohead.papers.case_factors import published
from headtohead.papers.exhibits import (
    Bars,
    Correlations,
    Entry,
    Exhibit,
    Listing,
    ScoreRow,
    ScoreTable,
    sizes_listing,
)
from headtohead.papers.paper import Study
from headtohead.scoring.task import Floats

STRONGEST = 3
"""How many pairs of labels are named under the picture of their correlations."""


def exhibits(study: Study) -> Iterator[Exhibit]:
    yield _sizes(study)
    yield from published.TABLES
    yield _beside_ernie(study)
    for dataset, card in study.cards.items():
        yield _label_counts(dataset, card)
        yield from _figures(study, dataset)


def _sizes(study: Study) -> Listing:
    ours: dict[str, list[int | None]] = {}
    theirs: dict[str, tuple[int, ...]] = {}
    for dataset, card in study.cards.items():
        domain, splits = published.DOMAIN_OF.get(study.source(dataset)), card.splits.values()
        # Split by sentence, a document is in several splits. PaddleNLP's split names none.
        by_document = card.settings["split_by"] == "document" and (domain or card.sample)
        documents = sum(split.groups for split in splits) if by_document else None
        ours[dataset] = [documents, *(split.rows for split in splits)]
        if not card.sample:
            theirs[dataset] = (published.DOCUMENTS[domain], *published.SIZES[domain]) if domain else ()
    return sizes_listing("case-factors-1", "Table 1. Data", ("Documents", "Sentences"), ours, theirs)


def _beside_ernie(study: Study) -> ScoreTable:
    """Return PaddleNLP's table, with a row for every method that runs on its split."""
    table, experiment = published.PADDLENLP, study.experiment
    runs = (run for run in experiment.params.runs.values() if study.source(run.dataset) in table.domains)
    listed = {"linear", *(row.method for row in table.rows)}
    ours = dict.fromkeys(run.method for run in runs if run.method not in listed)
    return replace(table, rows=[*(ScoreRow(name, experiment.title(name)) for name in ours), *table.rows])


def _label_counts(dataset: str, card: DatasetCard) -> Listing:
    rows: list[list[Entry]] = [
        [title, *(split.labels[label] for split in card.splits.values())]
        for label, title in label_titles(card).items()
    ]
    splits = [split.capitalize() for split in card.splits]
    title = f"Sentences per label and split: {dataset}"
    return Listing(f"label-counts-{dataset}", title, ["Label"], splits, rows, card.sample)


def correlations(marks: Marks) -> Floats:
    """Return Pearson's r, as [labels, labels]. A label that never varies gets 0."""
    centred = marks - marks.mean(axis=0)
    norms = np.linalg.norm(centred, axis=0)
    return centred.T @ centred / np.where(np.outer(norms, norms) > 0, np.outer(norms, norms), 1)


def _figures(study: Study, dataset: str) -> Iterator[Exhibit]:
    card = study.cards[dataset]
    codes, labels = list(label_titles(card)), list(label_titles(card).values())
    counts = [sum(split.labels[code] for split in card.splits.values()) for code in codes]
    yield Bars(f"Sentences per label: {dataset}", labels, {"": counts}, "sentences", card.sample)

    done = {one.method: one for one in study.on(dataset)}
    if "bilstm-lstm" in done and "bert-lstm" in done:
        pair = done["bilstm-lstm"], done["bert-lstm"]
        scores = {one.full_title: [one.label_f1[code] for code in codes] for one in pair}
        yield Bars(f"F1 per label: {dataset}", labels, scores, "F1", card.sample)

    if study.workspace:
        r = correlations(Prepared(study.workspace.prepared(dataset)).marks("all"))
        strongest = sorted(combinations(range(len(codes)), 2), key=lambda pair: -r[pair])[:STRONGEST]
        named = "; ".join(
            f"{codes[one]} with {codes[other]}, {r[one, other]:.3f}" for one, other in strongest
        )
        note = f"Pearson's r over all sentences. Columns go by the rows' numbers. The highest: {named}."
        yield Correlations(f"Label correlations: {dataset}", labels, r, card.sample, note)
