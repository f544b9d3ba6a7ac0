"""Table 3, on each source of labels apart, and what the labels look like."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev

from headtohead.experiment.settings.params import RunKey
from headtohead.experiment.settings.wiring import steps_before
from headtohead.experiment.workspace import Workspace
from headtohead.papers.clause_complexes.clauses.labels import passages_in, read_labels_card, read_parser_card
from headtohead.papers.clause_complexes.clauses.notation import write_notation
from headtohead.papers.clause_complexes.clauses.passage import Source
from headtohead.papers.clause_complexes.clauses.scoring import Tally
from headtohead.report import cells
from headtohead.report.parts import Cell, Column, Excerpt, Table
from headtohead.report.studies.clause_complexes import published
from headtohead.report.summary import MethodSummary

ROWS = ("none", "stack", "new branch", "postposed", "confluence", "sharing", "all")
TITLES = {
    Source.TREEBANK: "Table 3. The parser on treebank labels",
    Source.CORPUS: "Table 3. The parser on a tenth of your corpus",
    Source.SILVER: "The parser's agreement with silver labels",
}
NOTES = {
    Source.TREEBANK: "The labels are derived by rule from the treebank's test file, and a naming is right "
    "if it holds the subject's head word. The paper has its own corpus and exact spans, so its figures "
    "are not comparable.",
    Source.CORPUS: "A naming is right if it equals the corpus's.",
    Source.SILVER: "This is not accuracy: it is how closely the parser copies the labeller on new passages.",
}
PASSAGES, CLAUSES = 2, 12


def step_folder(workspace: Workspace, method: MethodSummary, stage: str, seed: int = 0) -> Path | None:
    step = steps_before(workspace.experiment, RunKey(method.dataset, method.method, seed)).get(stage)
    return workspace.root / step.folder if step else None


def learned_from(labels: Path) -> str:
    return (
        " and ".join(f"{n:,} {source}" for source, n in read_labels_card(labels).clauses.items()) + " clauses"
    )


def tables(workspace: Workspace, methods: list[MethodSummary]) -> Iterator[Table]:
    """Only a parser behind a result is up to date. The seeds of one parser share a table."""
    seeds: dict[str, dict[Path, MethodSummary]] = {}
    for method in methods:
        for one in method.outcomes:
            if one.result and (folder := step_folder(workspace, method, "parser", one.run.seed)):
                seeds.setdefault(folder.name.rpartition("-")[0], {})[folder] = method
    for name, folders in seeds.items():
        method, scores = next(iter(folders.values())), [read_parser_card(folder).scores for folder in folders]
        labels = step_folder(workspace, method, "clauses")
        assert labels
        size = f" ({method.encoder_note})" if method.encoder_note else ""
        about = f"{name}{size} learned from {learned_from(labels)}."
        for source in scores[0]:
            labeller = read_labels_card(labels).labeller.get(source)
            table = _table(source, [one[source] for one in scores], labeller, method.sample)
            yield replace(table, name=f"clause-complexes-3-{source}-{name}", notes=[about, *table.notes])


def _table(
    source: Source, seeds: list[dict[str, Tally]], labeller: Mapping[str, Tally] | None, sample: bool
) -> Table:
    beside = source != Source.SILVER and not sample
    columns = [Column("Sharing", numeric=False), Column("Cases")]
    columns += [
        Column("Agreement" if source == Source.SILVER else "Accuracy", "Parser"),
        Column("F1", "Parser"),
    ]
    columns += [Column(title, "Labeller") for title in ("Accuracy", "F1") if labeller]
    ours = len(columns) - 1
    columns += [Column(title, "Published") for title in ("Cases", "Accuracy", "F1") if beside]

    def figures(tallies: list[Tally]) -> Iterator[Cell]:
        for values in ([one.accuracy or 0 for one in tallies], [one.f1 or 0 for one in tallies]):
            yield cells.points(
                fmean(values), sample=sample, spread=stdev(values) if len(values) > 1 else None
            )

    rows = []
    for kind in ROWS:
        row = [Cell("any sharing" if kind == "sharing" else kind)]
        if cases := seeds[0][kind].cases:
            row += [cells.count(cases), *figures([one[kind] for one in seeds])]
            row += figures([labeller[kind]]) if labeller else []
        else:
            row.append(cells.status("no labelled case", ours))
        if beside:
            row += (
                map(cells.published, published.PARSER[kind]) if kind in published.PARSER else [Cell(span=3)]
            )
        rows.append(row)
    method = (
        "F1 is over the missing characters. A passage's first clause counts only if it shares, "
        f"and only under its kind. Seeds: {len(seeds)}."
    )
    return Table("", TITLES[source], columns, rows, [NOTES[source], method])


def excerpts(workspace: Workspace, methods: list[MethodSummary]) -> Iterator[Excerpt]:
    """The first held-out training passages, whatever their quality."""
    folder = next(filter(None, (step_folder(workspace, method, "clauses") for method in methods)), None)
    for passage in passages_in(folder, Source.SILVER, "dev")[:PASSAGES] if folder else ():
        lines = list(write_notation([passage]))[1 : 1 + CLAUSES]
        more = ["…"] * (len(passage.clauses) > CLAUSES)
        note = (
            "Silver labels, from the automatic labeller. A clause is indented to the end of what it shares."
        )
        yield Excerpt(
            f"A passage of {methods[0].dataset}, in newline-indent form",
            lines + more,
            methods[0].sample,
            note,
        )
