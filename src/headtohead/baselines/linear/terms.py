"""The terms of a text.

An export carries copies of this file and of `words.py`, so it imports nothing else of ours.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

from headtohead.data.words import words_and_signs


def words_and_pairs(words: list[str]) -> list[str]:
    """Return the words, and each pair of neighbours."""
    return words + [f"{left} {right}" for left, right in pairwise(words)]


def runs_of_characters(words: list[str]) -> list[str]:
    """Return each word's runs of 2 to 5 characters, edges included. They survive typos and endings."""
    return [run for word in words for run in _runs(word)]


@lru_cache(maxsize=2**16)
def _runs(word: str) -> list[str]:
    if len(word) == 1:
        return [word]
    edged = f" {word} "
    return [edged[at : at + size] for size in range(2, 6) for at in range(len(edged) - size + 1)]


def _name_terms(text: str) -> list[str]:
    words = words_and_signs(text)
    return words_and_pairs(words) + runs_of_characters(words)


_FIRST_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_FIRST_WORD = re.compile(f"[{_FIRST_UNSPACED}]|[^\\W{_FIRST_UNSPACED}]+|[^\\w\\s]")


def _first_words(text: str) -> list[str]:
    """Split a text by the rule that stored models may have learnt, which cuts words at vowel signs."""
    return _FIRST_WORD.findall(unicodedata.normalize("NFKC", text).lower())


ANALYZERS: dict[str, Callable[[str], list[str]]] = {
    "words": lambda text: words_and_pairs(words_and_signs(text)),
    "runs": lambda text: runs_of_characters(words_and_signs(text)),
    "names": _name_terms,
    "terms": lambda text: words_and_pairs(_first_words(text)),
    "characters": lambda text: runs_of_characters(_first_words(text)),
}
"""How each kind of term is found, by its key in a model's `terms.json`.

A stored model must keep the rule that it was trained with, so a new rule gets a new key. No model is trained
with the last two any more.
"""

NAMES = "names"
"""The terms of the labels' names. A model reads only whether a text has each one, and not how often."""
