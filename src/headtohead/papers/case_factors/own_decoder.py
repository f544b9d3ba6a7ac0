"""A researcher's own decoder, which sees padded tensors and nothing of ours."""

from typing import Any

from torch import Tensor, nn

from headtohead.errors import UserError
from headtohead.nn.encoders.tokens import Packed
from headtohead.nn.own_classes import build, check_shape


class OwnDecoder(nn.Module):
    reads_tokens = True

    def __init__(self, name: str, width: int, label_shares: Tensor, options: dict[str, Any]) -> None:
        super().__init__()
        self.name, self.labels = name, len(label_shares)
        self.own = build(name, width, label_shares.float(), **options)
        if not callable(getattr(self.own, "predict", None)):
            raise UserError(f"{name} should have a method `predict(summary, states, mask)`.")

    def forward(self, summary: Tensor, states: Tensor, tokens: Packed, marks: Tensor) -> Tensor:
        losses = self.own(summary, tokens.pad(states), tokens.mask, marks)
        check_shape(self.name, "a loss for each text,", losses, (len(marks),))
        return losses.float().sum()

    def predict(self, summary: Tensor, states: Tensor, tokens: Packed) -> dict[str, Tensor]:
        given = self.own.predict(summary, tokens.pad(states), tokens.mask)
        if not isinstance(given, dict):
            given = {"scores": given}
        shape = (len(summary), self.labels)
        check_shape(self.name, "`scores`", given.get("scores"), shape)
        if ((given["scores"] < 0) | (given["scores"] > 1)).any():
            raise UserError(f"{self.name} should give `scores` from 0 to 1. Take the sigmoid of logits.")
        outputs = {"scores": given["scores"].float()}
        if "generated" in given:
            check_shape(self.name, "`generated`", given["generated"], shape)
            outputs["generated"] = given["generated"].bool()
        return outputs
