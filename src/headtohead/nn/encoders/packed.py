"""The BERT and RoBERTa families without padding: every matrix product is on real tokens."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad
from torch.utils.checkpoint import checkpoint

from headtohead.nn.encoders.attention import attend, attend_from_summary
from headtohead.nn.encoders.base import Encoded, Encoder
from headtohead.nn.encoders.dropout import dropout
from headtohead.nn.encoders.products import project, takes_fp32_to_onednn
from headtohead.nn.encoders.tokens import Packed, Tokenized

ROBERTA_FAMILY = ("roberta", "xlm-roberta", "camembert")
CPU_ROWS = 768
"""In prediction, this many tokens at a time pass a feed-forward, whose wide middle takes most memory."""
ONEDNN_ROWS = 32
"""Where oneDNN multiplies, a batch is filled up to a multiple of this many tokens.

It compiles a kernel for each new shape, which takes longer than the matrix product does, and keeps it.
"""


def can_pack(config: Any) -> bool:
    """Say whether `PackedEncoder` computes the same as a Transformers model with this config."""
    return (
        config.model_type in ("bert", *ROBERTA_FAMILY)
        and not getattr(config, "is_decoder", False)
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
    )


def _filler_needed(tokens: Packed) -> int:
    """Return how many tokens, which nothing reads, round the batch up to a shape that was seen before."""
    if not (torch.is_autocast_enabled("cpu") or takes_fp32_to_onednn(tokens.ids.device)):
        return 0
    rounded_up = math.ceil(len(tokens.ids) / ONEDNN_ROWS) * ONEDNN_ROWS
    return rounded_up - len(tokens.ids)


class PackedEncoder(Encoder):
    pads = False
    row_of_token: Tensor
    """[vocabulary]: each token's row in `trained_rows`, or -1 if it doesn't occur in training."""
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
        """Set the mode. Leaving training mode writes the trained embeddings back into the model's table."""
        if not mode and self.trained_rows is not None:
            table = self.model.embeddings.word_embeddings.weight
            table[self.token_of_row] = self.trained_rows.weight.detach()
        return super().train(mode)

    def forward(self, tokens: Packed, layers: int = 1, summary_only: bool = False) -> Encoded:
        filler = _filler_needed(tokens)
        if not filler:
            return self._encode(tokens, layers, summary_only)
        filled = self._encode(tokens.with_filler(filler), layers, summary_only)
        texts = len(tokens.lengths)
        return Encoded([x[:texts] for x in filled.summary], [x[:-filler] for x in filled.states])

    def through(self, layers: slice, tokens: Packed, entering: Tensor | None = None) -> Tensor:
        """Run only some of the layers, and return the states [tokens, width] after the last of them.

        Unless they start with the first layer, `entering` must hold the states that go into them.
        """
        filler = _filler_needed(tokens)
        filled = tokens.with_filler(filler) if filler else tokens
        x = self._embed(filled) if entering is None else pad(entering, (0, 0, 0, filler))
        for layer in self.model.encoder.layer[layers]:
            x = self._run(layer, x, filled, narrow=False)
        return x[: len(tokens.ids)]

    def _encode(self, tokens: Packed, layers: int, summary_only: bool) -> Encoded:
        starts = tokens.offsets[:-1]
        stack = self.model.encoder.layer
        x = self._embed(tokens)
        summary, states = [], []
        for number, layer in enumerate(stack, start=1):
            # If only the summary is wanted, the last layer needn't compute the other tokens.
            # A GPU waits for Python and not for arithmetic, so there the extra calls would cost more.
            narrow = summary_only and number == len(stack) and not x.is_cuda
            x = self._run(layer, x, tokens, narrow)
            if number > len(stack) - layers:
                summary.append(x if narrow else x[starts])
                if not summary_only:
                    states.append(x)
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
        segment_table = tables.token_type_embeddings
        if tokens.segments is not None and segment_table.num_embeddings > 1:
            segments = segment_table(tokens.segments)
        else:
            segments = segment_table.weight[0]
        x = tables.LayerNorm(words + segments + places)
        return dropout(x, self._rate(tables.dropout))

    def _layer(self, layer: Any, x: Tensor, tokens: Packed, narrow: bool) -> Tensor:
        """Run a layer on [tokens, width]. If `narrow`, give only each text's first token: [texts, width]."""
        x = self._attention(layer, x, tokens, narrow)
        if torch.is_grad_enabled() or x.device.type != "cpu":
            return self._feed_forward(layer, x)
        chunks = x.chunk(math.ceil(len(x) / CPU_ROWS))
        return torch.cat([self._feed_forward(layer, chunk) for chunk in chunks])

    def _feed_forward(self, layer: Any, x: Tensor) -> Tensor:
        middle = layer.intermediate.intermediate_act_fn(project(layer.intermediate.dense, x))
        return self._add_and_norm(layer.output, middle, x)

    def _attention(self, layer: Any, x: Tensor, tokens: Packed, narrow: bool) -> Tensor:
        """Run a layer's attention block.

        As a method of its own, it frees its tensors in prediction before the feed-forward makes others.
        """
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
        """Return each projection as [tokens, heads, head width]. On a GPU, one product computes them all."""
        if not x.is_cuda:
            return [project(one, x).unflatten(1, (self.heads, -1)) for one in projections]
        weight = torch.cat([one.weight for one in projections])
        bias = torch.cat([one.bias for one in projections])
        return linear(x, weight, bias).unflatten(1, (len(projections), self.heads, -1)).unbind(1)

    def _add_and_norm(self, block: Any, x: Tensor, residual: Tensor) -> Tensor:
        return block.LayerNorm(dropout(project(block.dense, x), self._rate(block.dropout)) + residual)
