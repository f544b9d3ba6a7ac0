"""The paper's Tables 1 to 5, its classes of errors, and what the clause labels look like."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from headtohead.experiment.settings.params import RunKey
from headtohead.papers.clause_complexes import published
from headtohead.papers.clause_complexes.breakdown import (
    TAGS,
    Breakdown,
    ParserFigures,
    ReaderFigures,
    first_labels,
    learned_from,
)
from headtohead.papers.clause_complexes.clauses.labels import passages_in
from headtohead.papers.clause_complexes.clauses.notation import write_notation
from headtohead.papers.clause_complexes.clauses.passage import Source
from headtohead.papers.clause_complexes.clauses.scoring import Tally
from headtohead.papers.clause_complexes.readers import analysis
from headtohead.papers.differences import BASE_LAYERS
from headtohead.papers.exhibits import (
    OURS,
    PUBLISHED,
    Absent,
    Entry,
    Exhibit,
    Listing,
    Named,
    Ours,
    Published,
    Quotation,
)
from headtohead.papers.paper import MethodRuns, Study

Readers = list[tuple[MethodRuns, list[ReaderFigures]]]
"""Each method on a data set, with the figures of each of its seeds."""

BY_RULE = (
    "The paper's authors sorted their questions themselves. Ours are sorted by rule: "
    f"the clue is where {analysis.CLUE_SHARE:.0%} of the question's content words stand. "
    "So a tag may hold other questions here than there."
)
KINDS_OF_SHARING = ("none", "stack", "new branch", "postposed", "confluence", "sharing", "all")
PARSER_TITLES = {
    Source.TREEBANK: "Table 3. The parser on treebank labels",
    Source.CORPUS: "Table 3. The parser on a tenth of your corpus",
    Source.SILVER: "The parser's agreement with silver labels",
}
PARSER_NOTES = {
    Source.TREEBANK: "The labels are derived by rule from the treebank's test file, and a naming is right "
    "if it holds the subject's head word. The paper has its own corpus and exact spans, so its figures "
    "are not comparable.",
    Source.CORPUS: "A naming is right if it equals the corpus's.",
    Source.SILVER: "This is not accuracy: it is how closely the parser copies the labeller on new passages.",
}
QUOTED_PASSAGES, QUOTED_CLAUSES = 2, 12


def exhibits(study: Study) -> Iterator[Exhibit]:
    breakdowns = {dataset: Breakdown.model_validate(study.analyses[dataset]) for dataset in study.cards}
    readers = [_readers(study.on(dataset), found) for dataset, found in breakdowns.items()]
    readers = [own for own in readers if own]
    for own in readers:
        yield from _across_clauses(own)
    yield published.BASELINE
    for dataset, found in breakdowns.items():
        yield from _parsers(study, dataset, found)
    yield published.READERS
    for own in readers:
        yield from _by_tag(own)
        yield _errors(own)
    for dataset in study.cards:
        yield from _quotations(study, dataset)


def _readers(methods: list[MethodRuns], found: Breakdown) -> Readers:
    seeds = ([one for one in found.readers.values() if one.method == method.method] for method in methods)
    return [(method, own) for method, own in zip(methods, seeds, strict=True) if own]


def _score(seeds: list[ReaderFigures], metric: str, tags: Sequence[int]) -> Entry:
    """Return the score on the questions that have one of these tags."""
    questions = sum(seeds[0].questions[tag] for tag in tags)
    if not questions:
        return Absent("no question")
    return Ours([100 * sum(getattr(seed, metric)[tag] for tag in tags) / questions for seed in seeds])


def _across_clauses(readers: Readers) -> Iterator[Listing]:
    """Yield Table 1, if the baseline reader has run."""
    groups = {"all": TAGS, "across clauses": TAGS[1:], "others": TAGS[:1]}
    for method, seeds in readers:
        if method.method != "reader":
            continue
        rows: list[list[Entry]] = []
        for name, tags in groups.items():
            number = sum(seeds[0].questions[tag] for tag in tags)
            rows.append([name, OURS, number, _score(seeds, "f1", tags), _score(seeds, "em", tags)])
            if not method.sample:
                rows.append([name, PUBLISHED, *map(Published, published.ACROSS[name])])
        notes = [BY_RULE]
        if not method.sample:
            notes.append("The paper counts training questions, and we the test split's.")
        yield Listing(
            f"clause-complexes-1-{method.dataset}",
            f"Table 1. Questions across clauses, on {method.dataset}: {method.full_title}",
            ["Questions", "Source"],
            ["Number", "F1", "EM"],
            rows,
            method.sample,
            notes,
        )


def _by_tag(readers: Readers) -> Iterator[Listing]:
    """Yield Table 5, if there are clause labels to tell the complexes by."""
    readers = [(method, seeds) for method, seeds in readers if all(one.knows_complexes for one in seeds)]
    if not readers:
        return
    first, (first_seed, *_) = readers[0]
    rows: list[list[Entry]] = [["Questions", OURS, *first_seed.questions]]
    if not first.sample:
        rows.append(["Questions", PUBLISHED, *map(Published, published.TAGGED)])
    for method, seeds in readers:
        scores = (_score(seeds, "em", [tag]) for tag in TAGS)
        rows.append([Named(method.title, method.encoder_note), OURS, *scores])
    if not first.sample:
        rows += [[name, PUBLISHED, *map(Published, scores)] for name, scores in published.BY_TAG.items()]
    yield Listing(
        f"clause-complexes-5-{first.dataset}",
        f"Table 5. EM by where clue and answer stand, on {first.dataset}",
        ["Method", "Source"],
        ["0: one clause", "1: one complex", "2: the rest"],
        rows,
        first.sample,
        [BY_RULE, "Complexes come from silver labels. These differences have no interval."],
    )


def _errors(readers: Readers) -> Listing:
    first, _ = readers[0]
    rows: list[list[Entry]] = []
    for method, seeds in readers:
        counts = [round(fmean(seed.errors.get(kind, 0) for seed in seeds)) for kind in analysis.ERRORS]
        rows.append([Named(method.title, method.encoder_note), OURS, sum(counts), *counts])
    if not first.sample:
        figures = (sum(published.ERRORS), *published.ERRORS)
        rows.append(["With NTC, corrected data", PUBLISHED, *map(Published, figures)])
    note = (
        f"By rule, and as means over seeds. A boundary error is off by at most {analysis.BOUNDARY_SLACK} "
        "characters, and by no more than it has right. An answer in the wrong place overlaps no gold answer."
    )
    return Listing(
        f"clause-complexes-errors-{first.dataset}",
        f"Wrong answers on {first.dataset}",
        ["Method", "Source"],
        ["Wrong", "Boundary", "Too short", "Too long", "Wrong place"],
        rows,
        first.sample,
        [note],
    )


def _parsers(study: Study, dataset: str, found: Breakdown) -> Iterator[Listing]:
    """Yield Table 3 for each parser, on each source of labels apart. The seeds of a parser share a table."""
    by_name: dict[str, list[ParserFigures]] = {}
    for step, figures in found.parsers.items():
        by_name.setdefault(step.rpartition("-")[0], []).append(figures)
    sample, layers = study.cards[dataset].sample, study.experiment.params.encoders.layers or BASE_LAYERS
    size = f" (first {layers} layers)" if layers < BASE_LAYERS and not sample else ""
    for name, seeds in by_name.items():
        labels = found.labels[seeds[0].labels]
        for source in seeds[0].scores:
            tallies, labeller = [one.scores[source] for one in seeds], labels.labeller.get(source)
            beside_published = source != Source.SILVER and not sample
            measure = "Agreement" if source == Source.SILVER else "Accuracy"
            columns: list[str | tuple[str, str]] = ["Cases", ("Parser", measure), ("Parser", "F1")]
            if labeller:
                columns += [("Labeller", "Accuracy"), ("Labeller", "F1")]
            rows = [_parser_row(kind, tallies, labeller, len(columns)) for kind in KINDS_OF_SHARING]
            if beside_published:
                columns += [("Published", heading) for heading in ("Cases", "Accuracy", "F1")]
                for kind, row in zip(KINDS_OF_SHARING, rows, strict=True):
                    theirs = published.PARSER.get(kind)
                    row += map(Published, theirs) if theirs else [Absent(columns=3)]
            notes = [
                f"{name}{size} learned from {learned_from(labels)}.",
                PARSER_NOTES[source],
                "F1 is over the missing characters. A passage's first clause counts only if it shares, "
                f"and only under its kind. Seeds: {len(seeds)}.",
            ]
            stem = f"clause-complexes-3-{source}-{name}"
            yield Listing(stem, PARSER_TITLES[source], ["Sharing"], columns, rows, sample, notes)


def _parser_row(
    kind: str, seeds: list[dict[str, Tally]], labeller: Mapping[str, Tally] | None, columns: int
) -> list[Entry]:
    def scores(tallies: list[Tally]) -> list[Entry]:
        return [Ours([one.accuracy or 0 for one in tallies]), Ours([one.f1 or 0 for one in tallies])]

    title, cases = "any sharing" if kind == "sharing" else kind, seeds[0][kind].cases
    if not cases:
        return [title, Absent("no labelled case", columns)]
    row: list[Entry] = [title, cases, *scores([seed[kind] for seed in seeds])]
    if labeller:
        row += scores([labeller[kind]])
    return row


def _quotations(study: Study, dataset: str) -> Iterator[Quotation]:
    """Yield the first held-out training passages with their silver labels, whatever their quality."""
    if not (workspace := study.workspace):
        return
    labels = first_labels(workspace, [RunKey(dataset, one.method) for one in study.on(dataset)])
    if not labels:
        return
    title = f"A passage of {dataset}, in newline-indent form"
    note = "Silver labels, from the automatic labeller. A clause is indented to the end of what it shares."
    for passage in passages_in(labels, Source.SILVER, "dev")[:QUOTED_PASSAGES]:
        lines = list(write_notation([passage]))[1 : 1 + QUOTED_CLAUSES]
        if len(passage.clauses) > QUOTED_CLAUSES:
            lines.append("…")
        yield Quotation(title, lines, study.cards[dataset].sample, note)
