"""Pointing at a run of tokens: what readers and the clause parser share."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

Places = NDArray[np.int32]
"""[tokens, 2]: the characters of each token, as in `text[start:end]`."""

NOTHING = 0
"""The first column of a pointer's scores. Token i has column i + 1."""
IMPOSSIBLE = -1e4
"""Finite, so that a text with no token to point at still has finite scores."""


def best_spans(scores: Tensor, longest: int) -> tuple[Tensor, Tensor]:
    """From [..., start and end, tokens]: the best first and last token [..., 2], and their score [...]."""
    starts, ends = scores.unbind(-2)
    totals = starts[..., None] + pad(ends, (0, longest - 1), value=-torch.inf).unfold(-1, longest, 1)
    score, best = totals.flatten(-2).max(dim=-1)
    first = best // longest
    return torch.stack([first, first + best % longest], dim=-1), score


def tokens_of(places: Places, start: int, end: int) -> tuple[int, int] | None:
    """The first and last token that these characters touch, if they touch any."""
    touched = np.flatnonzero((places[:, 1] > start) & (places[:, 0] < end))
    return (int(touched[0]), int(touched[-1])) if len(touched) else None


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """Some tokenizers count the space before a word as its own."""
    inner = text[start:end]
    start += len(inner) - len(inner.lstrip())
    return start, start + len(inner.strip())
