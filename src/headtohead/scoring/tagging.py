"""IOB2 tags for stop phrases, and the figures that come from a model's saved outputs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

TAGS = "OBI"
OUTSIDE, BEGIN, INSIDE = range(3)


class PhraseFigures(BaseModel):
    tagging: dict[str, dict[str, float]]
    """By split: precision, recall and f1 on whole spans. Empty for a model that doesn't tag."""
    attention: list[float]
    """By layer: what a stop-phrase token receives, as a mean over the test texts that the model got right."""


def spans(tags: NDArray[Any]) -> NDArray[np.int64]:
    """Return each phrase in the tags [texts, tokens] as one number, made of its place and its length.

    An I that follows no B is in no phrase, which is the strict reading of IOB2.
    """
    # An O after each text keeps a phrase from running on into the next.
    flat = np.pad(tags, ((0, 0), (0, 1))).ravel()
    starts, breaks = np.flatnonzero(flat == BEGIN), np.flatnonzero(flat != INSIDE)
    ends = breaks[np.searchsorted(breaks, starts, side="right")]
    lengths = ends - starts
    return starts * (tags.shape[1] + 1) + lengths


def span_scores(gold: NDArray[Any], predicted: NDArray[Any]) -> dict[str, float]:
    """Return precision, recall and F1 on whole phrases, from 0 to 100."""
    wanted, given = spans(gold), spans(predicted)
    hits = len(np.intersect1d(wanted, given, assume_unique=True))
    wholes = {"precision": len(given), "recall": len(wanted), "f1": (len(given) + len(wanted)) / 2}
    return {name: 100 * hits / whole if whole else 0.0 for name, whole in wholes.items()}


def phrase_figures(
    dev: dict[str, NDArray[Any]], test: dict[str, NDArray[Any]], right: NDArray[np.bool_]
) -> PhraseFigures | None:
    """Return the figures of a model's outputs, or None if its texts weren't tagged with phrases.

    `right` marks the test texts that the model classified rightly.
    """
    if "gold_tags" not in test:
        return None
    splits = {"dev": dev, "test": test} if "tags" in test else {}
    counted = right & test["gold_tags"].any(axis=1)
    return PhraseFigures(
        tagging={
            name: span_scores(outputs["gold_tags"], outputs["tags"]) for name, outputs in splits.items()
        },
        attention=test["attention"][counted].mean(axis=0).tolist() if counted.any() else [],
    )
