"""A linear model over a text's terms, its embeddings, or both.

    logits = Σ features(block) · weights(block) + biases
    scores = softmax(logits · mixing + mixing_biases), or with several labels a text, sigmoid(logits)

The blocks are each kind of term, and then the directions and the waves of each embedded layer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from headtohead.baselines.linear.features import Array, Layer, Matrix, Terms
from headtohead.files import read_json, write_json

SUREST = 1e-6
TEXTS_AT_A_TIME = 2048
ENCODER = "frozen"
"""In a model's folder, that of its first sentence encoder. `frozen.json` says how that reads a text."""

Weights = list[float] | list[list[float]]
"""Each side's weight, and then a bias. Each is one number for all labels, or a list with one for each."""


def encoder_folder(number: int) -> str:
    """Name the folder of a model's sentence encoder, which are counted from 0."""
    return f"{ENCODER}-{number + 1}" if number else ENCODER


def probabilities(logits: NDArray[Any], exclusive: bool) -> Array:
    """Return the softmax of each row if a text has exactly one label, or else each label's sigmoid."""
    if exclusive:
        powers = np.exp(logits - logits.max(axis=1, keepdims=True))
        return (powers / powers.sum(axis=1, keepdims=True)).astype(np.float32)
    return np.exp(-np.logaddexp(0, -logits)).astype(np.float32)


@dataclass(frozen=True)
class Mixing:
    """Lets the labels inform each other, as neighbouring grades of a rating do."""

    weights: Array
    """[labels, labels]"""
    biases: Array

    def __call__(self, logits: Array) -> Array:
        return logits @ self.weights + self.biases


@dataclass(frozen=True)
class LinearModel:
    terms: list[Terms]
    layers: list[Layer]
    """Two for each sentence encoder: its middle layer, and its last."""
    weights: Array
    """[features, labels], block after block."""
    biases: Array
    exclusive: bool = False
    """Whether a text has exactly one label, so that its scores sum to 1."""
    mixing: Mixing | None = None

    @property
    def encoders(self) -> int:
        """How many sentence encoders it reads."""
        return len(self.layers) // 2

    def scores(self, texts: Sequence[str], embeddings: Sequence[Array] = ()) -> Array:
        """Return [texts, labels]. `embeddings` holds [texts, width] for each layer."""
        return self.scores_of(self.logits(texts, embeddings))

    def scores_of(self, logits: Array) -> Array:
        return probabilities(self.mixing(logits) if self.mixing else logits, self.exclusive)

    def logits(self, texts: Sequence[str], embeddings: Sequence[Array] = ()) -> Array:
        """Return [texts, labels], before any mixing."""
        logits = np.tile(self.biases, (len(texts), 1))
        for start in range(0, len(texts), TEXTS_AT_A_TIME):
            rows, first_feature = slice(start, start + TEXTS_AT_A_TIME), 0
            for block in self._blocks(texts[rows], [vectors[rows] for vectors in embeddings]):
                logits[rows] += block @ self.weights[first_feature : first_feature + block.shape[1]]
                first_feature += block.shape[1]
        return logits

    def _blocks(self, texts: Sequence[str], embeddings: Sequence[Array]) -> Iterator[Matrix]:
        for terms in self.terms:
            yield terms(texts)
        for layer, vectors in zip(self.layers, embeddings, strict=True):
            directions = layer.directions(vectors)
            yield directions
            if layer.waves:
                yield layer.waves_of(directions)

    def unmixed(self) -> Self:
        """Return a model with the same scores, whose weights take in the mixing."""
        if not self.mixing:
            return self
        weights, biases = self.weights @ self.mixing.weights, self.mixing(self.biases)
        return replace(self, weights=weights, biases=biases, mixing=None)

    def save(self, folder: Path) -> None:
        arrays: dict[str, NDArray[Any]] = {"weights": self.weights, "biases": self.biases}
        if self.terms:
            arrays["idf"] = np.concatenate([terms.idf for terms in self.terms])
        for number, layer in enumerate(self.layers):
            arrays[f"centre_{number}"] = layer.centre
            arrays[f"waves_{number}"] = np.array([layer.waves, layer.seed])
        if self.exclusive:
            arrays["exclusive"] = np.ones(1, bool)
        if self.mixing:
            arrays["mixing_weights"] = self.mixing.weights
            arrays["mixing_biases"] = self.mixing.biases
        write_json(folder / "terms.json", {terms.kind: terms.vocabulary for terms in self.terms})
        contiguous = {name: np.ascontiguousarray(values) for name, values in arrays.items()}
        save_file(contiguous, folder / "linear.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays = load_file(folder / "linear.safetensors")
        terms, first_term = [], 0
        for kind, vocabulary in read_json(folder / "terms.json").items():
            terms.append(Terms(kind, vocabulary, arrays["idf"][first_term : first_term + len(vocabulary)]))
            first_term += len(vocabulary)
        # A model without waves stores its layers' centres as one array.
        layers = [Layer(centre, waves=0) for centre in arrays.get("centres", ())]
        while f"centre_{len(layers)}" in arrays:
            layers.append(Layer(arrays[f"centre_{len(layers)}"], *arrays[f"waves_{len(layers)}"].tolist()))
        features = first_term + sum(layer.features for layer in layers)
        if features != len(arrays["weights"]):
            raise ValueError("its weights don't match its terms")
        mixing = None
        if "mixing_weights" in arrays:
            mixing = Mixing(arrays["mixing_weights"], arrays["mixing_biases"])
        return cls(terms, layers, arrays["weights"], arrays["biases"], "exclusive" in arrays, mixing)


def evidence_of(neural: NDArray[Any], linear: NDArray[Any], exclusive: bool) -> NDArray[np.float64]:
    """Return [items, labels, 2]: both sides' log odds, or with one label a text their log probabilities."""
    scores = np.stack([neural, linear], axis=-1, dtype=np.float64).clip(SUREST, 1 - SUREST)
    return np.log(scores if exclusive else scores / (1 - scores))


def mix(neural: NDArray[Any], linear: NDArray[Any], weights: Weights, exclusive: bool = False) -> Array:
    """Return a blend's scores."""
    of_neural, of_linear, bias = np.array(weights)
    evidence = evidence_of(neural, linear, exclusive)
    return probabilities(of_neural * evidence[..., 0] + of_linear * evidence[..., 1] + bias, exclusive)
