"""A saved network that gives labels, with its tokenizer."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from numpy.typing import NDArray

from headtohead.experiment.settings.recipes import Neural
from headtohead.inference.card import Card, damaged, require_files
from headtohead.inference.devices import Place
from headtohead.nn.encoders import words
from headtohead.nn.encoders.base import Encoder
from headtohead.nn.encoders.fetch import VOCABULARIES
from headtohead.nn.encoders.tokens import Packed, Tokenized, Tokenizer
from headtohead.papers.case_factors import model as multilabel
from headtohead.papers.stop_phrases.classifiers.model import ClassifyModel
from headtohead.scoring.tasks import get_task

if TYPE_CHECKING:
    from headtohead.nn.encoders.transformer import Subwords


class Network:
    def __init__(
        self, folder: Path, card: Card, recipe: dict[str, Any], beam: int, device: str, precision: str
    ) -> None:
        require_files(folder, "encoder", "head.safetensors")
        self.card, self.place = card, Place.pick(device, precision, card.precision)
        self.beams = [beam] if beam > 1 else []
        self.model: ClassifyModel | multilabel.MultilabelModel
        encoder, self.tokenizer = _encoder(folder, recipe, self.place.device)
        if get_task(card.task).one_label:
            self.model = ClassifyModel.load(encoder, folder)
        else:
            self.model = multilabel.load(folder, encoder, Neural.model_validate(recipe), card.label_shares)
        if recipe.get("tag_weight"):
            # It was scored while tagging, with the last layer computed in full, which rounds differently.
            encoder.register_forward_pre_hook(_without_options, with_kwargs=True)
        with self.place.computing():
            self.model.to(self.place.device)

    def batches(self, texts: list[str]) -> Iterator[tuple[list[int], dict[str, NDArray[Any]]]]:
        tokens = Tokenized.from_texts(texts, self.tokenizer, self.card.max_length, self.card.keep)
        for rows in self.place.batches(tokens.lengths, self.card):
            yield rows.tolist(), self._outputs(tokens.pack(rows, self.place.device))

    def _outputs(self, tokens: Packed) -> dict[str, NDArray[Any]]:
        with self.place.computing():
            model = self.model
            if isinstance(model, ClassifyModel):
                given = model.predict(tokens)
            else:
                given = model.predict(tokens, self.beams)
            return {name: tensor.cpu().numpy() for name, tensor in given.items()}


def _without_options(
    encoder: Encoder, arguments: tuple[Any, ...], options: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Drop the keyword arguments of a call to an encoder, `summary_only` among them."""
    return arguments, {}


def _encoder(folder: Path, recipe: dict[str, Any], device: torch.device) -> tuple[Encoder, Tokenizer]:
    """Load a model's encoder and tokenizer. Only its kind's library is imported, as each takes seconds."""
    place = folder / "encoder"
    if (place / words.NETWORK).exists() or (place / words.WORDS).exists():
        require_files(folder, *(f"encoder/{name}" for name in (words.NETWORK, words.WORDS, words.WEIGHTS)))
        return words.WordEncoder.load(place), words.Words.load(place)
    from headtohead.nn.encoders import transformer
    from headtohead.papers.stop_phrases.vocabularies import pieces

    require_files(folder, "encoder/config.json")
    if recipe["model"] != "scratch":
        tokenizer = load_subwords(folder)
        return transformer.load_encoder(place, device), tokenizer
    require_files(folder, f"encoder/{pieces.MODEL}", f"encoder/{pieces.MERGED}")
    return transformer.load_encoder(place, device), pieces.Pieces.load(place)


def load_subwords(folder: Path) -> "Subwords":
    from headtohead.nn.encoders.transformer import load_tokenizer

    require_files(folder, "encoder/tokenizer_config.json")
    if not any(any((folder / "encoder").glob(pattern)) for pattern in VOCABULARIES):
        raise damaged(folder, "encoder/tokenizer.json is missing")
    return load_tokenizer(folder / "encoder")
