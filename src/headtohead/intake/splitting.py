"""Divide a user's records into train, dev and test, about 3:1:1, so that the split survives new rows."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

from headtohead.data.groups import WHOLE_WORDS, WordRule, drawn_number, group_key, join_near_copies, text_key
from headtohead.data.records import Record, labels_of
from headtohead.intake.reading import Reading, collector_paused, read_file
from headtohead.settings.reading import ReadOptions

_FIFTHS = ("test", "dev", "train", "train", "train")


@dataclass(frozen=True)
class Part:
    """One file of a data set."""

    reading: Reading
    splits: list[str]
    """The split of each record."""
    keys: list[bytes]
    """The `text_key` of each record."""


@dataclass(frozen=True)
class Dataset:
    parts: list[Part]
    """The main file, then the ready-made dev and test files if there are any."""

    @property
    def options(self) -> ReadOptions:
        """How the main file was read."""
        return self.parts[0].reading.options

    def records(self, split: str) -> list[Record]:
        return [
            record
            for part in self.parts
            for record, its_split in zip(part.reading.records, part.splits, strict=True)
            if its_split == split
        ]

    def usable(self, split: str) -> list[Record]:
        """Return a split's records without the unanswered questions, which can't be learnt or scored."""
        return [record for record in self.records(split) if "answers" not in record or record["answers"]]


@collector_paused()
def read_dataset(
    path: Path,
    options: ReadOptions,
    *,
    dev: Path | None = None,
    test: Path | None = None,
    seed: int = 0,
    max_rows: int | None = None,
    group_near_copies: bool = True,
    word_rule: WordRule = WHOLE_WORDS,
    slices: Sequence[str] = (),
) -> Dataset:
    """Read a file and split it. A ready-made `dev` or `test` file is that split, and the rest is drawn.

    `max_rows` is for all the files together, and each keeps its share. `slices` are columns of the file
    that holds the test rows.
    """
    main = read_file(path, options, slices=() if test else slices)
    ready_made: dict[str, Reading] = {}
    if dev is not None:
        ready_made["dev"] = read_file(dev, options, like=main.options)
    if test is not None:
        ready_made["test"] = read_file(test, options, like=main.options, slices=slices)
    for split, reading in ready_made.items():
        if reading.kind == "CAIL":
            _set_groups_apart(reading, split)

    readings = [main, *ready_made.values()]
    if group_near_copies:
        for reading in readings:
            if joined := join_near_copies(reading.records, word_rule):
                reading.notes.append(f"{joined:,} rows are near copies, and each set stays in one split.")
    total = sum(len(reading.records) for reading in readings)
    if max_rows is not None and max_rows < total:
        readings = [_thinned(reading, max_rows * len(reading.records) // total) for reading in readings]

    main, *others = readings
    parts = [_part(main, assign(main.records, seed, given=ready_made))]
    for split, reading in zip(ready_made, others, strict=True):
        parts.append(_part(reading, [split] * len(reading.records)))
    return Dataset(parts)


def _part(reading: Reading, splits: list[str]) -> Part:
    return Part(reading, splits, [text_key(record) for record in reading.records])


def _set_groups_apart(reading: Reading, split: str) -> None:
    """Prefix a CAIL file's groups. They are its line numbers, which mean nothing in another file."""
    for record in reading.records:
        if "group" in record:
            record["group"] = f"{split}-{record['group']}"


def _thinned(reading: Reading, most_rows: int) -> Reading:
    """Keep the whole groups that fit in `most_rows`, drawn by their hash. At least one is kept."""
    units = [group_key(record) for record in reading.records]
    sizes = Counter(units)
    drawn: set[bytes] = set()
    room = most_rows
    for unit in sorted(sizes, key=lambda unit: drawn_number(b"kept:" + unit)):
        if sizes[unit] <= room or not drawn:
            drawn.add(unit)
            room -= sizes[unit]
    is_kept = [unit in drawn for unit in units]
    records = list(compress(reading.records, is_kept))
    return replace(
        reading,
        records=records,
        numbers=list(compress(reading.numbers, is_kept)),
        notes=[*reading.notes, f"Drew {len(records):,} of the {len(units):,} rows at random."],
    )


def assign(records: Sequence[Record], seed: int, given: Collection[str] = ()) -> list[str]:
    """Return the split of each record. What would fall in a split that is `given` ready-made goes to train.

    A unit is a group, or else all the rows with one text. Its split comes from its own hash, and so owes
    nothing to other rows. The exception is the first unit with each label, which goes to train. That gets
    a rare label into training, and rows that are added at the end can't change which unit is first.
    """
    units = [group_key(record) for record in records]
    first_with_label: dict[str, bytes] = {}
    for record, unit in zip(records, units, strict=True):
        for label in labels_of(record):
            first_with_label.setdefault(label, unit)
    always_trained = set(first_with_label.values())
    fifths = ["train" if split in given else split for split in _FIFTHS]
    salt = f"{seed}:".encode()
    return ["train" if unit in always_trained else fifths[drawn_number(salt + unit) % 5] for unit in units]
