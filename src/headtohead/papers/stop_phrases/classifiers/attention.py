"""How much attention stop phrases receive. Fused kernels keep no weights, so this is a pass of its own."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from headtohead.nn.encoders.base import Encoder
from headtohead.nn.encoders.tokens import Rows, Tokenized
from headtohead.nn.training.batches import for_prediction
from headtohead.nn.training.machine import Machine
from headtohead.nn.training.predict import predict

TOKENS = 1024
"""The most tokens in a batch. For each of them, layers × heads × length weights are kept."""


def attention_on_phrases(
    encoder: Encoder, texts: Tokenized, in_phrase: NDArray[np.bool_], machine: Machine
) -> NDArray[np.float32]:
    """Return the attention that a stop phrase's token receives: [texts, layers].

    It is the mean over the heads, the text's real tokens as queries, and its phrases' tokens as keys.
    `in_phrase` is [texts, longest]. A text with no stop phrase gets 0.
    """
    model = encoder.model.get_encoder() if encoder.model.config.is_encoder_decoder else encoder.model
    before = model.config._attn_implementation

    def measure(rows: Rows) -> dict[str, Tensor]:
        tokens = texts.pack(rows, machine.device)
        real = tokens.mask
        keys = torch.from_numpy(in_phrase[rows, : max(tokens.lengths)]).to(machine.device)
        output = model(input_ids=tokens.pad(tokens.ids), attention_mask=real.long(), output_attentions=True)
        received = []
        for weights in output.attentions:  # [texts, heads, queries, keys]
            from_real_queries = weights.float().mean(dim=1) * real[..., None]
            received.append(from_real_queries.sum(dim=1))
        on_phrases = (torch.stack(received) * keys).sum(dim=2)  # [layers, texts]
        query_counts, key_counts = real.sum(dim=1), keys.sum(dim=1).clamp(min=1)
        return {"attention": (on_phrases / query_counts / key_counts).T}

    model.set_attn_implementation("eager")
    try:
        return predict(measure, for_prediction(texts.lengths, TOKENS), machine)["attention"]
    finally:
        model.set_attn_implementation(before)
