"""How a method turns its outputs into labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from headtohead.data.prepared import Marks
from headtohead.errors import UserError
from headtohead.scoring.task import Floats

HIGHEST = "highest"
"""The rule for texts with one label each, and for answers."""


def above(scores: NDArray[np.floating], thresholds: Floats) -> Marks:
    """Apply the rule `p > t` in the precision of the scores, so that a score of 0.3 is not above 0.3."""
    return scores > thresholds.astype(scores.dtype)


class Decision(BaseModel):
    rule: str
    thresholds: list[float] | None = None
    """In label order. None under a rule that needs none."""
    favour: list[float] | None = Field(default=None, exclude_if=lambda favour: favour is None)
    """With one label a text: each score is multiplied by its label's number before the highest is taken."""
    beam: int = 1
    unsearched: list[str] = []
    """Labels that keep a threshold of 0.5, because dev has no example of them."""

    def apply(self, outputs: dict[str, NDArray[Any]]) -> Marks:
        if self.rule == HIGHEST:
            scores = outputs["scores"]
            if self.favour:
                scores = scores * np.array(self.favour, scores.dtype)
            return np.arange(scores.shape[1]) == scores.argmax(axis=1, keepdims=True)
        if self.thresholds is None:
            key = "generated" if self.beam == 1 else f"beam_{self.beam}"
            if key not in outputs:
                raise UserError(f"The decoder gave no `{key}`. Let the method decide by search or fixed.")
            return outputs[key]
        return above(outputs["scores"], np.array(self.thresholds))
