"""Tables 1 and 5 and the error classes: the test questions, sorted by rule."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from headtohead.data.prepared import Prepared
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_jsonl
from headtohead.papers.clause_complexes.clauses.labels import passages_in
from headtohead.papers.clause_complexes.clauses.passage import Source
from headtohead.papers.clause_complexes.clauses.splitting import unlabelled
from headtohead.papers.clause_complexes.readers import analysis
from headtohead.report import cells
from headtohead.report.parts import Cell, Column, Table
from headtohead.report.studies.clause_complexes import published
from headtohead.report.studies.clause_complexes.parsers import step_folder
from headtohead.report.summary import MethodSummary
from headtohead.scoring import qa as metrics

F1, EM = range(2)
NAMES = [Column("Method", numeric=False), Column("Source", numeric=False)]
PUBLISHED = Cell("published", "published")
BY_RULE = (
    "The paper's authors sorted their questions themselves. Ours are sorted by rule: "
    f"the clue is where {analysis.CLUE_SHARE:.0%} of the question's content words stand. "
    "So a tag may hold other questions here than there."
)


class Questions:
    def __init__(self, workspace: Workspace, data: Prepared, methods: list[MethodSummary]) -> None:
        """With folds, only the first: each has clause labels of its own."""
        self.dataset, self.sample = methods[0].dataset, data.card.sample
        self.source = Cell("made-up" if self.sample else "ours")
        self.records = list(data.records("test"))
        self.labels = next(filter(None, (step_folder(workspace, one, "clauses") for one in methods)), None)
        runs = {
            method.method: [
                one for one in method.outcomes if one.result and (one.run.seed == 1 or not method.folds)
            ]
            for method in methods
        }
        self.methods = [method for method in methods if runs[method.method]]
        self.predictions = {
            method: [list(read_jsonl(workspace.results(one.name) / "predictions.jsonl")) for one in own]
            for method, own in runs.items()
            if own
        }
        self.points = {
            method: np.stack([100 * metrics.count(self.records, seed).toarray() for seed in seeds])
            for method, seeds in self.predictions.items()
        }
        """By method: [seeds, questions, F1 and EM]."""

    @cached_property
    def tags(self) -> NDArray[np.int64]:
        """Without labels no clause shares anything, which is enough to tell tag 0 from the rest."""
        known = (
            {one.text: one for one in passages_in(self.labels, Source.SILVER, "test")} if self.labels else {}
        )
        return np.array(
            [
                analysis.tag(one, known.get(one["context"]) or unlabelled(one["context"]))
                for one in self.records
            ]
        )

    def _score(self, method: str, chosen: NDArray[np.bool_], metric: int) -> Cell:
        if not chosen.any():
            return cells.status("no question", 1)
        seeds = self.points[method][:, chosen, metric].mean(axis=1)
        spread = float(seeds.std(ddof=1)) if len(seeds) > 1 else None
        return cells.points(float(seeds.mean()), sample=self.sample, spread=spread)

    def across_clauses(self) -> Iterator[Table]:
        if not (reader := next((one for one in self.methods if one.method == "reader"), None)):
            return
        across, rows = self.tags != analysis.ONE_CLAUSE, []
        for name, chosen in zip(published.ACROSS, (across | ~across, across, ~across), strict=True):
            scores = (self._score(reader.method, chosen, metric) for metric in (F1, EM))
            rows.append([Cell(name), self.source, cells.count(int(chosen.sum())), *scores])
            rows += (
                []
                if self.sample
                else [[Cell(name), PUBLISHED, *map(cells.published, published.ACROSS[name])]]
            )
        columns = [Column("Questions", numeric=False), NAMES[1], *map(Column, ("Number", "F1", "EM"))]
        counted = [] if self.sample else ["The paper counts training questions, and we the test split's."]
        title = f"Table 1. Questions across clauses, on {self.dataset}: {cells.full_title(reader)}"
        yield Table(f"clause-complexes-1-{self.dataset}", title, columns, rows, [BY_RULE, *counted])

    def by_tag(self) -> Iterator[Table]:
        if not self.labels:
            return
        groups = [self.tags == tag for tag in range(3)]
        rows = [[Cell("Questions"), self.source, *(cells.count(int(group.sum())) for group in groups)]]
        rows += (
            [] if self.sample else [[Cell("Questions"), PUBLISHED, *map(cells.published, published.TAGGED)]]
        )
        for method in self.methods:
            rows.append(
                [cells.name(method), self.source, *(self._score(method.method, one, EM) for one in groups)]
            )
        for name, figures in () if self.sample else published.BY_TAG.items():
            rows.append([Cell(name), PUBLISHED, *map(cells.published, figures)])
        columns = [*NAMES, *map(Column, ("0: one clause", "1: one complex", "2: the rest"))]
        title = f"Table 5. EM by where clue and answer stand, on {self.dataset}"
        notes = [BY_RULE, "Complexes come from silver labels. These differences have no interval."]
        yield Table(f"clause-complexes-5-{self.dataset}", title, columns, rows, notes)

    def errors(self) -> Table:
        rows = []
        for method in self.methods:
            seeds = [
                Counter(map(analysis.error_class, self.records, seed))
                for seed in self.predictions[method.method]
            ]
            counts = [round(fmean(seed[kind] for seed in seeds)) for kind in analysis.ERRORS]
            rows.append([cells.name(method), self.source, *map(cells.count, (sum(counts), *counts))])
        if not self.sample:
            figures = (sum(published.ERRORS), *published.ERRORS)
            rows.append([Cell("With NTC, corrected data"), PUBLISHED, *map(cells.published, figures)])
        columns = [*NAMES, *map(Column, ("Wrong", "Boundary", "Too short", "Too long", "Wrong place"))]
        note = (
            f"By rule, and as means over seeds. A boundary error is off by at most {analysis.BOUNDARY_SLACK} "
            "characters, and by no more than it has right. "
            "An answer in the wrong place overlaps no gold answer."
        )
        title = f"Wrong answers on {self.dataset}"
        return Table(
            f"clause-complexes-errors-{self.dataset}", title, columns, rows, [note], made_up=self.sample
        )
