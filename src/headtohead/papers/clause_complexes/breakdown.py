"""The figures behind Tables 1, 3 and 5. Working them out takes the texts, but they quote none."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from headtohead.data.prepared import Prepared
from headtohead.data.records import Record
from headtohead.experiment.outcomes import Outcome
from headtohead.experiment.settings.params import RunKey
from headtohead.experiment.settings.wiring import steps_before
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_jsonl
from headtohead.papers.clause_complexes.clauses.labels import (
    LabelsCard,
    Scores,
    passages_in,
    read_labels_card,
    read_parser_card,
)
from headtohead.papers.clause_complexes.clauses.passage import Source
from headtohead.papers.clause_complexes.clauses.splitting import unlabelled
from headtohead.papers.clause_complexes.readers import analysis
from headtohead.papers.paper import Analysis
from headtohead.scoring import qa

TAGS = (analysis.ONE_CLAUSE, analysis.ONE_COMPLEX, analysis.ELSEWHERE)


class ReaderFigures(BaseModel):
    """One run's answers. Each list has an entry for each of `TAGS`."""

    method: str
    knows_complexes: bool
    """Without clause labels no clause shares anything, and only tag 0 can be told from the rest."""
    questions: list[int]
    f1: list[float]
    em: list[float]
    """These two are sums over the questions, each of which scores from 0 to 1."""
    errors: dict[str, int]


class ParserFigures(BaseModel):
    labels: str
    """The name of the step whose labels it learned from."""
    scores: Scores


class Breakdown(BaseModel):
    """The `Analysis` of one data set. Its entries go by the names of runs and steps."""

    readers: dict[str, ReaderFigures] = {}
    labels: dict[str, LabelsCard] = {}
    parsers: dict[str, ParserFigures] = {}


def step_folder(workspace: Workspace, run: RunKey, stage: str) -> Path | None:
    """Return the folder of the step of this stage that the run needs, if it needs one and that is made."""
    step = steps_before(workspace.experiment, run).get(stage)
    card = "parser.json" if stage == "parser" else "labels.json"
    return workspace.root / step.folder if step and (workspace.root / step.folder / card).exists() else None


def first_labels(workspace: Workspace, runs: Sequence[RunKey]) -> Path | None:
    """Return the folder of clause labels of the first of these runs that has one."""
    for run in runs:
        if folder := step_folder(workspace, run, "clauses"):
            return folder
    return None


def analyse(workspace: Workspace, runs: Sequence[Outcome]) -> Analysis:
    found = Breakdown()
    for one in runs:
        if labels := step_folder(workspace, one.run.key, "clauses"):
            found.labels[labels.name] = read_labels_card(labels)
            if parser := step_folder(workspace, one.run.key, "parser"):
                scores = read_parser_card(parser).scores
                found.parsers[parser.name] = ParserFigures(labels=labels.name, scores=scores)

    data = Prepared(workspace.prepared(runs[0].run.dataset))
    # With folds, only the first counts: each has test questions and clause labels of its own.
    runs = [one for one in runs if one.run.seed == 1 or not data.card.folds]
    labels = first_labels(workspace, [one.run.key for one in runs])
    questions = list(data.records("test"))
    tags = _tags(questions, labels)
    for one in runs:
        if one.result:
            given = list(read_jsonl(workspace.results(one.name) / "predictions.jsonl"))
            points = qa.count(questions, given).toarray()
            by_tag = [points[[tag == wanted for tag in tags]] for wanted in TAGS]
            found.readers[one.name] = ReaderFigures(
                method=one.run.method,
                knows_complexes=labels is not None,
                questions=[len(own) for own in by_tag],
                f1=[own[:, 0].sum() for own in by_tag],
                em=[own[:, 1].sum() for own in by_tag],
                errors=Counter(filter(None, map(analysis.error_class, questions, given))),
            )
    return found.model_dump(mode="json")


def _tags(questions: list[Record], labels: Path | None) -> list[int]:
    known = {one.text: one for one in passages_in(labels, Source.SILVER, "test")} if labels else {}
    return [analysis.tag(one, known.get(one["context"]) or unlabelled(one["context"])) for one in questions]


def learned_from(labels: LabelsCard) -> str:
    counts = (f"{count:,} {source}" for source, count in labels.clauses.items())
    return f"{' and '.join(counts)} clauses"
