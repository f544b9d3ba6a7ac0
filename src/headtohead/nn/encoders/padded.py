"""Any Transformers model, through its own forward pass."""

import warnings
from typing import Any

import torch
from torch import Tensor

from headtohead.errors import UserError
from headtohead.nn.encoders.base import Encoded, Encoder
from headtohead.nn.encoders.tokens import Packed, Tokenized

XLNET_SUMMARY_SEGMENT = 2


class PaddedEncoder(Encoder):
    """An encoder that pads texts on the right and unpads the result, so that heads never see padding.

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
        # Later releases of Transformers 5 prefer another name, which the earlier ones lack.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            self.model.gradient_checkpointing_enable({"use_reentrant": False})

    def forward(self, tokens: Packed, layers: int = 1, summary_only: bool = False) -> Encoded:
        # These index a padded tensor [texts, longest, ...] at its real tokens, and at its summary tokens.
        real = (tokens.owner, tokens.positions)
        texts = torch.arange(len(tokens.lengths), device=tokens.ids.device)
        summary_positions = tokens.offsets.diff() - 1 if self.summary_last else torch.zeros_like(texts)
        summary = (texts, summary_positions)

        model = self.model.get_encoder() if self.model.config.is_encoder_decoder else self.model
        output = model(**self._inputs(tokens, summary), output_hidden_states=layers > 1)
        wanted = [output.last_hidden_state]
        if layers > 1:
            wanted = [*output.hidden_states[-layers:-1], *wanted]
        states = [] if summary_only else [x[real] for x in wanted]
        return Encoded([x[summary] for x in wanted], states)

    def _inputs(self, tokens: Packed, summary: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        """Return the model's arguments, each [texts, longest]."""
        config = self.model.config
        real = (tokens.owner, tokens.positions)
        padding = getattr(config, "pad_token_id", None) or 0
        ids = tokens.ids.new_full((len(tokens.lengths), max(tokens.lengths)), padding)
        ids[real] = tokens.ids
        inputs = {"input_ids": ids, "attention_mask": tokens.mask.long()}

        if config.model_type == "xlnet":
            segments = torch.zeros_like(ids) if tokens.segments is None else tokens.pad(tokens.segments)
            segments[summary] = XLNET_SUMMARY_SEGMENT
            inputs["token_type_ids"] = segments
        elif tokens.segments is not None and getattr(config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = tokens.pad(tokens.segments)
        return inputs
