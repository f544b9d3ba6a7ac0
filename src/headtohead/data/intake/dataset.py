"""What reading gives: each file's records, and the data set that the files make together."""

from dataclasses import dataclass
from pathlib import Path

from headtohead.data.intake.labels import LabelType
from headtohead.data.intake.options import ReadOptions
from headtohead.data.intake.table import Cell
from headtohead.data.records import Record


@dataclass(frozen=True)
class FileReading:
    """A file's labelled records, and how they were read."""

    path: Path
    kind: str
    """The format, in words."""
    options: ReadOptions
    """Fully resolved: with these, the file is read the same way and nothing is guessed."""
    records: list[Record]
    numbers: list[int]
    """Where each record is in the file, counted in `unit`."""
    unit: str
    unused: dict[str, list[Cell]]
    """The columns that aren't read, with their first cells."""
    notes: list[str]
    """Guesses made and rows passed over, which the user should be told of."""
    label_type: LabelType = "string"
    """How the file stores its labels. The records always hold strings, such as "1" or "true"."""
    is_encoding_guessed: bool = False


@dataclass(frozen=True)
class DatasetFile:
    """One file of a data set."""

    reading: FileReading
    splits: list[str]
    """The split of each record."""
    keys: list[bytes]
    """The `text_key` of each record."""


@dataclass(frozen=True)
class OwnDataset:
    parts: list[DatasetFile]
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
