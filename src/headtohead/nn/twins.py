"""The encoders' twin on padded tensors, which the twins of whole models build on.

A twin shares a network's weights, and computes the same without the Python loops that no ONNX graph can hold.
"""

from typing import Any

import torch
from torch import Tensor

from headtohead.nn.encoders.base import Encoded, Encoder
from headtohead.nn.encoders.packed import PackedEncoder
from headtohead.nn.encoders.padded import XLNET_SUMMARY_SEGMENT, PaddedEncoder


def encode(
    encoder: Encoder,
    ids: Tensor,
    mask: Tensor,
    segments: Tensor | None = None,
    *,
    layers: int = 1,
    summary_only: bool = False,
) -> Encoded:
    """Encode ids of [texts, tokens], padded on the right. The states are [texts, tokens, width]."""
    if isinstance(encoder, PackedEncoder):
        states = _bert(encoder, ids, mask, segments, summary_only)[-layers:]
        return Encoded([x[:, 0] for x in states], [] if summary_only else states)
    assert isinstance(encoder, PaddedEncoder)
    last = mask.sum(dim=1, keepdim=True) - 1
    summary = last if encoder.summary_last else torch.zeros_like(last)
    states = _any_other(encoder.model, ids, mask, segments, summary, layers)
    summaries = [x.gather(1, summary[..., None].expand(-1, 1, encoder.width))[:, 0] for x in states]
    return Encoded(summaries, [] if summary_only else states)


def _bert(
    encoder: PackedEncoder, ids: Tensor, mask: Tensor, segments: Tensor | None, summary_only: bool
) -> list[Tensor]:
    """Return every layer's states. With `summary_only`, the last layer computes the first token alone."""
    tables, stack = encoder.model.embeddings, encoder.model.encoder.layer
    kinds = tables.token_type_embeddings
    kind = kinds(segments) if segments is not None and kinds.num_embeddings > 1 else kinds.weight[0]
    places = tables.position_embeddings(torch.arange(ids.shape[1]) + encoder.first_position)
    states = [tables.LayerNorm(tables.word_embeddings(ids) + kind + places)]
    barred = torch.where(mask, 0.0, -torch.inf)[:, None]
    for layer in stack:
        x, narrow = states[-1], summary_only and layer is stack[-1]
        attend = _attend_from_first if narrow else _attend
        context = attend(layer.attention.self, x, barred, encoder.heads)
        x = layer.attention.output(context, x[:, :1] if narrow else x)
        states.append(layer.output(layer.intermediate(x), x))
    return states


def _attend(attention: Any, x: Tensor, barred: Tensor, heads: int) -> Tensor:
    """Attend from every token of [texts, tokens, width]. `barred` [texts, 1, tokens] is −∞ at the padding."""
    projections = (attention.query, attention.key, attention.value)
    q, k, v = (project(x).unflatten(2, (heads, -1)).transpose(1, 2) for project in projections)
    weights = ((q * q.shape[-1] ** -0.5) @ k.mT + barred[:, None]).softmax(dim=3)
    return (weights @ v).transpose(1, 2).flatten(2)


def _attend_from_first(attention: Any, x: Tensor, barred: Tensor, heads: int) -> Tensor:
    """Attend from the first token alone, from [texts, tokens, width] to [texts, 1, width].

    As in `attend_from_summary`, the projections of the keys and values move to the single query. No product
    spans several texts, so a text's result is the same in every batch, to the last bit.
    """
    wk, wv = (project.weight.unflatten(0, (heads, -1)) for project in (attention.key, attention.value))
    q = attention.query(x[:, :1]).unflatten(2, (heads, -1)).transpose(1, 2)  # [texts, heads, 1, head width]
    probes = ((q * q.shape[-1] ** -0.5) @ wk)[:, :, 0]  # [texts, heads, width]
    mixed = (probes @ x.mT + barred).softmax(dim=2) @ x  # [texts, heads, width]
    return (mixed[:, :, None] @ wv.mT).flatten(1)[:, None] + attention.value.bias


def _any_other(
    model: Any, ids: Tensor, mask: Tensor, segments: Tensor | None, summary: Tensor, layers: int
) -> list[Tensor]:
    """Return the last layers' states, through the model's own forward pass."""
    config = model.config
    inputs = {
        "input_ids": ids.where(mask, getattr(config, "pad_token_id", 0) or 0),
        "attention_mask": mask.long(),
    }
    if config.model_type == "xlnet":
        kinds = torch.zeros_like(ids) if segments is None else segments
        inputs["attention_mask"] = mask.float()  # The exporter trips over its `1.0 - mask` on integers.
        inputs["token_type_ids"] = kinds.where(torch.arange(ids.shape[1]) != summary, XLNET_SUMMARY_SEGMENT)
    elif segments is not None and getattr(config, "type_vocab_size", 0) > 1:
        inputs["token_type_ids"] = segments
    stack = model.get_encoder() if config.is_encoder_decoder else model
    output = stack(**inputs, output_hidden_states=layers > 1)
    earlier = output.hidden_states[-layers:-1] if layers > 1 else ()
    return [*earlier, output.last_hidden_state]
