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
        """Both directions' states [texts, longest, width], and the last of each [texts, width]."""
        # Each text is turned around in place, as PyTorch's packed sequences miss its fast CPU kernel.
        last = mask.sum(dim=1, keepdim=True) - 1
        texts = torch.arange(len(mask), device=mask.device)[:, None]
        turned = (texts, (last - torch.arange(mask.shape[1], device=mask.device)).clamp(min=0))
        # Rounding errors would add up along the text.
        with torch.autocast(vectors.device.type, enabled=False):
            right, left = self.rightward(vectors)[0], self.leftward(vectors[turned])[0]
        summary = torch.cat([right[texts, last], left[texts, last]], dim=-1)[:, 0]
        return torch.cat([right, left[turned]], dim=-1), summary
