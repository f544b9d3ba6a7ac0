"""Save a module's weights as safetensors, from any device."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn


def save_weights(module: nn.Module, path: Path) -> None:
    """Write a file that safetensors' `load_model` reads. A weight with two names is written once.

    On CUDA, cuDNN makes an LSTM's weights views of one buffer, which safetensors' own `save_model` refuses.
    So each weight is first copied to memory of its own.
    """
    copies, seen = {}, set()
    for name, weight in module.state_dict(keep_vars=True).items():
        if id(weight) not in seen:
            seen.add(id(weight))
            copies[name] = weight.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
    save_file(copies, path)
