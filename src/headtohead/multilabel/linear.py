"""The `linear` method: TF-IDF with a linear SVM per label, tuned on dev."""

import re
import time
import unicodedata
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from headtohead.console import progress
from headtohead.files import read_json, write_json
from headtohead.multilabel.metrics import Marks, score
from headtohead.pipeline.trained import Order, Trained, TrainingRecord
from headtohead.settings.methods import Linear

# Scripts without spaces give a unit per character, and the others a unit per word.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
UNIT = re.compile(f"[{UNSPACED}]|[^\\W{UNSPACED}]+|[^\\w\\s]")


def terms(text: str) -> list[str]:
    """Single units and neighbouring pairs."""
    units = UNIT.findall(unicodedata.normalize("NFKC", text).lower())
    return units + [f"{left} {right}" for left, right in pairwise(units)]


def _vectorizer(**options: Any) -> TfidfVectorizer:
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
        vectorizer = _vectorizer(vocabulary=read_json(folder / "terms.json")["terms"])
        vectorizer.idf_ = arrays["idf"]
        return cls(vectorizer, arrays["weights"], arrays["biases"])


def _fit(vectorizer: TfidfVectorizer, features: Any, marks: Marks, c: float, weighting: str) -> LinearModel:
    weights = np.zeros((features.shape[1], marks.shape[1]), np.float32)
    # A label that the training rows always or never have keeps this constant answer.
    biases = np.where(marks[0], 10, -10).astype(np.float32)
    for label in np.flatnonzero(marks.any(axis=0) & ~marks.all(axis=0)):
        svm = LinearSVC(C=c, class_weight=None if weighting == "none" else weighting, random_state=0)
        with warnings.catch_warnings():  # A fit that stops short is judged on dev like any other.
            warnings.simplefilter("ignore", ConvergenceWarning)
            svm.fit(features, marks[:, label])
        weights[:, label], biases[label] = svm.coef_[0], svm.intercept_[0]
    return LinearModel(vectorizer, weights, biases)


def train(order: Order) -> Trained:
    recipe, data = order.plan.recipe, order.data
    assert isinstance(recipe, Linear)
    started = time.monotonic()
    vectorizer = _vectorizer(max_features=recipe.max_features)
    features, marks = vectorizer.fit_transform(data.texts("train")), data.marks("train")
    dev_features, dev_marks = vectorizer.transform(data.texts("dev")), data.marks("dev")

    grid = list(product(recipe.c, recipe.class_weights))
    best = -1.0
    with progress(order.name, len(grid)) as update:
        for tried, (c, weighting) in enumerate(grid, start=1):
            candidate = _fit(vectorizer, features, marks, c, weighting)
            if (dev := score(dev_marks, candidate.scores_of(dev_features) > 0.5)["average"]) > best:
                best, model, chosen = dev, candidate, {"c": c, "class_weights": weighting}
            update(tried, f"best on dev {best:.2f}")

    record = TrainingRecord(
        seconds=time.monotonic() - started,
        parameters=model.weights.size + model.biases.size,
        hardware="CPU, 1 thread",
        chosen=chosen,
    )
    outputs = {split: {"scores": model.scores(data.texts(split))} for split in ("dev", "test")}
    return Trained(record, outputs, model.save)
