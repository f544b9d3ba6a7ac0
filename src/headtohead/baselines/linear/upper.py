"""Run an encoder's trained layers alone. What the frozen ones give is stored for all epochs and folds."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from numpy.typing import NDArray
from torch import Tensor

from headtohead.baselines.linear import states
from headtohead.console import progress
from headtohead.files import digest, replacing
from headtohead.nn.encoders.packed import PackedEncoder
from headtohead.nn.encoders.sentences import SentenceEncoder
from headtohead.nn.encoders.tokens import Rows


class Upper:
    """Gives the last layer's embedding, for any of the texts that it was made with."""

    def __init__(self, sentences: SentenceEncoder, texts: Iterable[str], trained: int, store: Path) -> None:
        # A state's last digits depend on its batch, so the batches must not depend on which fold came first.
        self.row_of = {text: row for row, text in enumerate(sorted(set(texts)))}
        self.sentences, self.first = sentences, sentences.layers - trained
        self.tokens, encoder = sentences.tokenize(self.row_of), sentences.encoder
        self.entering: list[NDArray[np.float32]] = []
        """By row, [tokens, width]. Empty unless they are stored."""
        fit = states.are_stored(sentences.device.type, len(self.tokens.ids), encoder.width)
        if fit and isinstance(encoder, PackedEncoder):
            self.entering = self._stored(encoder, store)

    def rows(self, texts: Iterable[str]) -> Rows:
        return np.array([self.row_of[text] for text in texts], np.int64)

    def embeddings(self, rows: Rows) -> Tensor:
        """Return the embeddings of these rows, as [texts, width]."""
        encoder, tokens = self.sentences.encoder, self.tokens.pack(rows, self.sentences.device)
        if not self.entering:
            return self.sentences.embeddings(encoder(tokens).states[-1], tokens)
        assert isinstance(encoder, PackedEncoder)
        entering = torch.from_numpy(np.concatenate([self.entering[row] for row in rows]))
        return self.sentences.embeddings(encoder.through(slice(self.first, None), tokens, entering), tokens)

    def __call__(self, texts: Sequence[str]) -> Tensor:
        """Return the embeddings of any number of texts, without gradients."""
        rows = self.rows(texts)
        batches = self.sentences.batches(self.tokens.lengths[rows])
        with torch.no_grad():
            vectors = torch.cat([self.embeddings(rows[some]) for some in batches])
        return vectors[np.argsort(np.concatenate(batches))]

    def _stored(self, encoder: PackedEncoder, store: Path) -> list[NDArray[np.float32]]:
        path = store / f"{digest([self.first, *self.row_of])}{states.SUFFIX}"
        batches = self.sentences.batches(self.tokens.lengths)
        with FileLock(store / "lock"):
            if not path.exists():
                for other in states.files_in(store):
                    other.unlink()
                self._write(encoder, batches, path)
            stored = np.memmap(path, np.float32, "r").reshape(-1, encoder.width)
        order = np.concatenate(batches)
        texts = np.split(stored, np.cumsum(self.tokens.lengths[order])[:-1])
        return [texts[place] for place in np.argsort(order)]

    def _write(self, encoder: PackedEncoder, batches: list[Rows], path: Path) -> None:
        with (
            replacing(path) as partial,
            partial.open("wb") as file,
            progress("the frozen layers", len(batches)) as update,
            torch.no_grad(),
        ):
            for done, rows in enumerate(batches, 1):
                tokens = self.tokens.pack(rows, self.sentences.device)
                file.write(encoder.through(slice(self.first), tokens).numpy().tobytes())
                update(done, "")
