"""Choose how a model turns its scores into answers, by a method's `decide` rule."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from headtohead.data.prepared import Marks
from headtohead.scoring import thresholds
from headtohead.scoring.decision import HIGHEST, Decision
from headtohead.scoring.rules import Decide, Search, Tuned
from headtohead.scoring.task import Task
from headtohead.scoring.tuning import tune


def _is_tuned(task: Task, rule: Decide) -> bool:
    """Say whether the decision is tuned to the metric.

    With one label a text, the other rules say nothing. So a metric that the user asks for tunes every method.
    """
    return isinstance(rule, Tuned) or (task.one_label and task.usual is not None)


def learns_from_rows(task: Task, rule: Decide) -> bool:
    """Say whether the decision is fitted to held-out rows, on which it then looks better than it is."""
    if _is_tuned(task, rule):
        return task.has_labels
    return task.has_thresholds and isinstance(rule, Search)


def decide(task: Task, rule: Decide, scores: NDArray[Any], gold: Marks, labels: list[str]) -> Decision:
    """Return the decision, from the scores and the gold of held-out rows, each [rows, labels]."""
    if _is_tuned(task, rule) and len(gold):
        return tune(task, scores, gold)
    if task.one_label:
        return Decision(rule=HIGHEST)
    if isinstance(rule, Tuned):
        return Decision(rule=rule.rule, thresholds=np.full(len(labels), thresholds.UNSEARCHED).tolist())
    return thresholds.decide(rule, {"scores": scores}, gold, labels)
