"""Whole models, from padded token ids to their decisions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from headtohead.baselines.linear.features import Array, Layer, Terms
from headtohead.baselines.linear.loading import LoadedBlend, LoadedLinear
from headtohead.baselines.linear.model import SUREST, LinearModel
from headtohead.baselines.linear.terms import NAMES
from headtohead.experiment.saved import LoadedModel
from headtohead.inference.export.standalone import sentence_names
from headtohead.inference.predicting import FolderPredictor
from headtohead.nn.encoders.sentences import SentenceEncoder
from headtohead.nn.loading import LoadedNetwork
from headtohead.nn.twins import encode

Pair = tuple[str, str]
"""The names of two inputs, which have a length of their own."""
NETWORK = ("input_ids", "attention_mask")
TERMS = ("term_ids", "term_counts")


class Graph(nn.Module):
    """A module that can be exported. Its `forward` takes the inputs in the order of its `example`."""

    inputs: tuple[Pair, ...] = (NETWORK,)
    outputs: tuple[str, ...] = ("scores", "chosen")
    """Each [texts, labels]."""

    def example(self, texts: int, tokens: int) -> dict[str, Tensor]:
        return {name: torch.ones(texts, tokens, dtype=torch.int64) for pair in self.inputs for name in pair}


class TermsGraph(nn.Module):
    """A linear model's part for the terms: the twin of `Terms.weigh`, and the product with the weights."""

    idf: Tensor
    kinds: Tensor
    is_of_a_name: Tensor
    weights: Tensor

    def __init__(self, every_kind: Sequence[Terms], weights: Array) -> None:
        super().__init__()
        sizes = [len(terms.vocabulary) for terms in every_kind]
        by_term = {
            "idf": np.concatenate([terms.idf for terms in every_kind]),
            "kinds": np.eye(len(sizes)).repeat(sizes, axis=0),
            "is_of_a_name": np.repeat([terms.kind == NAMES for terms in every_kind], sizes),
            "weights": weights,
        }
        for name, values in by_term.items():
            if not len(values):  # Padding has the id 0, which must exist even if the model knows no term.
                values = np.zeros((1, *values.shape[1:]))
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32))

    def forward(self, ids: Tensor, counts: Tensor) -> Tensor:
        """Turn ids and counts [texts, terms] into scores [texts, labels]. A count of 0 is padding."""
        is_present = (counts > 0).float()
        values = is_present * (1 + counts.clamp(min=1).float().log()) * self.idf[ids]
        # Words and runs of characters are each normalised on their own. `kinds` has a column for each.
        values = normalize(values[..., None] * self.kinds[ids], dim=1).sum(dim=2)
        values = torch.where(self.is_of_a_name[ids] > 0, is_present, values)
        return (values[:, None] @ self.weights[ids])[:, 0]


class LayerGraph(nn.Module):
    """A linear model's part for one layer's embeddings: the twin of `Layer`, and the product."""

    centre: Tensor
    projection: Tensor | None
    weights: Tensor

    def __init__(self, layer: Layer, weights: Array) -> None:
        super().__init__()
        self.waves = layer.waves
        self.register_buffer("centre", torch.tensor(layer.centre))
        self.register_buffer("projection", torch.tensor(layer.projection) if layer.waves else None)
        self.register_buffer("weights", torch.tensor(weights))

    def forward(self, embeddings: Tensor) -> Tensor:
        """Turn embeddings [texts, width] into scores [texts, labels]."""
        features = normalize(embeddings - self.centre)
        if self.projection is not None:
            angles = features @ self.projection
            waves = torch.cat([angles.cos(), angles.sin()], dim=1) / self.waves**0.5
            features = torch.cat([features, waves], dim=1)
        return features @ self.weights


class SentencesGraph(nn.Module):
    """A linear model's part for one encoder: the twin of `SentenceEncoder`, and its two layers' parts."""

    def __init__(self, sentences: SentenceEncoder, middle: LayerGraph, last: LayerGraph) -> None:
        super().__init__()
        self.encoder, self.layers = sentences.encoder, sentences.upper + 1
        self.pool_middle, self.pool_last = sentences.pool_middle, sentences.pool_last
        self.middle, self.last = middle, last

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        is_real = mask != 0
        states = encode(self.encoder, ids, is_real, layers=self.layers).states
        of_middle = self.middle(self.pool_middle(states[0], is_real))
        return of_middle + self.last(self.pool_last(states[-1], is_real))


