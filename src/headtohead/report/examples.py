"""Test items that one method gets right and the other wrong."""

from collections import Counter
from dataclasses import dataclass

from headtohead.data.prepared import Prepared
from headtohead.files import read_jsonl
from headtohead.report.labels import label_titles
from headtohead.report.summary import MethodSummary
from headtohead.tasks import get_task
from headtohead.workspace import Workspace

SHOWN = 4
LONGEST_TEXT = 400

Labels = frozenset[str]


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


class Answers:
    """The gold and every seed's answers on one data set, read once for all its pairs."""

    def __init__(self, workspace: Workspace, data: Prepared, methods: list[MethodSummary]) -> None:
        answer = get_task(methods[0].task).answer
        self.titles = label_titles(data.card)
        self.records = list(data.records("test"))
        self.gold = [Labels(answer.labels_in(record[answer.key])) for record in self.records]
        self.given: dict[str, list[tuple[Labels, ...]]] = {}
        """By method: for each item, each seed's answer."""
        for method in methods:
            paths = [
                workspace.results(one.name) / "predictions.jsonl" for one in method.outcomes if one.result
            ]
            seeds = (
                [Labels(answer.labels_in(row[answer.key])) for row in read_jsonl(path)] for path in paths
            )
            self.given[method.method] = list(zip(*seeds, strict=True))

    def wins(self, winner: MethodSummary, loser: MethodSummary) -> Wins:
        shares = zip(self._right(winner), self._right(loser), strict=True)
        margins = {item: won - lost for item, (won, lost) in enumerate(shares) if won > 0.5 > lost}
        examples = [self._example(item, loser) for item in self._varied(margins)[:SHOWN]]
        return Wins(winner.title, loser.title, len(margins), examples)

    def _varied(self, margins: dict[int, float]) -> list[int]:
        """The clearest first, but each text only once, and a gold answer again only after all the others."""
        by_text: dict[str, int] = {}
        for item in sorted(margins, key=lambda item: -margins[item]):
            by_text.setdefault(self.records[item]["text"], item)
        seen: Counter[Labels] = Counter()
        turns = {}
        for item in by_text.values():
            turns[item] = seen[self.gold[item]]
            seen[self.gold[item]] += 1
        return sorted(turns, key=lambda item: turns[item])

    def _right(self, method: MethodSummary) -> list[float]:
        """For each item, the share of seeds that get it right."""
        items = zip(self.given[method.method], self.gold, strict=True)
        return [seeds.count(gold) / len(seeds) for seeds, gold in items]

    def _example(self, item: int, loser: MethodSummary) -> Example:
        record, gold = self.records[item], self.gold[item]
        wrong = Counter(given for given in self.given[loser.method][item] if given != gold)
        text = record["text"][:LONGEST_TEXT] + "…" * (len(record["text"]) > LONGEST_TEXT)
        return Example(record["id"], text, self._named(gold), self._named(wrong.most_common(1)[0][0]))

    def _named(self, labels: Labels) -> list[str]:
        return [title for label, title in self.titles.items() if label in labels]
