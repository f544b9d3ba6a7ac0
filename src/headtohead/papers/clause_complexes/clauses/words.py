"""Words and their classes, from jieba's segmenter and part-of-speech tagger."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from math import log
from typing import Any

from headtohead.nn.encoders.segmenter import tagger
from headtohead.papers.clause_complexes.clauses.lexicon import BY_TAG, BY_WORD
from headtohead.papers.clause_complexes.clauses.passage import Span
from headtohead.papers.clause_complexes.clauses.splitting import bracketed

CHINESE = re.compile("[\u4e00-\u9fff]+")

_NUMBER = r"[\d〇零一二三四五六七八九十两元]+"
_DATE = re.compile(
    rf"(?:(?:公元|西元|民国)?前?(?:{_NUMBER}\s*(?:年代|世纪|月份?)|(?:\d{{3,4}}|[〇零一二三四五六七八九]{{4}})\s*年)"
    rf"(?:\s*{_NUMBER}\s*[日号])?(?:[初末底]期?|中[期叶]|[上中下]旬|[春夏秋冬][天季]?)?\s*)+|\d{{1,2}}日"
    rf"|(?:公元|西元|民国)前?{_NUMBER}年"
    r"|(?:\d{1,2}|[两二三四五六七八九]|十[一二]?)点(?:钟|半)?|(?:星期|周)[一二三四五六日天](?![个次])"
)
_BORDERS = re.compile("^[东南西北]{1,2}[邻接临靠连濒依]")
_QUOTED = re.compile(r"“[^“”]*”|「[^「」]*」|『[^『』]*』|\"[^\"]*\"")
_LATIN = re.compile(r"[A-Za-zÀ-ɏ][A-Za-zÀ-ɏ\d'’.&-]*|\d+(?:[.,]\d+)*[%％]?")
_IN_NAME = "·‧•・．"
_NAME_TAGS = ("nr", "nrt", "nrfg", "ns", "nt", "nz")
# jieba glues function words to their neighbours, and then tags the whole by guess.
_LINKERS = "但而且并也亦又却就才都"
_VERB_ENDINGS = "于为有达"

MAYBE_VERB_ODDS = -1.5
"""Above these log odds, about a third of what jieba calls nouns are verbs in the treebank's dev file."""
_VERB_BEGINNINGS = "也亦又却已曾仍不未没并被"


@dataclass(frozen=True)
class Word:
    start: int
    end: int
    text: str
    """In simplified characters."""
    letter: str
    """Its class, from `lexicon`."""


@cache
def _converter() -> Any:
    import opencc

    return opencc.OpenCC("tw2s")


@cache
def _character_counts() -> Counter[tuple[str, int, str]]:
    """Count jieba's two-character nouns and verbs, by their tag, a place in the word and its character."""
    counts: Counter[tuple[str, int, str]] = Counter()
    for word, tag in tagger().word_tag_tab.items():
        if len(word) == 2 and tag in ("n", "v"):
            counts.update((tag, place, character) for place, character in enumerate(word))
    return counts


def _verb_odds(word: str) -> float:
    """Return the log odds that a word is a verb and not a noun, going by its characters alone."""
    counts = _character_counts()
    return sum(
        log((counts["v", place, character] + 1) / (counts["n", place, character] + 1))
        for place, character in enumerate(word)
    )


def _simplified(text: str) -> str:
    """Convert the text to simplified characters, as jieba's dictionary has them.

    Offsets must hold, so a run of characters whose length would change is left as it is.
    """

    def convert(run: re.Match[str]) -> str:
        converted = _converter().convert(run[0])
        # 著 is a simplified character too, so by itself it is no sign of a traditional text.
        is_simplified = converted.replace("着", "著") == run[0].replace("着", "著")
        return run[0] if is_simplified or len(converted) != len(run[0]) else converted

    return CHINESE.sub(convert, text)


def words_of(text: str, span: Span) -> list[Word]:
    """Return the words of a clause, without punctuation. A date, a title or a quotation is one word."""
    clause = _simplified(text[span[0] : span[1]])
    words: list[Word] = []
    for start, end, letter in _pieces(clause):
        if letter:
            words.append(Word(span[0] + start, span[0] + end, clause[start:end], letter))
    return _names_joined(words)


def _pieces(clause: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, the end and the class of each piece of a clause. Punctuation has no class."""
    # What jieba must not cut: brackets, quotations, 东邻 and its like, dates, numbers and Latin words.
    wholes = [
        *((start, end, "N" if clause[start] in "《〈" else "") for start, end in bracketed(clause)),
        *((*found.span(), "N") for found in _QUOTED.finditer(clause)),
        *((*found.span(), "V") for found in _BORDERS.finditer(clause)),
        *((*found.span(), "T") for found in _DATE.finditer(clause)),
        *((*found.span(), "M" if found[0][0].isdigit() else "N") for found in _LATIN.finditer(clause)),
    ]
    # An empty one at the end has jieba cut what follows the last.
    wholes.append((len(clause), len(clause), ""))
    # Of two that overlap, the earlier wins, and then the longer.
    wholes.sort(key=lambda whole: (whole[0], -whole[1]))
    at = 0
    for start, end, letter in wholes:
        if start >= at:
            for word, tag in tagger().cut(clause[at:start]):
                yield from _classed(word, tag, at)
                at += len(word)
            yield start, end, letter
            at = end


def _classed(word: str, tag: str, start: int) -> Iterator[tuple[int, int, str]]:
    """Yield one of jieba's words with its class, or its two parts if it is two function words."""
    end = start + len(word)
    if word not in BY_WORD and tag not in _NAME_TAGS and word[0] in _LINKERS and word[1:] in BY_WORD:
        yield start, start + 1, BY_WORD[word[0]]
        yield start + 1, end, BY_WORD[word[1:]]
    else:
        yield start, end, _letter(word, tag)


def _letter(word: str, tag: str) -> str:
    """Return a word's class, or "" for punctuation."""
    if word in BY_WORD:
        return BY_WORD[word]
    if not any(map(str.isalnum, word)):
        return "." if word in tuple(_IN_NAME) else ""
    letter = BY_TAG.get(tag, "N")
    if tag in _NAME_TAGS or len(word) == 1:
        return letter
    if word[-1] in _VERB_ENDINGS and letter not in "CPFR" and tag != "b":
        return "N" if word.endswith("行为") else "K"
    if word[0] in _VERB_BEGINNINGS and letter in "NMIAC":
        return "V"
    if tag == "n" and len(word) == 2:
        odds = _verb_odds(word)
        if odds > 0:
            return "V"
        return "X" if odds > MAYBE_VERB_ODDS else "N"
    return letter


def _names_joined(words: list[Word]) -> list[Word]:
    """Join the parts of a foreign name, which has dots between them, into one noun."""
    result: list[Word] = []
    for word in words:
        if result and (word.letter == "." or result[-1].text[-1] in _IN_NAME):
            first = result.pop()
            word = Word(first.start, word.end, first.text + word.text, "N")
        result.append(word)
    return result
