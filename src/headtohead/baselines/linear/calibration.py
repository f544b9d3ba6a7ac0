"""Turn held-out evidence into probabilities, by small logistic regressions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from headtohead.baselines.linear.features import Array
from headtohead.baselines.linear.model import Mixing, probabilities
from headtohead.data.prepared import Marks

MOST_MIXED_LABELS = 20
MIXING_PENALTY = 5.0
MIXING_PARTS = 5
MIXING_GAIN = 0.99
"""Mixing is kept only if it lowers the held-out log loss to this share."""


class Weighing(NamedTuple):
    weights: list[float]
    bias: float
    loss: float
    """The log loss on the rows that it was fitted to."""


def weigh(evidence: Sequence[NDArray[Any]], gold: Marks, *, exclusive: bool, least: float = 0) -> Weighing:
    """Find one weight for each kind of evidence, each [items, labels]. No kind gets a negative weight.

    The weights hold for all labels, since a rare one has too few rows for its own. The first kind counts
    for at least `least` of its standard deviation.
    """
    if not gold.size:
        return Weighing([1.0] * len(evidence), 0.0, 0.0)
    targets = _softened(gold, exclusive)
    spreads = np.array([max(float(kind.std()), 1e-9) for kind in evidence])
    scaled = np.ones((len(evidence) + 1, gold.size), np.float32)
    for row, kind, spread in zip(scaled, evidence, spreads, strict=False):
        row[:] = kind.ravel() / spread

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logits = (weights.astype(np.float32) @ scaled).reshape(gold.shape)
        total, slope = _log_loss(logits, targets, exclusive)
        return total / len(gold), (scaled @ slope.ravel()).astype(np.float64) / len(gold)

    floors = [least, *[0.0] * (len(evidence) - 1)]
    bounds: list[tuple[float | None, float | None]] = [
        (floor, None) if spread > 1e-6 else (0, 0) for floor, spread in zip(floors, spreads, strict=True)
    ]
    bounds.append((0, 0) if exclusive else (None, None))  # A bias for all labels would cancel in a softmax.
    start = np.zeros(len(scaled))
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6)
    return Weighing((found.x[:-1] / spreads).tolist(), float(found.x[-1]), float(found.fun))


def _softened(gold: Marks, exclusive: bool) -> Array:
    """Return targets that stop short of 0 and 1, as in Platt scaling, so that no score is a certainty."""
    hits, misses = gold.sum(), (~gold).sum()
    if exclusive:
        return ((gold * hits + 1 / gold.shape[1]) / (hits + 1)).astype(np.float32)
    return np.where(gold, (hits + 1) / (hits + 2), 1 / (misses + 2)).astype(np.float32)


def _log_loss(logits: Array, targets: Array, exclusive: bool) -> tuple[float, Array]:
    """Return the summed loss, and its slope for each logit."""
    if exclusive:
        logits = logits - logits.max(axis=1, keepdims=True)
        powers = np.exp(logits)
        sums = powers.sum(axis=1, keepdims=True)
        normalisers, scores = np.log(sums), powers / sums
    else:
        normalisers = logits.clip(min=0) + np.log1p(np.exp(-np.abs(logits)))
        scores = np.exp(logits - normalisers)
    total = normalisers.sum(dtype=np.float64) - (targets * logits).sum(dtype=np.float64)
    return float(total), scores - targets


def log_loss(scores: Array, gold: Marks, *, exclusive: bool) -> float:
    """Return the mean over the rows, from probabilities [items, labels]."""
    right = scores[gold] if exclusive else np.where(gold, scores, 1 - scores)
    return float(-np.log(right.clip(min=1e-9)).sum(dtype=np.float64) / max(len(gold), 1))


def learn_mixing(logits: Array, gold: Marks, groups: NDArray[np.int64]) -> tuple[Mixing | None, Array]:
    """For texts with one label each, learn how the labels inform each other, if they do.

    Also returns the rows' logits, each mixed by what was learnt from other groups.
    """
    if not 2 < gold.shape[1] <= MOST_MIXED_LABELS:
        return None, logits
    mixed = logits.copy()
    for part in range(MIXING_PARTS):
        held = groups % MIXING_PARTS == part
        mixed[held] = _fit_mixing(logits[~held], gold[~held])(logits[held])
    before, after = (log_loss(probabilities(one, True), gold, exclusive=True) for one in (logits, mixed))
    if after > MIXING_GAIN * before:
        return None, logits
    return _fit_mixing(logits, gold), mixed


def _fit_mixing(logits: Array, gold: Marks) -> Mixing:
    """Fit a logistic regression on the logits, with a penalty on any change that it makes to them."""
    labels, targets = gold.shape[1], _softened(gold, exclusive=True)
    centring = np.eye(labels, dtype=np.float32) - np.float32(1 / labels)
    inputs = np.column_stack([logits @ centring, np.ones(len(logits), np.float32)])

    def loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        change = flat.reshape(labels + 1, labels).astype(np.float32)
        total, slope = _log_loss(inputs[:, :-1] + inputs @ change, targets, exclusive=True)
        penalty = MIXING_PENALTY * float(flat @ flat)
        return total + penalty, (inputs.T @ slope).ravel() + 2 * MIXING_PENALTY * flat

    found = minimize(loss, np.zeros((labels + 1) * labels), jac=True, method="L-BFGS-B", tol=1e-6)
    change = found.x.reshape(labels + 1, labels).astype(np.float32)
    return Mixing(centring + centring @ change[:-1], change[-1])
