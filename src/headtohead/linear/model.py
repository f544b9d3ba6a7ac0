"""The terms of a text, and a linear model over them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer

from headtohead.files import read_json, write_json

# Scripts without spaces give a unit per character, and the others a unit per word.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
UNIT = re.compile(f"[{UNSPACED}]|[^\\W{UNSPACED}]+|[^\\w\\s]")


def terms(text: str) -> list[str]:
    """Single units and neighbouring pairs."""
    units = UNIT.findall(unicodedata.normalize("NFKC", text).lower())
    return units + [f"{left} {right}" for left, right in pairwise(units)]


def vectorizer_with(**options: Any) -> TfidfVectorizer:
    return TfidfVectorizer(analyzer=terms, sublinear_tf=True, **options)


@dataclass(frozen=True)
class LinearModel:
    vectorizer: TfidfVectorizer
    weights: NDArray[np.float32]
    """[terms, labels]"""
    biases: NDArray[np.float32]

    def scores(self, texts: Iterable[str]) -> NDArray[np.float32]:
        return self.scores_of(self.vectorizer.transform(texts))

    def scores_of(self, features: Any) -> NDArray[np.float32]:
        """The margins, squashed so that the boundary lies at 0.5. They are not probabilities."""
        return expit(features @ self.weights + self.biases).astype(np.float32)

    def save(self, folder: Path) -> None:
        write_json(folder / "terms.json", {"terms": self.vectorizer.get_feature_names_out().tolist()})
        arrays = {"idf": self.vectorizer.idf_, "weights": self.weights, "biases": self.biases}
        save_file(arrays, folder / "linear.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays = load_file(folder / "linear.safetensors")
        vectorizer = vectorizer_with(vocabulary=read_json(folder / "terms.json")["terms"])
        vectorizer.idf_ = arrays["idf"]
        return cls(vectorizer, arrays["weights"], arrays["biases"])
