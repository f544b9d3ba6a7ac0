"""What held-out rows tell of a model's scores: their calibration, and the cuts at which it abstains."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

from headtohead.files import read_json
from headtohead.inference.abstaining import (
    SUREST,
    Cuts,
    Prediction,
    confidence_of,
    familiarity_of,
    least_confidence,
)

CURVE = "curve.json"
POINTS = 200
DOUBT = 0.05
"""A cut is taken only if its held-out accuracy clears the target by a one-sided interval with this error."""
MOST_LOST = 0.08
"""The largest share of ordinary rows that may be taken for unlike all the classes."""
FAMILIAR_ENOUGH = 2 / 3
"""A text with this share of the median familiarity is always familiar, so clear classes lose few rows."""


def log_odds(scores: NDArray[Any], exclusive: bool) -> NDArray[np.float64]:
    """Return the scores' log odds or, where labels exclude each other, their log probabilities."""
    clipped = scores.astype(np.float64).clip(SUREST, 1 - SUREST)
    return np.log(clipped if exclusive else clipped / (1 - clipped))


class Calibration(BaseModel):
    """Temperature scaling where a text has one label, and Platt scaling where it may have several.

    It changes no answer, as answers come from the scores before it.
    """

    slope: float
    bias: float
    exclusive: bool

    def apply(self, scores: NDArray[Any]) -> NDArray[np.float32]:
        from scipy.special import expit, softmax

        logits = self.slope * log_odds(scores, self.exclusive) + self.bias
        return (softmax(logits, axis=-1) if self.exclusive else expit(logits)).astype(np.float32)


class Point(NamedTuple):
    confidence: float
    answered: int
    """Familiar rows with at least this confidence."""
    right: int


class Unfamiliar(BaseModel):
    """The cut under which a text is unlike all the classes, and the held-out rows that fell under it."""

    usual_scores: list[float] = []
    """Each label's mean score. It is empty if there is no such cut."""
    cut: float = 0
    rows: int = 0
    right: int = 0


class Curve(BaseModel):
    """Accuracy against the number of held-out rows answered."""

    points: list[Point]
    """From the highest cut down. The last point has every row that is familiar."""
    unfamiliar: Unfamiliar = Unfamiliar()

    @classmethod
    def of(cls, confidences: ArrayLike, right: ArrayLike) -> Self:
        """Return the curve of held-out answers, for a model that goes by its confidence alone."""
        sure, hits = np.array(confidences), np.array(right)
        cuts = np.unique(np.quantile(sure, np.linspace(0, 1, POINTS, endpoint=False), method="lower"))
        cuts[0] = 0
        kept = ((float(cut), sure >= cut) for cut in cuts[::-1])
        return cls(points=[Point(cut, int(rows.sum()), int(hits[rows].sum())) for cut, rows in kept])

    @classmethod
    def among_classes(cls, predictions: Sequence[Prediction], right: Sequence[bool]) -> Self:
        """Return the same for a model that first leaves out the texts which are unlike all its classes."""
        sure, hits = np.array(list(map(confidence_of, predictions))), np.array(right)
        usual = np.mean([list(one["scores"].values()) for one in predictions], axis=0).tolist()
        familiarity = np.array([familiarity_of(one, usual) for one in predictions])
        dearest = np.quantile(familiarity, MOST_LOST, method="lower")
        cut = float(min(dearest, FAMILIAR_ENOUGH * np.median(familiarity)))
        lost = familiarity < cut
        unfamiliar = Unfamiliar(usual_scores=usual, cut=cut, rows=lost.sum(), right=hits[lost].sum())
        return cls(points=cls.of(sure[~lost], hits[~lost]).points, unfamiliar=unfamiliar)

    @property
    def every_row(self) -> Point:
        """The held-out rows as a model answers them that never abstains."""
        _, familiar, right = self.points[-1]
        return Point(0, familiar + self.unfamiliar.rows, right + self.unfamiliar.right)

    @cached_property
    def cuts(self) -> Cuts:
        """What abstaining needs of the curve. An accuracy is Clopper and Pearson's lower bound."""
        from scipy.special import betaincinv

        accuracies = [
            (confidence, 100 * float(betaincinv(right, answered - right + 1, DOUBT)))
            for confidence, answered, right in self.points
            if right
        ]
        usual_scores, cut = self.unfamiliar.usual_scores, self.unfamiliar.cut
        return Cuts(accuracies=accuracies, usual_scores=usual_scores, least_familiarity=cut)

    def cut_for(self, accuracy: float) -> Point:
        """Return the cut that answers most rows at this accuracy in percent. It may answer none."""
        least = least_confidence(self.cuts, accuracy)
        return next((point for point in self.points if point.confidence == least), Point(least, 0, 0))


def read_curve(folder: Path) -> Curve | None:
    return Curve.model_validate(read_json(folder / CURVE)) if (folder / CURVE).exists() else None
