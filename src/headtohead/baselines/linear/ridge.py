"""Ridge regression for all labels at once, with predictions for rows that it has not learnt.

    weights = argmin |features · weights − targets|² + penalty · |weights|²

One factorisation serves every label. There are four ways to get it, by what is small enough to factorise.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, cho_factor, cho_solve, lapack
from scipy.sparse import csr_array, issparse

from headtohead.baselines.linear.features import Array, Matrix

Mask = NDArray[np.bool_]

FEW_ROWS = 3000
"""Up to here the rows' kernel is inverted, which takes about a second. Its cost grows with their cube."""
LARGEST_KERNEL = 8000
"""The most rows whose kernel is made at all. It then takes 256 MB, and factorising it needs copies."""
ROWS_A_LABEL = 100
"""With fewer rows for each label, factorising the kernel is quicker than conjugate gradients."""
ROWS_AT_A_TIME = 2048
COMMON = 1 / 16
"""A term that this share of the rows has is multiplied faster as a dense column."""
MOST_STEPS, TOLERANCE = 40, 0.01
"""Of conjugate gradients. A closer solution scores no better."""


class Ridge(Protocol):
    def held_out(self, penalty: float) -> Array:
        """Predict each held-out row by a model that has learnt no row of its group."""

    def weights(self, penalty: float) -> Array:
        """Return the weights [features, labels] that are learnt from every row."""

    def weights_behind_held_out(self, penalty: float) -> Array:
        """Return the weights that predict the held-out rows."""


class ByRows:
    """For few rows. Every row is held out, each group in its turn, at no further cost.

    With G the inverse of (kernel + penalty) and a = G · targets, a model that never saw the rows I misses
    their targets by G[I, I]⁻¹ · a[I].
    """

    def __init__(self, features: Matrix, targets: Array, groups: NDArray[np.int64]) -> None:
        self.features, self.targets = features, targets
        self.kernel = _kernel(features)
        self.coefficients: dict[float, Array] = {}
        order = np.argsort(groups, kind="stable")
        members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
        self.larger_groups = [rows for rows in members if len(rows) > 1]

    def held_out(self, penalty: float) -> Array:
        inverse = self._inverse(penalty)
        coefficients = self.coefficients[penalty] = blas.ssymm(1, inverse, self.targets, lower=True)
        misses = coefficients / inverse.diagonal()[:, None]
        for rows in self.larger_groups:
            own = cho_factor(inverse[np.ix_(rows, rows)], lower=True, check_finite=False)
            misses[rows] = cho_solve(own, coefficients[rows], check_finite=False)
        return self.targets - misses

    def weights(self, penalty: float) -> Array:
        if penalty not in self.coefficients:
            self.held_out(penalty)
        return self.features.T @ np.ascontiguousarray(self.coefficients[penalty])

    def weights_behind_held_out(self, penalty: float) -> Array:
        return self.weights(penalty)  # Those that lack only one group are nearly the same.

    def _inverse(self, penalty: float) -> Array:
        """Return the inverse of the penalised kernel. Only its lower triangle is filled."""
        factor, _ = _factorise(self.kernel, penalty)
        return lapack.spotri(factor, lower=True, overwrite_c=True)[0]


class ByKernel:
    """For some thousands of rows with sparse features and many labels, which here cost next to nothing."""

    def __init__(self, features: csr_array, targets: Array, held: Mask) -> None:
        self.features, self.targets, self.held = features, targets, held
        self.kernel = _kernel(features)
        self.coefficients: dict[float, Array] = {}

    @staticmethod
    def suits(rows: int, labels: int) -> bool:
        return rows <= min(LARGEST_KERNEL, ROWS_A_LABEL * labels)

    def held_out(self, penalty: float) -> Array:
        return self.kernel[np.ix_(self.held, ~self.held)] @ self._coefficients_of_rest(penalty)

    def weights(self, penalty: float) -> Array:
        return self.features.T @ _solve(self.kernel, self.targets, penalty)

    def weights_behind_held_out(self, penalty: float) -> Array:
        return self.features[~self.held].T @ self._coefficients_of_rest(penalty)

    def _coefficients_of_rest(self, penalty: float) -> Array:
        """Return [rows that are not held out, labels]: how much of each row's features the weights hold."""
        if penalty not in self.coefficients:
            rest = ~self.held
            self.coefficients[penalty] = _solve(self.kernel[np.ix_(rest, rest)], self.targets[rest], penalty)
        return self.coefficients[penalty]


