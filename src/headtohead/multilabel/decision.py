"""How a method turns its outputs into labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from headtohead.errors import UserError
from headtohead.multilabel import thresholds
from headtohead.multilabel.metrics import Marks
from headtohead.settings.methods import Decide, Fixed, Search

HIGHEST = "highest"
"""The rule for texts with one label each, and for answers."""


class Decision(BaseModel):
    rule: str
    thresholds: list[float] | None = None
    """In label order. None under a rule that needs none."""
    beam: int = 1
    unsearched: list[str] = []
    """Labels that keep a threshold of 0.5, because dev has no example of them."""

    def apply(self, outputs: dict[str, NDArray[Any]]) -> Marks:
        if self.rule == HIGHEST:
            return np.eye(outputs["scores"].shape[1], dtype=bool)[outputs["scores"].argmax(axis=1)]
        if self.thresholds is None:
            if (key := "generated" if self.beam == 1 else f"beam_{self.beam}") not in outputs:
                raise UserError(f"The decoder gave no `{key}`. Let the method decide by search or fixed.")
            return outputs[key]
        return thresholds.above(outputs["scores"], np.array(self.thresholds))


def decide(
    rule: Decide, dev_outputs: dict[str, NDArray[Any]], dev_gold: Marks, labels: list[str]
) -> Decision:
    if isinstance(rule, Search):
        found = thresholds.search(dev_outputs["scores"], dev_gold, rule.steps, rule.window)
        unsearched = [labels[column] for column in np.flatnonzero(~dev_gold.any(axis=0))]
        return Decision(rule=rule.rule, thresholds=found.tolist(), unsearched=unsearched)
    if isinstance(rule, Fixed):
        return Decision(rule=rule.rule, thresholds=[rule.threshold] * len(labels))
    return Decision(rule=rule.rule, beam=rule.beam)
