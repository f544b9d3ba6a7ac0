"""The paper's threshold search: per label, the middle of the best window of dev F1."""

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from headtohead.multilabel.metrics import Floats, Marks

UNSEARCHED = 0.5
"""For a label with no dev example, whose curve is flat and would give the lowest threshold."""


def above(scores: NDArray[np.floating], thresholds: Floats) -> Marks:
    """The rule `p > t`, in the precision of the scores: there a score of 0.3 is not above 0.3."""
    return scores > thresholds.astype(scores.dtype)


def search_label(scores: NDArray[np.floating], gold: Marks, steps: int = 100, window: int = 10) -> float:
    """One label's threshold, from its dev `scores` and `gold`, each [items]."""
    if not gold.any():
        return UNSEARCHED
    t = np.arange(steps) / steps
    predicted = above(scores[:, None], t)
    hits, guesses = predicted[gold].sum(axis=0), predicted.sum(axis=0)
    # Exact fractions, so that rounding never decides between windows that tie.
    f = [Fraction(2 * int(tp), int(guessed + gold.sum())) for tp, guessed in zip(hits, guesses, strict=True)]
    s = [sum(f[k : k + window]) for k in range(steps - window)]
    z = s.index(max(s))
    return float(t[z + window // 2])


def search(scores: NDArray[np.floating], gold: Marks, steps: int = 100, window: int = 10) -> Floats:
    """[labels], from [items, labels]."""
    return np.array([search_label(p, y, steps, window) for p, y in zip(scores.T, gold.T, strict=True)])
