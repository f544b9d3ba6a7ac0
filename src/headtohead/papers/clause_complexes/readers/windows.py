"""Questions as a reader sees them: `[CLS] passage [SEP] question [SEP]`, in overlapping windows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from headtohead.data.records import Record
from headtohead.experiment.settings.training import question_room
from headtohead.nn.encoders.spans import NOTHING, Places, tokens_of, trimmed
from headtohead.nn.encoders.tokens import Packed, Rows, Tokenized
from headtohead.nn.encoders.transformer import Subwords


class Pairs(NamedTuple):
    tokens: Packed
    passages: Tensor
    """[windows, 2]: where the passage's tokens start and end in each."""


def window_starts(tokens: int, room: int, stride: int | None) -> range:
    """Windows of `room` tokens that start here cover a passage. Without a stride they overlap by half."""
    step = stride or max(room // 2, 1)
    if step > room:
        raise ValueError(f"A stride of {step} skips tokens, as a window holds {room}.")
    return range(0, max(tokens - room, 0) + step, step)


class Windows:
    def __init__(
        self, records: Sequence[Record], tokenizer: Subwords, max_length: int, stride: int | None
    ) -> None:
        self.records = records
        before, between, after = tokenizer.pair_frame
        self.lead, self.between = len(before), len(between)
        contexts = list(dict.fromkeys(record["context"] for record in records))
        passages = dict(zip(contexts, tokenizer.locate(contexts), strict=True))
        questions = Tokenized.whole((record["question"] for record in records), tokenizer)

        rows, owners = [], []
        self.places: list[Places] = []
        """Of each window's passage tokens."""
        for number, record in enumerate(records):
            ids, places = passages[record["context"]]
            question = questions[number][: question_room(max_length)]
            room = max_length - len(before) - len(between) - len(question) - len(after)
            for start in window_starts(len(ids), room, stride):
                rows.append(
                    np.r_[before, ids[start : start + room], between, question, after].astype(np.int32)
                )
                self.places.append(places[start : start + room])
                owners.append(number)
        self.owners: Rows = np.array(owners, dtype=np.int64)
        """The question of each window."""
        self.sizes = np.array([len(places) for places in self.places])
        self.tokens = Tokenized.of(rows, cut=int((questions.lengths > question_room(max_length)).sum()))

    def pack(self, rows: Rows, device: torch.device) -> Pairs:
        tokens, ends = self.tokens.pack(rows, device), self.lead + self.sizes[rows]
        passages = torch.from_numpy(np.stack([np.full_like(ends, self.lead), ends], axis=1)).to(device)
        segments = tokens.positions >= passages[tokens.owner, 1] + self.between
        return Pairs(replace(tokens, segments=segments.long()), passages)

    def targets(self) -> tuple[Rows, NDArray[np.int64]]:
        """Return the windows to learn from, and the columns [windows, 2] of each answer's two ends.

        A window that lacks part of the answer points at nothing. A question none of whose windows holds
        its whole answer is left out.
        """
        targets = np.full((len(self.owners), 2), NOTHING)
        for row, (owner, places) in enumerate(zip(self.owners, self.places, strict=True)):
            record = self.records[owner]
            answer = next((one for one in record["answers"] if one.get("start") is not None), None)
            if answer is None or not len(places):
                continue
            start, end = trimmed(record["context"], answer["start"], answer["start"] + len(answer["text"]))
            # A passage's first and last windows also stand for what lies beyond their tokens.
            is_first, is_last = not self._is_of(owner, row - 1), not self._is_of(owner, row + 1)
            has_start = is_first or places[0, 0] <= start
            has_end = is_last or end <= places[-1, 1]
            if has_start and has_end and (found := tokens_of(places, start, end)):
                targets[row] = 1 + self.lead + np.array(found)
        answerable = np.isin(self.owners, self.owners[targets[:, 0] != NOTHING])
        return np.flatnonzero(answerable), targets

    def _is_of(self, owner: int, row: int) -> bool:
        return 0 <= row < len(self.owners) and self.owners[row] == owner

    def answers(
        self, spans: NDArray[np.int64], scores: NDArray[np.float32]
    ) -> dict[str, NDArray[np.generic]]:
        """Return each question's answer in characters, and its probability, from the best of its windows.

        `spans` and `scores` are each window's best tokens and their log probability.
        """
        found = np.zeros((len(self.records), 2), np.int64)
        best = np.full(len(self.records), -np.inf, np.float32)
        for owner, places, span, score in zip(
            self.owners, self.places, spans - self.lead, scores, strict=True
        ):
            if len(places) and score > best[owner]:
                start, end = int(places[span[0], 0]), int(places[span[1], 1])
                found[owner], best[owner] = trimmed(self.records[owner]["context"], start, end), score
        return {"spans": found, "scores": np.exp(best)}
