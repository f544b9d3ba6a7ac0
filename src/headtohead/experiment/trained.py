"""What a trainer is given, and what it leaves in `trained/RUN/`.

training.json          a `TrainedCard`
dev.safetensors        the model's outputs, so that later stages need no model
test.safetensors
train.safetensors      held-out outputs on the training rows, from a model that can give them
model/                 the weights, if they are kept
"""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from safetensors.numpy import load_file

from headtohead.data.prepared import Marks, Prepared, Record, labels_of, to_marks
from headtohead.experiment.plan import Plan, encoder_place
from headtohead.experiment.settings.methods import SAMPLE_ENCODER
from headtohead.experiment.settings.training import Hardware, Training
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_json
from headtohead.scoring.task import Task

Outputs = dict[str, NDArray[Any]]
"""`scores` [items, labels], and what else the model gives, such as `generated` [items, labels]."""
Chosen = dict[str, Any]
"""What a training picked on held-out rows: the epoch, or a linear model's settings and weights."""


@dataclass(frozen=True)
class Refit:
    """Training once more for the model that ships, with no rows left to choose on."""

    records: Sequence[Record]
    chosen: Sequence[Chosen]
    """By each fold."""


@dataclass(frozen=True)
class TrainingSpec:
    name: str
    plan: Plan
    data: Prepared
    needs: Path
    """What the training starts from: the data, its phrases, a tokenizer or another run's training."""
    encoder_places: dict[str, Path]
    """By each encoder's name, its folder or its file of word vectors, if it has one."""
    hardware: Hardware
    checkpoints: Path
    root: Path
    """The workspace's, which a recipe's paths start from."""
    embeddings: Path
    """Where frozen encoders' embeddings are kept, for all runs."""
    sample_encoder: bool = False
    """Whether the encoder is the made-up one, which is not expected to know any real text."""
    refit: Refit | None = None
    predicted: tuple[str, ...] = ("dev", "test")
    """The splits whose outputs are wanted."""

    @property
    def task(self) -> Task:
        """The task, with the metric that the run goes by as its main one."""
        return self.plan.judged_task(self.data.labels)

    @property
    def encoder_place(self) -> Path | None:
        return self.encoder_places.get(self.plan.encoder.name) if self.plan.encoder else None

    @property
    def splits(self) -> list[str]:
        return list(dict.fromkeys(("train", "dev", *self.predicted)))

    def train(self) -> "Trained | None":
        """Have the plan's kind train the run. Of several processes, only the first returns the result."""
        return self.plan.recipe.for_task(self.plan.task).train(self)

    def records(self, split: str) -> Sequence[Record]:
        return self.refit.records if self.refit and split == "train" else list(self.data.records(split))

    def texts(self, split: str) -> Iterator[str]:
        """Yield the texts of a split, which for questions are their passages."""
        return (row["text"] if "text" in row else row["context"] for row in self.records(split))

    def marks(self, split: str) -> Marks:
        return to_marks(list(map(labels_of, self.records(split))), self.data.labels)


def spec_for(
    workspace: Workspace, name: str, plan: Plan, dataset: str, needs: str, checkpoints: Path
) -> TrainingSpec:
    """Return what a trainer needs in order to carry out the plan in this workspace."""
    experiment = workspace.experiment
    places = {one.name: encoder_place(workspace, one) for one in plan.encoders}
    return TrainingSpec(
        name=name,
        plan=plan,
        data=Prepared(workspace.prepared(dataset), plan.seed),
        needs=workspace.root / needs,
        encoder_places={encoder: place for encoder, place in places.items() if place},
        hardware=experiment.params.hardware,
        checkpoints=checkpoints,
        root=workspace.root,
        embeddings=workspace.embeddings,
        sample_encoder=any(experiment.encoders[one.name].source == SAMPLE_ENCODER for one in plan.encoders),
    )


class Trial(BaseModel):
    rate: float
    dev_score: float | None
    """None if the training diverged."""


class Tuning(BaseModel):
    trials: list[Trial]

    @property
    def rate(self) -> float:
        """The rate with the best dev score. A tie goes to the lower rate."""
        return max(self.trials, key=lambda trial: -1 if trial.dev_score is None else trial.dev_score).rate


class TrainingRecord(BaseModel):
    seconds: float
    parameters: int
    hardware: str
    precision: str = "fp32"
    chosen: Chosen
    losses: list[float] = []
    """One per step. Epochs have equally many steps."""
    dev_scores: list[float] = []
    """One per epoch: the main metric, as `epochs.epoch_score` takes it."""
    texts_cut: dict[str, int] = {}
    texts_per_second: float | None = None
    """In predicting the test rows."""


@dataclass(frozen=True)
class Trained:
    record: TrainingRecord
    outputs: dict[str, Outputs]
    save_model: Callable[[Path], None] = lambda folder: None

    @classmethod
    def of(
        cls,
        spec: TrainingSpec,
        record: TrainingRecord,
        predict: Callable[[str], Outputs],
        save: Callable[[Path], None],
    ) -> Self:
        """Predict each split that is wanted, and note in the record how quickly the last one went."""
        outputs = {}
        for split in spec.predicted:
            started = time.perf_counter()
            outputs[split] = predict(split)
            rows = len(next(iter(outputs[split].values())))
            record.texts_per_second = rows / (time.perf_counter() - started)
        return cls(record, outputs, save)


class Origin(BaseModel):
    """Where an encoder came from."""

    source: str
    revision: str
    layers: int


class TrainedCard(BaseModel):
    fingerprint: str
    plan: Plan
    version: str
    """The version of headtohead. `plan.code` is the digest of the code itself."""
    edits: list[str] = Field(default_factory=list)
    """See `plan.edits_behind`."""
    encoder_source: str | None = None
    encoder_revision: str | None = None
    other_encoders: dict[str, Origin] = Field(default_factory=dict, exclude_if=lambda origins: not origins)
    """By name, the frozen encoders that it reads besides. See `Plan.other_encoders`."""
    tuning: Tuning | None = None
    record: TrainingRecord | None = None
    """None if the run was not run, for the reason in `plan.not_run`."""

    @property
    def training(self) -> Training | None:
        """The settings that the network was in the end trained with."""
        plan = self.plan.base
        return (plan.at(self.tuning.rate) if self.tuning else plan).training


def as_outputs(predictions: list[Record]) -> Outputs:
    """Pack finished predictions as outputs, for a method that gives no scores."""
    return {"predictions": np.frombuffer(json.dumps(predictions).encode(), np.uint8)}


def predictions_in(outputs: Outputs) -> list[Record]:
    return json.loads(outputs["predictions"].tobytes())


def is_trained_as(plan: Plan, folder: Path) -> bool:
    return (folder / "training.json").exists() and read_card(folder).plan == plan


def read_card(folder: Path) -> TrainedCard:
    return TrainedCard.model_validate(read_json(folder / "training.json"))


def read_outputs(folder: Path, split: str) -> Outputs:
    return load_file(folder / f"{split}.safetensors")


def held_out_splits(folder: Path) -> list[str]:
    """Name the splits, other than test, on which a training left outputs that no learning has flattered."""
    return [split for split in ("train", "dev") if (folder / f"{split}.safetensors").exists()]


def scores_and_gold(folder: Path, data: Prepared, splits: Sequence[str]) -> tuple[NDArray[Any], Marks]:
    """Return a training's scores on these splits, and their right labels, each [rows, labels]."""
    scores = np.concatenate([read_outputs(folder, split)["scores"] for split in splits])
    return scores, np.concatenate([data.marks(split) for split in splits])
