"""Rows whose label is probably wrong, because a model that never saw them is sure of another."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from headtohead.data.prepared import Marks, labels_of, to_marks
from headtohead.experiment.trained import read_outputs
from headtohead.report.counting import HeldOutRows
from headtohead.report.method_summary import MethodSummary
from headtohead.scoring.task import Floats


class Suspect(NamedTuple):
    """A line of `reports/review.csv`."""

    id: str
    text: str
    label: str
    suggested: str
    score: float


def suspects(held_out: HeldOutRows, method: MethodSummary) -> list[Suspect]:
    """Return the rows whose label the method disputes, the likeliest mistake first.

    There are none for questions, or if the trainings' outputs aren't at hand.
    """
    labels, records = held_out.data.labels, held_out.records
    # For each row: the sum of the runs' scores, how many runs gave each label, and how many tested it.
    scores = np.zeros((len(records), len(labels)))
    votes = np.zeros_like(scores)
    runs = np.zeros((len(records), 1))
    for one in method.outcomes:
        folder = held_out.workspace.trained(one.name)
        if labels and one.result and (folder / "test.safetensors").exists():
            outputs, rows = read_outputs(folder, "test"), held_out.rows(one.run.seed)
            if "scores" in outputs:
                scores[rows] += outputs["scores"]
                votes[rows] += one.result.decision.apply(outputs)
                runs[rows] += 1
    if not runs.any():
        return []
    gold = to_marks(list(map(labels_of, records)), labels)
    scores /= np.maximum(runs, 1)
    if held_out.task.one_label:
        given = np.eye(len(labels), dtype=bool)[scores.argmax(axis=1)]
        doubts = doubt(scores, gold)
    else:
        given = votes > runs / 2
        doubts = doubt_of_several(scores, gold)
    disputed = np.flatnonzero((given != gold).any(axis=1) & (runs[:, 0] > 0))
    return [
        Suspect(
            records[row]["id"],
            records[row]["text"],
            _joined(labels, gold[row]),
            _joined(labels, given[row]),
            round(float(doubts[row]), 4),
        )
        for row in sorted(disputed, key=lambda row: -doubts[row])
    ]


def doubt(scores: Floats, gold: Marks) -> Floats:
    """Return each row's share of the scores that goes to other labels than its own, from 0 to 1."""
    return 1 - scores[gold] / np.maximum(scores.sum(axis=1), 1e-12)


def doubt_of_several(scores: Floats, gold: Marks) -> Floats:
    """Return how sure the model is, from 0 to 1, that each row lacks a label and that it has a wrong one."""
    lacks_one = np.where(gold, 0, scores).max(axis=1)
    has_a_wrong_one = np.where(gold, 1 - scores, 0).max(axis=1)
    return (lacks_one + has_a_wrong_one) / 2


def _joined(labels: Sequence[str], marks: Iterable[NDArray[np.bool_]]) -> str:
    return ", ".join(compress(labels, marks))
