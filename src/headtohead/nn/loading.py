"""Load a saved encoder and its tokenizer, and run a network on texts as its training did."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from headtohead.experiment.saved import Batch, Records, SavedModel, SelfBatching, damaged
from headtohead.nn.devices import Place, device_for
from headtohead.nn.encoders import words
from headtohead.nn.encoders.base import Encoder
from headtohead.nn.encoders.fetch import VOCABULARIES
from headtohead.nn.encoders.tokens import Tokenized, Tokenizer

if TYPE_CHECKING:
    from headtohead.nn.encoders.transformer import Subwords


class LoadedNetwork(SelfBatching):
    """A network whose `predict` takes a batch of tokens and these `options`, and gives tensors by name."""

    def __init__(self, saved: SavedModel, model: Any, tokenizer: Tokenizer, **options: Any) -> None:
        self.saved, self.model, self.tokenizer = saved, model, tokenizer
        self.options = options
        self.place = Place.pick(saved.device, saved.precision, saved.scored_in)
        with self.place.computing():
            model.to(self.place.device).eval()

    def batches(self, records: Records) -> Iterator[Batch]:
        texts = [record["text"] for record in records]
        tokens = Tokenized.from_texts(texts, self.tokenizer, self.saved.max_length, self.saved.keep)
        for rows in self.place.batches(tokens.lengths, self.saved):
            with self.place.computing():
                given = self.model.predict(tokens.pack(rows, self.place.device), **self.options)
                outputs = {name: tensor.cpu().numpy() for name, tensor in given.items()}
            yield rows.tolist(), outputs


def load_encoder(saved: SavedModel) -> tuple[Encoder, Tokenizer]:
    """Load what a model has in `encoder/`. Only the library that it needs is imported, as each is slow."""
    place = saved.folder / "encoder"
    if (place / words.NETWORK).exists() or (place / words.WORDS).exists():
        saved.require(*(f"encoder/{name}" for name in (words.NETWORK, words.WORDS, words.WEIGHTS)))
        return words.WordEncoder.load(place), words.Words.load(place)
    from headtohead.nn.encoders import transformer

    saved.require("encoder/config.json")
    tokenizer = load_subwords(saved)
    return transformer.load_encoder(place, device_for(saved)), tokenizer


def load_subwords(saved: SavedModel) -> "Subwords":
    """Load the tokenizer of a model's Transformer."""
    from headtohead.nn.encoders.transformer import load_tokenizer

    saved.require("encoder/tokenizer_config.json")
    place = saved.folder / "encoder"
    if not any(any(place.glob(pattern)) for pattern in VOCABULARIES):
        raise damaged(saved.folder, "encoder/tokenizer.json is missing")
    return load_tokenizer(place)
