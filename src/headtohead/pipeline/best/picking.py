"""Which method is best on dev, and what may be expected of it on new rows.

A decision that was fitted to dev looks better on dev than anywhere else, by several points where labels are
rare. So no dev row is decided by a fit that has seen it.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from headtohead.data.groups import drawn_number, group_key
from headtohead.data.prepared import Marks, Prepared, Record
from headtohead.experiment.best import Candidate
from headtohead.experiment.outcomes import Outcome, Result
from headtohead.experiment.trained import Outputs, held_out_splits, read_outputs, scores_and_gold
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_jsonl
from headtohead.scoring.deciding import decide, learns_from_rows
from headtohead.scoring.rules import Decide
from headtohead.scoring.task import LabelTask, Task
from headtohead.scoring.tasks import get_task

PARTS = 10
"""Each search has 90% of dev, so it is nearly as good as the one that the model ships with."""
TIE = 0.25
"""In points. A method that is no further behind the highest dev score wins if it is cheaper."""
SAME_SIZE = 1.1
"""A model with up to so many times the parameters of another counts as no larger."""


@dataclass(frozen=True)
class Fold:
    """A run that is done, with its rows. A data set with one split has one fold."""

    workspace: Workspace
    name: str
    result: Result
    data: Prepared

    @property
    def trained(self) -> Path:
        return self.workspace.trained(self.name)

    @cached_property
    def dev(self) -> list[Record]:
        return list(self.data.records("dev"))

    @cached_property
    def dev_outputs(self) -> Outputs:
        return read_outputs(self.trained, "dev")

    @cached_property
    def test(self) -> list[Record]:
        return list(self.data.records("test"))

    @cached_property
    def predictions(self) -> list[Record]:
        return list(read_jsonl(self.workspace.results(self.name) / "predictions.jsonl"))

    @cached_property
    def test_counts(self) -> csr_array:
        return get_task(self.data.card.task).count(self.test, self.predictions, self.data.labels)


@dataclass(frozen=True)
class Entrant:
    """A run that has a model. With folds, it stands for all its method's runs."""

    method: str
    rule: Decide
    rounds: list[list[Fold]]

    @property
    def folds(self) -> list[Fold]:
        """The first round, which every method has. The first fold has the model."""
        return self.rounds[0]

    @property
    def task(self) -> Task:
        first = self.folds[0]
        return first.result.trained.plan.judged_task(first.data.labels)

    @property
    def fits_its_decision(self) -> bool:
        return learns_from_rows(self.task, self.rule)

    @property
    def parameters(self) -> int:
        record = self.folds[0].result.trained.record
        return record.parameters if record else 0

    @property
    def trains_no_network(self) -> bool:
        return self.folds[0].result.trained.plan.recipe.deterministic

    @cached_property
    def dev_predictions(self) -> list[list[Record]]:
        return [self._predict_dev(fold) for fold in self.folds]

    @cached_property
    def dev_counts(self) -> csr_array:
        """[dev rows of each fold in turn, columns]"""
        pairs = zip(self.folds, self.dev_predictions, strict=True)
        return vstack([self.task.count(fold.dev, given, fold.data.labels) for fold, given in pairs], "csr")

    @property
    def candidate(self) -> Candidate:
        score = self.score([self.dev_counts])
        return Candidate(
            run=self.folds[0].name, method=self.method, dev_score=score, cross_fitted=self.fits_its_decision
        )

    @property
    def test_score(self) -> float:
        return float(np.mean([self.score([fold.test_counts for fold in folds]) for folds in self.rounds]))

    def score(self, counts: list[csr_array]) -> float:
        """Return the main metric of these rows, pooled."""
        return float(self.task.from_counts(vstack(counts).sum(axis=0))[self.task.metric()])

    def _predict_dev(self, fold: Fold) -> list[Record]:
        if not isinstance(self.task, LabelTask):
            return self.task.predictions(fold.dev, fold.dev_outputs)
        return [self.task.prediction(list(compress(fold.data.labels, row))) for row in self._decide_dev(fold)]

    def _decide_dev(self, fold: Fold) -> Marks:
        if not self.fits_its_decision:
            return fold.result.decision.apply(fold.dev_outputs)
        labels = fold.data.labels
        if "train" in held_out_splits(fold.trained):
            scores, gold = scores_and_gold(fold.trained, fold.data, ["train"])
            return decide(self.task, self.rule, scores, gold, labels).apply(fold.dev_outputs)
        scores, gold = scores_and_gold(fold.trained, fold.data, ["dev"])
        parts = np.array([drawn_number(b"fold:" + group_key(record)) % PARTS for record in fold.dev])
        return cross_fitted(self.task, self.rule, scores, gold, parts, labels)


