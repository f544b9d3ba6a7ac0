"""An LSTM in each direction over word vectors."""

import torch
from torch import Tensor, nn


class BiLSTM(nn.Module):
    def __init__(self, width: int, hidden: int = 256) -> None:
        super().__init__()
        self.rightward = nn.LSTM(width, hidden, batch_first=True)
        self.leftward = nn.LSTM(width, hidden, batch_first=True)
        self.width = 2 * hidden

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return both directions' states [texts, longest, width], and their final states [texts, width]."""
        texts = torch.arange(len(mask), device=mask.device)[:, None]
        positions = torch.arange(mask.shape[1], device=mask.device)
        last = mask.sum(dim=1, keepdim=True) - 1
        # This index reverses each text, and leaves its padding on the right. PyTorch's packed sequences
        # would do the same, but they miss its fast CPU kernel.
        reversal = (texts, (last - positions).clamp(min=0))
        # In half precision, rounding errors would add up along the text.
        with torch.autocast(vectors.device.type, enabled=False):
            right, _ = self.rightward(vectors)
            left, _ = self.leftward(vectors[reversal])
        summary = torch.cat([right[texts, last], left[texts, last]], dim=-1)[:, 0]
        return torch.cat([right, left[reversal]], dim=-1), summary
