"""Any Transformers model, through its own forward pass."""

from typing import Any

import torch

from headtohead.encoders.base import Encoded, Encoder
from headtohead.encoders.tokens import Packed, Tokenized
from headtohead.errors import UserError

XLNET_SUMMARY_SEGMENT = 2


class PaddedEncoder(Encoder):
    """Pads on the right and unpads the result, so that heads never see padding.

    That suits XLNet too, whose positions are relative: the side of the padding changes no real token.
    """

    pads = True

    def __init__(self, model: Any, *, summary_last: bool) -> None:
        super().__init__(model, model.config.hidden_size)
        self.summary_last = summary_last

    def prepare_training(self, texts: Tokenized, *, gradient_checkpointing: bool) -> None:
        if not gradient_checkpointing:
            return
        if not self.model.supports_gradient_checkpointing:
            raise UserError(
                f"Transformers has no gradient checkpointing for {self.model.config.model_type}. "
                "Turn `gradient_checkpointing` off, and trade `batch_size` for `accumulation` instead."
            )
        self.model.activation_checkpointing_enable({"use_reentrant": False})

    def forward(self, tokens: Packed, layers: int = 1, summary_only: bool = False) -> Encoded:
        config = self.model.config
        real = (tokens.owner, tokens.positions)
        texts = torch.arange(len(tokens.lengths), device=tokens.ids.device)
        summary = (texts, tokens.offsets.diff() - 1 if self.summary_last else torch.zeros_like(texts))

        ids = tokens.ids.new_full((len(texts), max(tokens.lengths)), getattr(config, "pad_token_id", 0) or 0)
        inputs = {"input_ids": ids, "attention_mask": torch.zeros_like(ids)}
        ids[real] = tokens.ids
        inputs["attention_mask"][real] = 1
        xlnet = config.model_type == "xlnet"
        paired = tokens.segments is not None and (xlnet or getattr(config, "type_vocab_size", 0) > 1)
        if paired or xlnet:
            inputs["token_type_ids"] = torch.zeros_like(ids)
        if paired and tokens.segments is not None:
            inputs["token_type_ids"][real] = tokens.segments
        if xlnet:
            inputs["token_type_ids"][summary] = XLNET_SUMMARY_SEGMENT

        model = self.model.get_encoder() if config.is_encoder_decoder else self.model
        output = model(**inputs, output_hidden_states=layers > 1)
        last = [*(output.hidden_states[-layers:-1] if layers > 1 else ()), output.last_hidden_state]
        return Encoded([x[summary] for x in last], [] if summary_only else [x[real] for x in last])
