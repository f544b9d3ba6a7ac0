"""Self-attention over packed texts. `p` is the dropout on the attention weights."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from headtohead.encoders.dropout import dropout
from headtohead.encoders.tokens import Packed


def attend(query: Tensor, key: Tensor, value: Tensor, tokens: Packed, p: float) -> Tensor:
    """Each token attends to its own text. All tensors are [tokens, heads, head width]."""
    return (attend_jagged if query.is_cuda else attend_by_text)(query, key, value, tokens, p)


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


def attend_jagged(query: Tensor, key: Tensor, value: Tensor, tokens: Packed, p: float) -> Tensor:
    """The whole batch in one call, which CUDA serves with a fused variable-length kernel."""
    q, k, v = (
        torch.nested.nested_tensor_from_jagged(
            x, tokens.offsets, min_seqlen=min(tokens.lengths), max_seqlen=max(tokens.lengths)
        ).transpose(1, 2)
        for x in (query, key, value)
    )
    return scaled_dot_product_attention(q, k, v, dropout_p=p).transpose(1, 2).values()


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
