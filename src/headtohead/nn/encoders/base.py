"""What a head may expect of any encoder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from headtohead.nn.encoders.tokens import Packed, Tokenized


@dataclass(frozen=True)
class Encoded:
    """What an encoder gives. Each list has a tensor for each layer that was asked for, the last one last."""

    summary: list[Tensor]
    """Each [texts, width]: the state of the summary token, such as `[CLS]`."""
    states: list[Tensor]
    """Each [tokens, width], packed like the input. Empty when only the summary was asked for."""


class Encoder(nn.Module):
    """A wrapper that runs `model` on packed texts, with that model's own weights."""

    pads: bool
    """Whether a batch costs as much as if every text were its longest, so that lengths should be grouped."""

    def __init__(self, model: Any, width: int) -> None:
        super().__init__()
        self.model, self.width = model, width

    def forward(self, tokens: Packed, layers: int = 1, summary_only: bool = False) -> Encoded:
        """Encode the texts, and return what the last `layers` layers give."""
        raise NotImplementedError

    def prepare_training(self, texts: Tokenized, *, gradient_checkpointing: bool) -> None:
        """Get ready to train on these texts. It is called once, before the optimizer is made."""

    def pretrained_pooler(self) -> nn.Linear | None:
        """Return the dense layer of the model's pooler, `tanh(W h + b)`, or None if it has no trained one."""
        pooler = getattr(self.model, "pooler", None)
        # BERT and RoBERTa keep the layer and its activation in a module, and ALBERT has them side by side.
        dense = getattr(pooler, "dense", pooler)
        activation = getattr(pooler, "activation", None) or getattr(self.model, "pooler_activation", None)
        if not (isinstance(dense, nn.Linear) and isinstance(activation, nn.Tanh)):
            return None
        # Where a checkpoint has no weights for the pooler, Transformers starts one whose biases are all 0.
        return dense if dense.bias.any() else None

    def save(self, folder: Path) -> None:
        """Save the model. A Transformer's folder is one that plain `from_pretrained` loads."""
        from transformers.utils import logging

        logging.disable_progress_bar()
        self.eval().model.save_pretrained(folder)
