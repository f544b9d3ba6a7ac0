"""The paper's Tables 1 to 4, the phrases themselves, and the attention that they get."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from headtohead.experiment.settings.params import RunKey
from headtohead.experiment.settings.wiring import Step, steps_before
from headtohead.papers.differences import merged
from headtohead.papers.exhibits import Entry, Exhibit, Line, Lines, Listing, ScoreTable, sizes_listing
from headtohead.papers.paper import MethodRuns, Study
from headtohead.papers.stop_phrases import published
from headtohead.papers.stop_phrases.differences import lowered_vocabulary
from headtohead.papers.stop_phrases.phrases.files import PhraseCard, read_phrase_card


def exhibits(study: Study) -> Iterator[Exhibit]:
    yield replace(published.VOCABULARIES, on_sample=False)
    yield _vocabularies_on_sample(study)
    yield _sizes(study)
    yield published.CLASSIFYING
    yield from published.TAGGING
    steps = _phrase_steps(study)
    if study.workspace:
        cards = {
            name: read_phrase_card(study.workspace.root / step.folder) for name, (step, _) in steps.items()
        }
        by_origin: dict[bool, dict[str, PhraseCard]] = {}
        for name, (_, methods) in steps.items():
            yield _phrase_listing(study, name, cards[name], methods)
            by_origin.setdefault(methods[0].sample, {}).setdefault(methods[0].dataset, cards[name])
        for sample, by_dataset in by_origin.items():
            yield from _text_figures(by_dataset, sample)
    for _, methods in steps.values():
        yield from _attention_figure(methods)


def _vocabularies_on_sample(study: Study) -> ScoreTable:
    """Return Table 1 for the sample, which has three classes and too little text for a whole vocabulary."""
    table = published.VOCABULARIES
    rows = {row.method for row in table.rows}
    done = (one for one in study.methods if one.sample and one.method in rows)
    lowered = merged((one.title, lowered_vocabulary(study, one)) for one in done)
    return replace(table, domains={}, metrics={"f1": "F1 of the label ‘positive’"}, notes=lowered)


def _sizes(study: Study) -> Listing:
    ours, theirs = {}, {}
    for dataset, card in study.cards.items():
        ours[dataset] = [len(card.labels), *(split.rows for split in card.splits.values())]
        if not card.sample:
            theirs[dataset] = published.SIZES[published.DOMAIN_OF[study.source(dataset)]]
    return sizes_listing("stop-phrases-2", "Table 2. Data", ("Classes", "Texts"), ours, theirs)


def _phrase_steps(study: Study) -> dict[str, tuple[Step, list[MethodRuns]]]:
    """Return each list of phrases by its step's name, with the methods that use it.

    Only a step behind a result is known to be up to date.
    """
    found: dict[str, tuple[Step, list[MethodRuns]]] = {}
    for method in study.methods:
        if step := steps_before(study.experiment, RunKey(method.dataset, method.method)).get("phrases"):
            _, methods = found.setdefault(step.name, (step, []))
            methods.append(method)
    return found


def _phrase_listing(study: Study, step: str, card: PhraseCard, methods: list[MethodRuns]) -> Listing:
    dataset, sample = methods[0].dataset, methods[0].sample
    rows: list[list[Entry]] = [
        [phrase, rank, count] for rank, (phrase, count) in enumerate(card.top, start=1)
    ]
    notes = [
        f"{card.number:,} phrases hold {card.coverage:.1%} of the training text's n-grams, and tag "
        f"{card.tagged['train']:.0%} of its subwords and {card.tagged['test']:.0%} of the test text's."
    ]
    if card.number > len(card.top):
        notes.append(f"The {len(card.top)} most frequent are shown.")
    if not sample and any(one.method == "multi-task" for one in methods):
        notes.append(f"The paper has {published.PHRASES[published.DOMAIN_OF[study.source(dataset)]]}.")
    title = f"Phrases on {dataset}, for {', '.join(method.title for method in methods)}"
    return Listing(f"phrases-{step}", title, ["Phrase"], ["Rank", "Count"], rows, sample, notes)


def _text_figures(cards: dict[str, PhraseCard], sample: bool) -> Iterator[Lines]:
    """Yield the figures on the training texts. `cards` is by data set."""
    for what in ("subwords", "phrases"):
        series = {name: [_line_through(card.zipf[what])] for name, card in cards.items()}
        title, note = f"Frequency against rank: {what}", "Zipf's law would be a straight line."
        yield Lines(title, series, "rank", "count", sample, note, log_x=True, log_y=True)
    lengths = {name: [(range(101), np.maximum(card.lengths, 1).tolist())] for name, card in cards.items()}
    yield Lines("Document lengths", lengths, "percentile of training texts", "subwords", sample, log_y=True)


def _line_through(points: list[tuple[int, int]]) -> Line:
    return [rank for rank, _ in points], [count for _, count in points]


def _attention(method: MethodRuns) -> list[list[float]]:
    """Return the attention on a phrase's token by seed and layer, in percent."""
    found = (result.phrases.attention for result in method.results if result.phrases)
    return [[100 * value for value in layers] for layers in found if layers]


def _attention_figure(methods: list[MethodRuns]) -> Iterator[Lines]:
    """Yield the figure for methods that share their phrases, if there are two to compare."""
    series: dict[str, list[Line]] = {}
    means = {}
    for method in methods:
        if seeds := _attention(method):
            series[method.full_title] = [(range(1, len(layers) + 1), layers) for layers in seeds]
            means[method.method] = np.mean(seeds, axis=0)
    if len(series) < 2:
        return
    dataset, sample = methods[0].dataset, methods[0].sample
    note = "What one stop-phrase token receives, in the test texts that the model got right. A line a seed."
    single, multi = means.get("single-task"), means.get("multi-task")
    if not sample and single is not None and multi is not None and len(single) == len(multi):
        lower = np.count_nonzero(multi < single)
        note += f" The multi-task mean is lower in {lower} of {len(multi)} layers."
        note += " The paper finds it lower in all."
    yield Lines(f"Attention on stop phrases: {dataset}", series, "layer", "% of attention", sample, note)
