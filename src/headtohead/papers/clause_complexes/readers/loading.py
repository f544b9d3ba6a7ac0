"""Load a saved reader, with its tokenizer."""

from collections.abc import Iterator

import numpy as np

from headtohead.experiment.saved import NO_NUMBER, Batch, Records, SavedModel, SelfBatching, damaged
from headtohead.nn.devices import Place
from headtohead.nn.loading import load_subwords
from headtohead.papers.clause_complexes.kinds import Reading
from headtohead.papers.clause_complexes.readers.reader import Reader
from headtohead.papers.clause_complexes.readers.windows import Windows


class LoadedReader(SelfBatching):
    def __init__(self, saved: SavedModel, recipe: Reading) -> None:
        self.saved, self.place = saved, Place.pick(saved.device, saved.precision, saved.scored_in)
        saved.require("head.safetensors", "encoder/config.json")
        if recipe.has_two_encoders:  # Or it would answer with the first alone.
            saved.require("clause_encoder/config.json")
        self.tokenizer = load_subwords(saved)
        with self.place.computing():
            self.reader = Reader.load(saved.folder, self.place.device, recipe.longest_answer)

    def batches(self, records: Records) -> Iterator[Batch]:
        """Yield each question alone. A batch of windows is computed when its first one is due."""
        windows = self._windows(records)
        spans = np.zeros((len(windows.owners), 2), np.int64)
        scores = np.full(len(windows.owners), np.nan, np.float32)  # NaN until a window is computed.
        batches = iter(self.place.batches(windows.tokens.lengths, self.saved))
        edges = np.searchsorted(windows.owners, np.arange(len(records) + 1))
        for number, record in enumerate(records):
            own = slice(edges[number], edges[number + 1])
            while np.isnan(scores[own]).any():
                rows = next(batches)
                with self.place.computing():
                    found = self.reader.predict(windows.pack(rows, self.place.device))
                spans[rows], scores[rows] = found["spans"].cpu().numpy(), found["scores"].cpu().numpy()
                if np.isnan(scores[rows]).any():
                    raise damaged(self.saved.folder, NO_NUMBER)
            yield [number], self._windows([record]).answers(spans[own], scores[own])

    def _windows(self, records: Records) -> Windows:
        return Windows(records, self.tokenizer, self.saved.max_length, self.saved.stride)
