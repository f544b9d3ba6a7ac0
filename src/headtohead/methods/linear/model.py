"""A linear model over a text's terms, its embeddings, or both."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from scipy.special import expit, logit, softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from headtohead.files import read_json, write_json
from headtohead.methods.linear.terms import ANALYZERS

Array = NDArray[np.float32]
SUREST = 1e-6
ENCODER = "frozen"
"""In a model's folder, that of its sentence encoder. `frozen.json` says how that reads a text."""


def _vectorizer(name: str, **options: Any) -> TfidfVectorizer:
    return TfidfVectorizer(analyzer=ANALYZERS[name], sublinear_tf=True, **options)


@dataclass(frozen=True)
class Words:
    """TF-IDF of each kind of term, at unit length."""

    vectorizers: dict[str, TfidfVectorizer]

    @classmethod
    def fit(cls, texts: Sequence[str], *, characters: bool = False, most: int | None = None) -> Self:
        names = ("terms", "characters") if characters else ("terms",)
        return cls({name: _vectorizer(name, max_features=most).fit(texts) for name in names})

    @classmethod
    def of(cls, vocabularies: dict[str, list[str]], idf: NDArray[Any]) -> Self:
        vectorizers = {name: _vectorizer(name, vocabulary=terms) for name, terms in vocabularies.items()}
        edges = np.cumsum([len(terms) for terms in vocabularies.values()])
        for vectorizer, own in zip(vectorizers.values(), np.split(idf, edges[:-1]), strict=True):
            vectorizer.idf_ = own
        return cls(vectorizers)

    @property
    def vocabularies(self) -> dict[str, list[str]]:
        return {name: one.get_feature_names_out().tolist() for name, one in self.vectorizers.items()}

    @property
    def idf(self) -> NDArray[np.float64]:
        return np.concatenate([one.idf_ for one in self.vectorizers.values()])

    def __call__(self, texts: Sequence[str]) -> list[Any]:
        """For each kind, sparse [texts, terms]."""
        return [one.transform(texts) for one in self.vectorizers.values()]


def directions(embeddings: Array, centres: Array) -> list[Array]:
    """For each layer [texts, width], from [texts, layers, width]: unit vectors from the training mean.

    An encoder's vectors all point much the same way, and what tells texts apart is the small remainder.
    """
    return [normalize(layer) for layer in (embeddings - centres).swapaxes(0, 1)]


@dataclass(frozen=True)
class LinearModel:
    words: Words | None
    centres: Array | None
    """[layers, width], if it reads embeddings."""
    weights: Array
    """[features, labels]: the terms' first, then each layer's."""
    biases: Array
    exclusive: bool = False
    """Whether a text's scores sum to 1."""

    def features(self, texts: Sequence[str], embeddings: Array | None) -> list[Any]:
        """A matrix for each kind of term, and for each layer."""
        found = self.words(texts) if self.words else []
        return (
            found
            if self.centres is None or embeddings is None
            else found + directions(embeddings, self.centres)
        )

    def scores(self, texts: Iterable[str], embeddings: Array | None = None) -> Array:
        return self.scores_of(self.features(list(texts), embeddings))

    def scores_of(self, features: list[Any]) -> Array:
        edges = np.cumsum([one.shape[1] for one in features])[:-1]
        parts = zip(features, np.split(self.weights, edges), strict=True)
        logits = sum(one @ weights for one, weights in parts) + self.biases
        return (softmax(logits, axis=1) if self.exclusive else expit(logits)).astype(np.float32)

    def save(self, folder: Path) -> None:
        arrays: dict[str, NDArray[Any]] = {"weights": self.weights, "biases": self.biases}
        arrays |= {"idf": self.words.idf} if self.words else {}
        arrays |= {} if self.centres is None else {"centres": self.centres}
        arrays |= {"exclusive": np.ones(1, bool)} if self.exclusive else {}
        write_json(folder / "terms.json", self.words.vocabularies if self.words else {})
        save_file(arrays, folder / "linear.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays = load_file(folder / "linear.safetensors")
        words = Words.of(read_json(folder / "terms.json"), arrays["idf"]) if "idf" in arrays else None
        return cls(words, arrays.get("centres"), arrays["weights"], arrays["biases"], "exclusive" in arrays)


def evidence_of(neural: NDArray[Any], linear: NDArray[Any], exclusive: bool) -> NDArray[np.float64]:
    """[items, labels, 2]: the two sides' log odds, or with one label a text their log probabilities."""
    scores = np.stack([neural, linear], axis=-1, dtype=np.float64).clip(SUREST, 1 - SUREST)
    return np.log(scores) if exclusive else logit(scores)


def mix(
    neural: NDArray[Any], linear: NDArray[Any], weights: list[float], exclusive: bool = False
) -> NDArray[np.float32]:
    logits = evidence_of(neural, linear, exclusive) @ weights[:2] + weights[2]
    return (softmax(logits, axis=1) if exclusive else expit(logits)).astype(np.float32)
