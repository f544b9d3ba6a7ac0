"""Fit an SVM for each label on each view of the texts, and let dev choose their settings and weigh them.

A view is the TF-IDF of the words, that of the runs of characters, or one layer's embeddings. Runs help on
short, hasty texts and blur long or Chinese ones, so they can't share an SVM with the words. As all is linear,
the weighed SVMs fold into one matrix.
"""

import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from scipy.special import logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from headtohead.data.prepared import Marks
from headtohead.experiment.trained import Chosen, Trained, TrainingRecord, TrainingSpec
from headtohead.methods.linear.calibration import calibrate
from headtohead.methods.linear.model import Array, LinearModel, Words
from headtohead.metrics import classify, multilabel
from headtohead.settings.recipes import Svm
from headtohead.tasks import get_task

LAYERS = ("middle_layer", "last_layer")
ROUGH = 0.05
"""A tolerance near liblinear's own. scikit-learn's is many times slower, for no gain on dev."""
GAIN = 0.999
"""The next C must lower the loss to this share. At either extreme the loss levels off."""
CERTAIN = 1000.0
"""The log odds of a label that the training rows always have, and less those of one that they never have."""


class Embedder(Protocol):
    parameters: int

    def __call__(self, texts: Sequence[str]) -> tuple[Array, float]:
        """[texts, layers, width], and the seconds that they cost."""

    def save(self, folder: Path) -> None: ...


def _svms(features: Any, marks: Marks, c: float, weighting: str, **options: Any) -> tuple[Array, Array]:
    """Weights [features, labels] and biases [labels]."""
    weights = np.zeros((features.shape[1], marks.shape[1]), np.float32)
    # A label that the training rows always or never have keeps this constant answer.
    biases = np.where(marks[0], 10, -10).astype(np.float32)
    for label in np.flatnonzero(_varies(marks)):
        if label == 1 and np.array_equal(marks[:, 1], ~marks[:, 0]):  # The second of two classes.
            weights[:, 1], biases[1] = -weights[:, 0], -biases[0]
            continue
        svm = LinearSVC(
            C=c, class_weight=None if weighting == "none" else weighting, random_state=0, **options
        )
        with warnings.catch_warnings():  # A fit that stops short is judged on dev like any other.
            warnings.simplefilter("ignore", ConvergenceWarning)
            svm.fit(features, marks[:, label])
        weights[:, label], biases[label] = svm.coef_[0], svm.intercept_[0]
    return weights, biases


def _varies(marks: Marks) -> Marks:
    return np.asarray(marks.any(axis=0) & ~marks.all(axis=0))


def dev_score(task: str, gold: Marks, scores: Array) -> float:
    if get_task(task).one_label:
        return classify.main_score(gold, scores)
    return multilabel.score(gold, scores > 0.5)["average"]


