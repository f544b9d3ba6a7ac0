"""A Transformer that gives each text a few vectors."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from headtohead.encoders.tokens import Packed, Rows, Tokenized
from headtohead.encoders.transformer import load_encoder, load_tokenizer
from headtohead.errors import UserError
from headtohead.settings.training import Device, Keep
from headtohead.training.batches import for_prediction
from headtohead.training.machine import pick_device
from headtohead.training.predict import CPU_TOKENS

GPU_TOKENS = 16_384


class SentenceEncoder:
    """The mean over a text's tokens, of the middle layer and of the last.

    A sentence encoder's last layer is trained to keep the topic. Tone and wording stay clearer halfway up.
    It computes in fp32 everywhere, so that stored vectors and fresh ones agree.
    """

    def __init__(
        self,
        folder: Path,
        device: str,
        *,
        layers: int,
        max_length: int,
        lowercase: bool | None,
        keep: Keep = "head-tail",
        dropout: float | None = None,
    ) -> None:
        self.device = torch.device(pick_device(cast(Device, device)))
        self.tokenizer, self.max_length, self.keep = load_tokenizer(folder, lowercase), max_length, keep
        self.encoder = (
            load_encoder(folder, self.device, layers=layers, dropout=dropout).to(self.device).eval()
        )
        self.layers, self.upper = layers, layers // 2
        """How many layers there are, and how many of them lie above the middle one."""

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """[texts, 2, width]"""
        tokens = self.tokenize(texts)
        vectors = np.empty((len(tokens), 2, self.encoder.width), np.float32)
        with torch.no_grad():
            for rows in self.batches(tokens.lengths):
                states = self.encoder(batch := tokens.pack(rows, self.device), self.upper + 1).states
                vectors[rows] = (
                    torch.stack([mean_of(states[at], batch) for at in (0, -1)], dim=1).cpu().numpy()
                )
        return vectors

    @property
    def hardware(self) -> str:
        return (
            torch.cuda.get_device_name(self.device)
            if self.device.type == "cuda"
            else self.device.type.upper()
        )

    def tokenize(self, texts: Iterable[str]) -> Tokenized:
        return Tokenized.from_texts(texts, self.tokenizer, self.max_length, self.keep)

    def batches(self, lengths: Rows) -> list[Rows]:
        return for_prediction(lengths, CPU_TOKENS if self.device.type == "cpu" else GPU_TOKENS)

    def freeze_all_but(self, layers: int) -> None:
        """The rest loses its dropout too, so that it always gives a text the same states."""
        stacks = (one for one in self.encoder.modules() if isinstance(one, nn.ModuleList))
        if not (layers and (stack := next((one for one in stacks if len(one) == self.layers), None))):
            raise UserError(
                "`model: finetuned` trains the upper half of an encoder's layers, and this one has only one "
                "layer of its own. Choose another encoder, or raise `layers`."
            )
        self.encoder.requires_grad_(False)
        trained = set(stack[-layers:].requires_grad_(True).modules())
        for one in self.encoder.modules():
            if isinstance(one, nn.Dropout) and one not in trained:
                one.p = 0


def mean_of(states: Tensor, tokens: Packed) -> Tensor:
    """[tokens, width] to [texts, width]."""
    shares = tokens.membership / tokens.offsets.diff()[:, None]
    # Under autocast too: what tells two texts' means apart is lost in half precision.
    with torch.autocast(states.device.type, enabled=False):
        return shares @ states.float()
