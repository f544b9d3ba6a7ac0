"""What a researcher's own paper needs beside the tables: how each main verdict came about, and BibTeX."""

from collections.abc import Iterator, Sequence

from headtohead.experiment.settings.experiment import has_ready_split
from headtohead.experiment.settings.params import Dataset
from headtohead.papers.case_factors import citation as case_factors
from headtohead.papers.clause_complexes import citation as clause_complexes
from headtohead.papers.references import Reference
from headtohead.papers.stop_phrases import citation as stop_phrases
from headtohead.report import cells, exports, latex
from headtohead.report.summary import MethodSummary, Pairing, Summary
from headtohead.report.terms import about
from headtohead.scoring.tasks import get_task
from headtohead.scoring.verdicts import Comparison, wording
from headtohead.scoring.verdicts.resampling import RESAMPLES
from headtohead.version import __version__

CITATIONS = (case_factors.CITATION, clause_complexes.CITATION, stop_phrases.CITATION)

Paragraph = list[str | Reference]
"""Plain text, with a reference wherever one is cited."""


def paper_files(summary: Summary) -> dict[str, str]:
    """Return each file's text, by its path in `reports/`."""
    paragraphs = {
        f"{one.titles[1]} against {one.titles[0]} on {_listed(one.datasets)}": list(_paragraph(summary, one))
        for one in summary.verdicts
        if one.role == "main" and one.comparison
    }
    return {
        "paper/methods.md": _markdown(paragraphs),
        "paper/methods.tex": _latex(paragraphs),
        "paper/references.bib": "\n".join(citation.bibtex for citation in CITATIONS),
    }


def _paragraph(summary: Summary, pairing: Pairing) -> Iterator[str | Reference]:
    comparison, sides = pairing.comparison, summary.sides(pairing)
    assert comparison
    baseline, candidate = pairing.titles
    metric = cells.heading(comparison.metric)
    if meaning := get_task(sides[0].task).meanings.get(comparison.metric):
        metric += f" ({meaning})"
    yield f"We compared {candidate} with the baseline {baseline} by {metric}."
    for side in sides[:2]:
        yield f"{side.title}: {about(summary.experiment, side.method, side.task)}"
    yield from _data(summary, pairing.datasets)
    designs: dict[str, list[str]] = {}
    for dataset in pairing.datasets:
        runs = _runs(summary, [side for side in sides if side.dataset == dataset])
        designs.setdefault(" ".join([_splits(summary, dataset), *runs]), []).append(dataset)
    for design, datasets in designs.items():
        yield f"For {_listed(datasets)}, {design}"
    yield from _training(sides)
    yield _interval(comparison, in_folds=any(side.folds for side in sides))
    yield _correction(comparison)
    yield f"The figures come from headtohead {__version__}."
    yield (
        f"{candidate} scored {comparison.candidate_mean:.2f}, and {baseline} {comparison.baseline_mean:.2f}."
    )
    yield pairing.sentence.replace(f"points of {comparison.metric}", f"points of {metric}")


def _data(summary: Summary, datasets: Sequence[str]) -> Iterator[str | Reference]:
    """Give each data set's size. Of a public one, cite the makers, and the paper whose task it is."""
    papers = []
    for dataset in datasets:
        card, entry = summary.cards[dataset], summary.experiment.params.datasets[dataset]
        citation = next((one for one in CITATIONS if entry.source in one.data), None)
        if citation:
            yield f"The data set {dataset} is {card.about}"
            yield citation.data[entry.source]
            papers.append(citation.paper)
        else:
            yield f"The data set {dataset} is {'made up' if card.sample else 'our own'}"
        most = entry.max_documents if isinstance(entry, Dataset) else entry.max_rows
        yield f", of which we used {card.sizes}{', drawn at random' if most else ''}."
    for paper in dict.fromkeys(papers):
        yield from ("The task is that of", paper, ".")


def _splits(summary: Summary, dataset: str) -> str:
    """Say how the rows were divided. The text goes on from "For this data set,"."""
    card, entry = summary.cards[dataset], summary.experiment.params.datasets[dataset]
    if has_ready_split(entry):
        return "we kept the split that came with the data, and drew any part that it lacked at random."
    drawn = f"split seed {entry.split_seed}"
    if isinstance(entry, Dataset) and entry.split_by == "sentence":
        drawn += "; sentences of one document may lie on both sides"
    elif any(split.groups < split.rows for split in card.splits.values()):
        drawn += "; the rows of a group, such as a document or copies of a text, stay together"
    if not card.folds:
        return f"we split the rows once, at random ({drawn})."
    return (
        f"we dealt the rows into {card.folds} folds, evenly by label ({drawn}). "
        "Each run was tested on one fold, and chose its settings within the other folds."
    )


