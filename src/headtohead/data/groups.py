"""Which rows stay together in a split or a fold: a group that the file names, or else copies of a text."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import regex

from headtohead.data.words import words
from headtohead.files import digest

COPIES = "copies:"
"""Starts the `group` of near copies. The rest is the first one's key, so later copies don't move it."""

_PAUSE = re.compile(r"[.,;:!?\n。、–—|]+|--+| - ")
_GREETING = (
    r"\A\W*(?:(?:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day)|to whom it may concern"
    r"|hallo|bonjour|hola)\b(?: (?:there|team|all|support|sirs?|madam)\b)*"
    r"(?:(?: \w+){1,3} ?[,!:\n])?\W*|(?:[你您]好|こんにちは)\W*)+"
)
_SIGNATURE = (
    r"(?:\b(?:(?:many )?thanks|thank you|thx|(?:best |kind |warm )?regards|cheers|sincerely|best wishes"
    r"|sent from my|merci|danke|gracias)\b|谢谢|謝謝|多谢|\n-- ?\n)(?:\W+\w+){0,12}\W*\Z"
)
_LONGEST_SIGNATURE = 200
"""In characters. Only so much of a text's end is searched."""
_SHORTEST_BODY = 8
"""In characters. A "thanks" that comes sooner is the message itself."""
_FEWEST_WORDS = 3


@dataclass(frozen=True)
class WordRule:
    """How to find a text's words, and its greeting and signature, which are counted in words."""

    words: Callable[[str], list[str]]
    greeting: re.Pattern[str] | regex.Pattern[str]
    signature: re.Pattern[str] | regex.Pattern[str]


WHOLE_WORDS = WordRule(words, regex.compile(_GREETING), regex.compile(_SIGNATURE))

_CJK = "\u3040-\u30ff\u3400-\u9fff"
LETTER_RUNS = WordRule(
    re.compile(rf"[{_CJK}]|[^\W_{_CJK}]+").findall, re.compile(_GREETING), re.compile(_SIGNATURE)
)
"""The rule of earlier releases, which drops vowel signs. Data sets that were split by it must keep it."""


def text_key(record: Mapping[str, Any]) -> bytes:
    """Return a key that texts share if they differ only in case, spacing or the width of characters."""
    text = record["text"] if "text" in record else f"{record['context']}\0{record['question']}"
    evenly_spaced = " ".join(_folded(text).split())
    return hashlib.blake2b(evenly_spaced.encode(), digest_size=12).digest()


def group_key(record: Mapping[str, Any]) -> bytes:
    """Return the key that a record shares with all that must stay in its split or fold."""
    if "group" not in record:
        return text_key(record)
    group = record["group"]
    if re.fullmatch(COPIES + "[0-9a-f]{24}", group):
        return bytes.fromhex(group.removeprefix(COPIES))
    return b"group " + group.encode()


def passage_group(context: str) -> str:
    """Return the group of the questions on one passage, which holds even where a file repeats the passage."""
    return digest(context)


def drawn_number(key: bytes) -> int:
    """Return a number below 2⁶⁴ that looks random, and is always the same for the same key."""
    return int.from_bytes(hashlib.blake2b(key, digest_size=8).digest())


def join_near_copies(records: Sequence[dict[str, Any]], rule: WordRule = WHOLE_WORDS) -> int:
    """Give each set of near copies one `group`, and return the number of rows in such sets.

    A group that the file names is left alone, since stock phrases would chain all its documents into one.
    """
    ungrouped = [record for record in records if "group" not in record or _is_grouped_by_passage(record)]
    texts = [record.get("context") or record.get("text", "") for record in ungrouped]
    joined = 0
    for rows in near_copies(texts, rule):
        members = [ungrouped[row] for row in rows]
        are_together_already = len(set(map(group_key, members))) == 1
        if are_together_already:
            continue
        group = members[0].get("group") or COPIES + text_key(members[0]).hex()
        for record in members:
            record["group"] = group
        joined += len(members)
    return joined


def near_copies(texts: Sequence[str], rule: WordRule = WHOLE_WORDS) -> list[list[int]]:
    """Return the sets of two or more texts that differ only in punctuation, a greeting or a signature.

    Each text is reduced to a few cores (see `_cores`), and texts that share a core are joined. Cores are
    looked up, and texts are never compared in pairs, so the time is linear.
    """
    # A union-find forest, in which each row leads to the first row of its set.
    leader = list(range(len(texts)))

    def first_of_set(row: int) -> int:
        while leader[row] != row:
            leader[row] = leader[leader[row]]
            row = leader[row]
        return row

    first_with_body: dict[int, int] = {}
    rows_with_core: defaultdict[int, list[int]] = defaultdict(list)
    for row, text in enumerate(texts):
        cores = list(dict.fromkeys(map(hash, _cores(text, rule))))
        body = cores[0]
        leader[row] = first_with_body.setdefault(body, row)
        if leader[row] == row:
            for core in cores:
                rows_with_core[core].append(row)

    # What more texts than this share is a template or a disclaimer, and the rest is their content.
    largest_set = max(8, len(first_with_body) // 50)
    sizes = [1] * len(texts)
    for rows in rows_with_core.values():
        if len(rows) > largest_set:
            continue
        for row in rows[1:]:
            earlier, later = sorted((first_of_set(rows[0]), first_of_set(row)))
            if earlier != later and sizes[earlier] + sizes[later] <= largest_set:
                leader[later] = earlier
                sizes[earlier] += sizes[later]

    sets: defaultdict[int, list[int]] = defaultdict(list)
    for row in range(len(texts)):
        sets[first_of_set(row)].append(row)
    return [rows for rows in sets.values() if len(rows) > 1]


def distinct_rows(texts: Sequence[str]) -> list[int]:
    """Return one row for each text, where copies count as one text.

    Copies may differ in case, spacing and punctuation, and in a greeting or a signature that we know.
    """
    return list({next(_cores(text, WHOLE_WORDS)): row for row, text in enumerate(texts)}.values())


def _is_grouped_by_passage(record: Mapping[str, Any]) -> bool:
    return "context" in record and record["group"] == passage_group(record["context"])


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _cores(text: str, rule: WordRule) -> Iterator[str]:
    """Yield what may remain of a text without its greeting and signature, as its words run together.

    The first core is the body, which lies between a greeting and a signature that we know. The others
    allow for those that we don't know. They drop up to two phrases from the body's start and up to three
    from its end, as long as at least half of its words remain.
    """
    folded = _folded(text)
    greeting = rule.greeting.match(folded)
    start = greeting.end() if greeting else 0
    signature = rule.signature.search(folded, max(len(folded) - _LONGEST_SIGNATURE, start + _SHORTEST_BODY))
    stop = signature.start() if signature else len(folded)
    body = folded[start:stop]
    phrases = [phrase for phrase in map(rule.words, _PAUSE.split(body)) if phrase]
    joined = ["".join(phrase) for phrase in phrases]

    # A text that is all greeting goes by its words, and one that has no words by its signs.
    yield "".join(joined) or "".join(rule.words(folded)) or folded.strip()
    if greeting and body:
        # In "hi there is a fault", the greeting is only the first word.
        yield "".join(rule.words(folded[:stop])[1:])
    enough_words = max(_FEWEST_WORDS, sum(map(len, phrases)) / 2)
    for first in range(min(3, len(phrases))):
        for end in range(max(first + 1, len(phrases) - 3), len(phrases) + 1):
            if sum(map(len, phrases[first:end])) >= enough_words:
                yield "".join(joined[first:end])
