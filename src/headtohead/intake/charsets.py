"""Tell apart the encodings that older Windows programs write.

Most byte strings are valid in several, so each reading is scored by its share of everyday characters.
charset-normalizer always names a winner, and on short files often a wrong one, so it only makes suggestions.
"""

import re
from functools import cache

CODECS = {"gb18030": "gb18030", "big5": "cp950", "shift-jis": "cp932", "windows-1252": "cp1252"}
"""Each name's codec: what Windows writes under that name."""
SURE = 0.8
LEAD = 0.12

_RUN = re.compile(r"[^\x00-\x7f]+")
_KANA = re.compile("[ぁ-ヶ]{2}")
_WESTERN_SIGNS = frozenset("\xa0\xad€£¥¢§©®™°±×÷·•…–—‘’‚“”„«»¡¿ºª²½¼¾µ´")
_WESTERN_LETTERS = frozenset("àáâãäåæçèéêëìíîïñòóôõöøùúûüßœÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜŒ")
# The punctuation and the first level of each national standard, as ranges of its two-byte codes.
_SIMPLIFIED = ("gb2312", (0xA1A1, 0xA3FE), (0xB0A1, 0xD7F9))
_TRADITIONAL = ("cp950", (0xA140, 0xA343), (0xA440, 0xC67E))
_EVERYDAY = {
    "gb18030": (_SIMPLIFIED, _TRADITIONAL),
    "big5": (_TRADITIONAL,),
    "shift-jis": (("cp932", (0x8140, 0x8396), (0x889F, 0x9872)),),
    # These two read as everyday Chinese characters, so only a rival keeps them from passing as such.
    "euc-jp": (("euc-jp", (0xA1A1, 0xA5F6), (0xB0A1, 0xCFD3)),),
    "cp949": (("euc-kr", (0xA1A1, 0xA3FE), (0xB0A1, 0xC8FE)),),
}


def codec(name: str) -> str:
    return CODECS.get(name, name)


def plausible(sample: bytes) -> list[str]:
    """The encodings in which the bytes read as ordinary text, the likeliest first."""
    scores = {name: _score(sample, name) for name in (*CODECS, "euc-jp", "cp949")}
    best = max(scores.values())
    close = [name for name, score in scores.items() if best >= SURE and score > best - LEAD]
    return sorted(close, key=lambda name: -scores[name])


def suggestion(sample: bytes) -> str | None:
    from charset_normalizer import from_bytes

    best = from_bytes(sample).best()
    return best.encoding if best else None


def _score(sample: bytes, name: str) -> float:
    text = sample.decode(codec(name), errors="replace")
    if name == "euc-jp" and not _KANA.search(text):
        return 0
    fitting = total = 0
    for match in _RUN.finditer(text):
        run, (start, end) = match[0], match.span()
        in_word = text[start - 1 : start].isalpha() or text[end : end + 1].isalpha()
        total += len(run)
        if name == "windows-1252":
            fitting += _western(run, in_word)
        elif len(run) > 1 or not in_word:  # The ’t of "don’t" is a common kanji in Shift-JIS.
            fitting += sum(map(_everyday(name).__contains__, run))
    # A damaged byte counts against a reading, but leaves it in, so that the error can name its line.
    return fitting / max(total, 1) - LEAD * ("\ufffd" in text)


def _western(run: str, in_word: bool) -> int:
    letters = sum(character in _WESTERN_LETTERS for character in run)
    signs = sum(character in _WESTERN_SIGNS for character in run)
    if letters > 3 or (letters and not in_word and len(run) > 1 and "\xa0" not in run):
        return 0
    return letters + signs if len(set(run)) <= 4 else 0


@cache
def _everyday(name: str) -> frozenset[str]:
    return frozenset(
        character
        for standard, *ranges in _EVERYDAY[name]
        for first, last in ranges
        for code in range(first, last + 1)
        if len(character := code.to_bytes(2).decode(standard, errors="replace")) == 1
    )
