"""Make a model's encoders 8-bit, for CPUs.

Rounding alone moves all of an encoder's vectors the same way, which a linear head takes for a signal. So each
layer is first shown some texts, and then mended:

- The bias makes up for what the rounded weights get wrong on the mean input (Nagel et al. 2019).
- A batch's inputs share 256 levels, which a few huge ones would use up. At a feed-forward's end those belong
  to a few tokens, so each token is scaled by its own largest. Elsewhere they are always the same features,
  so part of their size moves into the weights, as in SmoothQuant (Xiao et al. 2023).
"""

from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from headtohead.encoders.base import Encoder
from headtohead.export.conversion import convert, quiet
from headtohead.export.sources import Source
from headtohead.models.items import Record

LEVELS = 64
"""To either side of 0. Processors without VNNI overflow on the eighth bit of a weight."""
SMALLEST = 1e-2
"""An input or a weight counts as at least this large, so that no scale is extreme."""


class Rounded:
    """Watches a layer's inputs, and then takes the place of its arithmetic."""

    def __init__(self, layer: nn.Linear) -> None:
        self.layer, self.rows = layer, 0
        self.total, self.peak = torch.zeros(layer.in_features), torch.zeros(layer.in_features)
        self.hook = layer.register_forward_pre_hook(self._watch)

    def _watch(self, _: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        rows = inputs[0].flatten(end_dim=-2)
        self.rows, self.total = self.rows + len(rows), self.total + rows.sum(dim=0)
        self.peak = self.peak.maximum(rows.abs().amax(dim=0))

    def install(self) -> None:
        self.hook.remove()
        if not self.rows:
            return
        layer, mean = self.layer, self.total / self.rows
        if layer.in_features > layer.out_features:
            weight, bias = _rounded(layer.weight, layer.bias, mean)

            def forward(input: Tensor) -> Tensor:
                # Two reductions, as `abs` would write a copy of the widest tensor.
                peaks = torch.maximum(input.amax(dim=-1), -input.amin(dim=-1)).clamp(min=SMALLEST)[..., None]
                return linear(input / peaks, weight) * peaks + bias
        else:
            largest = layer.weight.abs().amax(dim=0)
            scale = (largest.clamp(min=SMALLEST) / self.peak.clamp(min=SMALLEST)).sqrt()
            weight, bias = _rounded(layer.weight / scale, layer.bias, mean * scale)

            def forward(input: Tensor) -> Tensor:
                return linear(input * scale, weight, bias)

        layer.forward = forward  # type: ignore[method-assign]


def _rounded(weight: Tensor, bias: Tensor | None, mean: Tensor) -> tuple[Tensor, Tensor]:
    step = weight.abs().amax(dim=1, keepdim=True).clamp(min=torch.finfo().tiny) / LEVELS
    rounded = (weight / step).round() * step
    return rounded, linear(mean, weight - rounded, bias)


def write(source: Source, examples: list[Record], path: Path) -> None:
    """This changes the layers of `source`, which is of no other use afterwards."""
    encoders = (one for one in source.graph.modules() if isinstance(one, Encoder))
    layers = [Rounded(one) for encoder in encoders for one in encoder.modules() if isinstance(one, nn.Linear)]
    with torch.no_grad():
        list(source.original(examples))
        for layer in layers:
            layer.install()
    convert(source.graph, path)
    quantize(path)


def quantize(path: Path) -> None:
    """The heads are `Gemm`s, cost nothing, and stay as they are."""
    from onnxruntime.quantization import quantize_dynamic

    model, weights = onnx.load(path), path.with_name(f"{path.name}.data")
    products = [node.name for node in model.graph.node if node.op_type == "MatMul"]
    large = weights.exists()
    weights.unlink(missing_ok=True)
    with quiet():
        quantize_dynamic(
            model,
            path,
            op_types_to_quantize=["MatMul"],
            nodes_to_quantize=products,
            per_channel=True,
            reduce_range=True,
            use_external_data_format=large,
        )
