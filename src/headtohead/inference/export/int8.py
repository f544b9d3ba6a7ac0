"""Make a model's encoders 8-bit, for CPUs.

A linear layer multiplies 8-bit inputs by 8-bit weights. Each token's inputs are scaled by their own largest,
and never by the batch's, so that a text's answer doesn't depend on the texts beside it.

Rounding alone moves all of an encoder's vectors the same way, which a linear head takes for a signal. So each
layer is first shown some texts, and then corrected in two ways:

- The bias makes up for what the rounded weights get wrong on the mean input (Nagel et al. 2019).
- A few features are huge in every token, and would use up the 255 levels that a token's inputs share. So part
  of their size moves into the weights, as in SmoothQuant (Xiao et al. 2023). The last layer of a feed-forward
  block goes without that, since its huge inputs belong to a few tokens and not to a few features.
"""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from torch.onnx.ops import symbolic

from headtohead.inference.export.conversion import convert
from headtohead.inference.export.sources import ExportSource
from headtohead.inference.items import Record
from headtohead.nn.encoders.base import Encoder

WEIGHT_LEVELS = 64
"""To either side of 0. Processors without VNNI overflow on the eighth bit of a weight."""
INPUT_LEVELS = 127
INPUT_ZERO = 128
"""Inputs are unsigned, which is quickest on x86, so this level stands for 0."""
SMALLEST = 1e-2
"""An input or a weight counts as at least this large, so that no scale is extreme."""


class InputStatistics:
    """Watches a layer, and keeps the sum and the largest size of each of its input features."""

    def __init__(self, layer: nn.Linear) -> None:
        self.rows = 0
        self.total, self.peak = torch.zeros(layer.in_features), torch.zeros(layer.in_features)
        self.hook = layer.register_forward_pre_hook(self._watch)

    def _watch(self, _: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        rows = inputs[0].flatten(end_dim=-2)
        self.rows += len(rows)
        self.total += rows.sum(dim=0)
        self.peak = self.peak.maximum(rows.abs().amax(dim=0))


class Int8Linear(nn.Module):
    """A linear layer's arithmetic in 8 bits. It is for export only, as PyTorch can't run ONNX nodes."""

    smoothing: Tensor | None
    """What each input feature is multiplied by, and its weights are divided by."""
    input_step: Tensor
    input_zero: Tensor
    weight_levels: Tensor
    output_steps: Tensor
    bias: Tensor

    def __init__(self, layer: nn.Linear, seen: InputStatistics) -> None:
        super().__init__()
        weight: Tensor = layer.weight
        mean_input, smoothing = seen.total / seen.rows, None
        ends_feed_forward = layer.in_features > layer.out_features
        if not ends_feed_forward:
            largest_weights = weight.abs().amax(dim=0).clamp(min=SMALLEST)
            smoothing = (largest_weights / seen.peak.clamp(min=SMALLEST)).sqrt()
            weight, mean_input = weight / smoothing, mean_input * smoothing
        steps = weight.abs().amax(dim=1, keepdim=True).clamp(min=torch.finfo().tiny) / WEIGHT_LEVELS
        levels = (weight / steps).round()

        self.register_buffer("smoothing", smoothing)
        self.register_buffer("input_step", torch.tensor(1 / INPUT_LEVELS))
        self.register_buffer("input_zero", torch.tensor(INPUT_ZERO, dtype=torch.uint8))
        self.register_buffer("weight_levels", levels.T.contiguous().to(torch.int8))
        self.register_buffer("output_steps", steps[:, 0] / INPUT_LEVELS)
        self.register_buffer("bias", linear(mean_input, weight - levels * steps, layer.bias))

    def forward(self, input: Tensor) -> Tensor:
        """Apply the layer in 8 bits, from [..., input features] to [..., output features]."""
        if self.smoothing is not None:
            input = input * self.smoothing
        # Two reductions, as `abs` would write a copy of the widest tensor.
        peaks = torch.maximum(input.amax(dim=-1), -input.amin(dim=-1)).clamp(min=SMALLEST)[..., None]
        levels = symbolic(
            "QuantizeLinear",
            (input / peaks, self.input_step, self.input_zero),
            dtype=torch.uint8,
            shape=input.shape,
        )
        sums = symbolic(
            "MatMulInteger",
            (levels, self.weight_levels, self.input_zero),
            dtype=torch.int32,
            shape=(*input.shape[:-1], len(self.bias)),
        )
        return sums.float() * self.output_steps * peaks + self.bias


def write(source: ExportSource, examples: list[Record], path: Path) -> None:
    """Write the graph with 8-bit encoders. That changes `source`, which is of no other use afterwards."""
    encoders = [one for one in source.graph.modules() if isinstance(one, Encoder)]
    layers = [one for encoder in encoders for one in encoder.modules() if isinstance(one, nn.Linear)]
    statistics = {layer: InputStatistics(layer) for layer in layers}
    with torch.no_grad():
        list(source.original(examples))
        for layer, seen in statistics.items():
            seen.hook.remove()
            # A layer that was never called, such as an encoder's own pooler, stays as it is.
            if seen.rows:
                # The layer keeps its place, because some models look at its weights' type.
                int8 = Int8Linear(layer, seen)
                layer.add_module("int8", int8)
                layer.forward = int8.forward  # type: ignore[method-assign]
    convert(source.graph, path)
