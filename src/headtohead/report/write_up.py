"""What a researcher's own paper needs beside the tables: how each main verdict came about, and BibTeX."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from headtohead.data.prepared import DatasetCard
from headtohead.experiment.settings.experiment import has_ready_split
from headtohead.experiment.settings.params import Dataset, OwnFile
from headtohead.experiment.settings.training import Training
from headtohead.papers.references import Reference
from headtohead.papers.registry import PAPERS
from headtohead.report import cells, exports, latex
from headtohead.report.method_summary import MethodSummary
from headtohead.report.origins import PRECOMPUTED
from headtohead.report.pairing import Pairing
from headtohead.report.summary import Summary
from headtohead.report.terms import about
from headtohead.scoring.tasks import get_task
from headtohead.scoring.verdicts import Comparison, wording
from headtohead.scoring.verdicts.judging import count_earlier_looks
from headtohead.scoring.verdicts.resampling import RESAMPLES
from headtohead.version import __version__

CITATIONS = [paper.citation for paper in PAPERS.values()]
VERBS = ("Fine-tunes ", "Trains ", "Mixes ", "Picks ")
"""A method's description starts with one of these, or else it names what the method is."""
NOUNS = ("A ", "An ", "The ", "Ordinary ", "Predictions ")
"""Starts of a description that lose their capital within a sentence. Any other start may be a name."""
PURPOSES = {"train": "training", "dev": "development", "test": "testing"}
NO_QUESTION = "There is no main question. Name one under `questions` in params.yaml to get its paragraph."


@dataclass(frozen=True)
class Paragraph:
    title: str
    remark: str
    """For the author, and no part of the paper."""
    parts: list[str | Reference]
    """Plain text, with a reference wherever one is cited. Empty if the question has no verdict."""


def paper_files(summary: Summary) -> dict[str, str]:
    """Return each file's text, by its path in `reports/`."""
    paragraphs = [_paragraph(summary, one) for one in summary.verdicts if one.role == "main"]
    return {
        "paper/methods.md": _markdown(paragraphs),
        "paper/methods.tex": _latex(paragraphs),
        "paper/references.bib": "\n".join(citation.bibtex for citation in CITATIONS),
    }


def _paragraph(summary: Summary, pairing: Pairing) -> Paragraph:
    baseline, candidate = pairing.titles
    title = f"{candidate} against {baseline} on {_listed(pairing.datasets)}"
    if not pairing.comparison:
        return Paragraph(title, f"There is no paragraph yet. {pairing.finding}", [])
    remark = PRECOMPUTED if summary.precomputed else ""
    return Paragraph(title, remark, list(_sentences(summary, pairing, pairing.comparison)))


def _sentences(summary: Summary, pairing: Pairing, comparison: Comparison) -> Iterator[str | Reference]:
    sides = summary.sides(pairing)
    baseline, candidate = pairing.titles
    metric = cells.heading(comparison.metric)
    meaning = get_task(sides[0].task).meanings.get(comparison.metric)
    yield f"We compared {candidate} with the baseline {baseline} by {metric}"
    yield f"({meaning})." if meaning else "."
    yield from _methods(summary, sides)
    yield from _data(summary, pairing.datasets)
    designs: dict[str, list[str]] = {}
    for dataset in pairing.datasets:
        runs = _runs(summary, [side for side in sides if side.dataset == dataset])
        designs.setdefault(" ".join([_splits(summary, dataset), *runs]), []).append(dataset)
    for design, datasets in designs.items():
        yield f"For {_listed(datasets)}, {design}"
    yield from _missing_runs(sides)
    yield from _training(sides)
    yield _versions(sides)
    if len(pairing.datasets) > 1:
        yield f"Scores are averaged over the {len(pairing.datasets)} data sets."
    if comparison.items < sum({side.dataset: side.rows for side in sides}.values()):
        yield f"The methods were compared on the {comparison.items:,} test rows that both answered."
    yield _interval(comparison, in_folds=any(side.folds for side in sides))
    yield _correction(comparison)
    yield from _looks(summary, pairing)
    yield f"The margin of equivalence was ±{comparison.margin:g}."
    yield (
        f"{candidate} scored {comparison.candidate_mean:.2f}, and {baseline} {comparison.baseline_mean:.2f}."
    )
    # Without a reason, the verdict comes with no advice on what to run next.
    yield wording.describe(replace(comparison, metric=metric, reason=None), baseline, candidate)


