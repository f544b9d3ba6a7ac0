"""Convolutions of several widths over word vectors, max-pooled (Kim 2014)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import pad


class CNN(nn.Module):
    def __init__(self, width: int, windows: Sequence[int] = (3, 4, 5), filters: int = 100) -> None:
        super().__init__()
        if not windows or min(*windows, filters) < 1:
            raise ValueError("`windows` and `filters` should be at least 1")
        self.convolutions = nn.ModuleList(nn.Conv1d(width, filters, window) for window in windows)
        # So that every word has a state, even in a text that is shorter than the window.
        self.margins = [((window - 1) // 2, window // 2) for window in windows]
        self.width = filters * len(windows)

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The features before pooling [texts, longest, width], and their maxima [texts, width]."""
        pairs = zip(self.convolutions, self.margins, strict=True)
        states = torch.cat([convolve(pad(vectors.mT, margin)) for convolve, margin in pairs], dim=1).mT.relu()
        return states, (states * mask[..., None]).amax(dim=1)
