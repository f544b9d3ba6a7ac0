"""What a word is, in every script. An export carries a copy of this file, so it imports nothing of ours."""

import unicodedata

import regex

UNSPACED = r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""The scripts that put no space between words. There, each letter with its marks counts as a word."""

# Unlike Python's own `\w`, that of `regex` takes in vowel signs and joiners, as Unicode asks.
_UNSPACED_LETTER = rf"[\w&&[{UNSPACED}]]\p{{M}}*"
_SPACED_WORD = rf"[\w--\p{{M}}--[{UNSPACED}]][\p{{M}}[\w--[{UNSPACED}]]]*"
_WORD = f"{_UNSPACED_LETTER}|{_SPACED_WORD}"
_WORDS = regex.compile(_WORD, regex.VERSION1)
_WORDS_AND_SIGNS = regex.compile(rf"{_WORD}|\S\p{{M}}*", regex.VERSION1)


def words(text: str) -> list[str]:
    """Return the text's words, in lower case and in one Unicode form."""
    return _WORDS.findall(_plain(text))


def words_and_signs(text: str) -> list[str]:
    """Return the same, with each punctuation mark or emoji as a word of its own."""
    return _WORDS_AND_SIGNS.findall(_plain(text))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()
