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
        # These margins of zeros give every word a state, even in a text that is shorter than the window.
        self.margins = [((window - 1) // 2, window // 2) for window in windows]
        self.width = filters * len(windows)

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return the features before pooling [texts, longest, width], and their maxima [texts, width]."""
        features = [
            convolve(pad(vectors.mT, margin))
            for convolve, margin in zip(self.convolutions, self.margins, strict=True)
        ]
        states = torch.cat(features, dim=1).mT.relu()
        # No state is negative, so zeros in place of the padding leave each maximum as it is.
        return states, (states * mask[..., None]).amax(dim=1)
