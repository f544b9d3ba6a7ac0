"""A vocabulary of words, and an encoder that is a network over their vectors."""

import unicodedata
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_model
from torch import Tensor, nn

from headtohead.errors import UserError
from headtohead.files import read_json, write_json
from headtohead.nn.encoders.base import Encoded, Encoder
from headtohead.nn.encoders.dropout import dropout
from headtohead.nn.encoders.saving import save_weights
from headtohead.nn.encoders.segmenter import segmenter
from headtohead.nn.encoders.tokens import Frame, Packed
from headtohead.nn.own_classes import build, check_shape

UNKNOWN = 0
DROPOUT = 0.3
"""On the entries of the word vectors, unless the training sets `dropout`."""
WORDS, NETWORK, WEIGHTS = "words.json", "network.json", "network.safetensors"


def normalised(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def segment(text: str) -> list[str]:
    """Cut a text into normalised words and punctuation marks."""
    return [word for word in segmenter().cut(normalised(text)) if not word.isspace()]


class Words:
    """A tokenizer over a list of words."""

    frame = Frame(blank=UNKNOWN)

    def __init__(self, words: list[str]) -> None:
        self.ids = {word: number for number, word in enumerate(words, start=UNKNOWN + 1)}

    def encode(self, texts: list[str]) -> list[list[int]]:
        return [[self.ids.get(word, UNKNOWN) for word in segment(text)] for text in texts]

    def save(self, folder: Path) -> None:
        write_json(folder / WORDS, {"words": list(self.ids)})

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(read_json(folder / WORDS)["words"])


class WordEncoder(Encoder):
    pads = True

    def __init__(
        self, vectors: Tensor, network: str, options: dict[str, Any], p: float | None = None
    ) -> None:
        """Build the class that `network` names as `package.module:Class`, over `vectors` [words, width]."""
        module = build(network, vectors.shape[1], **options)
        width = getattr(module, "width", None)
        if not isinstance(width, int):
            raise UserError(f"{network} should have an attribute `width`: the size of the states it gives.")
        table = nn.Embedding.from_pretrained(vectors, freeze=False)
        super().__init__(nn.ModuleDict({"vectors": table, "network": module}), width)
        self.network, self.options = network, options
        self.p = DROPOUT if p is None else p

    def forward(self, tokens: Packed, layers: int = 1, summary_only: bool = False) -> Encoded:
        vectors = dropout(self.model.vectors(tokens.ids), self.p if self.training else 0.0)
        states, summary = self.model.network(tokens.pad(vectors), tokens.mask)
        check_shape(self.network, "states", states, (*tokens.mask.shape, self.width))
        check_shape(self.network, "a summary", summary, (len(tokens.lengths), self.width))
        return Encoded([summary], [] if summary_only else [states[tokens.owner, tokens.positions]])

    def save(self, folder: Path) -> None:
        shape = list(self.model.vectors.weight.shape)
        write_json(folder / NETWORK, {"network": self.network, "options": self.options, "vectors": shape})
        save_weights(self.model, folder / WEIGHTS)

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_json(folder / NETWORK)
        encoder = cls(torch.zeros(saved["vectors"]), saved["network"], saved["options"])
        load_model(encoder.model, folder / WEIGHTS)
        return encoder
