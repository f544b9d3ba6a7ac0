"""Word vectors for a training text: trained on it, or taken from a word2vec file."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from gensim.models import Word2Vec
from numpy.typing import NDArray

from headtohead.console import say
from headtohead.data.groups import distinct_rows
from headtohead.errors import UserError
from headtohead.nn.encoders import vector_files
from headtohead.nn.encoders.words import Words, normalised, segment

WIDTH = 300
SPREAD = 0.3
"""Vectors that we train are scaled so that all their entries together have this standard deviation."""
LEAST_COUNT = 2
"""Rarer words share one vector, which so gets trained for the words that only dev and test have."""


def word_vectors(
    texts: Iterable[str], file: Path | None, seed: int, *, shared_only: bool = False
) -> tuple[Words, NDArray[np.float32]]:
    """Return the vocabulary and its vectors. The first row, of zeros, is for the words outside it.

    A frequent word that the file lacks starts from random numbers, as widely spread as the file's. With
    `shared_only`, a word that only one text has is left out, however often it has it.
    """
    texts = list(texts)
    sentences = [segment(text) for text in texts]
    if shared_only:
        sentences = _without_lone_words(sentences, distinct_rows(texts))
    counts = Counter(word for sentence in sentences for word in sentence)
    known = _from_file(file, counts) if file else _trained(sentences, counts, seed)
    words = [word for word, count in counts.most_common() if count >= LEAST_COUNT or word in known]
    if shared_only:
        words.sort()  # The order in which they were met would spell out the first texts.
    found = np.stack(list(known.values()))
    table = np.random.default_rng(seed).normal(0, found.std(), (1 + len(words), found.shape[1]))
    table[0] = 0
    for row, word in enumerate(words, start=1):
        table[row] = known.get(word, table[row])
    return Words(words), table.astype(np.float32)


def _without_lone_words(sentences: list[list[str]], distinct: list[int]) -> list[list[str]]:
    """Drop each word that only one of the `distinct` rows has."""
    holders = Counter(word for row in distinct for word in set(sentences[row]))
    if max(holders.values(), default=0) < 2:
        raise UserError("No two training texts share a word, so word vectors can learn nothing. Add rows.")
    return [[word for word in sentence if holders[word] > 1] for sentence in sentences]


def _trained(sentences: list[list[str]], counts: Counter[str], seed: int) -> dict[str, NDArray[np.float32]]:
    """Train Word2Vec on the sentences, and return its vectors centred and scaled."""
    if max(counts.values(), default=0) < LEAST_COUNT:
        raise UserError("No word occurs twice in the training text. Name a word2vec file as `vectors`.")
    # Skip-gram suits a small corpus. With more than one worker, a seed wouldn't repeat.
    model = Word2Vec(
        sentences, vector_size=WIDTH, min_count=LEAST_COUNT, sg=1, epochs=10, workers=1, seed=seed
    )
    # A small corpus leaves them bunched around their mean, where a network can hardly tell them apart.
    centred = model.wv.vectors - model.wv.vectors.mean(axis=0)
    deviation = centred.std() or 1  # It is 0 if there is only one word.
    return dict(zip(model.wv.index_to_key, centred * SPREAD / deviation, strict=True))


def _from_file(file: Path, counts: Counter[str]) -> dict[str, NDArray[np.float32]]:
    """Return the file's vectors for the words of the training text, as they are."""

    def key_of(word: str) -> str | None:
        key = normalised(word)
        return key if key in counts else None

    known = vector_files.read(file, key_of)
    if not known:
        raise UserError(f"{file} has none of the training text's words. Check its language and encoding.")
    say(f"{file} has {len(known):,} of the training text's {len(counts):,} words.")
    return known
