"""What an export is made from: the graph that the model's kind gives, and the model's decision."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from headtohead.baselines.linear.twin import weighed
from headtohead.inference.card import Card
from headtohead.inference.predicting import FolderPredictor
from headtohead.nn.graphs import ExportedTokenizer, Graph


@dataclass(frozen=True)
class ExportSource:
    graph: Graph
    original: FolderPredictor

    @property
    def tokenizer(self) -> ExportedTokenizer:
        """The main tokenizer."""
        return next(iter(self.graph.tokenizers.values()))


def source_of(folder: Path, card: Card) -> ExportSource:
    original = FolderPredictor(folder, card, "cpu", "fp32")
    graph = card.kind.graph(original.loaded)
    if original.task.has_labels:
        graph = DecidingGraph(graph, original)
    return ExportSource(graph, original)


class DecidingGraph(Graph):
    """The graph of a model that gives labels, followed by its decision and its calibration."""

    outputs = ("scores", "chosen")
    """Each [texts, labels]."""

    def __init__(self, scorer: Graph, original: FolderPredictor) -> None:
        super().__init__()
        self.scorer, self.original = scorer, original
        self.inputs, self.tokenizers = scorer.inputs, scorer.tokenizers
        self.settings = {"labels": original.card.typed_labels} | scorer.settings

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        decision, one_label = self.original.decision, self.original.task.one_label
        scores, generated = self.scorer(*inputs)
        if one_label:
            favoured = scores
            if decision.favour:
                favoured = scores * torch.tensor(decision.favour, dtype=torch.float32)
            chosen = torch.arange(scores.shape[1]) == favoured.argmax(dim=1, keepdim=True)
        elif decision.thresholds is None:
            chosen = generated
        else:
            chosen = scores > torch.tensor(decision.thresholds, dtype=torch.float32)
        if calibration := self.original.card.calibration:
            scores = weighed([scores], [calibration.slope, calibration.bias], one_label)
        return scores, chosen
