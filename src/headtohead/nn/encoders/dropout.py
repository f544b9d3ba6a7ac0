"""Dropout that is cheap on a CPU.

PyTorch's CPU dropout draws a number per element from one slow generator, which can take a quarter of a
padding-free step. Here each 64-bit draw of a fast generator decides four elements.
"""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

LEVELS = 2**16
"""Each element gets one of this many random values, and is dropped if that is among the lowest."""


def dropout(x: Tensor, p: float) -> Tensor:
    """Set each element to 0 with the chance `p`, and scale the others up to make up for it."""
    if p == 0:
        return x
    if x.device.type != "cpu":
        return functional.dropout(x, p)
    # Seeded from PyTorch's generator, so `manual_seed` and gradient checkpointing both replay the mask.
    generator = np.random.SFC64(int(torch.randint(2**62, ())))
    draws = generator.random_raw(math.ceil(x.numel() / 4)).view(np.uint16)[: x.numel()]
    dropped = min(round(p * LEVELS), LEVELS - 1)
    # The mask is in bytes, because PyTorch multiplies by them three times faster than by booleans.
    keep = torch.from_numpy((draws >= dropped).view(np.uint8)).view(x.shape)
    return (x * keep).mul_(LEVELS / (LEVELS - dropped))
