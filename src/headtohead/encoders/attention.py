"""Self-attention over packed texts. `p` is the dropout on the attention weights."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from headtohead.encoders.dropout import dropout
from headtohead.encoders.tokens import Packed


def attend(query: Tensor, key: Tensor, value: Tensor, tokens: Packed, p: float) -> Tensor:
    """Each token attends to its own text. All tensors are [tokens, heads, head width]."""
    kernel = attend_by_text if not query.is_cuda else attend_flash if fits_flash(query) else attend_padded
    return kernel(query, key, value, tokens, p)


def attend_by_text(query: Tensor, key: Tensor, value: Tensor, tokens: Packed, p: float) -> Tensor:
    """One text at a time: on a CPU a call is cheap, and a text's weights stay in the cache."""
    outputs = []
    for text in zip(*(x.split(tokens.lengths) for x in (query, key, value)), strict=True):
        q, k, v = (x.transpose(0, 1) for x in text)
        if p == 0:
            output = scaled_dot_product_attention(q[None], k[None], v[None])[0]
        else:  # The fused CPU kernel has no dropout.
            weights = torch.bmm(q * q.shape[-1] ** -0.5, k.mT).softmax(dim=-1)
            output = torch.bmm(dropout(weights, p), v)
        outputs.append(output.transpose(0, 1))
    return torch.cat(outputs)


@cache
def _has_flash(device: torch.device) -> bool:
    return torch.backends.cuda.is_flash_attention_available() and torch.cuda.get_device_capability(
        device
    ) >= (8, 0)


def fits_flash(query: Tensor) -> bool:
    size = query.shape[-1]
    return query.dtype != torch.float32 and size % 8 == 0 and size <= 128 and _has_flash(query.device)


def attend_flash(query: Tensor, key: Tensor, value: Tensor, tokens: Packed, p: float) -> Tensor:
    """The whole batch in one variable-length CUDA kernel.

    The operator is called directly: `varlen_attn` has no dropout, and nested tensors spend longer
    in Python than the kernel takes.
    """
    offsets, longest = tokens.short_offsets, max(tokens.lengths)
    return torch.ops.aten._flash_attention_forward(
        query, key, value, offsets, offsets, longest, longest, p, False, False
    )[0]


def attend_padded(query: Tensor, key: Tensor, value: Tensor, tokens: Packed, p: float) -> Tensor:
    """For fp32 and older GPUs. Only the attention sees the padding."""
    q, k, v = tokens.pad(torch.stack([query, key, value], dim=1)).permute(2, 0, 3, 1, 4)
    output = scaled_dot_product_attention(q, k, v, tokens.mask[:, None, None], p)
    return output.transpose(1, 2)[tokens.owner, tokens.positions]


def attend_from_summary(
    query: Tensor, states: Tensor, key: nn.Linear, value: nn.Linear, tokens: Packed, p: float
) -> Tensor:
    """Attention for one query per text, [texts, heads, head width], over `states` [tokens, width].

    No token is projected to a key or a value, because the projections can move to the single query:

        q · (Wk h + bk) = (Wkᵀ q) · h + q · bk            Σ a (Wv h + bv) = Wv (Σ a h) + bv Σ a
    """
    _, heads, size = query.shape
    query = query * size**-0.5
    probes = torch.einsum("bhd,hdw->bhw", query, key.weight.view(heads, size, -1))
    shifts = (query * key.bias.view(heads, size)).sum(dim=-1, keepdim=True)
    texts = states.split(tokens.lengths)
    weights = [
        dropout((probe @ text.T + shift).softmax(dim=-1), p)
        for probe, shift, text in zip(probes, shifts, texts, strict=True)
    ]
    mixed = torch.stack([a @ text for a, text in zip(weights, texts, strict=True)])
    total = torch.stack([a.sum(dim=-1) for a in weights])
    output = torch.einsum("bhw,hdw->bhd", mixed, value.weight.view(heads, size, -1))
    return output + total[..., None] * value.bias.view(heads, size)
