"""Find signatures, tags and the like that give a text's label away.

A model learns to read them instead of the message. It then scores well here, and badly on new texts.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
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


@dataclass(frozen=True)
class Giveaway:
    label: str
    phrase: str
    """The commonest of the phrases that mark the label, as its first row spells it."""
    row: int
    """The position of that row."""
    share: float
    """The share of the label's rows that any of those phrases marks."""


def find_giveaways(texts: Sequence[str], label_sets: Sequence[Collection[str]]) -> list[Giveaway]:
    """Return the labels of which many rows begin or end with a phrase that other rows lack."""
    first_with_text: dict[str, int] = {}
    drawn = random.Random(0).sample(range(len(texts)), min(len(texts), _SAMPLE_ROWS))
    for row in sorted(drawn):
        first_with_text.setdefault(texts[row], row)
    sample = list(first_with_text.values())
    label_counts = Counter(label for row in sample for label in label_sets[row])

    rows_with_phrase = defaultdict[tuple[str, ...], list[int]](list)
    for row in sample:
        for key in _edge_phrases(texts[row]):
            rows_with_phrase[key].append(row)

    marking_phrases = defaultdict[str, list[tuple[str, ...]]](list)
    for key, rows in rows_with_phrase.items():
        if len(rows) < _FEWEST_ROWS:
            continue
        for label, count in Counter(label for row in rows for label in label_sets[row]).items():
            chance = (label_counts[label] / len(sample)) ** count
            # A phrase says nothing about a label that nearly all the other rows have too.
            is_rarer_elsewhere = label_counts[label] - count < _LEAST_PURITY * (len(sample) - len(rows))
            if count >= _LEAST_PURITY * len(rows) and chance <= _MOST_CHANCE and is_rarer_elsewhere:
                marking_phrases[label].append(key)

    found = []
    for label, keys in marking_phrases.items():
        marked = {row for key in keys for row in rows_with_phrase[key] if label in label_sets[row]}
        share = len(marked) / label_counts[label]
        if share >= _LEAST_COVERAGE:
            commonest = max(keys, key=lambda key: len(rows_with_phrase[key]))
            row = rows_with_phrase[commonest][0]
            found.append(Giveaway(label, _edge_phrases(texts[row])[commonest], row, share))
    return found


def _edge_phrases(text: str) -> dict[tuple[str, ...], str]:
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
