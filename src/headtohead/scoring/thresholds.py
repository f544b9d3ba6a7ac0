"""The paper's threshold search: per label, the middle of the best window of dev F1."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headtohead.data.prepared import Marks
from headtohead.scoring.decision import Decision, above
from headtohead.scoring.rules import Fixed, Generated, Search
from headtohead.scoring.task import Floats

UNSEARCHED = 0.5
"""The threshold of a label with no dev example. Its curve is flat, and would give the lowest one."""


def search_label(scores: NDArray[np.floating], gold: Marks, steps: int = 100, window: int = 10) -> float:
    """Return one label's threshold, from its dev `scores` and `gold`, each [items].

    As in the paper, `f` is the F1 at each threshold `t`, `s` is its sum over each window of thresholds,
    and `z` is the first window with the highest sum.
    """
    if not gold.any():
        return UNSEARCHED
    t = np.arange(steps) / steps
    predicted = above(scores[:, None], t)
    hits, guesses = predicted[gold].sum(axis=0), predicted.sum(axis=0)
    # F1 over a common denominator, in whole numbers, so that rounding never decides between windows that tie.
    sizes = (guesses + gold.sum()).tolist()
    common = math.lcm(*sizes)
    f = [2 * tp * (common // size) for tp, size in zip(hits.tolist(), sizes, strict=True)]
    s = [sum(f[k : k + window]) for k in range(steps - window)]
    z = s.index(max(s))
    return float(t[z + window // 2])


def search(scores: NDArray[np.floating], gold: Marks, steps: int = 100, window: int = 10) -> Floats:
    """Return each label's threshold, from `scores` and `gold`, each [items, labels]."""
    return np.array([search_label(p, y, steps, window) for p, y in zip(scores.T, gold.T, strict=True)])


def decide(
    rule: Search | Fixed | Generated, dev_outputs: dict[str, NDArray[Any]], dev_gold: Marks, labels: list[str]
) -> Decision:
    """Turn a method's rule into a decision, searching the thresholds on dev if the rule asks for that."""
    if isinstance(rule, Search):
        found = search(dev_outputs["scores"], dev_gold, rule.steps, rule.window)
        unsearched = [labels[column] for column in np.flatnonzero(~dev_gold.any(axis=0))]
        return Decision(rule=rule.rule, thresholds=found.tolist(), unsearched=unsearched)
    if isinstance(rule, Fixed):
        return Decision(rule=rule.rule, thresholds=[rule.threshold] * len(labels))
    return Decision(rule=rule.rule, beam=rule.beam)
