"""Find signatures, tags and the like that give a text's label away.

A model learns to read them instead of the message. It then scores well here, and badly on new texts.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from headtohead.data.words import words

_SAMPLE_ROWS = 5000
_EDGE_CHARACTERS = 200
_PAUSE = re.compile(r"[.,;:!?\n\t。、，；：！？।–—|#()\[\]【】]+|--+| - ")
_FEWEST_ROWS = 5
_LEAST_PURITY = 0.95
"""The share of a phrase's rows that must have the label."""
_MOST_CHANCE = 1e-4
"""How likely it may be that so many rows, drawn at random, all have the label."""
_LEAST_COVERAGE = 0.3
"""The share of a label's rows that such phrases must mark. Real wording, such as "Thank you", marks less."""
_TOKEN = re.compile(r"\w+|\S")
_LEAST_TOKEN_COVERAGE = 0.9
_FEWEST_TOKEN_ROWS = 15
"""Real texts of one label often begin or end alike, so a single token must mark nearly all, of many rows."""
_MOST_TOKENS = 4


@dataclass(frozen=True)
class Giveaway:
    label: str
    phrase: str
    """The commonest of the phrases that mark the label, as its first row spells it."""
    row: int
    """The position of that row."""
    share: float
    """The share of the label's rows that any of those phrases marks."""


Key = tuple[str, ...]
Edges = Callable[[str], dict[Key, str]]
"""Gives what stands at a text's edges, each under a key, with its spelling."""


def find_giveaways(texts: Sequence[str], label_sets: Sequence[Collection[str]]) -> list[Giveaway]:
    """Return the labels of which many rows begin or end with something that other rows lack."""
    first_with_text: dict[str, int] = {}
    drawn = random.Random(0).sample(range(len(texts)), min(len(texts), _SAMPLE_ROWS))
    for row in sorted(drawn):
        first_with_text.setdefault(texts[row], row)
    sample = {row: label_sets[row] for row in first_with_text.values()}
    label_counts = Counter(label for labels in sample.values() for label in labels)

    def giveaway(label: str, edges: Edges, rows_by_key: dict[Key, list[int]]) -> Giveaway:
        marked = {row for rows in rows_by_key.values() for row in rows}
        commonest = max(rows_by_key, key=lambda key: len(rows_by_key[key]))
        row = rows_by_key[commonest][0]
        return Giveaway(label, edges(texts[row])[commonest], row, len(marked) / label_counts[label])

    found = []
    for label, rows_by_key in _marks(texts, sample, _edge_phrases).items():
        by_phrases = giveaway(label, _edge_phrases, rows_by_key)
        if by_phrases.share >= _LEAST_COVERAGE:
            found.append(by_phrases)
    if found:
        return found
    for label, rows_by_key in _marks(texts, sample, _edge_tokens).items():
        key, rows = max(rows_by_key.items(), key=lambda item: (len(item[1]), len(item[0])))
        if len(rows) >= max(_FEWEST_TOKEN_ROWS, _LEAST_TOKEN_COVERAGE * label_counts[label]):
            found.append(giveaway(label, _edge_tokens, {key: rows}))
    return found


def _marks(
    texts: Sequence[str], sample: dict[int, Collection[str]], edges: Edges
) -> dict[str, dict[Key, list[int]]]:
    """Return, for each label, the edges that hardly any other label's rows have, and its rows with each."""
    label_counts = Counter(label for labels in sample.values() for label in labels)
    rows_with_edge = defaultdict[Key, list[int]](list)
    for row in sample:
        for key in edges(texts[row]):
            rows_with_edge[key].append(row)

    marks = defaultdict[str, dict[Key, list[int]]](dict)
    for key, rows in rows_with_edge.items():
        if len(rows) < _FEWEST_ROWS:
            continue
        for label, count in Counter(label for row in rows for label in sample[row]).items():
            chance = (label_counts[label] / len(sample)) ** count
            # An edge says nothing about a label that nearly all the other rows have too.
            is_rarer_elsewhere = label_counts[label] - count < _LEAST_PURITY * (len(sample) - len(rows))
            if count >= _LEAST_PURITY * len(rows) and chance <= _MOST_CHANCE and is_rarer_elsewhere:
                marks[label][key] = [row for row in rows if label in sample[row]]
    return marks


def _edge_tokens(text: str) -> dict[Key, str]:
    """Return a text's first few tokens and its last few, with numbers and signs, as in `(5/5)` or `:(`."""
    head, tail = text[:_EDGE_CHARACTERS], text[-_EDGE_CHARACTERS:]
    first, last = list(_TOKEN.finditer(head)), list(_TOKEN.finditer(tail))
    edges: dict[Key, str] = {}
    for count in range(1, min(_MOST_TOKENS, len(first) // 2, len(last) // 2) + 1):
        start, end = head[: first[count - 1].end()].strip(), tail[last[-count].start() :].strip()
        edges["start", start] = start
        edges["end", end] = end
    return edges


def _edge_phrases(text: str) -> dict[Key, str]:
    """Return a text's first two phrases and its last three, by their words. Numbers don't count as words.

    A phrase ends at a punctuation mark. A text of one phrase has none at its edges, as it is all message.
    """
    if len(text) > 2 * _EDGE_CHARACTERS:
        text = f"{text[:_EDGE_CHARACTERS]}\n{text[-_EDGE_CHARACTERS:]}"
    phrases = []
    for phrase in _PAUSE.split(text):
        key = tuple(word for word in words(phrase) if not word.isdecimal())
        if key:
            phrases.append((key, phrase.strip()))
    return dict([*phrases[:2], *phrases[-3:]]) if len(phrases) > 1 else {}
