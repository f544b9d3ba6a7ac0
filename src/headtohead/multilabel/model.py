"""A neural multi-label model: an encoder, a layer fusion and a decoder."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from headtohead.encoders import transformer
from headtohead.encoders.base import Encoder
from headtohead.encoders.tokens import Packed
from headtohead.multilabel.fusion import make_fusion
from headtohead.multilabel.lstm_decoder import LSTMDecoder
from headtohead.multilabel.thre_decoder import ThreDecoder
from headtohead.settings.methods import Neural, fused_layers

HEAD_DROPOUT = 0.1


class MultilabelModel(nn.Module):
    def __init__(self, encoder: Encoder, recipe: Neural, label_shares: Tensor, dropout: float | None) -> None:
        """`label_shares` [labels] is the share of the training rows that has each label."""
        super().__init__()
        p = HEAD_DROPOUT if dropout is None else dropout
        self.encoder = encoder
        self.layers = fused_layers(recipe.fusion)
        self.fusion = make_fusion(recipe.fusion, encoder.width, recipe.head_width)
        self.decoder = (
            LSTMDecoder(encoder.width, recipe.head_width, label_shares, p)
            if recipe.decoder == "lstm"
            else ThreDecoder(encoder.width, label_shares, p)
        )

    def forward(self, batch: tuple[Packed, Tensor]) -> Tensor:
        """The loss of texts with their marks [texts, labels], summed over the texts."""
        tokens, marks = batch
        return self.decoder(*self._encode(tokens), marks)

    def predict(self, tokens: Packed) -> dict[str, Tensor]:
        return self.decoder.predict(*self._encode(tokens))

    def _encode(self, tokens: Packed) -> tuple[Tensor, Any, Packed]:
        encoded = self.encoder(tokens, self.layers, summary_only=not self.decoder.reads_tokens)
        return self.fusion(encoded.summary), self.fusion(encoded.states) if encoded.states else None, tokens

    def head(self) -> nn.Module:
        return nn.ModuleDict({"fusion": self.fusion, "decoder": self.decoder})

    def size(self) -> int:
        """The number of parameters in a saved model."""
        return sum(
            weight.numel() for part in (self.encoder.model, self.head()) for weight in part.parameters()
        )


def save(model: MultilabelModel, tokenizer: Any, folder: Path) -> None:
    transformer.save(model.encoder, tokenizer, folder / "encoder")
    save_file(model.head().state_dict(), folder / "head.safetensors")


def load(folder: Path, recipe: Neural, labels: int, device: torch.device) -> tuple[MultilabelModel, Any]:
    encoder = transformer.load_encoder(folder / "encoder", device)
    model = MultilabelModel(encoder, recipe, torch.zeros(labels), None)
    model.head().load_state_dict(load_file(folder / "head.safetensors"))
    return model.to(device).eval(), transformer.load_tokenizer(folder / "encoder")
