"""Passages as the parser sees them: a `[MASK]` before and after each clause, and long ones in windows.

A mask is a slot. The one before a clause points at its naming, and the one after at its ending.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from headtohead.errors import UserError
from headtohead.nn.encoders.spans import NOTHING, Places, tokens_of, trimmed
from headtohead.nn.encoders.tokens import Packed, Rows, Tokenized
from headtohead.nn.encoders.transformer import Subwords
from headtohead.papers.clause_complexes.clauses.passage import Clause, Passage, Source, Span, joined

UNSCORED = -100
NO_CLAUSE = -1
"""The clause number of a mask, a special token or padding, none of which can be pointed at."""


class SlotBatch(NamedTuple):
    tokens: Packed
    clauses: Tensor
    """[windows, longest]: the clause of each token."""
    slots: Tensor
    """[windows, slots]: where the masks are. Even ones stand before their clause, and odd ones after."""
    slot_clauses: Tensor
    """[windows, slots]: the clause that each mask stands beside."""
    targets: Tensor
    """[windows, slots, 2]: the columns of the missing part's first and last token."""


@dataclass(frozen=True)
class _Window:
    """Some clauses of a passage, which the encoder reads together."""

    passage: int
    own: range
    """The clauses that it decides. The others are there to be pointed at."""
    clauses: Rows
    places: Places
    slots: Rows


def plan_windows(sizes: Sequence[int], room: int) -> Iterator[tuple[range, range]]:
    """Yield the clauses that each window shows, and those that it decides.

    `sizes` are the clauses' numbers of tokens, of which none may be more than a third of `room`.
    Every clause is decided once. Up to a third of a window is what came before, where most namings stand.
    """
    first = 0
    while first < len(sizes):
        start, end, used = first, first, 0
        while start and used + sizes[start - 1] <= room // 3:
            start -= 1
            used += sizes[start]
        while end < len(sizes) and used + sizes[end] <= room:
            used += sizes[end]
            end += 1
        # The last clause shown is left to the next window, which also shows what follows it.
        decided = end if end == len(sizes) else end - 1
        yield range(start, end), range(first, decided)
        first = decided


class Slots:
    """The windows of some passages, with their tokens and targets."""

    def __init__(
        self, passages: Sequence[Passage], tokenizer: Subwords, max_length: int, *, labelled: bool = False
    ) -> None:
        """Cut the passages into windows. With `labelled`, those with nothing to learn are left out."""
        frame = tokenizer.frame
        if frame.mask is None:
            raise UserError("The clause parser needs an encoder with a mask token. Choose another.")
        room = max_length - len(frame.before) - len(frame.after)
        longest = room // 3 - 2  # A clause is cut to this, so that with its two masks it takes a third.
        if longest < 1:
            raise UserError(f"A `max_length` of {max_length} is too short for the clause parser. Raise it.")
        self.passages, rows = passages, []
        self.windows: list[_Window] = []
        self.targets: list[NDArray[np.int64]] = []
        for number, passage in enumerate(passages):
            located = tokenizer.locate([passage.text[start:end] for start, end in passage.spans])
            parts = [
                (ids[:longest], places[:longest] + clause.start)
                for (ids, places), clause in zip(located, passage.clauses, strict=True)
            ]
            for shown, own in plan_windows([len(ids) + 2 for ids, _ in parts], room):
                ids, window = _lay_out(number, parts, shown, own, frame.before, frame.mask, frame.after)
                by_clause = [_targets(passage.clauses[at], window.places) for at in own]
                targets = np.array(by_clause).reshape(-1, 2)
                if not labelled or (targets != UNSCORED).any():
                    rows.append(ids)
                    self.windows.append(window)
                    self.targets.append(targets)
        self.tokens = Tokenized.of(rows)

    def pack(self, rows: Rows, device: torch.device) -> SlotBatch:
        def padded(arrays: list[NDArray[np.int64]], value: int) -> Tensor:
            tensors = [torch.from_numpy(array) for array in arrays]
            return pad_sequence(tensors, batch_first=True, padding_value=value).to(device)

        windows = [self.windows[row] for row in rows]
        return SlotBatch(
            self.tokens.pack(rows, device),
            padded([window.clauses for window in windows], NO_CLAUSE),
            padded([window.slots for window in windows], 0),
            padded([np.repeat(window.own, 2) for window in windows], 0),
            padded([self.targets[row] for row in rows], UNSCORED),
        )

    def parsed(self, pointed: NDArray[np.int64]) -> list[Passage]:
        """Return the passages as labelled by `pointed` [windows, slots, 2], laid out as targets are."""
        found: list[list[Clause]] = [[] for _ in self.passages]
        for window, columns in zip(self.windows, pointed, strict=True):
            passage, done = self.passages[window.passage], found[window.passage]
            # Each clause has two slots. Those beyond the window's own clauses are padding.
            for at, (before, after) in zip(window.own, columns.reshape(-1, 2, 2), strict=False):
                naming = _span(passage.text, window.places, *before)
                ending = _span(passage.text, window.places, *after)
                clause = Clause(passage.clauses[at].start, passage.clauses[at].end, naming, ending)
                done.append(_stacked(clause, done))
        return [
            Passage(passage.text, tuple(clauses), Source.PARSER)
            for passage, clauses in zip(self.passages, found, strict=True)
        ]


