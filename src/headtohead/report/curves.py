"""Learning curves from training records."""

import numpy as np

from headtohead.experiment.trained import TrainingRecord

POINTS = 36

Curve = tuple[list[float], list[float]]
"""Epochs, and the value at each."""


def dev_curve(record: TrainingRecord) -> Curve:
    """Return the dev score after each epoch."""
    return [float(epoch) for epoch in range(1, len(record.dev_scores) + 1)], record.dev_scores


def loss_curve(record: TrainingRecord) -> Curve:
    """Return the mean loss over stretches of steps. Single steps are too many and too noisy to draw."""
    if not record.losses:
        return [], []
    stretches = np.array_split(np.array(record.losses), min(POINTS, len(record.losses)))
    ends = np.cumsum([len(stretch) for stretch in stretches]) / len(record.losses) * len(record.dev_scores)
    return ends.tolist(), [float(stretch.mean()) for stretch in stretches]
