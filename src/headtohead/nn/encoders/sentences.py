"""A Transformer that gives each text a few vectors."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from headtohead.errors import UserError
from headtohead.experiment.settings.training import Device, Keep
from headtohead.nn.encoders.base import Encoder
from headtohead.nn.encoders.plain_bert import load_plain_bert
from headtohead.nn.encoders.pooling import Pooling
from headtohead.nn.encoders.sentence_recipe import SentenceRecipe
from headtohead.nn.encoders.tokens import Packed, Rows, Tokenized, Tokenizer
from headtohead.nn.training.batches import CPU_TOKENS, for_prediction
from headtohead.nn.training.machine import pick_device

if TYPE_CHECKING:
    from headtohead.nn.encoders.transformer import Subwords

GPU_TOKENS = 16_384


class SentenceEmbedder:
    """Gives two embeddings of a text: the mean of the middle layer, and the last layer's by its recipe.

    A sentence encoder's last layer is trained to keep the topic. Tone and wording stay clearer halfway up.
    It computes in fp32 everywhere, so that stored vectors and fresh ones agree. It is for prediction alone,
    and is quicker to load than a `SentenceEncoder`.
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
        self.max_length, self.keep = max_length, keep
        self.tokenizer, self.encoder = self._load(folder, layers, lowercase, dropout)
        self.encoder.to(self.device).eval()
        self.layers, self.upper = layers, layers // 2
        """How many layers there are, and how many of them lie above the middle one."""
        self.recipe = SentenceRecipe.model_validate(recipe or {})
        self.pool_middle = Pooling(SentenceRecipe(), folder)
        self.pool_last = Pooling(self.recipe, folder, self._unpooled_tokens()).to(self.device)

    def _load(
        self, folder: Path, layers: int, lowercase: bool | None, dropout: float | None
    ) -> tuple[Tokenizer, Encoder]:
        # On MPS, every encoder takes Transformers' own forward pass.
        if self.device.type != "mps" and (plain := load_plain_bert(folder, layers, lowercase)):
            return plain
        return _with_transformers(folder, self.device, layers, lowercase, dropout)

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


class SentenceEncoder(SentenceEmbedder):
    """An embedder that Transformers has loaded, so that it can also be trained, saved and exported."""

    tokenizer: "Subwords"

    def _load(
        self, folder: Path, layers: int, lowercase: bool | None, dropout: float | None
    ) -> tuple[Tokenizer, Encoder]:
        return _with_transformers(folder, self.device, layers, lowercase, dropout)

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


def _with_transformers(
    folder: Path, device: torch.device, layers: int, lowercase: bool | None, dropout: float | None
) -> tuple[Tokenizer, Encoder]:
    """Load the tokenizer and the encoder. Transformers is imported only now, as that takes seconds."""
    from headtohead.nn.encoders.transformer import load_encoder, load_tokenizer

    return load_tokenizer(folder, lowercase), load_encoder(folder, device, layers=layers, dropout=dropout)