def _lay_out(
    passage: int,
    parts: Sequence[tuple[NDArray[np.int32], Places]],
    shown: range,
    own: range,
    before: Sequence[int],
    mask: int,
    after: Sequence[int],
) -> tuple[list[int], _Window]:
    """Return a window's token ids, with a mask on both sides of each clause, and the window itself."""
    ids, clauses, slots = list(before), [NO_CLAUSE] * len(before), []
    for at in shown:
        text = parts[at][0].tolist()
        if at in own:
            slots += [len(ids), len(ids) + len(text) + 1]
        ids += [mask, *text, mask]
        clauses += [NO_CLAUSE, *[at] * len(text), NO_CLAUSE]
    numbers = np.array(clauses + [NO_CLAUSE] * len(after))
    places = np.zeros((len(numbers), 2), np.int32)
    places[numbers != NO_CLAUSE] = np.concatenate([parts[at][1] for at in shown])
    return [*ids, *after], _Window(passage, own, numbers, places, np.array(slots))


def _targets(clause: Clause, places: Places) -> list[tuple[int, int]]:
    """Return the targets of the clause's two slots.

    Of a naming's parts only the last is learned, and `_stacked` restores the rest. Of an ending's parts only
    the first is learned.
    """

    def target(spans: tuple[Span, ...]) -> tuple[int, int]:
        if not spans:
            return (NOTHING, NOTHING) if clause.known else (UNSCORED, UNSCORED)
        found = tokens_of(places, *spans[0])
        return (found[0] + 1, found[1] + 1) if found else (UNSCORED, UNSCORED)

    return [target(clause.naming[-1:]), target(clause.ending[:1])]


def _span(text: str, places: Places, first: int, last: int) -> tuple[Span, ...]:
    """Return the characters between two columns of a pointer, as a tuple of one span or of none."""
    if first == NOTHING:
        return ()
    start, end = int(places[first - 1, 0]), int(places[last - 1, 1])
    return joined([trimmed(text, start, end)])


def _stacked(clause: Clause, earlier: Sequence[Clause]) -> Clause:
    """Return the clause with its whole naming.

    As in the notation, a clause that shares the start of another also shares what that one lacked before it.
    """
    if not clause.naming:
        return clause
    naming_start, _ = clause.naming[0]
    owner = next((one for one in reversed(earlier) if one.start == naming_start), None)
    if owner is None:
        return clause
    inherited = [(start, end) for start, end in owner.naming if end <= owner.start]
    return replace(clause, naming=joined((*inherited, *clause.naming)))