def _kernel(features: Matrix) -> Array:
    """Return the product of every two rows."""
    if not issparse(features):
        return features @ features.T
    rows, terms = features.shape
    is_common = np.bincount(features.indices, minlength=terms) > COMMON * rows
    common, rare = features[:, is_common].toarray(), features[:, ~is_common]
    return common @ common.T + (rare @ rare.T).toarray()


def _factorise(square: Array, penalty: float) -> tuple[Array, bool]:
    """Return the Cholesky factor of a symmetric matrix with the penalty added to its diagonal."""
    penalised = square.copy().T  # LAPACK would copy a matrix that isn't in column order.
    penalised[np.diag_indices_from(penalised)] += penalty
    return cho_factor(penalised, lower=True, overwrite_a=True, check_finite=False)


def _solve(square: Array, right_side: Array, penalty: float) -> Array:
    """Solve (square + penalty) · x = right_side."""
    return cho_solve(_factorise(square, penalty), right_side, check_finite=False)


class ByFeatures:
    """For many rows with a few thousand dense features, which are made a batch at a time and never stored."""

    def __init__(self, inputs: Array, features_of: Callable[[Array], Array], targets: Array, held: Mask):
        self.features_of, self.held_inputs = features_of, inputs[held]
        self.rest = self._sums(inputs[~held], targets[~held])
        self.held = self._sums(inputs[held], targets[held])
        self.solutions: dict[float, Array] = {}

    def held_out(self, penalty: float) -> Array:
        weights = self.weights_behind_held_out(penalty)
        batches = _batches(len(self.held_inputs))
        return np.concatenate([self.features_of(self.held_inputs[rows]) @ weights for rows in batches])

    def weights(self, penalty: float) -> Array:
        return _solve(self.rest[0] + self.held[0], self.rest[1] + self.held[1], penalty)

    def weights_behind_held_out(self, penalty: float) -> Array:
        if penalty not in self.solutions:
            self.solutions[penalty] = _solve(*self.rest, penalty)
        return self.solutions[penalty]

    def _sums(self, inputs: Array, targets: Array) -> tuple[Array, Array]:
        """Return featuresᵀ · features and featuresᵀ · targets."""
        width = self.features_of(inputs[:1]).shape[1]
        gram, moments = np.zeros((width, width), np.float32), np.zeros((width, targets.shape[1]), np.float32)
        for rows in _batches(len(inputs)):
            features = self.features_of(inputs[rows])
            gram += features.T @ features
            moments += features.T @ targets[rows]
        return gram, moments


def _batches(rows: int) -> list[slice]:
    return [slice(start, start + ROWS_AT_A_TIME) for start in range(0, rows, ROWS_AT_A_TIME)]


class BySteps:
    """For many rows with many sparse features: conjugate gradients, for all labels in step.

    Each solution starts from the one before, which is near.
    """

    def __init__(self, features: csr_array, targets: Array, held: Mask) -> None:
        self.features, self.targets, self.held = features, targets, held
        self.solutions: dict[float, Array] = {}

    def held_out(self, penalty: float) -> Array:
        return self.features[self.held] @ self.weights_behind_held_out(penalty)

    def weights(self, penalty: float) -> Array:
        return self._solve(self.features, self.targets, penalty)

    def weights_behind_held_out(self, penalty: float) -> Array:
        if penalty not in self.solutions:
            rest = ~self.held
            self.solutions[penalty] = self._solve(self.features[rest], self.targets[rest], penalty)
        return self.solutions[penalty]

    def _solve(self, features: csr_array, targets: Array, penalty: float) -> Array:
        def curvature(vectors: Array) -> Array:
            return features.T @ (features @ vectors) + np.float32(penalty) * vectors

        goal = features.T @ targets
        weights = np.zeros_like(goal)
        if self.solutions:
            nearest = min(self.solutions, key=lambda other: abs(np.log(other / penalty)))
            weights += self.solutions[nearest]
        residual = goal - curvature(weights)
        direction, size = residual.copy(), _dots(residual, residual)
        small_enough = TOLERANCE**2 * penalty * _dots(targets, targets)
        for _ in range(MOST_STEPS):
            if (size <= small_enough).all():
                break
            curved = curvature(direction)
            step = size / _dots(direction, curved).clip(min=1e-30)
            weights += step * direction
            residual -= step * curved
            size, size_before = _dots(residual, residual), size
            direction = residual + size / size_before.clip(min=1e-30) * direction
        return weights


def _dots(one: Array, other: Array) -> Array:
    """Return the product of each column with its counterpart."""
    return np.einsum("fl,fl->l", one, other)
