"""Load a saved classifier, with its tokenizer."""

from typing import Any

from headtohead.experiment.saved import SavedModel
from headtohead.nn.devices import device_for
from headtohead.nn.encoders.base import Encoder
from headtohead.nn.loading import LoadedNetwork, load_encoder
from headtohead.papers.stop_phrases.classifiers.model import ClassifyModel


def load_pretrained(saved: SavedModel, *, tags: bool) -> LoadedNetwork:
    """Load a classifier on a pretrained encoder. `tags` says whether it also learnt to tag phrases."""
    saved.require("encoder", "head.safetensors")
    encoder, tokenizer = load_encoder(saved)
    if tags:
        # It was scored while tagging, with the last layer computed in full, which rounds differently.
        encoder.register_forward_pre_hook(_without_options, with_kwargs=True)
    return LoadedNetwork(saved, ClassifyModel.load(encoder, saved.folder), tokenizer)


def load_scratch(saved: SavedModel) -> LoadedNetwork:
    """Load a classifier that has a SentencePiece vocabulary of its own."""
    from headtohead.nn.encoders import transformer
    from headtohead.papers.stop_phrases.vocabularies.pieces import MERGED, MODEL, Pieces

    saved.require(
        "encoder", "head.safetensors", "encoder/config.json", f"encoder/{MODEL}", f"encoder/{MERGED}"
    )
    encoder = transformer.load_encoder(saved.folder / "encoder", device_for(saved))
    model = ClassifyModel.load(encoder, saved.folder)
    return LoadedNetwork(saved, model, Pieces.load(saved.folder / "encoder"))


def _without_options(
    encoder: Encoder, arguments: tuple[Any, ...], options: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Drop the keyword arguments of a call to an encoder, `summary_only` among them."""
    return arguments, {}