def _parts_of(model: LinearModel, encoders: Sequence[SentenceEncoder]) -> dict[Pair, nn.Module]:
    """Return the parts whose sum, with the biases, is the model's logits. Each is under its inputs' names."""
    terms = sum(len(one.vocabulary) for one in model.terms)
    edges = np.cumsum([terms, *(layer.features for layer in model.layers)])
    of_terms, *of_layers = np.split(model.weights, edges[:-1])
    layers = list(map(LayerGraph, model.layers, of_layers))
    parts: dict[Pair, nn.Module] = {}
    for number, encoder in enumerate(encoders):
        middle, last = layers[2 * number : 2 * number + 2]
        parts[sentence_names(number).inputs] = SentencesGraph(encoder, middle, last)
    if model.terms:
        parts[TERMS] = TermsGraph(model.terms, of_terms)
    return parts


class Sides(NamedTuple):
    """The parts of a loaded model that gives labels. A blend has all of them."""

    network: LoadedNetwork | None = None
    linear: LinearModel | None = None
    sentences: Sequence[SentenceEncoder] = ()
    weights: Sequence[float] = ()

    @classmethod
    def of(cls, loaded: LoadedModel) -> "Sides":
        if isinstance(loaded, LoadedBlend):
            return cls.of(loaded.linear)._replace(
                network=cls.of(loaded.network).network, weights=loaded.weights
            )
        if isinstance(loaded, LoadedLinear):
            return cls(linear=loaded.model, sentences=loaded.sentences)
        assert isinstance(loaded, LoadedNetwork)
        return cls(network=loaded)


class LabelGraph(Graph):
    """The twin of a model that gives labels: a network, a linear model or their blend, then the decision."""

    def __init__(self, original: FolderPredictor) -> None:
        super().__init__()
        sides = Sides.of(original.loaded)
        self.original, self.one_label, self.weights = original, original.task.one_label, list(sides.weights)
        self.network = sides.network.model if sides.network else None
        self.twin = sides.network.twin if sides.network else None
        self.linear = sides.linear.unmixed() if sides.linear else None
        parts = _parts_of(self.linear, sides.sentences) if self.linear else {}
        self.linear_parts = nn.ModuleList(parts.values())
        self.inputs = (NETWORK, *parts) if self.network else tuple(parts)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        pairs = list(zip(inputs[::2], inputs[1::2], strict=True))
        original, sides, chosen = self.original, [], None
        if self.network:
            ids, mask = pairs.pop(0)
            assert self.twin
            # Without thresholds, a model decides by the labels that it generates.
            beam = original.decision.beam if original.decision.thresholds is None else None
            scores, chosen = self.twin(self.network, ids, mask != 0, beam)
            sides.append(scores)
        if self.linear:
            logits = torch.tensor(self.linear.biases)
            for part, pair in zip(self.linear_parts, pairs, strict=True):
                logits = logits + part(*pair)
            sides.append(logits.softmax(dim=1) if self.linear.exclusive else logits.sigmoid())
        scores = self._weighed(sides, self.weights) if len(sides) > 1 else sides[0]
        if self.one_label:
            favour = original.decision.favour
            favoured = scores * torch.tensor(favour, dtype=torch.float32) if favour else scores
            chosen = torch.arange(scores.shape[1]) == favoured.argmax(dim=1, keepdim=True)
        elif chosen is None:
            chosen = scores > torch.tensor(original.decision.thresholds, dtype=torch.float32)
        if calibration := original.card.calibration:
            scores = self._weighed([scores], [calibration.slope, calibration.bias])
        return scores, chosen

    def _weighed(self, sides: list[Tensor], weights: list[float]) -> Tensor:
        """Combine scores by a logistic regression on their log odds. The last weight is the bias."""
        logits = torch.tensor(weights[-1])
        for scores, weight in zip(sides, weights, strict=False):
            odds = scores.clamp(SUREST, 1 - SUREST)
            if not self.one_label:
                odds = odds / (1 - scores).clamp(min=SUREST)
            logits = logits + weight * odds.log()
        return logits.softmax(dim=1) if self.one_label else logits.sigmoid()
