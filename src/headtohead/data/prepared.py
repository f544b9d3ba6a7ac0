"""A prepared data set: `train.jsonl`, `dev.jsonl` and `test.jsonl`, described by `dataset.json`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from headtohead.files import read_json, read_jsonl
from headtohead.multilabel.metrics import Marks, to_marks


class SplitCounts(BaseModel):
    rows: int
    groups: int
    labels: dict[str, int]


class DatasetCard(BaseModel):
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
    splits: dict[str, SplitCounts] = {}
    problems: list[str] = []
    """What, in a user's own data, may spoil a result."""
    notes: list[str] = []


class Prepared:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.card = DatasetCard.model_validate(read_json(folder / "dataset.json"))
        self.labels = list(self.card.labels)

    def records(self, split: str) -> Iterator[dict[str, Any]]:
        return read_jsonl(self.folder / f"{split}.jsonl")

    def texts(self, split: str) -> Iterator[str]:
        return (record["text"] for record in self.records(split))

    def marks(self, split: str) -> Marks:
        """With one label a text, each row has one mark."""
        one = self.card.task == "classify"
        return to_marks(
            [[row["label"]] if one else row["labels"] for row in self.records(split)], self.labels
        )
