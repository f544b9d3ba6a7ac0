"""Exact counts of every n-gram inside each text, and which of them are stop phrases.

An n-gram is known by its length and the place where it first occurs. The places are sorted by their first
token, then each group of equal n-grams by its next token, and so on. An n-gram that occurs once drops out,
since all that extend it occur once too.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from headtohead.papers.stop_phrases.settings import Phrases

Ints = NDArray[np.int64]
Phrase = tuple[int, ...]

BLOCK = 2**15
"""Places that are sorted together: few enough to stay in the cache, however long the text."""

POOL = 4
"""Random phrases are drawn from the next ones in rank, which hold this many times the coverage. Drawn from
all n-grams, nearly all would occur once, and tag nothing outside the training text."""


@dataclass(frozen=True)
class Ngrams:
    """Some n-grams of a text, each array with one entry for each."""

    counts: Ints
    lengths: Ints
    places: Ints

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, which: slice | Ints) -> Self:
        return type(self)(self.counts[which], self.lengths[which], self.places[which])

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        columns = zip(*((part.counts, part.lengths, part.places) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def ranked(self) -> Self:
        """Sort the n-grams by falling count. A tie goes to the shorter, and then to the earlier."""
        return self[np.lexsort((self.places, self.lengths, -self.counts))]

    def holding(self, occurrences: float) -> Self:
        """Return the fewest n-grams from the start that have this many occurrences together, or else all."""
        return self[: int(np.searchsorted(self.counts.cumsum(), occurrences)) + 1]


class Counts:
    def __init__(self, ids: NDArray[np.int32], offsets: Ints, shortest: int, longest: int) -> None:
        self.ids, self.sizes = ids, range(shortest, longest + 1)
        lengths, self._base = np.diff(offsets), int(ids.max(initial=0)) + 1
        self.total = sum(int((lengths - n + 1).clip(min=0).sum()) for n in self.sizes)
        """Occurrences of all n-grams together."""
        self._room = np.full(len(ids), longest, np.int8)
        """By place: how long an n-gram may be that starts there."""
        for n in range(1, longest):
            self._room[offsets[1:][lengths >= n] - n] = n
        self._repeats: list[tuple[Ints, NDArray[np.int8]]] = []
        self._ahead = sliding_window_view(
            np.pad(ids, (0, longest)).astype(np.min_scalar_type(self._base)), longest
        )
        self.repeated = Ngrams.joined([part for places in self._blocks() for part in self._repeated(places)])

    def _blocks(self) -> list[Ints]:
        """Divide all places into blocks by their first token. N-grams of different blocks can't be equal."""
        ends = np.bincount(self.ids, minlength=1).cumsum()
        cuts = np.unique(ends[np.searchsorted(ends, np.arange(BLOCK, len(self.ids), BLOCK))])
        # For small whole numbers a stable sort takes linear time.
        return np.split(np.argsort(self._ahead[: len(self.ids), 0], kind="stable"), cuts)

    def _repeated(self, places: Ints) -> Iterator[Ngrams]:
        # Read once, since the places lie all over the text. `rows` are those that still repeat.
        tokens, room = self._ahead[places], self._room[places]
        rows, groups = np.arange(len(places)), np.zeros(len(places), np.int64)
        repeats_up_to = np.zeros(len(places), np.int8)
        for n in range(1, self.sizes.stop):
            fits = room[rows] >= n
            rows = rows[fits]
            keys, rows = _sorted(groups[fits] * self._base + tokens[rows, n - 1], rows, len(places))
            firsts = np.flatnonzero(np.diff(keys, prepend=-1))
            counts = np.diff(firsts, append=len(keys))
            again = counts > 1
            if n in self.sizes:
                yield Ngrams(counts[again], np.full(int(again.sum()), n), places[rows[firsts[again]]])
            rows = rows[np.repeat(again, counts)]
            groups = np.repeat(np.arange(int(again.sum())), counts[again])
            repeats_up_to[rows] = n
        self._repeats.append((places, repeats_up_to))

    @cached_property
    def _repeats_up_to(self) -> NDArray[np.int8]:
        """By place. Writing all over a long text is slow, and only n-grams that occur once need it."""
        by_place = np.zeros(len(self.ids), np.int8)
        for places, lengths in self._repeats:
            by_place[places] = lengths
        return by_place

    def ranked(self, number: int = 0, occurrences: float = 0) -> Ngrams:
        """Return the most frequent n-grams, in order.

        They are at least `number`, and have at least `occurrences` together, as far as the texts have so
        many.
        """
        repeated = self.repeated
        # Only the counts that can be among them are worth sorting.
        by_count = np.bincount(repeated.counts, minlength=2)[::-1]
        held = (by_count * np.arange(len(by_count))[::-1]).cumsum()
        enough = np.flatnonzero((by_count.cumsum() >= number) & (held >= occurrences))
        least = len(by_count) - 1 - enough[0] if len(enough) else 0
        parts = [repeated[np.flatnonzero(repeated.counts >= least)].ranked()]
        for n in self.sizes:
            if sum(map(len, parts)) >= number and sum(part.counts.sum() for part in parts) >= occurrences:
                break
            once = np.flatnonzero((self._repeats_up_to < n) & (n <= self._room))
            parts.append(Ngrams(np.ones(len(once), np.int64), np.full(len(once), n), once))
        found = Ngrams.joined(parts)
        return found[: max(number, len(found.holding(occurrences)) if occurrences else 0)]

    def phrases(self, ngrams: Ngrams) -> list[Phrase]:
        return [
            tuple(self.ids[at : at + n].tolist()) for at, n in zip(ngrams.places, ngrams.lengths, strict=True)
        ]

    def zipf(self) -> list[tuple[int, int]]:
        """(rank, count) at ranks that are evenly spaced on a logarithmic axis."""
        by_count = np.bincount(self.repeated.counts, minlength=2)
        by_count[1] = self.total - self.repeated.counts.sum()
        last_ranks = by_count[::-1].cumsum()
        ranks = np.unique(np.geomspace(1, max(last_ranks[-1], 1), 80).round())[: self.total]
        return [(int(rank), len(by_count) - 1 - int(np.searchsorted(last_ranks, rank))) for rank in ranks]


def _sorted(keys: Ints, places: Ints, limit: int) -> tuple[Ints, Ints]:
    """Sort keys and places by key, and then by place.

    The places must be below `limit`, and must already rise among equal keys.
    """
    bits = limit.bit_length()
    if int(keys.max(initial=0)).bit_length() + bits < 64:  # Sorting numbers is far faster than ordering them.
        both = np.sort(keys << bits | places)
        return both >> bits, both & (1 << bits) - 1
    order = np.argsort(keys, kind="stable")
    return keys[order], places[order]


def stop_phrases(counts: Counts, settings: Phrases) -> Ngrams:
    wanted = settings.coverage * counts.total
    frequent = counts.ranked(occurrences=wanted)
    if settings.pick == "frequent":
        return frequent
    pool = counts.ranked(occurrences=(1 + POOL) * wanted)[len(frequent) :]
    # The same list for every training seed, as the frequent one is.
    return pool[np.random.default_rng(0).permutation(len(pool))].holding(wanted).ranked()
