"""Divide a user's records into train, dev and test, about 3:1:1, so that the split survives new rows."""

import hashlib
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from headtohead.intake.items import Record
from headtohead.intake.options import ReadOptions
from headtohead.intake.reading import Reading, collector_paused, read_file

SPLITS = ("train", "dev", "test")
_FIFTHS = ("test", "dev", "train", "train", "train")


@dataclass(frozen=True)
class Part:
    """One file, with the split of each of its records, and the digest of its text."""

    reading: Reading
    splits: list[str]
    keys: list[bytes]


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
            for record, own in zip(part.reading.records, part.splits, strict=True)
            if own == split
        ]


@collector_paused()
def read_dataset(
    path: Path, options: ReadOptions, *, dev: Path | None = None, test: Path | None = None, seed: int = 0
) -> Dataset:
    """Read a file and split it. A ready-made `dev` or `test` file is that split, and the rest is drawn."""
    main = read_file(path, options)
    ready = {split: file for split, file in (("dev", dev), ("test", test)) if file is not None}
    keys = list(map(text_key, main.records))
    parts = [Part(main, assign(main.records, keys, seed, given=ready), keys)]
    for split, file in ready.items():
        reading = read_file(file, options, like=main.options)
        parts.append(Part(reading, [split] * len(reading.records), list(map(text_key, reading.records))))
    return Dataset(parts)


def labels_of(record: Record) -> Sequence[str]:
    return (record["label"],) if "label" in record else record.get("labels", ())


def text_key(record: Record) -> bytes:
    """The same for texts that differ only in case, spacing or the width of their characters."""
    text = record["text"] if "text" in record else f"{record['context']}\0{record['question']}"
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return hashlib.blake2b(plain.encode(), digest_size=12).digest()


def assign(
    records: Sequence[Record], keys: Sequence[bytes], seed: int, given: Collection[str] = ()
) -> list[str]:
    """The split of each record, never one of those `given`.

    A unit is a group, or else all the rows with one text. Its split comes from its own hash, and so owes
    nothing to other rows. The exception is the first unit with each label, which trains: "first" is the one
    rule that gets a rare label into training and isn't overturned by rows added at the end.
    """
    units = [
        b"group " + record["group"].encode() if "group" in record else key
        for record, key in zip(records, keys, strict=True)
    ]
    first: dict[str, bytes] = {}
    for record, unit in zip(records, units, strict=True):
        for label in labels_of(record):
            first.setdefault(label, unit)
    training = set(first.values())
    fifths = ["train" if split in given else split for split in _FIFTHS]
    salt = f"{seed}:".encode()
    return [
        "train"
        if unit in training
        else fifths[int.from_bytes(hashlib.blake2b(salt + unit, digest_size=8).digest()) % 5]
        for unit in units
    ]
