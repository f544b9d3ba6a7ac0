"""Self-attention over packed texts. `p` is the dropout on the attention weights."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from headtohead.nn.encoders.dropout import dropout
from headtohead.nn.encoders.tokens import Packed


def attend(query: Tensor, key: Tensor, value: Tensor, tokens: Packed, p: float) -> Tensor:
    """Let each token attend to the tokens of its own text. All tensors are [tokens, heads, head width]."""
    if not query.is_cuda:
        return attend_by_text(query, key, value, tokens, p)
    if fits_flash(query):
        return attend_flash(query, key, value, tokens, p)
    return attend_padded(query, key, value, tokens, p)


def attend_by_text(query: Tensor, key: Tensor, value: Tensor, tokens: Packed, p: float) -> Tensor:
    """Attend in one text at a time. On a CPU a call is cheap, and a text's weights stay in the cache."""
    outputs = []
    queries, keys, values = (x.split(tokens.lengths) for x in (query, key, value))
    for text in zip(queries, keys, values, strict=True):
        q, k, v = (x.transpose(0, 1) for x in text)  # [heads, tokens, head width]
        if p == 0:
            output = scaled_dot_product_attention(q[None], k[None], v[None])[0]
        else:  # The fused CPU kernel has no dropout.
            weights = torch.bmm(q * q.shape[-1] ** -0.5, k.mT).softmax(dim=-1)
            output = torch.bmm(dropout(weights, p), v)
        outputs.append(output.transpose(0, 1))
    return torch.cat(outputs)


@cache
def _has_flash(device: torch.device) -> bool:
    if not torch.backends.cuda.is_flash_attention_available():
        return False
    return torch.cuda.get_device_capability(device) >= (8, 0)


def fits_flash(query: Tensor) -> bool:
    """Say whether FlashAttention takes this precision and head width, on this GPU."""
    size = query.shape[-1]
    return query.dtype != torch.float32 and size % 8 == 0 and size <= 128 and _has_flash(query.device)


def attend_flash(query: Tensor, key: Tensor, value: Tensor, tokens: Packed, p: float) -> Tensor:
    """Attend in the whole batch with one variable-length CUDA kernel.

    The operator is called directly: `varlen_attn` has no dropout, and nested tensors spend longer
    in Python than the kernel takes.
    """
    offsets, longest = tokens.short_offsets, max(tokens.lengths)
    output, *_ = torch.ops.aten._flash_attention_forward(
        query, key, value, offsets, offsets, longest, longest, p, is_causal=False, return_debug_mask=False
    )
    return output


def attend_padded(query: Tensor, key: Tensor, value: Tensor, tokens: Packed, p: float) -> Tensor:
    """Pad the texts for the attention alone, which fp32 and older GPUs need."""
    padded = tokens.pad(torch.stack([query, key, value], dim=1))  # [texts, longest, 3, heads, head width]
    q, k, v = padded.permute(2, 0, 3, 1, 4)  # Each [texts, heads, longest, head width]
    output = scaled_dot_product_attention(q, k, v, tokens.mask[:, None, None], p)
    return output.transpose(1, 2)[tokens.owner, tokens.positions]


def attend_from_summary(
    query: Tensor, states: Tensor, key: nn.Linear, value: nn.Linear, tokens: Packed, p: float
) -> Tensor:
    """Let one query per text, [texts, heads, head width], attend to its text's `states` [tokens, width].

    No token is projected to a key or a value, because the projections can move to the single query:

        q · (Wk h + bk) = (Wkᵀ q) · h + q · bk            Σ a (Wv h + bv) = Wv (Σ a h) + bv Σ a
    """
    _, heads, size = query.shape
    query = query * size**-0.5
    probes = torch.einsum("bhd,hdw->bhw", query, key.weight.view(heads, size, -1))  # Wkᵀ q
    shifts = (query * key.bias.view(heads, size)).sum(dim=-1, keepdim=True)  # q · bk
    texts = states.split(tokens.lengths)
    weights = [
        dropout((probe @ text.T + shift).softmax(dim=-1), p)
        for probe, shift, text in zip(probes, shifts, texts, strict=True)
    ]
    mixed = torch.stack([a @ text for a, text in zip(weights, texts, strict=True)])  # Σ a h
    total = torch.stack([a.sum(dim=-1) for a in weights])  # Σ a, which dropout moves away from 1
    output = torch.einsum("bhw,hdw->bhd", mixed, value.weight.view(heads, size, -1))
    return output + total[..., None] * value.bias.view(heads, size)
