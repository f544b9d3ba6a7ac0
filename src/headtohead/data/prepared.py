"""A prepared data set, described by `dataset.json`.

With one split it is `train.jsonl`, `dev.jsonl` and `test.jsonl`, to which a split by time may add
`aside.jsonl`. With folds it is `all.jsonl`, and `folds.json`, which says where each row lies.

What no training reads stays out of the digest: `columns.json`, the columns that a user's texts and ids came
from, `label_type.json`, which is there if their labels weren't strings, and `slices.json`, the tested rows'
slices.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, compress
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from headtohead.data.folds import Place, split_of
from headtohead.data.records import SPLITS, Record, labels_of
from headtohead.files import digest, read_json, read_jsonl, sha256_of, write_json, write_jsonl

Marks = NDArray[np.bool_]
"""[items, labels]: whether each item has each label."""


def to_marks(label_sets: Sequence[Iterable[str]], labels: Sequence[str]) -> Marks:
    """Turn each item's labels into a row of marks, with the columns in the order of `labels`."""
    column = {label: index for index, label in enumerate(labels)}
    marks = np.zeros((len(label_sets), len(labels)), dtype=bool)
    for row, label_set in enumerate(label_sets):
        marks[row, [column[label] for label in label_set]] = True
    return marks


TESTED = ("test", "all")
"""The files whose rows are tested, and so have slices."""


class SplitCounts(BaseModel):
    """How many rows and groups a split has, and how often each label occurs in it."""

    rows: int
    groups: int
    labels: dict[str, int]

    @classmethod
    def of(cls, records: Sequence[Record], labels: Iterable[str]) -> Self:
        given = Counter(label for record in records for label in labels_of(record))
        named_groups = {record["group"] for record in records if "group" in record}
        lone_rows = {record["id"] for record in records if "group" not in record}
        groups = len(named_groups) + len(lone_rows)
        return cls(rows=len(records), groups=groups, labels={label: given[label] for label in labels})


class DatasetCard(BaseModel):
    """What `dataset.json` says about a prepared data set."""

    about: str
    task: str
    sample: bool
    settings: dict[str, Any]
    """The data set's entry in params.yaml when it was prepared."""
    not_run: str | None = None
    """Why the data can't be had. If set, the fields below are empty and there are no splits."""
    digest: str = ""
    labels: dict[str, str] = {}
    """Each label's name by its code. Arrays of scores have their columns in this order."""
    folds: int | None = None
    splits: dict[str, SplitCounts] = {}
    """With folds, these are the splits of the first fold."""
    problems: list[str] = []
    """What, in a user's own data, may spoil a result."""
    notes: list[str] = []

    @property
    def sizes(self) -> str:
        if self.folds:
            return f"{sum(one.rows for one in self.splits.values()):,} rows in {self.folds} folds"
        return ", ".join(f"{counts.rows:,} {split}" for split, counts in self.splits.items())


def label_titles(card: DatasetCard) -> dict[str, str]:
    """Return each label's title by its code. Names can repeat, so the code stays in front of the name."""
    return {code: code if name == code else f"{code} {name}" for code, name in card.labels.items()}


class Prepared:
    """Reads a prepared data set. With folds, its splits are those of the run with this seed.

    Seed 0, which no run on folds has, sees the first fold.
    """

    def __init__(self, folder: Path, seed: int = 0) -> None:
        self.folder = folder
        self.seed = seed or 1
        self.card = DatasetCard.model_validate(read_json(folder / "dataset.json"))
        self.labels = list(self.card.labels)

    @cached_property
    def places(self) -> list[Place]:
        return read_json(self.folder / "folds.json")["places"]

    @cached_property
    def columns(self) -> dict[str, str]:
        """The columns of the user's file that the texts and the ids came from."""
        return self._beside("columns")

    @cached_property
    def label_type(self) -> str:
        """The type of the labels in the user's file. In the records they are always strings."""
        return str(self._beside("label_type") or "string")

    @cached_property
    def splits(self) -> list[str]:
        """The split of each record, in the order of `records("all")`."""
        if folds := self.card.folds:
            return [split_of(place, self.seed, folds) for place in self.places]
        return [split for split, counts in self.card.splits.items() for _ in range(counts.rows)]

    def records(self, split: str) -> Iterator[Record]:
        """Yield the records of one split, or of `all`."""
        if self.card.folds:
            is_wanted = (split in ("all", own) for own in self.splits)
            return compress(self._read("all"), is_wanted)
        files = self.card.splits if split == "all" else [split]
        return chain.from_iterable(map(self._read, files))

    def _read(self, name: str) -> Iterator[Record]:
        slices = self._beside("slices") if name in TESTED else {}
        for record in read_jsonl(self.folder / f"{name}.jsonl"):
            yield record | {"slices": slices[record["id"]]} if slices else record

    def _beside(self, name: str) -> dict[str, Any]:
        """Read one of the files that stay out of the digest, if it is there."""
        path = self.folder / f"{name}.json"
        return read_json(path)[name] if path.exists() else {}

    def counts(self, split: str) -> SplitCounts:
        return SplitCounts.of(list(self.records(split)), self.labels)

    def texts(self, split: str) -> Iterator[str]:
        return (record["text"] for record in self.records(split))

    def marks(self, split: str) -> Marks:
        """Return the right labels of a split. Where a text has one label, its row has one mark."""
        return to_marks([labels_of(row) for row in self.records(split)], self.labels)


def write_splits(folder: Path, card: DatasetCard, splits: Mapping[str, Sequence[Record]]) -> None:
    """Write a data set that has one split, and complete its card."""
    _write(folder, card, splits, splits)


def write_folds(folder: Path, card: DatasetCard, records: Sequence[Record], places: list[Place]) -> None:
    """Write a data set that is dealt into folds, and complete its card."""
    assert card.folds
    write_json(folder / "folds.json", {"folds": card.folds, "places": places})
    first: dict[str, list[Record]] = {split: [] for split in SPLITS}
    for record, place in zip(records, places, strict=True):
        first[split_of(place, 1, card.folds)].append(record)
    _write(folder, card, {"all": records}, first)


def _write(
    folder: Path,
    card: DatasetCard,
    files: Mapping[str, Sequence[Record]],
    splits: Mapping[str, Sequence[Record]],
) -> None:
    for name, records in files.items():
        without_slices = ({key: one[key] for key in one if key != "slices"} for one in records)
        write_jsonl(folder / f"{name}.jsonl", without_slices)
    card.splits = {split: SplitCounts.of(records, card.labels) for split, records in splits.items()}
    card.digest = digest([list(card.labels), *(sha256_of(path) for path in sorted(folder.iterdir()))])
    write_json(folder / "dataset.json", card.model_dump())
    tested = chain.from_iterable(files.get(name, ()) for name in TESTED)
    if slices := {one["id"]: one["slices"] for one in tested if "slices" in one}:
        write_json(folder / "slices.json", {"slices": slices})
