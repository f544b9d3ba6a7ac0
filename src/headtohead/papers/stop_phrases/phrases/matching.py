"""Find listed phrases in texts: leftmost first, and of those the longest."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from headtohead.papers.stop_phrases.phrases.counting import Ints
from headtohead.scoring.tagging import BEGIN, INSIDE

BASE = 2**31
"""Above any token id."""


class Matcher:
    """A trie that all places of a text walk down together, a level at a time."""

    def __init__(self, phrases: Sequence[Sequence[int]]) -> None:
        self.lengths = np.array([len(phrase) for phrase in phrases], np.int64)
        self._levels: list[tuple[Ints, Ints]] = []
        """Each level's nodes as sorted keys of parent and token, and the phrase that ends in each, or -1."""
        nodes = np.zeros(len(phrases), np.int64)
        for depth in range(int(self.lengths.max(initial=0))):
            alive = np.flatnonzero(self.lengths > depth)
            tokens = np.array([phrases[index][depth] for index in alive.tolist()])
            keys, nodes[alive] = np.unique(nodes[alive] * BASE + tokens, return_inverse=True)
            ending, ends = alive[self.lengths[alive] == depth + 1], np.full(len(keys), -1)
            ends[nodes[ending]] = ending
            self._levels.append((keys, ends))

    def find(self, ids: NDArray[np.int32], offsets: Ints) -> tuple[Ints, Ints]:
        """Return where each match starts, and which phrase it is. No match crosses into the next text."""
        text_ends = np.repeat(offsets[1:], np.diff(offsets))
        longest = np.full(len(ids), -1)
        places, nodes = np.arange(len(ids)), np.zeros(len(ids), np.int64)
        for depth, (keys, ends) in enumerate(self._levels):
            fits = places + depth < text_ends[places]
            places = places[fits]
            wanted = nodes[fits] * BASE + ids[places + depth]
            nodes = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            found = keys[nodes] == wanted
            places, nodes = places[found], nodes[found]
            longest[places] = np.where(ends[nodes] >= 0, ends[nodes], longest[places])

        candidates = np.flatnonzero(longest >= 0)
        taken, free_from = np.zeros(len(candidates), bool), 0
        stops = candidates + self.lengths[longest[candidates]]
        for index, (start, stop) in enumerate(zip(candidates.data, stops.data, strict=True)):
            if start >= free_from:
                taken[index], free_from = True, stop
        return candidates[taken], longest[candidates[taken]]

    def tags(self, ids: NDArray[np.int32], offsets: Ints) -> NDArray[np.int8]:
        """IOB2, a tag for each token."""
        return self.tags_of(len(ids), *self.find(ids, offsets))

    def tags_of(self, tokens: int, starts: Ints, phrases: Ints) -> NDArray[np.int8]:
        tags, lengths = np.zeros(tokens, np.int8), self.lengths[phrases]
        tags[starts] = BEGIN
        for depth in range(1, len(self._levels)):
            tags[starts[lengths > depth] + depth] = INSIDE
        return tags
