"""Run a model over many rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from accelerate.utils import gather_object
from numpy.typing import NDArray
from torch import Tensor

from headtohead.training import batches
from headtohead.training.batches import Rows
from headtohead.training.failures import Diverged, memory_explained
from headtohead.training.machine import Machine

CPU_TOKENS = 1024
"""Enough rows for full-speed matrix products, and few enough that the states stay in the cache."""


def plan_batches(lengths: Rows, tokens: int, machine: Machine) -> list[Rows]:
    return batches.for_prediction(
        lengths, min(tokens, CPU_TOKENS) if machine.device.type == "cpu" else tokens
    )


def predict(
    outputs: Callable[[Rows], dict[str, Tensor]], plan: list[Rows], machine: Machine
) -> dict[str, NDArray[Any]]:
    """`outputs(rows)` for all the batches of `plan`, put back in row order, on every process."""
    parts = []
    with torch.no_grad(), machine.autocast(), memory_explained("while predicting"):
        for rows in plan[machine.rank :: machine.processes]:
            parts.append((rows, {name: tensor.cpu().numpy() for name, tensor in outputs(rows).items()}))
    parts = gather_object(parts)
    order = np.argsort(np.concatenate([rows for rows, _ in parts]))
    merged = {name: np.concatenate([part[name] for _, part in parts])[order] for name in parts[0][1]}
    if not all(np.isfinite(values).all() for values in merged.values()):
        raise Diverged("A prediction", machine.precision)
    return merged
