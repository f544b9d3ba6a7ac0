"""The BERT and RoBERTa families without padding: every matrix product is on real tokens."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad
from torch.utils.checkpoint import checkpoint

from headtohead.encoders.attention import attend, attend_from_summary
from headtohead.encoders.base import Encoded, Encoder
from headtohead.encoders.dropout import dropout
from headtohead.encoders.tokens import Packed, Tokenized

ROBERTA_FAMILY = ("roberta", "xlm-roberta", "camembert")
CPU_ROWS = 768
"""Tokens at a time through a feed-forward in prediction, whose wide middle sets the peak memory."""
HALF_PRECISION_ROWS = 32
"""In half precision a CPU compiles a kernel for each new shape, which takes longer than the product does."""


def can_pack(config: Any) -> bool:
    return (
        config.model_type in ("bert", *ROBERTA_FAMILY)
        and not getattr(config, "is_decoder", False)
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
    )


def _filler(tokens: Packed) -> int:
    """How many tokens, which nothing reads, round the batch up to a shape that has been seen before."""
    return -len(tokens.ids) % HALF_PRECISION_ROWS * torch.is_autocast_enabled("cpu")


class PackedEncoder(Encoder):
    pads = False
    row_of_token: Tensor
    token_of_row: Tensor

    def __init__(self, model: Any) -> None:
        super().__init__(model, model.config.hidden_size)
        config = model.config
        self.heads: int = config.num_attention_heads
        self.first_position: int = config.pad_token_id + 1 if config.model_type in ROBERTA_FAMILY else 0
        self.recompute = False
        self.trained_rows: nn.Embedding | None = None

    def prepare_training(self, texts: Tokenized, *, gradient_checkpointing: bool) -> None:
        """Train only the embeddings of tokens that occur.

        The others get no gradient and embeddings don't decay, so the result is the same. They are
        a third of a 4-layer BERT's weights, which the optimizer would otherwise visit at every step.
        """
        self.recompute = gradient_checkpointing
        table = self.model.embeddings.word_embeddings.weight.requires_grad_(False)
        tokens = torch.from_numpy(np.unique(texts.ids)).long().to(table.device)
        rows = torch.full((len(table),), -1, device=table.device)
        rows[tokens] = torch.arange(len(tokens), device=table.device)
        self.register_buffer("token_of_row", tokens, persistent=False)
        self.register_buffer("row_of_token", rows, persistent=False)
        self.trained_rows = nn.Embedding.from_pretrained(table[tokens], freeze=False)

    def train(self, mode: bool = True) -> Self:
        """Leaving training mode writes the trained rows back, so that the model is whole again."""
        if not mode and self.trained_rows is not None:
            table = self.model.embeddings.word_embeddings.weight
            table[self.token_of_row] = self.trained_rows.weight.detach()
        return super().train(mode)

    def forward(self, tokens: Packed, layers: int = 1, summary_only: bool = False) -> Encoded:
        if not (spare := _filler(tokens)):
            return self._encode(tokens, layers, summary_only)
        filled, texts = self._encode(tokens.with_filler(spare), layers, summary_only), len(tokens.lengths)
        return Encoded([x[:texts] for x in filled.summary], [x[:-spare] for x in filled.states])

    def through(self, layers: slice, tokens: Packed, entering: Tensor | None = None) -> Tensor:
        """[tokens, width] after some of the layers. Unless they are the first, give what enters them."""
        filled = tokens.with_filler(spare) if (spare := _filler(tokens)) else tokens
        x = self._embed(filled) if entering is None else pad(entering, (0, 0, 0, spare))
        for layer in self.model.encoder.layer[layers]:
            x = self._run(layer, x, filled, narrow=False)
        return x[: len(tokens.ids)]

    def _encode(self, tokens: Packed, layers: int, summary_only: bool) -> Encoded:
        starts = tokens.offsets[:-1]
        stack = self.model.encoder.layer
        x = self._embed(tokens)
        summary, states = [], []
        for to_go, layer in zip(reversed(range(len(stack))), stack, strict=True):
            # Nothing reads the other tokens after the last layer.
            # A GPU waits for Python and not for arithmetic, so there the extra calls would cost more.
            narrow = summary_only and to_go == 0 and not x.is_cuda
            x = self._run(layer, x, tokens, narrow)
            if to_go < layers:
                summary.append(x if narrow else x[starts])
                states += [] if summary_only else [x]
        return Encoded(summary, states)

    def _run(self, layer: Any, x: Tensor, tokens: Packed, narrow: bool) -> Tensor:
        if self.recompute and self.training:
            return checkpoint(self._layer, layer, x, tokens, narrow, use_reentrant=False)
        return self._layer(layer, x, tokens, narrow)

    def _rate(self, module: nn.Dropout) -> float:
        return module.p if self.training else 0.0

    def _embed(self, tokens: Packed) -> Tensor:
        tables = self.model.embeddings
        if self.training and self.trained_rows is not None:
            words = self.trained_rows(self.row_of_token[tokens.ids])
        else:
            words = tables.word_embeddings(tokens.ids)
        places = tables.position_embeddings(tokens.positions + self.first_position)
        kinds = tables.token_type_embeddings
        paired = tokens.segments is not None and kinds.num_embeddings > 1
        x = tables.LayerNorm(words + (kinds(tokens.segments) if paired else kinds.weight[0]) + places)
        return dropout(x, self._rate(tables.dropout))

    def _layer(self, layer: Any, x: Tensor, tokens: Packed, narrow: bool) -> Tensor:
        """[tokens, width] to the same, or to [texts, width] if `narrow`."""
        x = self._attention(layer, x, tokens, narrow)
        if torch.is_grad_enabled() or x.device.type != "cpu":
            return self._feed_forward(layer, x)
        return torch.cat([self._feed_forward(layer, rows) for rows in x.chunk(-(-len(x) // CPU_ROWS))])

    def _feed_forward(self, layer: Any, x: Tensor) -> Tensor:
        return self._add_and_norm(layer.output, layer.intermediate(x), x)

    def _attention(self, layer: Any, x: Tensor, tokens: Packed, narrow: bool) -> Tensor:
        """On its own, so that prediction frees these tensors before the feed-forward makes its own."""
        attention = layer.attention.self
        p = self._rate(attention.dropout)
        # Autocast would cast the input again for each of its three projections.
        kind = x.device.type
        inputs = x.to(torch.get_autocast_dtype(kind)) if torch.is_autocast_enabled(kind) else x
        if narrow:
            x = x[tokens.offsets[:-1]]
            query = attention.query(x).unflatten(1, (self.heads, -1))
            context = attend_from_summary(query, inputs, attention.key, attention.value, tokens, p)
        else:
            query, key, value = self._project([attention.query, attention.key, attention.value], inputs)
            context = attend(query, key, value, tokens, p)
        return self._add_and_norm(layer.attention.output, context.flatten(1), x)

    def _project(self, projections: list[nn.Linear], x: Tensor) -> Sequence[Tensor]:
        """Each [tokens, heads, head width]. On a GPU one product takes the place of three."""
        if not x.is_cuda:
            return [project(x).unflatten(1, (self.heads, -1)) for project in projections]
        weight, bias = (
            torch.cat([one.weight for one in projections]),
            torch.cat([one.bias for one in projections]),
        )
        return linear(x, weight, bias).unflatten(1, (len(projections), self.heads, -1)).unbind(1)

    def _add_and_norm(self, block: Any, x: Tensor, residual: Tensor) -> Tensor:
        return block.LayerNorm(dropout(block.dense(x), self._rate(block.dropout)) + residual)
