"""A SentencePiece tokenizer that also merges listed phrases into single tokens."""

from collections.abc import Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import Self

import numpy as np
from sentencepiece import SentencePieceProcessor

from headtohead.files import read_json, write_json
from headtohead.nn.encoders.tokens import Frame
from headtohead.papers.stop_phrases.phrases.matching import Matcher
from headtohead.scoring.tagging import INSIDE

PAD, UNKNOWN, SUMMARY = range(3)
MODEL, MERGED = "sentencepiece.model", "merged.json"


class Pieces:
    frame = Frame(before=[SUMMARY])
    library = "sentencepiece"

    def __init__(self, model: bytes, phrases: Sequence[Sequence[int]] = ()) -> None:
        """The ids of `phrases` come after those of the model's own pieces."""
        self.processor = SentencePieceProcessor(model_proto=model)
        self.phrases, self.matcher = [list(phrase) for phrase in phrases], Matcher(phrases)
        self.first_phrase: int = self.processor.get_piece_size()
        self.size = self.first_phrase + len(phrases)

    def encode(self, texts: list[str]) -> list[list[int]]:
        rows: list[list[int]] = self.processor.encode(texts, num_threads=1)
        if not self.phrases:
            return rows
        ids = np.fromiter(chain.from_iterable(rows), np.int32)
        offsets = np.cumsum([0, *map(len, rows)])
        starts, found = self.matcher.find(ids, offsets)
        ids[starts] = self.first_phrase + found
        kept = self.matcher.tags_of(len(ids), starts, found) != INSIDE
        return [ids[start:end][kept[start:end]].tolist() for start, end in pairwise(offsets)]

    def decode(self, ids: Sequence[int]) -> str:
        parts = ([one] if one < self.first_phrase else self.phrases[one - self.first_phrase] for one in ids)
        return self.processor.decode(list(chain.from_iterable(parts)))

    def save(self, folder: Path) -> None:
        write_json(folder / MERGED, {"phrases": self.phrases})
        (folder / MODEL).write_bytes(self.processor.serialized_model_proto())

    def export(self, folder: Path, name: str) -> None:
        """Write it for an export, whose script finds the files by their usual names."""
        self.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls((folder / MODEL).read_bytes(), read_json(folder / MERGED)["phrases"])
