"""Run a model over many rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from accelerate.utils import gather_object
from numpy.typing import NDArray
from torch import Tensor

from headtohead.nn.training import batches
from headtohead.nn.training.batches import CPU_TOKENS, Rows
from headtohead.nn.training.failures import Diverged, memory_explained
from headtohead.nn.training.machine import Machine


def plan_batches(lengths: Rows, tokens: int, machine: Machine) -> list[Rows]:
    """Return batches of at most `tokens` tokens, or of fewer on a CPU."""
    if machine.device.type == "cpu":
        tokens = min(tokens, CPU_TOKENS)
    return batches.for_prediction(lengths, tokens)


def predict(
    outputs: Callable[[Rows], dict[str, Tensor]], plan: list[Rows], machine: Machine
) -> dict[str, NDArray[Any]]:
    """Call `outputs` on each batch of `plan`, and return what it gives for all rows, in their order.

    Several processes share the batches out, and each of them gets the whole result.
    """
    parts = []
    with torch.no_grad(), machine.autocast(), memory_explained("while predicting"):
        for rows in plan[machine.rank :: machine.processes]:
            parts.append((rows, {name: tensor.cpu().numpy() for name, tensor in outputs(rows).items()}))
    parts = gather_object(parts)
    order = np.argsort(np.concatenate([rows for rows, _ in parts]))
    _, first_part = parts[0]
    merged = {name: np.concatenate([part[name] for _, part in parts])[order] for name in first_part}
    if not all(np.isfinite(values).all() for values in merged.values()):
        raise Diverged("A prediction", machine.precision)
    return merged
