"""How today's file differs from the one that the installed model learnt.

Of that file, each row's labels are kept under a digest of its text. No text is.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from headtohead.data.groups import text_key
from headtohead.data.prepared import Prepared
from headtohead.data.records import Record, labels_of
from headtohead.data.text import shown, some
from headtohead.experiment.best import Best
from headtohead.files import digest, read_jsonl, write_jsonl
from headtohead.inference.card import Card

LARGEST_SHARE = 0.2
"""Of the rows, that may be lost or relabelled from one model to the next."""
FEWEST_ROWS = 5
"""So few relabelled rows may be corrections, whatever share of the file or of a label they are."""
LABELS_NAMED = 10

Answer = frozenset[str]
"""A row's labels or, for a question, the digests of its answers."""


@dataclass(frozen=True)
class LearntFile:
    rows: int
    label_counts: dict[str, int]
    answers: list[tuple[str, Answer]]
    """Each row's, with the digest of its text. Empty for a model of which they weren't noted."""


def note_gold(data: Prepared, path: Path) -> None:
    """Keep each row's answer, for a later `learnt_file`."""
    rows = ({"key": text_key(row).hex(), "gold": sorted(_answer(row))} for row in data.records("all"))
    write_jsonl(path, rows)


def learnt_file(path: Path, best: Best, card: Card | None) -> LearntFile:
    """Read what `note_gold` kept. Without that, the model's own cards tell its labels and their shares."""
    rows, label_counts = best.rows or 0, {}
    if card:
        label_counts = dict.fromkeys(card.labels, 0)
        for label, share in zip(card.labels, card.label_shares, strict=False):
            label_counts[label] = round(share * rows)
    if not path.exists():
        return LearntFile(rows, label_counts, [])
    answers = [(row["key"], frozenset(row["gold"])) for row in read_jsonl(path)]
    counted = Counter(label for _, answer in answers for label in answer)
    return LearntFile(len(answers), {label: counted[label] for label in label_counts}, answers)


def file_changes(old: LearntFile, today: Prepared) -> list[str]:
    """Return a phrase for each change that is likelier an accident than an edit."""
    records = list(today.records("all"))
    return [*_losses(old, records, today.labels), *_relabelling(old, records)]


def _losses(old: LearntFile, records: list[Record], labels: list[str]) -> Iterator[str]:
    """Yield the signs of a file that was cut short or filtered."""
    if lost := [label for label in old.label_counts if label not in labels]:
        names = some(list(map(shown, lost)), LABELS_NAMED)
        yield f"it has lost {len(lost):,} of its {len(old.label_counts):,} labels ({names})"
    if len(records) < (1 - LARGEST_SHARE) * old.rows:
        yield f"it has only {len(records):,} rows, where it had {old.rows:,}"
    counts = Counter(label for record in records for label in labels_of(record))
    shrunk = [
        f"{shown(label)} from {count:,} to {counts[label]:,}"
        for label, count in old.label_counts.items()
        if label not in lost and _has_collapsed(count, counts[label])
    ]
    if shrunk:
        yield f"labels have lost most of their rows ({some(shrunk, LABELS_NAMED)})"


def _has_collapsed(before: int, now: int) -> bool:
    """Tell whether a count has more than halved, and fallen by over three standard deviations of chance."""
    return now < before / 2 and before - now > 3 * math.sqrt(before + now)


def _relabelling(old: LearntFile, records: list[Record]) -> Iterator[str]:
    """Yield the signs of swapped or garbled labels, on the rows that both files have."""
    labels = old.label_counts.keys()
    today = defaultdict[str, list[Answer]](list)
    for record in records:
        answer = _answer(record)
        if "labels" in record:  # A new label beside the old ones changes none of them.
            answer = answer.intersection(labels)
        today[text_key(record).hex()].append(answer)
    # Copies of a text may disagree, so a row is unchanged if any copy still has its answer.
    shared = [(before, today[key]) for key, before in old.answers if key in today]
    changed = len([before for before, now in shared if before not in now])
    if changed > max(FEWEST_ROWS, LARGEST_SHARE * len(shared)):
        yield f"{changed:,} of the {len(shared):,} rows that it had before now have another answer"

    # Two labels of many can be swapped while most rows stay as they were.
    had = Counter(label for before, _ in shared for label in before)
    lost = Counter(label for before, now in shared for label in before.difference(*now))
    if moved := [shown(label) for label in labels if lost[label] > max(FEWEST_ROWS, had[label] / 2)]:
        yield f"most rows of {some(moved, LABELS_NAMED)} are now labelled otherwise"


def _answer(record: Record) -> Answer:
    if "answers" in record:
        return frozenset(digest(answer["text"]) for answer in record["answers"])
    return frozenset(labels_of(record))
