"""Choose how a model turns its scores into answers, by a method's `decide` rule."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from headtohead.data.prepared import Marks
from headtohead.scoring import thresholds
from headtohead.scoring.decision import HIGHEST, Decision
from headtohead.scoring.rules import Decide, Search, Tuned
from headtohead.scoring.task import Floats, Task
from headtohead.scoring.tuning import tune_thresholds, tune_tilt


def learns_from_rows(task: Task, rule: Decide) -> bool:
    """Say whether the decision is fitted to held-out rows, on which it then looks better than it is."""
    if isinstance(rule, Tuned):
        return task.has_labels
    return task.has_thresholds and isinstance(rule, Search)


def decide(task: Task, rule: Decide, scores: NDArray[Any], gold: Marks, labels: list[str]) -> Decision:
    """Return the decision, from the scores and the gold of held-out rows, each [rows, labels]."""

    def scorer(counts: Floats) -> Floats:
        return task.from_counts(counts.reshape(*counts.shape[:-2], -1))[task.metric()]

    if isinstance(rule, Tuned) and len(gold):
        return (tune_tilt if task.one_label else tune_thresholds)(scores, gold, scorer)
    if task.one_label:
        return Decision(rule=HIGHEST)
    if isinstance(rule, Tuned):
        return Decision(rule=rule.rule, thresholds=np.full(len(labels), thresholds.UNSEARCHED).tolist())
    return thresholds.decide(rule, {"scores": scores}, gold, labels)
