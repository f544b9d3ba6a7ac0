"""The data itself: its size, its labels, and which of them go together."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from headtohead.data.prepared import DatasetCard, Marks, Prepared
from headtohead.experiment.workspace import Workspace
from headtohead.report import cells, figures
from headtohead.report.labels import label_titles, mean_f1
from headtohead.report.paper_tables import sizes_table
from headtohead.report.parts import Cell, Column, Figure, Table
from headtohead.report.studies.case_factors.published import DOCUMENTS, SIZES
from headtohead.report.summary import Summary
from headtohead.scoring.task import Floats

STRONGEST = 3


def sizes(cards: dict[str, DatasetCard], domains: dict[str, str]) -> Table:
    def ours(card: DatasetCard) -> list[int | None]:
        # Split by sentence, a document is in several splits. PaddleNLP's split names none.
        by_document = card.settings["split_by"] == "document" and "paddlenlp" not in card.settings["source"]
        splits = card.splits.values()
        return [
            sum(split.groups for split in splits) if by_document else None,
            *(split.rows for split in splits),
        ]

    published = {name: (DOCUMENTS[domain], *SIZES[domain]) for name, domain in domains.items()}
    return sizes_table("case-factors-1", "Table 1. Data", "Documents", "Sentences", cards, ours, published)


def label_counts(dataset: str, card: DatasetCard) -> Table:
    columns = [Column("Label", numeric=False), *(Column(split.capitalize()) for split in card.splits)]
    rows = [
        [Cell(title), *(cells.count(split.labels[label]) for split in card.splits.values())]
        for label, title in label_titles(card).items()
    ]
    return Table(
        f"label-counts-{dataset}",
        f"Sentences per label and split: {dataset}",
        columns,
        rows,
        made_up=card.sample,
    )


def correlations(marks: Marks) -> Floats:
    """Pearson's, [labels, labels]. A label that never varies gets 0."""
    centred = marks - marks.mean(axis=0)
    norms = np.linalg.norm(centred, axis=0)
    return centred.T @ centred / np.where(np.outer(norms, norms) > 0, np.outer(norms, norms), 1)


def figures_of(workspace: Workspace, summary: Summary, dataset: str) -> Iterator[Figure]:
    card = summary.cards[dataset]
    titles = label_titles(card)
    labels = list(titles.values())
    counts = {"": [sum(split.labels[label] for split in card.splits.values()) for label in titles]}
    yield figures.bars(f"Sentences per label: {dataset}", labels, counts, "sentences", card.sample)

    pair = [summary.methods.get((dataset, method)) for method in ("bilstm-lstm", "bert-lstm")]
    done = [method for method in pair if method and method.results]
    if len(done) == len(pair):
        scores = {cells.full_title(one): [mean_f1(one, label) for label in titles] for one in done}
        yield figures.bars(f"F1 per label: {dataset}", labels, scores, "F1", card.sample)

    if summary.precomputed:
        return
    r, codes = correlations(Prepared(workspace.prepared(dataset)).marks("all")), list(titles)
    strongest = sorted(combinations(range(len(codes)), 2), key=lambda pair: -r[pair])[:STRONGEST]
    note = "Pearson's r over all sentences. Columns go by the rows' numbers. The highest: " + "; ".join(
        f"{codes[one]} with {codes[other]}, {r[one, other]:.3f}" for one, other in strongest
    )
    yield figures.triangle(f"Label correlations: {dataset}", labels, r, card.sample, f"{note}.")
