"""What a trainer is given, and what it leaves in `trained/RUN/`.

training.json          a `TrainedCard`
dev.safetensors        the model's outputs, so that later stages need no model
test.safetensors
model/                 the weights, if they are kept
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from pydantic import BaseModel
from safetensors.numpy import load_file

from headtohead.data.prepared import Prepared
from headtohead.files import read_json
from headtohead.pipeline.plan import Plan
from headtohead.settings.training import Hardware

Outputs = dict[str, NDArray[Any]]
"""`scores` [items, labels], and from a decoder that generates, `generated` [items, labels]."""


@dataclass(frozen=True)
class Order:
    name: str
    plan: Plan
    data: Prepared
    encoder_folder: Path | None
    hardware: Hardware
    checkpoints: Path


class TrainingRecord(BaseModel):
    seconds: float
    parameters: int
    hardware: str
    chosen: dict[str, Any]
    """What was picked by dev score: the epoch, or the linear model's settings."""
    losses: list[float] = []
    """One per step. Epochs have equally many steps."""
    dev_scores: list[float] = []
    """One per epoch: the main metric, before any threshold search."""
    texts_cut: dict[str, int] = {}


@dataclass(frozen=True)
class Trained:
    record: TrainingRecord
    outputs: dict[str, Outputs]
    save_model: Callable[[Path], None]


class TrainedCard(BaseModel):
    fingerprint: str
    plan: Plan
    version: str
    """Of headtohead. `plan.code` is the digest of the code itself."""
    encoder_source: str | None = None
    encoder_revision: str | None = None
    record: TrainingRecord | None = None
    """None if the run was not run, for the reason in `plan.not_run`."""


def read_card(folder: Path) -> TrainedCard:
    return TrainedCard.model_validate(read_json(folder / "training.json"))


def read_outputs(folder: Path, split: str) -> Outputs:
    return load_file(folder / f"{split}.safetensors")
