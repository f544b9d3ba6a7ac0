"""A neural multi-label model: an encoder, a layer fusion and a decoder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_model
from torch import Tensor, nn

from headtohead.nn.encoders.base import Encoder
from headtohead.nn.encoders.saving import save_weights
from headtohead.nn.encoders.tokens import Packed, Tokenizer
from headtohead.nn.training.weights import class_weights
from headtohead.papers.case_factors.fusion import make_fusion
from headtohead.papers.case_factors.kinds import Neural, fused_layers
from headtohead.papers.case_factors.lstm_decoder import LSTMDecoder
from headtohead.papers.case_factors.own_decoder import OwnDecoder
from headtohead.papers.case_factors.thre_decoder import ThreDecoder

HEAD_DROPOUT = 0.1


def make_decoder(
    recipe: Neural, width: int, label_shares: Tensor, p: float, pooler: nn.Linear | None = None
) -> Any:
    weights = class_weights(label_shares, recipe.class_weights)
    if recipe.decoder == "thre":
        return ThreDecoder(width, label_shares, weights, p, pooler)
    if recipe.decoder == "lstm":
        return LSTMDecoder(width, recipe.head_width, label_shares, weights, p, recipe.loss)
    return OwnDecoder(recipe.decoder, width, label_shares, recipe.options)


class MultilabelModel(nn.Module):
    def __init__(
        self,
        encoder: Encoder,
        recipe: Neural,
        label_shares: Tensor,
        dropout: float | None,
        pooler: nn.Linear | None = None,
    ) -> None:
        """Put a new fusion and a new decoder on the encoder.

        `label_shares` [labels] is the share of the training rows that has each label. `pooler` takes the
        place of the one that the `thre` decoder would start.
        """
        super().__init__()
        self.encoder = encoder
        self.layers = fused_layers(recipe.fusion)
        self.fusion = make_fusion(recipe.fusion, encoder.width, recipe.head_width)
        p = HEAD_DROPOUT if dropout is None else dropout
        self.decoder = make_decoder(recipe, encoder.width, label_shares, p, pooler)
        self.own_loss: nn.Module | None = None
        """Set before training, it takes the place of the decoder's loss."""

    def forward(self, batch: tuple[Packed, Tensor]) -> Tensor:
        """Return the loss of texts with their marks [texts, labels], summed over the texts."""
        tokens, marks = batch
        if self.own_loss is not None:
            return self.own_loss(self.decoder.label_logits(*self._encode(tokens), marks), marks)
        return self.decoder(*self._encode(tokens), marks)

    def predict(self, tokens: Packed, beams: Sequence[int] = ()) -> dict[str, Tensor]:
        """Return the decoder's outputs, and as `beam_N` the labels that a beam of each width finds."""
        encoded = self._encode(tokens)
        searched = {f"beam_{width}": self.decoder.search(*encoded, width) for width in beams}
        return self.decoder.predict(*encoded) | searched

    def _encode(self, tokens: Packed) -> tuple[Tensor, Any, Packed]:
        """Return what every decoder reads: the fused summary, the fused states if needed, and the batch."""
        encoded = self.encoder(tokens, self.layers, summary_only=not self.decoder.reads_tokens)
        summary = self.fusion(encoded.summary)
        states = self.fusion(encoded.states) if encoded.states else None
        return summary, states, tokens

    def head(self) -> nn.Module:
        """Return all that lies above the encoder, as it is saved."""
        return nn.ModuleDict({"fusion": self.fusion, "decoder": self.decoder})


def save(model: MultilabelModel, tokenizer: Tokenizer, folder: Path) -> None:
    model.encoder.save(folder / "encoder")
    tokenizer.save(folder / "encoder")
    save_weights(model.head(), folder / "head.safetensors")


def load(folder: Path, encoder: Encoder, recipe: Neural, label_shares: list[float]) -> MultilabelModel:
    model = MultilabelModel(encoder, recipe, torch.tensor(label_shares, dtype=torch.float64), None)
    load_model(model.head(), folder / "head.safetensors")
    return model.eval()
