"""The kinds of evidence that a linear model weighs. Each is a linear function of one block of features.

ridge       what a ridge regression predicts for each label
profile     how like a text is to the label's mean text. It helps most where there are many labels.
name        how like a text is to the label's name. It helps most where a label has few rows.

Each comes with its values on held-out rows, so it can be weighed without setting any rows aside for good.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from headtohead.baselines.linear import ridge
from headtohead.baselines.linear.features import Array, Matrix, unit_rows
from headtohead.baselines.linear.ridge import Mask, Ridge
from headtohead.data.prepared import Marks

FIRST_C = 0.5
"""The search for `c` starts at the value that is nearest to this."""
SMALLEST_PENALTY = 0.005
"""Below this, 32-bit numbers can't factorise the kernel of a file with repeated texts."""
GAIN = 1.001
"""The search goes on while each step improves the fit by this factor."""
PROFILE_PARTS = 10
"""Held-out profiles come from so many parts of the rows, each from the others."""
FEWEST_IN_A_PROFILE = 3
"""The mean of fewer rows would come close to storing a row's own vector."""


@dataclass(frozen=True)
class Labelled:
    """The labels of the rows that are learnt, and which of those rows are also held out."""

    marks: Marks
    groups: NDArray[np.int64]
    """A number for each row. Rows with the same number are held out together."""
    held: Mask
    distinct: Mask
    """Marks one row for each text, so that copies of a text count as one."""
    neutral: Mask | None = None
    """Rows that a regression learns nothing from: they speak for no label, and against none."""
    label_weights: NDArray[np.float64] | None = None
    """How much each label counts in the choice of a regression's `c`. By default all count alike."""

    @property
    def are_all_held_out(self) -> bool:
        return bool(self.held.all())

    @property
    def speaking(self) -> Mask:
        """Marks the rows that are not neutral."""
        return np.ones(len(self.marks), bool) if self.neutral is None else ~self.neutral

    @cached_property
    def targets(self) -> Array:
        """The marks, less each label's share of the rows from which the held-out ones are predicted.

        A label that those rows lack then gets no weights from them, and no noise of theirs is scaled up.
        """
        learnt = self.marks[self.speaking if self.are_all_held_out else self.speaking & ~self.held]
        shares = learnt.sum(axis=0) / max(len(learnt), 1)
        return np.where(self.speaking[:, None], self.marks - shares, 0).astype(np.float32)

    def without_lone_texts(self) -> "Labelled":
        """Make neutral the rows of each label that only one text has.

        That label's weights would be the text's vector, and a model must not give a user's text away.
        Dropping those weights is not enough, as they could be rebuilt from the sum of the other labels'.
        """
        is_lone = self.without_copies().marks.sum(axis=0) <= 1
        has_a_lone_label = np.asarray(self.marks[:, is_lone].any(axis=1))
        return replace(self, neutral=has_a_lone_label)

    def without_copies(self) -> "Labelled":
        """Leave the labels on one copy of each text."""
        return replace(self, marks=self.marks & self.distinct[:, None])

    def parts(self) -> list[Mask]:
        """Return sets of whole groups that together cover the held-out rows."""
        if not self.are_all_held_out:
            return [self.held]
        return [self.groups % PROFILE_PARTS == part for part in range(PROFILE_PARTS)]


@dataclass(frozen=True)
class Evidence:
    """For a text with these features: (features · weights − centre) × scale, [labels]."""

    name: str
    block: str
    weights: Array
    held_out: Array
    """[held-out rows, labels]"""
    centre: Array | float = 0.0
    scale: Array | float = 1.0
    shrinking: Array | float = 1.0
    """The length of the weights that made `held_out`, as a share of the length of `weights`."""

    def standardised(self, name: str) -> "Evidence":
        """Put every label on the same scale. A rare label's values are otherwise too small to count.

        The scale is measured on the held-out rows. The final weights also learn those rows, so a rare
        label's can be many times larger than the ones that were measured. They are shrunk to match.
        """
        mean, spread = self.held_out.mean(axis=0), self.held_out.std(axis=0)
        scale = np.where(spread > 1e-6, 1 / spread.clip(min=1e-6), 0).astype(np.float32)
        held_out = (self.held_out - mean) * scale
        return Evidence(name, self.block, self.weights * self.shrinking, held_out, self.centre + mean, scale)