def _runs(summary: Summary, sides: list[MethodSummary]) -> Iterator[str]:
    """Say which runs of the two methods on one data set the verdict rests on."""
    data = summary.counts[sides[0].dataset]
    if not data.folds:
        for side in sides:
            seeds = sorted(data.runs[side.method])
            if side.deterministic:
                yield f"{side.title} gives the same predictions every time."
            else:
                yield f"{side.title} ran with {_seeds(seeds)}."
        return
    baseline, candidate = (set(data.runs[side.method]) for side in sides)
    rounds = data.rounds(baseline & candidate)
    if len(rounds[0]) < data.folds:
        extent = f"{len(rounds[0])} of the {data.folds} folds"
    elif len(rounds) > 1:
        extent = f"all folds of {len(rounds)} repeats, each dealt anew"
    else:
        extent = "all folds once"
    yield f"Both methods ran on {extent}, with {_seeds([seed for own in rounds for seed in own])}."


def _seeds(seeds: Sequence[int]) -> str:
    if len(seeds) == 1:
        return f"seed {seeds[0]}"
    if len(seeds) > 2 and seeds[-1] - seeds[0] == len(seeds) - 1:
        return f"seeds {seeds[0]} to {seeds[-1]}"
    return f"seeds {_listed([str(seed) for seed in seeds])}"


def _training(sides: list[MethodSummary]) -> Iterator[str]:
    """Give the networks' main settings. Runs with the same settings share a sentence."""
    alike: dict[str, list[MethodSummary]] = {}
    for side in sides:
        if training := side.results[0].trained.training:
            settings = (
                f"a learning rate of {training.learning_rate:g}, batches of "
                f"{training.batch_size * training.accumulation}, at most {training.max_length} tokens, and "
                f"at most {training.epochs} epoch{'s' if training.epochs > 1 else ''}"
            )
            alike.setdefault(settings, []).append(side)
    for settings, own in alike.items():
        titles = _listed(list(dict.fromkeys(side.title for side in own)))
        datasets = _listed(list(dict.fromkeys(side.dataset for side in own)))
        yield f"On {datasets}, {titles} trained with {settings}."
    yield from cells.tuning_notes(sides)


def _interval(comparison: Comparison, *, in_folds: bool) -> str:
    sentences = ["A method's score is its mean over the seeds."]
    if in_folds:
        sentences = ["The folds of a repeat were pooled, and a method's score is its mean over the repeats."]
    units = f"{comparison.items:,} test rows"
    if comparison.groups < comparison.items:
        units += f", drawn as {comparison.groups:,} whole groups"
    bootstrap = f"a paired bootstrap ({RESAMPLES:,} resamples of {units})"
    if comparison.items_only:
        sentences.append(f"The interval comes from {bootstrap}, and leaves out how much training varies.")
    else:
        runs = "between runs, paired by fold" if in_folds else "between seeds, by Welch's rule"
        sentences.append(
            f"The interval combines the variance of {bootstrap} with that {runs}, each under Student's t."
        )
    return " ".join(sentences)


def _correction(comparison: Comparison) -> str:
    corrected = "The question was asked alone, so it needs no correction for other comparisons."
    if comparison.comparisons > 1:
        corrected = wording.describe_correction(comparison.comparisons, kind="main comparisons")
    return (
        f"{corrected} A part of the error rate is kept back for judging again after more runs. "
        f"The margin of equivalence is ±{comparison.margin:g}."
    )


def _listed(names: Sequence[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def _joined(parts: list[str]) -> str:
    """Join a paragraph's parts with spaces, but for those that start with the punctuation of the last."""
    return "".join(part if part.startswith((",", ".")) else f" {part}" for part in parts).strip()


def _latex(paragraphs: dict[str, Paragraph]) -> str:
    blocks = ["% Each report writes this file anew, so edit a copy. The citations are in references.bib."]
    for title, paragraph in paragraphs.items():
        parts = [latex.escape(one) if isinstance(one, str) else rf"\cite{{{one.key}}}" for one in paragraph]
        blocks.append(f"\\paragraph{{{latex.escape(title)}.}}\n{_joined(parts)}")
    return "\n\n".join(blocks) + "\n"


def _markdown(paragraphs: dict[str, Paragraph]) -> str:
    blocks = ["# Methods"]
    cited: dict[Reference, int] = {}
    for title, paragraph in paragraphs.items():
        parts = []
        for one in paragraph:
            if isinstance(one, str):
                parts.append(exports.escape_markdown(one))
            else:
                cited.setdefault(one, len(cited) + 1)
                parts.append(f"[{cited[one]}]")
        blocks += [f"## {exports.escape_markdown(title)}", _joined(parts)]
    if cited:
        blocks.append("## References")
        blocks += [f"{number}. {exports.escape_markdown(one.text)}" for one, number in cited.items()]
    return "\n\n".join(blocks) + "\n"
