"""What a head may expect of any encoder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from headtohead.encoders.tokens import Packed, Tokenized


@dataclass(frozen=True)
class Encoded:
    """The last few layers, the final one last."""

    summary: list[Tensor]
    """Each [texts, width]: the state of the summary token, such as `[CLS]`."""
    states: list[Tensor]
    """Each [tokens, width], packed like the input. Empty when only the summary was asked for."""


class Encoder(nn.Module):
    """Runs a model, whose weights it shares, on packed texts."""

    pads: bool
    """Whether a batch costs as much as if every text were its longest, so that lengths should be grouped."""

    def __init__(self, model: Any, width: int) -> None:
        super().__init__()
        self.model, self.width = model, width

    def forward(self, tokens: Packed, layers: int = 1, summary_only: bool = False) -> Encoded:
        raise NotImplementedError

    def prepare_training(self, texts: Tokenized, *, gradient_checkpointing: bool) -> None:
        """Called once, before the optimizer is made, with every token that it will be trained on."""

    def save(self, folder: Path) -> None:
        """For a Transformer, a folder that plain `from_pretrained` loads."""
        from transformers.utils import logging

        logging.disable_progress_bar()
        self.eval().model.save_pretrained(folder)