def _methods(summary: Summary, sides: list[MethodSummary]) -> Iterator[str]:
    """Say what the two methods are, along with any that they build on, and how large each is."""
    experiment = summary.experiment
    methods = [side.method for side in sides[:2]]
    foundations = [experiment.methods[method].train.builds_on for method in methods]
    for method in dict.fromkeys(filter(None, [*methods, *foundations])):
        line = about(experiment, method, sides[0].task)
        in_sentence = line[0].lower() + line[1:] if line.startswith(VERBS + NOUNS) else line
        verb = "" if line.startswith(VERBS) else "is "
        yield f"{experiment.title(method)} {verb}{in_sentence}"
    for side in sides[:2]:
        if facts := list(_size(summary, [one for one in sides if one.method == side.method])):
            yield f"{side.title} {_listed(facts)}."


def _size(summary: Summary, runs: list[MethodSummary]) -> Iterator[str]:
    """Yield phrases on one method's layers and parameters. `runs` has the method on each data set."""
    _, is_shortened, layers = runs[0].encoder_note.partition("first ")
    if is_shortened:
        yield f"keeps the first {layers} of its encoder"
    for other in runs[0].results[0].trained.plan.other_encoders:
        title = summary.experiment.encoders[other.name].title
        yield f"also runs a frozen {title} of {other.layers} layers"
    if parameters := cells.parameters(*runs).text:
        yield f"has {'up to ' if len(runs) > 1 else ''}{parameters} parameters in all"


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
            yield "."
        elif card.sample:
            yield f"The data set {dataset} is a made-up sample, whose scores say nothing about the methods."
        else:
            yield f"The data set {dataset} is our own."
        most = entry.max_documents if isinstance(entry, Dataset) else entry.max_rows
        yield f"We used {_rows(card)}{', drawn at random' if most else ''}."
    for paper in dict.fromkeys(papers):
        yield from ("The task is that of", paper, ".")


def _rows(card: DatasetCard) -> str:
    if card.folds:
        return f"{sum(split.rows for split in card.splits.values()):,} rows"
    counts = [f"{split.rows:,} rows for {PURPOSES[name]}" for name, split in card.splits.items()]
    return _listed(counts)


def _splits(summary: Summary, dataset: str) -> str:
    """Say how the rows were divided. The text goes on from "For this data set,"."""
    card, entry = summary.cards[dataset], summary.experiment.params.datasets[dataset]
    if has_ready_split(entry):
        return "we kept the split that came with the data, and drew any part that it lacked at random."
    if isinstance(entry, OwnFile) and entry.read.time:
        return "we split the rows by time, and tested on the latest."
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
        alike: dict[str, list[str]] = {}
        for side in sides:
            if side.deterministic:
                yield f"{side.title} is deterministic."
            else:
                alike.setdefault(_seeds(sorted(data.runs[side.method])), []).append(side.title)
        for seeds, titles in alike.items():
            yield f"{_listed(titles)} ran with {seeds}."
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


def _missing_runs(sides: list[MethodSummary]) -> Iterator[str]:
    for side in sides:
        if missing := len(side.outcomes) - len(side.results):
            failed = len([one for one in side.outcomes if one.status == "failed"])
            lacks = f"On {side.dataset}, {side.title} lacks {missing} of {len(side.outcomes)} planned runs"
            yield f"{lacks}, of which {failed} failed." if failed else f"{lacks}."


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
        trained = side.results[0].trained
        if trained.training:
            tried = [trial.rate for trial in trained.tuning.trials] if trained.tuning else []
            alike.setdefault(_settings(trained.training, tried), []).append(side)
    for settings, own in alike.items():
        titles = _listed(list(dict.fromkeys(side.title for side in own)))
        datasets = _listed(list(dict.fromkeys(side.dataset for side in own)))
        yield f"On {datasets}, we trained {titles} {settings}."


def _settings(training: Training, rates_tried: Sequence[float]) -> str:
    rate = f"{training.learning_rate:g}"
    if rates_tried:
        rate += f" (chosen on development rows from {_listed([f'{one:g}' for one in rates_tried])})"
    if training.head_learning_rate not in (None, training.learning_rate):
        rate += f" for the encoder and {training.head_learning_rate:g} for the layers above it"
    epochs = "1 epoch" if training.epochs == 1 else f"at most {training.epochs} epochs"
    return (
        f"for {epochs}, in batches of {training.batch_size * training.accumulation}, on at most "
        f"{training.max_length} tokens at a time, with a peak learning rate of {rate}"
    )


