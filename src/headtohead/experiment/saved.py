"""What a kind is given when it loads a model, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from headtohead.errors import UserError
from headtohead.experiment.settings.training import Keep, Precision

NO_NUMBER = "a score is not a number (in half precision, try fp32 first)"
BATCH_RECORDS = 1024

Records = list[dict[str, Any]]
Outputs = dict[str, NDArray[Any]]
"""Arrays that each have a row for each record, such as `scores` [records, labels]."""
Batch = tuple[list[int], Outputs]
"""The places of some records in their list, and their outputs."""


@dataclass(frozen=True)
class SavedModel:
    """A model's folder, with the settings that it was scored with and those that the caller asks for."""

    folder: Path
    """It holds what the training saved."""
    task: str
    labels: list[str]
    label_shares: list[float]
    """Each label's share of the training rows."""
    max_length: int
    keep: Keep
    stride: int | None
    batch_size: int
    beam: int
    """The width of the beam whose labels the model's decision takes."""
    scored_in: Precision
    device: str
    precision: str

    def require(self, *names: str) -> None:
        """Report the model as damaged unless its folder has all of these files."""
        for name in names:
            if not (self.folder / name).exists():
                raise damaged(self.folder, f"{name} is missing")


def damaged(folder: Path, cause: str) -> UserError:
    """Return the error for a model that can't be used."""
    return UserError(
        f"The model in {folder} is damaged: {cause.rstrip('.')}. "
        "Copy the whole folder again, or delete it and run `dvc repro` in its workspace."
    )


class SelfBatching(ABC):
    """A loaded model that chooses its own batches, as a network does by the lengths of the texts."""

    @abstractmethod
    def batches(self, records: Records) -> Iterator[Batch]:
        """Compute batches as they are asked for, in the order of each one's earliest record."""


LoadedModel = Callable[[Records], Outputs] | SelfBatching


def batches_of(model: LoadedModel, records: Records) -> Iterator[Batch]:
    """Yield a loaded model's outputs for these records, a batch at a time."""
    if isinstance(model, SelfBatching):
        yield from model.batches(records)
        return
    for start in range(0, len(records), BATCH_RECORDS):
        some = records[start : start + BATCH_RECORDS]
        yield list(range(start, start + len(some))), model(some)
