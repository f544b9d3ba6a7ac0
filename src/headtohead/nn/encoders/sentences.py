"""A Transformer that gives each text a few vectors."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from headtohead.errors import UserError
from headtohead.experiment.settings.training import Device, Keep
from headtohead.nn.encoders.pooling import Pooling
from headtohead.nn.encoders.sentence_recipe import SentenceRecipe
from headtohead.nn.encoders.tokens import Packed, Rows, Tokenized
from headtohead.nn.encoders.transformer import load_encoder, load_tokenizer
from headtohead.nn.training.batches import for_prediction
from headtohead.nn.training.machine import pick_device
from headtohead.nn.training.predict import CPU_TOKENS

GPU_TOKENS = 16_384


class SentenceEncoder:
    """Gives two embeddings of a text: the mean of the middle layer, and the last layer's by its recipe.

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
        recipe: dict[str, Any] | None = None,
        dropout: float | None = None,
    ) -> None:
        """Load the encoder in `folder`.

        The keywords before `dropout` are what a model stores as JSON. `recipe` is a dumped `SentenceRecipe`.
        """
        self.device = torch.device(pick_device(cast(Device, device)))
        self.tokenizer, self.max_length, self.keep = load_tokenizer(folder, lowercase), max_length, keep
        self.encoder = (
            load_encoder(folder, self.device, layers=layers, dropout=dropout).to(self.device).eval()
        )
        self.layers, self.upper = layers, layers // 2
        """How many layers there are, and how many of them lie above the middle one."""
        self.recipe = SentenceRecipe.model_validate(recipe or {})
        self.pool_middle = Pooling(SentenceRecipe(), folder)
        self.pool_last = Pooling(self.recipe, folder, self._unpooled_tokens()).to(self.device)

    def _unpooled_tokens(self) -> int:
        """Count the first tokens that the recipe leaves out: the prompt's, and any special one before it."""
        if self.recipe.pools_prompt or not self.recipe.prompt:
            return 0
        (prompt,) = self.tokenizer.encode([self.recipe.input_for("")])
        return len(self.tokenizer.frame.before) + len(prompt)

    def __call__(self, texts: Sequence[str]) -> list[NDArray[np.float32]]:
        """Return [texts, width] for the middle layer and for the last. Their widths may differ."""
        tokens, middle, last = self.tokenize(texts), [], []
        batches = self.batches(tokens.lengths)
        with torch.no_grad():
            for rows in batches:
                batch = tokens.pack(rows, self.device)
                states = self.encoder(batch, self.upper + 1).states
                middle.append(self.pool_middle(batch.pad(states[0]), batch.mask).cpu())
                last.append(self.embeddings(states[-1], batch).cpu())
        order = np.argsort(np.concatenate(batches))
        return [torch.cat(layer).numpy()[order] for layer in (middle, last)]

    def embeddings(self, last_states: Tensor, batch: Packed) -> Tensor:
        """Pool the last layer's states [tokens, width] into embeddings [texts, the embedding's width]."""
        return self.pool_last(batch.pad(last_states), batch.mask)

    @property
    def hardware(self) -> str:
        return (
            torch.cuda.get_device_name(self.device)
            if self.device.type == "cuda"
            else self.device.type.upper()
        )

    def tokenize(self, texts: Iterable[str]) -> Tokenized:
        return Tokenized.from_texts(
            map(self.recipe.input_for, texts), self.tokenizer, self.max_length, self.keep
        )

    def batches(self, lengths: Rows) -> list[Rows]:
        return for_prediction(lengths, CPU_TOKENS if self.device.type == "cpu" else GPU_TOKENS)

    def freeze_all_but(self, layers: int) -> None:
        """Freeze the encoder, except for so many of its top layers.

        The frozen part loses its dropout too, so that it always gives a text the same states.
        """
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
