"""What an export is made from, for each task."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from headtohead.baselines.linear.features import Terms
from headtohead.experiment.settings.training import question_room
from headtohead.inference.card import Card
from headtohead.inference.export.graphs import Graph, LabelGraph, Sides
from headtohead.inference.export.reader import ReaderGraph
from headtohead.inference.export.standalone import sentence_names
from headtohead.inference.model import Predictor
from headtohead.inference.predicting import FolderPredictor
from headtohead.nn.encoders.tokens import HEAD_SHARE, Frame
from headtohead.nn.encoders.transformer import Subwords
from headtohead.papers.clause_complexes.readers.loading import LoadedReader
from headtohead.papers.stop_phrases.vocabularies.pieces import Pieces

Tokenizer = Subwords | Pieces | list[Terms]


@dataclass(frozen=True)
class ExportSource:
    graph: Graph
    tokenizers: dict[str, Tokenizer]
    """Each by the name of the JSON file that it is written to. SentencePiece has files of its own."""
    settings: dict[str, Any]
    """What the standalone script needs, to get from texts to the graph's inputs and back."""
    original: Predictor

    @property
    def tokenizer(self) -> Tokenizer:
        return next(iter(self.tokenizers.values()))


def source_of(folder: Path, card: Card) -> ExportSource:
    original = FolderPredictor(folder, card, "cpu", "fp32")
    if isinstance(original.loaded, LoadedReader):
        return _reader(original, original.loaded)
    return _labeller(original)


def _reader(original: FolderPredictor, loaded: LoadedReader) -> ExportSource:
    card = original.card
    frame = dict(zip(("before", "between", "after"), loaded.tokenizer.pair_frame, strict=True))
    sizes = {"max_length": card.max_length, "stride": card.stride, "question": question_room(card.max_length)}
    return ExportSource(ReaderGraph(loaded.reader), {"tokenizer": loaded.tokenizer}, frame | sizes, original)


def _labeller(original: FolderPredictor) -> ExportSource:
    card, sides = original.card, Sides.of(original.loaded)
    tokenizers: dict[str, Any] = {}
    settings: dict[str, Any] = {"labels": card.typed_labels}
    if network := sides.network:
        tokenizers["tokenizer"] = network.tokenizer
        settings |= _framing(network.tokenizer.frame, card.max_length, card.keep)
    for number, sentences in enumerate(sides.sentences):
        key = sentence_names(number).key
        tokenizers[key] = sentences.tokenizer
        settings[key] = _framing(sentences.tokenizer.frame, sentences.max_length, sentences.keep)
        settings[key] |= sentences.recipe.model_dump(include={"prompt", "lowers_text"})
    if sides.linear and sides.linear.terms:
        tokenizers["terms"] = sides.linear.terms
    return ExportSource(LabelGraph(original), tokenizers, settings, original)


def _framing(frame: Frame, max_length: int, keep: str) -> dict[str, Any]:
    """Return the special tokens around a text, and how many tokens of its head and tail are kept."""
    room = max_length - len(frame.before) - len(frame.after)
    head = room if keep == "head" else round(room * HEAD_SHARE)
    specials = {"before": list(frame.before), "after": list(frame.after), "blank": frame.blank}
    return specials | {"head": head, "tail": room - head}
