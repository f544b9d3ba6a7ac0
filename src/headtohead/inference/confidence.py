"""How sure a model is of an answer, and how sure it must be for its answers to reach a given accuracy."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from headtohead.files import read_json

CURVE = "curve.json"
POINTS = 200
DOUBT = 0.05
"""A cut is taken only if its held-out accuracy clears the target by a one-sided interval with this error."""
SUREST = 1e-6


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


def confidence_of(prediction: Mapping[str, Any]) -> float:
    """Return the model's probability that its whole answer is right."""
    if "scores" not in prediction:
        return prediction["score"]
    if "label" in prediction:
        return prediction["scores"][prediction["label"]]
    given = set(prediction["labels"])
    return math.prod(score if label in given else 1 - score for label, score in prediction["scores"].items())


def abstaining(prediction: Mapping[str, Any], cut: float) -> dict[str, Any]:
    """Return the prediction with its confidence added, and with no answer if that is under the cut."""
    confidence, result = confidence_of(prediction), dict(prediction)
    if confidence < cut:
        for key in prediction.keys() - {"scores", "score"}:
            result[key] = None
    return result | {"confidence": float(f"{confidence:.6g}")}


class Point(NamedTuple):
    confidence: float
    answered: int
    """Rows with at least this confidence."""
    right: int


class Curve(BaseModel):
    """Accuracy against the number of held-out rows answered."""

    points: list[Point]
    """From the highest cut down. The last point has every row."""

    @classmethod
    def of(cls, confidences: Sequence[float], right: Sequence[bool]) -> Self:
        sure, hits = np.array(confidences), np.array(right)
        cuts = np.unique(np.quantile(sure, np.linspace(0, 1, POINTS, endpoint=False), method="lower"))
        cuts[0] = 0
        kept = ((float(cut), sure >= cut) for cut in cuts[::-1])
        return cls(points=[Point(cut, int(rows.sum()), int(hits[rows].sum())) for cut, rows in kept])

    def cut_for(self, accuracy: float) -> Point:
        """Return the cut that answers most rows at this accuracy in percent. It may answer none."""
        from scipy.special import betaincinv

        for point in reversed(self.points):
            # Clopper and Pearson's lower bound.
            low = betaincinv(point.right, point.answered - point.right + 1, DOUBT) if point.right else 0
            if 100 * low >= accuracy:
                return point
        return Point(math.inf, 0, 0)


def read_curve(folder: Path) -> Curve | None:
    return Curve.model_validate(read_json(folder / CURVE)) if (folder / CURVE).exists() else None
