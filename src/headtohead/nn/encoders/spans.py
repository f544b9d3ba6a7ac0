"""Pointing at a run of tokens: what readers and the clause parser share."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

Places = NDArray[np.int32]
"""[tokens, 2]: the characters of each token, as in `text[start:end]`."""

NOTHING = 0
"""The column of a pointer's scores that stands for pointing at nothing. Token i has column i + 1."""
IMPOSSIBLE = -1e4
"""The score of a token that can't be pointed at. It is finite, since a text may have no other kind."""


def best_spans(scores: Tensor, longest: int) -> tuple[Tensor, Tensor]:
    """Find the span of at most `longest` tokens with the highest sum of its start's and its end's score.

    `scores` is [..., 2, tokens], with the starts first. Return the span's first and last token [..., 2],
    and its score [...].
    """
    starts, ends = scores.unbind(-2)
    # [..., tokens, longest]: for each first token, the scores of the ends that lie 0, 1, 2 … tokens after it.
    following_ends = pad(ends, (0, longest - 1), value=-torch.inf).unfold(-1, longest, 1)
    totals = starts[..., None] + following_ends
    score, best = totals.flatten(-2).max(dim=-1)
    first = best // longest
    last = first + best % longest
    return torch.stack([first, last], dim=-1), score


def tokens_of(places: Places, start: int, end: int) -> tuple[int, int] | None:
    """Return the first and last token that these characters touch, or None if they touch none."""
    touched = np.flatnonzero((places[:, 1] > start) & (places[:, 0] < end))
    return (int(touched[0]), int(touched[-1])) if len(touched) else None


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """Return the span without the white space at its ends, which some tokenizers count as part of a word."""
    inner = text[start:end]
    start += len(inner) - len(inner.lstrip())
    return start, start + len(inner.strip())
