"""What a linear model reads of a text: its terms, and functions of its embeddings."""

import hashlib
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from headtohead.baselines.linear.terms import ANALYZERS, NAMES

Array = NDArray[np.float32]
Matrix = Any
"""[texts, features], sparse or dense."""

FEWEST_TEXTS = 2
"""A term that only one text has may be a name or a card number, and must never reach a model."""
WAVES = 2048
"""How many random directions an embedding is projected on. Twice as many score no better."""


@dataclass(frozen=True)
class Terms:
    """A vocabulary of one kind of term, which turns texts into TF-IDF vectors of unit length."""

    kind: str
    vocabulary: list[str]
    idf: NDArray[np.float64]

    @classmethod
    def learn(
        cls, kind: str, texts: Sequence[str], most: int, distinct: list[int] | slice = slice(None)
    ) -> tuple[Self, csr_array]:
        """Return the vocabulary of the `most` commonest terms, and these texts' vectors.

        Only the `distinct` rows count toward how common a term is.
        """
        column_of: dict[str, int] = {}
        counts = _count(kind, texts, column_of, grow=True)
        holders = np.bincount(counts[distinct].indices, minlength=len(column_of))
        commonest = np.argsort(-holders, kind="stable")[:most]
        columns = commonest[holders[commonest] >= FEWEST_TEXTS]
        every_term = list(column_of)
        # In alphabetical order, since the order in which they were met would spell out the first texts.
        columns = np.array(sorted(columns, key=every_term.__getitem__), dtype=np.int64)
        counts = counts[:, columns]
        terms = cls(kind, [every_term[column] for column in columns], _idf(counts))
        return terms, terms.weigh(counts)

    @classmethod
    def of_names(cls, names: Sequence[str], texts: Sequence[str]) -> tuple[Self, csr_array]:
        """Return the vocabulary of the labels' names, and which of its terms these texts have."""
        vocabulary = sorted({term for name in names for term in ANALYZERS[NAMES](name)})
        counts = _count(NAMES, texts, {term: column for column, term in enumerate(vocabulary)}, grow=False)
        terms = cls(NAMES, vocabulary, _idf(counts))
        return terms, terms.weigh(counts)

    @cached_property
    def column_of(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.vocabulary)}

    def __call__(self, texts: Sequence[str]) -> csr_array:
        return self.weigh(_count(self.kind, texts, self.column_of, grow=False))

    def weigh(self, counts: csr_array) -> csr_array:
        """Turn counts into features, as scikit-learn's TfidfVectorizer does with `sublinear_tf`."""
        if self.kind == NAMES:
            return counts.sign()
        values = (1 + np.log(counts.data)) * self.idf[counts.indices]
        row_of_value = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        lengths = np.sqrt(np.bincount(row_of_value, values**2))
        values = (values / lengths[row_of_value]).astype(np.float32)
        return csr_array((values, counts.indices, counts.indptr), shape=counts.shape)


def _count(kind: str, texts: Iterable[str], column_of: dict[str, int], *, grow: bool) -> csr_array:
    """Count each text's terms. A term with no column gets the next one if `grow`, and is skipped if not."""
    columns, counts, row_starts = array("i"), array("f"), [0]
    for text in texts:
        found = Counter(ANALYZERS[kind](text))
        if grow:
            columns.extend([column_of.setdefault(term, len(column_of)) for term in found])
            counts.extend(found.values())
        else:
            known = [term in column_of for term in found]
            columns.extend(map(column_of.__getitem__, compress(found, known)))
            counts.extend(compress(found.values(), known))
        row_starts.append(len(columns))
    content = (np.asarray(counts), np.asarray(columns), row_starts)
    return csr_array(content, shape=(len(row_starts) - 1, len(column_of)))


def _idf(counts: csr_array) -> NDArray[np.float64]:
    rows, terms = counts.shape
    return 1 + np.log((1 + rows) / (1 + np.bincount(counts.indices, minlength=terms)))


@dataclass(frozen=True)
class Layer:
    """How one layer's embeddings become features: as directions, and as waves of those directions."""

    centre: Array
    """[width]: the mean of the training texts' embeddings."""
    waves: int
    """0 in a model that reads the directions alone."""
    seed: int = 0

    @property
    def width(self) -> int:
        return len(self.centre)

    @property
    def features(self) -> int:
        return self.width + 2 * self.waves

    def directions(self, embeddings: Array) -> Array:
        """Return unit vectors from the centre, [texts, width].

        An encoder's vectors all point much the same way, and what tells texts apart is the small remainder.
        """
        return unit_rows(embeddings - self.centre)

    @property
    def projection(self) -> Array:
        """[width, waves], of ones and minus ones."""
        return _random_signs(self.seed, self.width, self.waves)

    def waves_of(self, directions: Array) -> Array:
        """Return random Fourier features (Rahimi and Recht 2007), [texts, 2 × waves].

        The product of two texts' features is about exp(cosine − 1). So a linear model on them acts like a
        kernel machine, but unlike one it needs no training text's vector in order to predict.
        """
        angles = directions @ self.projection
        features = np.empty((len(angles), 2 * self.waves), np.float32)
        np.cos(angles, out=features[:, : self.waves])
        np.sin(angles, out=features[:, self.waves :])
        features /= np.sqrt(np.float32(self.waves))
        return features


@cache
def _random_signs(seed: int, rows: int, columns: int) -> Array:
    """Return a matrix of random entries, each 1 or -1.

    They come from a hash, which no library's upgrade changes, so a model need not store them.
    """
    drawn = hashlib.shake_128(b"waves %d" % seed).digest(rows * columns // 8 + 1)
    bits = np.unpackbits(np.frombuffer(drawn, np.uint8))[: rows * columns]
    return (2 * bits.astype(np.float32) - 1).reshape(rows, columns)


def unit_rows(vectors: Array) -> Array:
    """Scale each row to length 1. A row of zeros stays as it is."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / lengths.clip(min=1e-12)