class Learner:
    """Makes a model of the training rows, under any settings. Each SVM is fitted once."""

    def __init__(self, spec: TrainingSpec, embedder: Embedder | None) -> None:
        assert isinstance(spec.plan.recipe, Svm)
        self.spec, self.recipe, self.marks = spec, spec.plan.recipe, spec.marks("train")
        recipe, texts, words = self.recipe, list(spec.texts("train")), None
        if recipe.reads_words:
            words = Words.fit(texts, characters=recipe.characters, most=recipe.max_features)
        embeddings = embedder(texts)[0] if embedder else None
        centres = None if embeddings is None else embeddings.mean(axis=0)
        nothing, exclusive = np.zeros(0, np.float32), recipe.calibrated and get_task(spec.plan.task).one_label
        self.blank = LinearModel(words, centres, nothing, nothing, exclusive)
        kinds = ["words", *["characters"] * recipe.characters]
        self.views = kinds * bool(words) + list(LAYERS) * bool(embedder)
        self.heads: dict[str, tuple[Array, Array]] = {}
        """By view, weights and biases that were trained otherwise, and take the place of its SVMs."""
        features = dict(zip(self.views, self.blank.features(texts, embeddings), strict=True))
        options = {"dual": True, "tol": ROUGH} if recipe.calibrated else {}
        fit = cache(lambda view, c, weighting: _svms(features[view], self.marks, c, weighting, **options))
        self.svms = lambda view, *setting: self.heads.get(view) or fit(view, *setting)
        # Balanced SVMs forget how common each label is, so that is evidence of its own.
        shares = (self.marks.sum(axis=0) + 1) / (len(self.marks) + 2)
        self.prior = np.log(shares) if exclusive else logit(shares)

    def finish(self, embedder: Embedder | None, started: float) -> Trained:
        spec = self.spec
        choices = spec.refit.chosen if spec.refit else [self.choose(embedder, self.views)]
        model = self._model(choices)
        record = TrainingRecord(
            seconds=time.monotonic() - started,
            parameters=model.weights.size + model.biases.size + (embedder.parameters if embedder else 0),
            hardware="CPU, 1 thread",
            chosen=choices[0],
        )
        outputs = {}
        for split in spec.predicted:
            texts = list(spec.texts(split))
            (embeddings, seconds), begun = embedder(texts) if embedder else (None, 0.0), time.perf_counter()
            outputs[split] = {"scores": model.scores(texts, embeddings)}
            record.texts_per_second = len(texts) / (seconds + time.perf_counter() - begun)

        def save(folder: Path) -> None:
            model.save(folder)
            if embedder:
                embedder.save(folder)

        return Trained(record, outputs, save)

    def head(self, choices: Sequence[Chosen]) -> tuple[Array, Array]:
        """Of several folds' choices, the mean of the weights and biases that they give."""
        weights, biases = zip(*map(self._folded, choices), strict=True)
        return np.mean(weights, axis=0), np.mean(biases, axis=0)

    def _model(self, choices: Sequence[Chosen]) -> LinearModel:
        weights, biases = self.head(choices)
        return replace(self.blank, weights=weights, biases=biases)

    def _folded(self, chosen: Chosen) -> tuple[Array, Array]:
        if not self.recipe.calibrated:
            svms = [self.svms(view, chosen["c"], chosen["class_weights"]) for view in self.views]
            return np.concatenate([own for own, _ in svms]), np.sum([bias for _, bias in svms], axis=0)
        weights, biases = [], chosen["prior"] * self.prior + chosen["bias"]
        for view in filter(chosen.__contains__, self.views):
            own, offsets = self.svms(view, chosen[f"{view}_c"], chosen[f"{view}_class_weights"])
            weights.append(chosen[view] * own)
            biases = biases + chosen[view] * offsets
        biases = np.where(_varies(self.marks), biases, np.where(self.marks[0], CERTAIN, -CERTAIN))
        return np.concatenate(weights), biases.astype(np.float32)

    def choose(self, embedder: Embedder | None, views: list[str]) -> Chosen:
        texts, gold = list(self.spec.texts("dev")), self.spec.marks("dev")
        features = self.blank.features(texts, embedder(texts)[0] if embedder else None)
        if not self.recipe.calibrated:
            return self._by_score(features, gold)
        held = dict(zip(self.views, features, strict=True))
        return self._by_log_loss({view: held[view] for view in views}, gold)

    def _by_score(self, features: list[Any], gold: Marks) -> Chosen:
        grid = product(self.recipe.c, self.recipe.class_weights)
        return max(
            ({"c": c, "class_weights": weighting} for c, weighting in grid),
            key=lambda chosen: dev_score(
                self.spec.plan.task, gold, self._model([chosen]).scores_of(features)
            ),
        )

    def _by_log_loss(self, held: dict[str, Any], gold: Marks) -> Chosen:
        """On a few hundred rows, the log loss is a far steadier guide than the score."""
        labels = _varies(self.marks)
        rows = gold[:, labels].any(axis=1) | (not self.blank.exclusive)
        gold = gold[rows][:, labels]
        prior = np.broadcast_to(self.prior[labels], gold.shape)

        def margins(view: str, c: float, weighting: str) -> Array:
            weights, biases = self.svms(view, c, weighting)
            return (held[view] @ weights + biases)[rows][:, labels]

        @cache
        def loss(view: str, weighting: str, c: float) -> float:
            evidence = np.stack([margins(view, c, weighting), prior], axis=2)
            return calibrate(evidence, gold, exclusive=self.blank.exclusive).loss

        chosen: Chosen = {}
        evidence, grid = [], sorted(self.recipe.c)
        for view in held:
            found = [(one, _descend(grid, partial(loss, view, one))) for one in self.recipe.class_weights]
            weighting, c = min(found, key=lambda setting: loss(view, *setting))
            chosen |= {f"{view}_c": c, f"{view}_class_weights": weighting}
            evidence.append(margins(view, c, weighting))
        fitted = calibrate(np.stack([*evidence, prior], axis=2), gold, exclusive=self.blank.exclusive)
        weights = zip([*held, "prior", "bias"], [*fitted.weights, fitted.bias], strict=True)
        return chosen | {name: float(f"{weight:.4g}") for name, weight in weights}


def _descend(grid: list[float], loss: Callable[[float], float]) -> float:
    """From the middle, downhill. So a grid can be wide, and cost only the steps that are taken."""
    at = start = len(grid) // 2
    for step in (-1, 1):
        while 0 <= at + step < len(grid) and loss(grid[at + step]) < GAIN * loss(grid[at]):
            at += step
        if at != start:
            break
    return grid[at]


def train(spec: TrainingSpec, embedder: Embedder | None = None) -> Trained:
    started = time.monotonic()
    return Learner(spec, embedder).finish(embedder, started)
