"""What an export is made from, for each task."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from headtohead.classify.model import ClassifyModel
from headtohead.encoders.tokens import HEAD_SHARE
from headtohead.encoders.transformer import Subwords
from headtohead.export.graphs import ClassifyGraph, Graph, MultilabelGraph
from headtohead.models.card import Card
from headtohead.models.labelling import Labeller
from headtohead.models.model import Predictor
from headtohead.vocabularies.pieces import Pieces


@dataclass(frozen=True)
class Source:
    graph: Graph
    tokenizer: Subwords | Pieces
    settings: dict[str, Any]
    """What the standalone script needs, to get from texts to the graph's inputs and back."""
    original: Predictor


def source_of(folder: Path, card: Card) -> Source:
    labeller = Labeller(folder, card, "cpu", "fp32")
    assert labeller.network
    model, tokenizer = labeller.network.model, labeller.network.tokenizer
    assert isinstance(tokenizer, Subwords | Pieces)
    frame = tokenizer.frame
    room = card.max_length - len(frame.before) - len(frame.after)
    head = room if card.keep == "head" else round(room * HEAD_SHARE)
    settings = {"labels": card.labels, "before": list(frame.before), "after": list(frame.after)}
    graph = (
        ClassifyGraph(model)
        if isinstance(model, ClassifyModel)
        else MultilabelGraph(model, labeller.decision)
    )
    return Source(
        graph, tokenizer, settings | {"blank": frame.blank, "head": head, "tail": room - head}, labeller
    )
