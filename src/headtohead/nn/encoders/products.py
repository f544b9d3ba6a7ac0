"""A linear layer's matrix product, by the quicker of the two libraries that PyTorch has for a CPU.

PyTorch gives half precision to oneDNN and fp32 to MKL. On AMD's processors, MKL leaves AVX-512 unused and
reaches under half of oneDNN's speed. So there we give oneDNN the large fp32 products of prediction too.
"""

from functools import cache

import torch
from torch import Tensor, nn

WORTH_A_KERNEL = 2**24
"""oneDNN compiles a kernel for each new shape, which does not pay for fewer multiplications than these."""


def project(layer: nn.Linear, x: Tensor) -> Tensor:
    """Return `layer(x)` for x of [tokens, width]."""
    is_large = len(x) * layer.weight.numel() >= WORTH_A_KERNEL
    is_watched = bool(layer._forward_pre_hooks or layer._forward_hooks)  # Only a call of the layer runs them.
    if is_large and not is_watched and takes_fp32_to_onednn(x.device):
        # The public way to oneDNN is a tensor layout of its own, and converting to it loses half the gain.
        return torch.ops.mkldnn._linear_pointwise(x, layer.weight, layer.bias, "none", [], "")
    return layer(x)


def takes_fp32_to_onednn(device: torch.device) -> bool:
    """Say whether this is prediction in fp32, on a CPU where MKL is slow."""
    if torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"):
        return False
    return device.type == "cpu" and _mkl_is_slow()


@cache
def _mkl_is_slow() -> bool:
    features = torch.cpu.get_capabilities()
    is_amd = "AMD" in features.get("cpu_name", "")
    return is_amd and features.get("avx512_f", False) and torch.backends.mkldnn.is_available()
