"""Fit a user's scikit-learn estimator. It is never saved, as that takes a pickle.

It learns a run's training and dev rows, as our linear models do, or a verdict against it would be unfair.
So it has no answers for dev.
"""

import inspect
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from headtohead.baselines.outside.kinds import Estimator
from headtohead.class_sources import is_installed
from headtohead.data.words import words
from headtohead.errors import UserError
from headtohead.experiment.trained import Trained, TrainingRecord, TrainingSpec, as_outputs
from headtohead.scoring.task import LabelTask
from headtohead.scoring.tasks import get_task

DENSE_TERMS = 10_000
DENSE_CELLS = 100_000_000
"""A classifier that takes no sparse input gets the commonest terms: so many, and at most 400 MB of them."""


def train(spec: TrainingSpec) -> Trained:
    recipe, data, task = spec.plan.recipe, spec.data, get_task(spec.plan.task)
    assert isinstance(recipe, Estimator) and isinstance(task, LabelTask)
    sys.path.append(str(spec.root / recipe.folder))
    texts = [*data.texts("train"), *data.texts("dev")]
    marks, names = np.concatenate([data.marks("train"), data.marks("dev")]), np.array(data.labels)
    try:
        model = _built(recipe.estimator, spec.plan.seed, len(texts), one_label=task.one_label)
        started = time.monotonic()
        if task.one_label:
            predict = _fit_one_label(model, texts, names[marks.argmax(axis=1)])
        else:
            model.fit(texts, marks.astype(int))
            predict = model.predict
        fitted, test = time.monotonic(), list(data.records("test"))
        given = predict([record["text"] for record in test])
        speed = len(test) / (time.monotonic() - fitted)
        labels = [[str(one)] if task.one_label else names[one > 0].tolist() for one in np.asarray(given)]
        answers = [{"id": row["id"], **task.prediction(own)} for row, own in zip(test, labels, strict=True)]
    except Exception as error:  # The code is the user's.
        raise UserError(f"{recipe.estimator} failed: {type(error).__name__}: {error}") from error
    unanswered = [{"id": row["id"], task.key: None} for row in data.records("dev")]
    record = TrainingRecord(
        seconds=fitted - started, parameters=0, hardware="CPU", chosen={}, texts_per_second=speed
    )
    return Trained(record, {"dev": as_outputs(unanswered), "test": as_outputs(answers)})


def _fit_one_label(model: Any, texts: list[str], labels: NDArray[np.str_]) -> Callable[[list[str]], Any]:
    """Fit the model, and return a function from texts to their labels' names.

    It is given the names, which its class weights or its own rules may use. Some, such as XGBoost, refuse
    all but the numbers from 0 up, and have no tag that says so.
    """
    try:
        model.fit(texts, labels)
    except ValueError:
        names, numbers = np.unique(labels, return_inverse=True)
        model.fit(texts, numbers)
        return lambda new_texts: names[np.asarray(model.predict(new_texts), dtype=int)]
    return model.predict


def _built(name: str, seed: int, rows: int, *, one_label: bool) -> Any:
    """Build the model that `name` stands for: an estimator, its class, or a function that returns one.

    A pipeline, or a class of the user's own, is given the texts. A bare classifier gets their TF-IDF.
    """
    module, _, attribute = name.partition(":")
    named = getattr(import_module(module), attribute)
    model = clone(named() if inspect.isclass(named) or inspect.isroutine(named) else named)
    settings = model.get_params()
    model.set_params(
        **{key: seed for key in settings if key.endswith("random_state") and settings[key] is None}
    )
    reads_texts = any(
        isinstance(part, Pipeline)
        or (hasattr(part, "fit") and not is_installed(Path(inspect.getfile(type(part)))))
        for part in (model, *settings.values())
    )
    if not one_label and not getattr(get_tags(model).classifier_tags, "multi_label", True):
        model = OneVsRestClassifier(model)
    return model if reads_texts else _on_tfidf(model, rows)


def _on_tfidf(classifier: Any, rows: int) -> Pipeline:
    """Return a pipeline that gives the classifier the TF-IDF of words and pairs of words."""
    terms = TfidfVectorizer(
        tokenizer=words, token_pattern=None, lowercase=False, ngram_range=(1, 2), sublinear_tf=True
    )
    if get_tags(classifier).input_tags.sparse:
        return make_pipeline(terms, classifier)
    terms.set_params(max_features=min(DENSE_TERMS, DENSE_CELLS // rows), dtype=np.float32)
    return make_pipeline(terms, FunctionTransformer(lambda matrix: matrix.toarray()), classifier)