def ridge_for(inputs: Matrix, rows: Labelled, features_of: Callable[[Matrix], Matrix]) -> Ridge:
    """Set up a regression on `features_of(inputs)`, in the way that suits its size."""
    if rows.are_all_held_out:
        return ridge.ByRows(features_of(inputs), rows.targets, rows.groups)
    if issparse(inputs) and ridge.ByKernel.suits(*rows.marks.shape):
        return ridge.ByKernel(features_of(inputs), rows.targets, rows.held)
    if issparse(inputs):
        return ridge.BySteps(features_of(inputs), rows.targets, rows.held)
    return ridge.ByFeatures(inputs, features_of, rows.targets, rows.held)


def ridge_evidence(
    name: str, block: str, regression: Ridge, rows: Labelled, grid: Sequence[float]
) -> tuple[Evidence, float]:
    """Return a regression's evidence, under the `c` that fits the held-out rows best, and that `c`."""
    scale = np.float32(1) if rows.label_weights is None else np.sqrt(rows.label_weights, dtype=np.float32)
    wanted = scale * rows.targets[rows.held]

    def penalty(c: float) -> float:
        """Return the ridge penalty that `c` stands for, as in an SVM with a squared loss."""
        return max(1 / (2 * c), SMALLEST_PENALTY)

    @cache
    def held_out(c: float) -> Array:
        return regression.held_out(penalty(c))

    def fit(c: float) -> float:
        """Return how well the held-out predictions correlate with the targets, up to a constant factor.

        Their scale doesn't count, because the weighing sets it later.
        """
        given = scale * held_out(c)
        return float(np.vdot(given, wanted) / max(float(np.linalg.norm(given)), 1e-12))

    c = _climb(sorted(set(grid)), fit)
    weights, measured = regression.weights(penalty(c)), regression.weights_behind_held_out(penalty(c))
    shrinking = np.linalg.norm(measured, axis=0) / np.linalg.norm(weights, axis=0).clip(min=1e-12)
    return Evidence(name, block, weights, held_out(c), shrinking=shrinking), c


def _climb(grid: list[float], fit: Callable[[float], float]) -> float:
    """Walk uphill from `FIRST_C`. So a grid can be wide, and cost only the steps that are taken."""
    start = at = int(np.abs(np.log(np.array(grid) / FIRST_C)).argmin())
    for step in (-1, 1):
        while 0 <= at + step < len(grid) and fit(grid[at + step]) > max(GAIN * fit(grid[at]), 0):
            at += step
        if at != start:
            break
    return grid[at]


def profile_evidence(name: str, block: str, features: Matrix, rows: Labelled) -> Evidence:
    """Return the cosine between a text and each label's mean text."""
    # A last label that every row has gives the mean text, whose evidence is to be 0.
    with_everything = np.column_stack([rows.marks, np.ones(len(rows.marks))])
    marks = csr_array(with_everything.astype(np.float32))

    def sums_of(some: Mask) -> Array:
        sums = marks[some].T @ features[some]
        return sums.toarray() if issparse(sums) else sums

    def profiles(sums: Array, counts: Array) -> tuple[Array, Array]:
        """Return the weights [features, labels], and their value for the mean text."""
        mean_text, by_label = sums[-1] / max(counts[-1], 1), sums[:-1]
        if issparse(features):
            by_label = np.sqrt(by_label.clip(min=0))  # Or a label's commonest terms would drown the others.
        weights = unit_rows(by_label)
        weights[counts[:-1] < FEWEST_IN_A_PROFILE] = 0
        return np.ascontiguousarray(weights.T), weights @ mean_text

    sums, counts = sums_of(np.ones(len(rows.marks), bool)), marks.sum(axis=0)
    held_out = np.zeros(rows.marks.shape, np.float32)
    for part in rows.parts():
        weights, centre = profiles(sums - sums_of(part), counts - marks[part].sum(axis=0))
        held_out[part] = features[part] @ weights - centre
    weights, centre = profiles(sums, counts)
    return Evidence(name, block, weights, held_out[rows.held], centre)


def name_evidence(name: str, block: str, features: Matrix, names: Array, rows: Labelled) -> Evidence:
    """Return the product of a text's features with those of each label's name, [labels, features].

    It learns from no label, so every row counts as held out.
    """
    weights = np.ascontiguousarray(names.T, dtype=np.float32)
    return Evidence(name, block, weights, features[rows.held] @ weights).standardised(name)
