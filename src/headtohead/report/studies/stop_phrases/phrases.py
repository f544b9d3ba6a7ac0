"""The phrases themselves, the texts that they come from, and the attention that they get."""

from collections.abc import Iterator

import numpy as np

from headtohead.experiment.settings.params import RunKey
from headtohead.experiment.settings.wiring import steps_before
from headtohead.experiment.workspace import Workspace
from headtohead.papers.stop_phrases.phrases.files import PhraseCard, read_phrase_card
from headtohead.report import cells, figures
from headtohead.report.parts import Cell, Column, Figure, Table
from headtohead.report.summary import MethodSummary


def phrase_cards(
    workspace: Workspace, methods: list[MethodSummary]
) -> dict[str, tuple[PhraseCard, list[MethodSummary]]]:
    """By step, its card and the methods that use it. Only a step behind a result is up to date."""
    found: dict[str, tuple[PhraseCard, list[MethodSummary]]] = {}
    for method in methods:
        step = steps_before(workspace.experiment, RunKey(method.dataset, method.method)).get("phrases")
        if step and method.results:
            found.setdefault(step.name, (read_phrase_card(workspace.root / step.folder), []))[1].append(
                method
            )
    return found


def phrase_table(step: str, card: PhraseCard, methods: list[MethodSummary], published: int | None) -> Table:
    ranked = enumerate(card.top, start=1)
    rows = [[Cell(phrase), cells.count(rank), cells.count(count)] for rank, (phrase, count) in ranked]
    notes = [
        f"{card.number:,} phrases hold {card.coverage:.1%} of the training text's n-grams, and tag "
        f"{card.tagged['train']:.0%} of its subwords and {card.tagged['test']:.0%} of the test text's.",
        *([f"The {len(card.top)} most frequent are shown."] if card.number > len(card.top) else []),
        *([f"The paper has {published}."] if published else []),
    ]
    columns = [Column("Phrase", numeric=False), Column("Rank"), Column("Count")]
    title = f"Phrases on {methods[0].dataset}, for {', '.join(method.title for method in methods)}"
    return Table(f"phrases-{step}", title, columns, rows, notes, made_up=methods[0].sample)


def text_figures(cards: dict[str, PhraseCard], sample: bool) -> Iterator[Figure]:
    """`cards` is by data set."""
    for what in ("subwords", "phrases"):
        series = {name: [_columns(card.zipf[what])] for name, card in cards.items()}
        note = "Zipf's law would be a straight line."
        yield figures.lines(
            f"Frequency against rank: {what}", series, "count", sample, note, x="rank", log=True, log_x=True
        )
    lengths = {name: [(range(101), np.maximum(card.lengths, 1).tolist())] for name, card in cards.items()}
    yield figures.lines(
        "Document lengths", lengths, "subwords", sample, x="percentile of training texts", log=True
    )


def _columns(points: list[tuple[int, int]]) -> figures.Line:
    return [rank for rank, _ in points], [count for _, count in points]


def _attention(method: MethodSummary) -> list[list[float]]:
    """By seed and layer, in percent."""
    found = (result.phrases.attention for result in method.results if result.phrases)
    return [[100 * value for value in layers] for layers in found if layers]


def attention_figure(methods: list[MethodSummary]) -> Figure | None:
    """For methods that share their phrases."""
    series = {
        cells.full_title(method): [(range(1, len(layers) + 1), layers) for layers in seeds]
        for method in methods
        if (seeds := _attention(method))
    }
    if len(series) < 2:
        return None
    note = "What one stop-phrase token receives, in the test texts that the model got right. A line a seed."
    means = {one.method: np.mean(seeds, axis=0) for one in methods if (seeds := _attention(one))}
    single, multi = means.get("single-task"), means.get("multi-task")
    if not methods[0].sample and single is not None and multi is not None and len(single) == len(multi):
        note += (
            f" The multi-task mean is lower in {(multi < single).sum()} of {len(multi)} layers."
            " The paper finds it lower in all."
        )
    title = f"Attention on stop phrases: {methods[0].dataset}"
    return figures.lines(title, series, "% of attention", methods[0].sample, note, x="layer")
