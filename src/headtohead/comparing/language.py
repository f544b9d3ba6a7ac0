"""Tell Chinese and English from all other languages, which is all that the choice of an encoder needs."""

import re
from collections.abc import Iterable
from typing import Literal

Language = Literal["Chinese", "English", "other"]

_HAN = re.compile("[\u3400-\u9fff]")
_KANA_OR_HANGUL = re.compile("[\u3040-\u30ff\uac00-\ud7af]")
_WORD = re.compile(r"[^\W\d_\u3400-\u9fff]+")
# Frequent in English, and no frequent word of another language in Latin letters.
_ENGLISH = re.compile(
    "the|and|with|that|this|you|your|it|not|my|are|be|from|have|has|can|what|how|when|why|they|she|his"
    "|at|or|there|were|would|does|doesn|don|please"
)
ENGLISH_SHARE = 0.06
"""These words are about a fifth of English prose, and a tenth of terse titles and tickets."""


def language_of(texts: Iterable[str]) -> Language:
    text = " ".join(texts).lower()
    han, words = len(_HAN.findall(text)), _WORD.findall(text)
    # Chinese prose is full of Latin names and codes, and a Chinese word is about two characters.
    if han > 2 * len(words):
        return "Chinese" if len(_KANA_OR_HANGUL.findall(text)) < han / 20 else "other"
    foreign = han / 2 + sum(not word.isascii() for word in words)
    english = sum(bool(_ENGLISH.fullmatch(word)) for word in words)
    return "English" if english > ENGLISH_SHARE * len(words) and foreign < len(words) / 30 else "other"
