"""Test items that one method gets right and the other wrong."""

from collections import Counter
from dataclasses import dataclass

from headtohead.data.prepared import Prepared, label_titles, labels_of
from headtohead.data.records import Record
from headtohead.report.counting import HeldOutRows
from headtohead.report.summary import MethodSummary
from headtohead.scoring.qa import normalise

SHOWN = 4
LONGEST_TEXT = 400

Given = tuple[str, ...]
"""An answer as it is shown: the titles of its labels, or its text."""


@dataclass(frozen=True)
class Example:
    id: str
    text: str
    gold: list[str]
    mistaken: list[str]
    """The loser's commonest wrong answer."""


@dataclass(frozen=True)
class Wins:
    """The items that most of the winner's seeds get wholly right, and most of the loser's don't."""

    winner: str
    loser: str
    count: int
    examples: list[Example]


class _Labelled:
    """How the items of a task with labels are judged and shown."""

    def __init__(self, data: Prepared) -> None:
        self.titles = label_titles(data.card)

    def given(self, record: Record) -> Given:
        labels = sorted(set(labels_of(record)))
        return tuple(self.titles.get(label, label) for label in labels)

    gold = given

    def is_right(self, given: Given, gold: Given) -> bool:
        return given == gold

    def text(self, record: Record) -> str:
        return _shortened(record["text"], 0, LONGEST_TEXT)


class _Asked:
    """How questions are judged and shown."""

    def given(self, record: Record) -> Given:
        return (_shortened(record["answer"], 0, LONGEST_TEXT),)

    def gold(self, record: Record) -> Given:
        return tuple(dict.fromkeys(_shortened(one["text"], 0, LONGEST_TEXT) for one in record["answers"]))

    def is_right(self, given: Given, gold: Given) -> bool:
        return normalise(given[0]) in map(normalise, gold)

    def text(self, record: Record) -> str:
        start = max((record["answers"][0].get("start") or 0) - LONGEST_TEXT // 5, 0)
        question = _shortened(record["question"], 0, LONGEST_TEXT)
        return f"{question} — {_shortened(record['context'], start, LONGEST_TEXT // 3)}"


def _shortened(text: str, start: int, length: int) -> str:
    """Return a stretch of the text, with an ellipsis at each end where something is left out."""
    before = "…" if start > 0 else ""
    after = "…" if len(text) > start + length else ""
    return before + text[start : start + length] + after


class GivenAnswers:
    """The gold and every seed's answers on one data set, read once for all its pairs."""

    def __init__(self, held_out: HeldOutRows, methods: list[MethodSummary]) -> None:
        self.items = _Labelled(held_out.data) if held_out.task.has_labels else _Asked()
        self.records = held_out.records
        self.gold = list(map(self.items.gold, self.records))
        self.given: dict[str, list[list[Given]]] = {}
        """By method: for each item, the answer of each run that was tested on it."""
        for method in methods:
            given: list[list[Given]] = [[] for _ in self.records]
            for one in method.outcomes:
                if one.result:
                    for row, record in zip(*held_out.answers(one), strict=True):
                        given[row].append(self.items.given(record))
            self.given[method.method] = given
        self.right = {method.method: self._right(method) for method in methods}

    def wins(self, winner: MethodSummary, loser: MethodSummary) -> Wins:
        shares = zip(self.right[winner.method], self.right[loser.method], strict=True)
        margins = {item: won - lost for item, (won, lost) in enumerate(shares) if won > 0.5 > lost}
        examples = [self._example(item, loser) for item in self._varied(margins)[:SHOWN]]
        return Wins(winner.title, loser.title, len(margins), examples)

    def _varied(self, margins: dict[int, float]) -> list[int]:
        """Order the items with the clearest wins first, so that the first few are unlike each other.

        Each text comes only once, and a gold answer comes again only after all the others have had a turn.
        """
        by_text: dict[str, int] = {}
        for item in sorted(margins, key=lambda item: -margins[item]):
            by_text.setdefault(self.items.text(self.records[item]), item)
        seen: Counter[Given] = Counter()
        turns = {}
        for item in by_text.values():
            turns[item] = seen[self.gold[item]]
            seen[self.gold[item]] += 1
        return sorted(turns, key=lambda item: turns[item])

    def _right(self, method: MethodSummary) -> list[float]:
        """Return each item's share of runs that get it right. With no run, it is neither right nor wrong."""
        shares = []
        for answers, gold in zip(self.given[method.method], self.gold, strict=True):
            right = [given for given in answers if self.items.is_right(given, gold)]
            shares.append(len(right) / len(answers) if answers else 0.5)
        return shares

    def _example(self, item: int, loser: MethodSummary) -> Example:
        record, gold = self.records[item], self.gold[item]
        wrong = Counter(one for one in self.given[loser.method][item] if not self.items.is_right(one, gold))
        ((commonest, _),) = wrong.most_common(1)
        return Example(record["id"], self.items.text(record), list(gold), list(commonest))
