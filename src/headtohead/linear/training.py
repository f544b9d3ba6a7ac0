"""Fit a linear model for each setting, and keep the one that is best on dev."""

import time
import warnings
from itertools import product
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from headtohead.classify import metrics as classify
from headtohead.console import progress
from headtohead.linear.model import LinearModel, vectorizer_with
from headtohead.multilabel import metrics as multilabel
from headtohead.multilabel.metrics import Marks
from headtohead.pipeline.trained import Order, Trained, TrainingRecord
from headtohead.settings.recipes import Svm

DEV_SCORES = {
    "multilabel": lambda gold, scores: multilabel.score(gold, scores > 0.5)["average"],
    "classify": classify.main_score,
}


def _fit(vectorizer: TfidfVectorizer, features: Any, marks: Marks, c: float, weighting: str) -> LinearModel:
    weights = np.zeros((features.shape[1], marks.shape[1]), np.float32)
    # A label that the training rows always or never have keeps this constant answer.
    biases = np.where(marks[0], 10, -10).astype(np.float32)
    for label in np.flatnonzero(marks.any(axis=0) & ~marks.all(axis=0)):
        if label == 1 and np.array_equal(marks[:, 1], ~marks[:, 0]):  # The second of two classes.
            weights[:, 1], biases[1] = -weights[:, 0], -biases[0]
            continue
        svm = LinearSVC(C=c, class_weight=None if weighting == "none" else weighting, random_state=0)
        with warnings.catch_warnings():  # A fit that stops short is judged on dev like any other.
            warnings.simplefilter("ignore", ConvergenceWarning)
            svm.fit(features, marks[:, label])
        weights[:, label], biases[label] = svm.coef_[0], svm.intercept_[0]
    return LinearModel(vectorizer, weights, biases)


def train(order: Order) -> Trained:
    recipe, data = order.plan.recipe, order.data
    assert isinstance(recipe, Svm)
    started = time.monotonic()
    vectorizer = vectorizer_with(max_features=recipe.max_features)
    features, marks = vectorizer.fit_transform(data.texts("train")), data.marks("train")
    dev_features, dev_marks = vectorizer.transform(data.texts("dev")), data.marks("dev")

    grid = list(product(recipe.c, recipe.class_weights))
    best = -1.0
    with progress(order.name, len(grid)) as update:
        for tried, (c, weighting) in enumerate(grid, start=1):
            candidate = _fit(vectorizer, features, marks, c, weighting)
            if (dev := DEV_SCORES[order.plan.task](dev_marks, candidate.scores_of(dev_features))) > best:
                best, model, chosen = dev, candidate, {"c": c, "class_weights": weighting}
            update(tried, f"best on dev {best:.2f}")

    record = TrainingRecord(
        seconds=time.monotonic() - started,
        parameters=model.weights.size + model.biases.size,
        hardware="CPU, 1 thread",
        chosen=chosen,
    )
    outputs = {split: {"scores": model.scores(data.texts(split))} for split in order.predicted}
    return Trained(record, outputs, model.save)