def entrants(workspace: Workspace, runs: list[Outcome]) -> list[Entrant]:
    """Return those of one data set's runs that may become the best model, in their order.

    With folds, a method enters once, with all its whole rounds.
    """
    done = {
        (one.run.method, one.run.seed): Fold(workspace, one.name, one.result, workspace.data(one.name))
        for one in runs
        if one.result
    }
    found = []
    for (method, seed), fold in done.items():
        if not (workspace.model(fold.name) / "model.json").exists():
            continue
        folds = fold.data.card.folds
        if folds and seed != 1:
            continue
        rounds = _whole_rounds(done, method, folds) if folds else [[fold]]
        if rounds:
            found.append(Entrant(method, workspace.experiment.methods[method].decide, rounds))
    return found


def _whole_rounds(done: dict[tuple[str, int], Fold], method: str, folds: int) -> list[list[Fold]]:
    """Return the method's rounds, up to the first that lacks a fold. `done` is by method and seed."""
    rounds: list[list[Fold]] = []
    while True:
        first_seed = len(rounds) * folds + 1
        keys = [(method, seed) for seed in range(first_seed, first_seed + folds)]
        if not all(key in done for key in keys):
            return rounds
        rounds.append([done[key] for key in keys])


def pick(entrants: list[Entrant], rows: NDArray[np.bool_] | slice = slice(None)) -> Entrant:
    """Return the best by these dev rows, or the cheapest of those that tie with it.

    The cheapest has the fewest parameters. Of two that are about as large, it is one that trains no network.
    """
    scored = [(one, one.score([one.dev_counts[rows]])) for one in entrants]
    highest = max(score for _, score in scored)
    tied = [(one, score) for one, score in scored if score >= highest - TIE]
    fewest = min(one.parameters for one, _ in tied)
    smallest = [(one, score) for one, score in tied if one.parameters <= SAME_SIZE * fewest]
    winner, _ = max(smallest, key=lambda pair: (pair[0].trains_no_network, pair[1]))
    return winner


def optimism(entrants: list[Entrant], winner: Entrant) -> float:
    """Return how many points of its test score the winner owes to having been picked.

    One fold's dev rows are other folds' test rows, so luck on the one is luck on the other. Each fold is
    therefore scored again, for the method that is picked without its test rows.
    """
    dev = [record["id"] for fold in winner.folds for record in fold.dev]
    if len(winner.folds) == 1:
        return 0.0
    fair = [
        pick(entrants, ~np.isin(dev, [record["id"] for record in fold.test])).folds[number].test_counts
        for number, fold in enumerate(winner.folds)
    ]
    return max(winner.score([fold.test_counts for fold in winner.folds]) - winner.score(fair), 0.0)


def cross_fitted(
    task: Task,
    rule: Decide,
    scores: NDArray[np.float32],
    gold: Marks,
    parts: NDArray[np.int64],
    labels: list[str],
) -> Marks:
    """Decide each part of the rows by a decision that is fitted to the other parts."""
    predicted = np.zeros_like(gold)
    for part in np.unique(parts):
        held, rest = parts == part, parts != part
        decision = decide(task, rule, scores[rest], gold[rest], labels)
        predicted[held] = decision.apply({"scores": scores[held]})
    return predicted
