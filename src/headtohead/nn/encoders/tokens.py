"""Token ids without padding: a whole split in one array, and a batch in one tensor."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice
from pathlib import Path
from typing import Protocol, Self, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from headtohead.experiment.settings.training import Keep

Rows = NDArray[np.int64]
T = TypeVar("T")

TEXTS_AT_A_TIME = 1024
HEAD_SHARE = 1 / 4
"""With `keep: head-tail`, the head's share of what is kept. A text's tail often holds its verdict."""


@dataclass(frozen=True)
class Frame:
    """The special tokens around a text."""

    before: Sequence[int] = ()
    after: Sequence[int] = ()
    blank: int = 0
    """The token that stands for an empty text if there are no special tokens, so that it has a summary."""
    mask: int | None = None


class Tokenizer(Protocol):
    frame: Frame

    def encode(self, texts: list[str]) -> list[list[int]]:
        """Return the ids of each whole text, without special tokens."""

    def save(self, folder: Path) -> None: ...


@dataclass(frozen=True)
class Packed:
    """A batch of texts laid end to end."""

    ids: Tensor
    """[tokens]"""
    lengths: list[int]
    segments: Tensor | None = None
    """[tokens]: 1 in the second text of a pair, such as a question after its passage."""

    @cached_property
    def offsets(self) -> Tensor:
        """[texts + 1]: where each text starts, and where the last one ends."""
        return torch.tensor([0, *accumulate(self.lengths)], device=self.ids.device)

    @cached_property
    def short_offsets(self) -> Tensor:
        """`offsets` in 32 bits, as CUDA's attention wants them."""
        return self.offsets.int()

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

    @cached_property
    def mask(self) -> Tensor:
        """[texts, longest]: where `pad` puts a real token."""
        return torch.arange(max(self.lengths), device=self.ids.device) < self.offsets.diff()[:, None]

    def with_filler(self, tokens: int) -> "Packed":
        """Return the batch with this many more tokens, in texts that only repeat its first token.

        None of the new texts is longer than a real one, so the encoder has positions for them all.
        """
        longest = max(self.lengths)
        whole_texts, rest = divmod(tokens, longest)
        lengths = [longest] * whole_texts
        if rest:
            lengths.append(rest)

        def longer(values: Tensor) -> Tensor:
            return torch.cat([values, values[:1].expand(tokens)])

        segments = None if self.segments is None else longer(self.segments)
        return Packed(longer(self.ids), [*self.lengths, *lengths], segments)

    def pad(self, values: Tensor) -> Tensor:
        """Turn [tokens, ...] into [texts, longest, ...], with zeros on the right."""
        padded = values.new_zeros(*self.mask.shape, *values.shape[1:])
        return padded.index_put((self.owner, self.positions), values)


def _in_chunks(items: Iterable[T]) -> Iterator[list[T]]:
    """Yield lists of `TEXTS_AT_A_TIME` items, so that a large split is never held as Python lists."""
    waiting = iter(items)
    while chunk := list(islice(waiting, TEXTS_AT_A_TIME)):
        yield chunk


@dataclass(frozen=True)
class Tokenized:
    """Many texts, at four bytes a token."""

    ids: NDArray[np.int32]
    offsets: Rows
    cut: int = 0
    """How many texts were longer than the limit."""

    @classmethod
    def of(cls, rows: Iterable[Sequence[int] | NDArray[np.int32]], cut: int = 0) -> Self:
        """Join the ids of each text."""
        chunks = [np.zeros(0, np.int32)]
        lengths = [0]  # The first text starts at 0.
        for chunk in _in_chunks(rows):
            chunks.append(np.concatenate(chunk, dtype=np.int32, casting="unsafe"))
            lengths += map(len, chunk)
        return cls(np.concatenate(chunks), np.cumsum(lengths), cut)

    @classmethod
    def whole(cls, texts: Iterable[str], tokenizer: Tokenizer) -> Self:
        """Tokenize the texts, with nothing cut and no special tokens."""
        return cls.of(ids for chunk in _in_chunks(texts) for ids in tokenizer.encode(chunk))

    @classmethod
    def from_texts(
        cls, texts: Iterable[str], tokenizer: Tokenizer, max_length: int, keep: Keep = "head"
    ) -> Self:
        """Tokenize the texts as an encoder reads them."""
        return cls.whole(texts, tokenizer).framed(tokenizer.frame, max_length, keep)

    def framed(self, frame: Frame, max_length: int, keep: Keep) -> Self:
        """Put whole texts inside their special tokens, and cut those that are longer than the limit."""
        room = max_length - len(frame.before) - len(frame.after)
        head = room if keep == "head" else round(room * HEAD_SHARE)
        tail = room - head

        def fitted(text: NDArray[np.int32]) -> NDArray[np.int32]:
            kept = [text] if len(text) <= room else [text[:head], text[len(text) - tail :]]
            row = np.concatenate([frame.before, *kept, frame.after], dtype=np.int32, casting="unsafe")
            return row if len(row) else np.array([frame.blank], np.int32)

        cut = int(np.count_nonzero(self.lengths > room))
        return self.of((fitted(self[row]) for row in range(len(self))), cut)

    @cached_property
    def lengths(self) -> Rows:
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> NDArray[np.int32]:
        return self.ids[self.offsets[row] : self.offsets[row + 1]]

    def pack(self, rows: Rows, device: torch.device) -> Packed:
        """Return these rows as a batch on the device."""
        ids = np.concatenate([self[row] for row in rows], dtype=np.int64)
        return Packed(torch.from_numpy(ids).to(device), self.lengths[rows].tolist())
