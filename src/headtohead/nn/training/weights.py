"""Class weights, which make a rare label count for more in the loss."""

import torch
from torch import Tensor

from headtohead.experiment.settings.kind import ClassWeights

POWERS = {"none": 0.0, "sqrt": 0.5, "balanced": 1.0}


def class_weights(shares: Tensor, kind: ClassWeights) -> Tensor:
    """Return a weight for each label, given the share of the training rows that has it.

    The weights are scaled so that their mean over all the gold labels of the training rows is 1.
    """
    if kind == "none" or not shares.any():
        return torch.ones(len(shares))
    # A label that never occurs would get an infinite weight.
    nonzero_shares = torch.where(shares > 0, shares, 1)
    weights = nonzero_shares ** -POWERS[kind]
    return (weights * shares.sum() / (weights * shares).sum()).float()
