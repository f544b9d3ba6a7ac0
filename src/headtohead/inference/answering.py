"""A saved reader, with its tokenizer."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from headtohead.experiment.settings.recipes import Reading
from headtohead.inference.card import NO_NUMBER, Card, damaged, reading, require_files
from headtohead.inference.devices import Place
from headtohead.inference.items import Record
from headtohead.inference.networks import load_subwords
from headtohead.papers.clause_complexes.readers.reader import Reader
from headtohead.papers.clause_complexes.readers.windows import Windows
from headtohead.scoring.qa import answers_of


class Answerer:
    def __init__(self, folder: Path, card: Card, device: str, precision: str) -> None:
        self.folder, self.card, self.place = folder, card, Place.pick(device, precision, card.precision)
        with reading(folder):
            recipe = Reading.model_validate(card.recipe)
            require_files(folder, "head.safetensors", "encoder/config.json")
            if recipe.has_two_encoders:  # Or it would answer with the first alone.
                require_files(folder, "clause_encoder/config.json")
            self.tokenizer = load_subwords(folder)
            with self.place.computing():
                self.reader = Reader.load(folder, self.place.device, recipe.longest_answer)
            # Damaged weights are then found now, and not at the first real question.
            next(self([{"context": "a", "question": "a"}]))

    def __call__(self, records: list[Record]) -> Iterator[Record]:
        """Yield answers in order. A batch is computed when its first window is due, and not before."""
        windows = self._windows(records)
        spans = np.zeros((len(windows.owners), 2), np.int64)
        scores = np.full(len(windows.owners), np.nan, np.float32)  # NaN until a window is computed.
        batches = iter(self.place.batches(windows.tokens.lengths, self.card))
        edges = np.searchsorted(windows.owners, np.arange(len(records) + 1))
        for number, record in enumerate(records):
            own = slice(edges[number], edges[number + 1])
            while np.isnan(scores[own]).any():
                rows = next(batches)
                with self.place.computing():
                    found = self.reader.predict(windows.pack(rows, self.place.device))
                spans[rows], scores[rows] = found["spans"].cpu().numpy(), found["scores"].cpu().numpy()
                if np.isnan(scores[rows]).any():
                    raise damaged(self.folder, NO_NUMBER)
            yield from answers_of([record], self._windows([record]).answers(spans[own], scores[own]))

    def _windows(self, records: list[Record]) -> Windows:
        return Windows(records, self.tokenizer, self.card.max_length, self.card.stride)
