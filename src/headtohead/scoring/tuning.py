"""The rule `tuned`: decide so as to do best by a metric, with a few numbers that all labels share.

A rare label has too few held-out rows to search a threshold of its own. So its threshold follows from how
rare it is, along a line that all labels help to choose.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from headtohead.data.prepared import Marks
from headtohead.scoring.decision import HIGHEST, Decision
from headtohead.scoring.task import Floats, Task

LEVELS = np.linspace(-3.5, 1.0, 31)
"""The log odds of the commonest label's threshold."""
SLOPES = np.linspace(0, 0.6, 7)
"""How far a threshold's log odds fall, for each unit by which a label's are below the commonest label's."""
TILTS = np.linspace(0, 1, 11)
"""With one label a text, a score is divided by this power of its label's share."""
WORTH_A_TILT = 0.5
"""In points. A smaller gain on held-out rows is likely to be luck, and the highest score then wins."""
SHIFTS = np.linspace(-2, 5, 29)
"""In log odds, how far the decision moves toward the one label whose F1 is the metric."""


def tune(task: Task, scores: NDArray[Any], gold: Marks) -> Decision:
    """Return the decision that does best by the task's main metric, from held-out rows [rows, labels]."""
    if task.focus:
        return _tune_one_label(task, scores, gold)
    return _tune_tilt(task, scores, gold) if task.one_label else _tune_thresholds(task, scores, gold)


def _tune_thresholds(task: Task, scores: NDArray[Any], gold: Marks) -> Decision:
    """Choose each label's threshold, for texts that may have several labels."""
    shares = _shares(scores)
    log_odds = np.log(shares / (1 - shares))
    # [levels, slopes, labels]
    cuts = LEVELS[:, None, None] + SLOPES[:, None] * (log_odds - log_odds.max())
    thresholds = (1 / (1 + np.exp(-cuts))).round(6)

    counts = np.zeros((len(LEVELS), len(SLOPES), 3, gold.shape[1]))
    for label, (values, truth) in enumerate(zip(scores.T, _steadied(scores, gold).T, strict=True)):
        order = np.argsort(values)
        below = np.searchsorted(values[order], thresholds[..., label].astype(values.dtype), side="right")
        missed = np.concatenate([[0], np.cumsum(truth[order])])[below]
        hits = (truth.sum() - missed).clip(min=0)
        counts[..., label] = np.stack([hits, len(values) - below - hits, missed], axis=-1)
    over_levels = _smoothed(task.main_score(counts))
    smooth = _smoothed(over_levels.T).T
    # Of equals, as where the labels are told apart without fault, the one in the middle is safest.
    best = np.argwhere(smooth == smooth.max())
    level, slope = best[len(best) // 2]
    return Decision(rule="tuned", thresholds=thresholds[level, slope].tolist())


def _tune_tilt(task: Task, scores: NDArray[Any], gold: Marks) -> Decision:
    """Choose how far to favour rare labels, for texts with one label each."""
    shares = _shares(scores)
    decisions = [Decision(rule=HIGHEST, favour=(shares**-tilt).tolist() if tilt else None) for tilt in TILTS]
    found = _scores_of(decisions, task, scores, gold)
    best = int(_smoothed(found).argmax())
    return decisions[best if found[best] > found[0] + WORTH_A_TILT else 0]


def _tune_one_label(task: Task, scores: NDArray[Any], gold: Marks) -> Decision:
    """Choose how readily to give the label whose F1 is the metric.

    That metric says nothing of the other labels, so among themselves they are decided as usual.
    """
    assert task.usual and task.focus
    usual = tune(task.usual, scores, gold)
    is_focus = np.arange(gold.shape[1]) == task.focus.column

    def shifted(shift: float) -> Decision:
        if usual.thresholds:
            thresholds = np.where(is_focus, round(1 / (1 + np.exp(shift)), 6), usual.thresholds)
            return Decision(rule=usual.rule, thresholds=thresholds.tolist())
        favour = np.where(is_focus, np.exp(shift), 1) * (usual.favour or 1)
        return Decision(rule=usual.rule, favour=favour.tolist())

    decisions = list(map(shifted, SHIFTS))
    smooth = _smoothed(_scores_of(decisions, task, scores, gold))
    best = np.flatnonzero(smooth == smooth.max())
    return decisions[best[np.abs(SHIFTS[best]).argmin()]]  # Of equals, the one that moves least.


def _scores_of(decisions: list[Decision], task: Task, scores: NDArray[Any], gold: Marks) -> Floats:
    """Return the main metric of each decision, on the steadied gold."""
    truth = _steadied(scores, gold)
    counts = []
    for decision in decisions:
        given = decision.apply({"scores": scores})
        hits = (given * truth).sum(axis=0)
        counts.append([hits, given.sum(axis=0) - hits, truth.sum(axis=0) - hits])
    return task.main_score(np.array(counts, dtype=np.float64))


def _steadied(scores: NDArray[Any], gold: Marks) -> Floats:
    """Return how far each row counts as having each label: half by its gold, and half by its score.

    The scores are the model's estimates of the same thing, and have none of the luck of a few hundred rows.
    """
    return (gold + scores.astype(np.float64)) / 2


def _shares(scores: NDArray[Any]) -> Floats:
    """Return each label's mean score. Unlike its share of the gold, that is never 0."""
    return scores.mean(axis=0, dtype=np.float64).clip(1e-4, 1 - 1e-4)


def _smoothed(values: Floats) -> Floats:
    """Average each entry with its two neighbours along the first axis, so that no lucky spike is chosen."""
    padded = np.concatenate([values[:1], values, values[-1:]])
    return (padded[:-2] + padded[1:-1] + padded[2:]) / 3