def _versions(sides: list[MethodSummary]) -> str:
    """Name the releases that made the runs, and today's if that only compared them."""
    versions = sorted({result.trained.version for side in sides for result in side.results})
    if versions == [__version__]:
        return f"The runs were made and compared with headtohead {__version__}."
    return f"The runs were made with headtohead {_listed(versions)}, and compared with version {__version__}."


def _interval(comparison: Comparison, *, in_folds: bool) -> str:
    sentences = ["A method's score is its mean over the seeds."]
    if in_folds:
        sentences = ["The folds of a repeat were pooled, and a method's score is its mean over the repeats."]
    units = f"{comparison.items:,} test rows"
    if comparison.groups < comparison.items:
        units += f", drawn as {comparison.groups:,} whole groups"
    bootstrap = f"a paired bootstrap ({RESAMPLES:,} resamples of {units})"
    if comparison.items_only:
        sentences.append(
            f"The interval comes from {bootstrap}. It leaves out how much training varies, which one run "
            "cannot show, and so it gives no verdict."
        )
    else:
        runs = "between runs, paired by fold" if in_folds else "between seeds, by Welch's rule"
        sentences.append(
            f"The interval combines the variance of {bootstrap} with that {runs}, each under Student's t."
        )
    return " ".join(sentences)


def _correction(comparison: Comparison) -> str:
    if comparison.comparisons == 1:
        return "The question was asked alone, so it needs no correction for other comparisons."
    return wording.describe_correction(comparison.comparisons, kind="main comparisons")


def _looks(summary: Summary, pairing: Pairing) -> Iterator[str]:
    """Say how often the question was judged, since the interval is corrected for that too."""
    planned = pairing.question.planned_rounds
    counts = [summary.counts[dataset] for dataset in pairing.datasets]
    earlier = count_earlier_looks(counts, pairing.question)
    if planned:
        unit = "repeats" if any(data.folds for data in counts) else "seeds"
        yield (
            f"We planned to look at the result after {_listed([str(one) for one in planned])} {unit}, "
            f"and report it after {pairing.rounds}."
        )
    if earlier:
        yield f"We had looked at it {'once' if earlier == 1 else f'{earlier} times'} before, on other runs."
    if planned or earlier:
        yield "The interval is widened so that the error rate holds over all these looks."
    else:
        yield "The interval is widened so that the error rate would also hold over later looks at more runs."


def _listed(names: Sequence[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def _joined(parts: list[str]) -> str:
    """Join a paragraph's parts with spaces, but for those that start with the punctuation of the last."""
    return "".join(part if part.startswith((",", ".")) else f" {part}" for part in parts).strip()


def _in_latex(part: str | Reference) -> str:
    return latex.escape(part) if isinstance(part, str) else rf"\cite{{{part.key}}}"


def _latex(paragraphs: list[Paragraph]) -> str:
    blocks = ["% Each report writes this file anew, so edit a copy. The citations are in references.bib."]
    if not paragraphs:
        blocks.append(f"% {NO_QUESTION}")
    for paragraph in paragraphs:
        lines = [f"% {latex.escape(paragraph.remark)}"] if paragraph.remark else []
        if paragraph.parts:
            parts = [_in_latex(one) for one in paragraph.parts]
            lines += [rf"\paragraph{{{latex.escape(paragraph.title)}.}}", _joined(parts)]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks) + "\n"


def _markdown(paragraphs: list[Paragraph]) -> str:
    blocks = ["# Methods"]
    if not paragraphs:
        blocks.append(f"> {NO_QUESTION}")
    cited: dict[Reference, int] = {}
    for paragraph in paragraphs:
        blocks.append(f"## {exports.escape_markdown(paragraph.title)}")
        if paragraph.remark:
            blocks.append(f"> {exports.escape_markdown(paragraph.remark)}")
        parts = []
        for one in paragraph.parts:
            if isinstance(one, str):
                parts.append(exports.escape_markdown(one))
            else:
                cited.setdefault(one, len(cited) + 1)
                parts.append(f"[{cited[one]}]")
        if parts:
            blocks.append(_joined(parts))
    if cited:
        blocks.append("## References")
        blocks += [f"{number}. {exports.escape_markdown(one.text)}" for one, number in cited.items()]
    return "\n\n".join(blocks) + "\n"
