"""Token ids without padding: a whole split in one array, and a batch in one tensor."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Rows = NDArray[np.int64]

TEXTS_AT_A_TIME = 1024


@dataclass(frozen=True)
class Packed:
    """A batch of texts laid end to end."""

    ids: Tensor
    """[tokens]"""
    lengths: list[int]

    @cached_property
    def offsets(self) -> Tensor:
        """[texts + 1]: where each text starts, and where the last one ends."""
        return torch.tensor([0, *accumulate(self.lengths)], device=self.ids.device)

    @cached_property
    def owner(self) -> Tensor:
        """[tokens]: the text that each token is in."""
        return torch.repeat_interleave(self.offsets.diff(), output_size=len(self.ids))

    @cached_property
    def positions(self) -> Tensor:
        """[tokens]: each token's place in its text."""
        return torch.arange(len(self.ids), device=self.ids.device) - self.offsets[self.owner]

    @cached_property
    def membership(self) -> Tensor:
        """[texts, tokens]: whether the token is in the text."""
        return self.owner == torch.arange(len(self.lengths), device=self.ids.device)[:, None]


@dataclass(frozen=True)
class Tokenized:
    """Many texts, at four bytes a token."""

    ids: NDArray[np.int32]
    offsets: Rows
    cut: int = 0
    """How many texts were longer than the limit."""

    @classmethod
    def from_texts(cls, texts: Iterable[str], tokenizer: Any, max_length: int) -> Self:
        chunks, lengths, cut = [np.zeros(0, np.int32)], [0], 0
        texts = iter(texts)
        while chunk := list(islice(texts, TEXTS_AT_A_TIME)):
            # "[SEP]" in a user's text is text, not a separator.
            encoded = tokenizer(chunk, truncation=True, max_length=max_length, split_special_tokens=True)
            cut += sum(bool(one.overflowing) for one in encoded.encodings or ())
            # A tokenizer that adds no special tokens would leave an empty text with nothing to summarise.
            rows = [row or [tokenizer.unk_token_id or 0] for row in encoded["input_ids"]]
            chunks.append(np.concatenate(rows, dtype=np.int32))
            lengths += map(len, rows)
        return cls(np.concatenate(chunks), np.cumsum(lengths), cut)

    @cached_property
    def lengths(self) -> Rows:
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> NDArray[np.int32]:
        return self.ids[self.offsets[row] : self.offsets[row + 1]]

    def pack(self, rows: Rows, device: torch.device) -> Packed:
        ids = np.concatenate([self[row] for row in rows], dtype=np.int64)
        return Packed(torch.from_numpy(ids).to(device), self.lengths[rows].tolist())
