"""Test items that one method gets right and the other wrong."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from headtohead.data.prepared import label_titles
from headtohead.report.counting import HeldOutRows
from headtohead.report.method_summary import MethodSummary

SHOWN = 4


class Given(NamedTuple):
    """One run's answer to one item."""

    shown: tuple[str, ...]
    is_right: bool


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


class GivenAnswers:
    """The gold and every seed's answers on one data set, read once for all its pairs."""

    def __init__(self, held_out: HeldOutRows, methods: list[MethodSummary]) -> None:
        self.task, self.records = held_out.task, held_out.records
        self.titles = label_titles(held_out.data.card)
        self.gold = list(map(self.task.shown_gold, self.records))
        self.given: dict[str, list[list[Given]]] = {}
        """By method: for each item, the answer of each run that was tested on it."""
        for method in methods:
            given: list[list[Given]] = [[] for _ in self.records]
            for one in method.outcomes:
                if one.result:
                    for row, prediction in zip(*held_out.answers(one), strict=True):
                        is_right = self.task.is_right(self.records[row], prediction)
                        given[row].append(Given(self.task.shown_answer(prediction), is_right))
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
            by_text.setdefault(self.task.shown_text(self.records[item]), item)
        seen: Counter[tuple[str, ...]] = Counter()
        turns = {}
        for item in by_text.values():
            turns[item] = seen[self.gold[item]]
            seen[self.gold[item]] += 1
        return sorted(turns, key=lambda item: turns[item])

    def _right(self, method: MethodSummary) -> list[float]:
        """Return each item's share of runs that get it right. With no run, it is neither right nor wrong."""
        shares = []
        for answers in self.given[method.method]:
            right = [given for given in answers if given.is_right]
            shares.append(len(right) / len(answers) if answers else 0.5)
        return shares

    def _example(self, item: int, loser: MethodSummary) -> Example:
        record, gold = self.records[item], self.gold[item]
        wrong = Counter(one.shown for one in self.given[loser.method][item] if not one.is_right)
        ((commonest, _),) = wrong.most_common(1)
        return Example(
            record["id"], self.task.shown_text(record), self._titled(gold), self._titled(commonest)
        )

    def _titled(self, shown: tuple[str, ...]) -> list[str]:
        """Return an answer with each label's title in place of its code."""
        return [self.titles.get(part, part) for part in shown]
