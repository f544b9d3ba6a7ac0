"""Class weights, which make a rare label count for more in the loss."""

import torch
from torch import Tensor

from headtohead.settings.recipes import ClassWeights

POWERS = {"none": 0.0, "sqrt": 0.5, "balanced": 1.0}


def class_weights(shares: Tensor, kind: ClassWeights) -> Tensor:
    """[labels], from each label's share of the training rows. Over all gold labels, their mean is 1."""
    if kind == "none" or not shares.any():
        return torch.ones(len(shares))
    weights = torch.where(shares > 0, shares, 1) ** -POWERS[kind]
    return (weights * shares.sum() / (weights * shares).sum()).float()
