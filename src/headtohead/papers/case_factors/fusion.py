"""Fuse an encoder's last layers, each [rows, width], into one. Every token is fused on its own."""

import torch
from torch import Tensor, nn

from headtohead.papers.case_factors.kinds import Fusion, fused_layers


class LastLayer(nn.Module):
    def forward(self, layers: list[Tensor]) -> Tensor:
        return layers[-1]


class AttentionFusion(nn.Module):
    """`A_i = softmax(w2 · tanh(W1 H_i))` across the layers, and `H = SELU(Σ A_i H_i)`."""

    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.w1 = nn.Linear(width, inner, bias=False)
        self.w2 = nn.Linear(inner, 1, bias=False)

    def forward(self, layers: list[Tensor]) -> Tensor:
        h = torch.stack(layers)
        a = self.w2(self.w1(h).tanh()).softmax(dim=0)
        return torch.selu((a * h).sum(dim=0))


class ConcatFusion(nn.Module):
    """`H = SELU(Wc [H_-1 ; H_-2 ; …] + bc)`."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.wc = nn.Linear(layers * width, width)

    def forward(self, layers: list[Tensor]) -> Tensor:
        return torch.selu(self.wc(torch.cat(layers[::-1], dim=-1)))


def make_fusion(name: Fusion, width: int, inner: int) -> nn.Module:
    if name == "none":
        return LastLayer()
    if name.endswith("attv"):
        return AttentionFusion(width, inner)
    return ConcatFusion(width, fused_layers(name))
