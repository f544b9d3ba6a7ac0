"""params.yaml: what to run, and at what size."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, field_validator, model_validator

from headtohead.data.folds import MOST_FOLDS
from headtohead.data.intake.options import ReadOptions, TaskName
from headtohead.experiment.settings.training import Block, Hardware
from headtohead.strict import Name, Strict

Emptied = BeforeValidator(lambda given: {} if given is None else given)
"""Deleting a section's last line leaves null."""

Folds = Annotated[int | None, Field(ge=2, le=MOST_FOLDS)]


class Dataset(Strict):
    source: str
    split_by: Literal["document", "sentence"] = "document"
    split_seed: int = Field(default=0, ge=0)
    max_documents: int | None = Field(default=None, ge=5)
    clean: bool = False
    folds: Folds = None


class OwnFile(Strict):
    """A user's own file, or their ready-made splits.

    No dump holds the paths: what counts is the content, so a file that has only moved retrains nothing.
    """

    source: Literal["file"]
    path: str = Field(min_length=1, exclude=True)
    dev: str | None = Field(default=None, min_length=1, exclude=True)
    test: str | None = Field(default=None, min_length=1, exclude=True)
    task: TaskName
    read: ReadOptions = ReadOptions()
    split_seed: int = Field(default=0, ge=0)
    max_rows: int | None = Field(default=None, ge=10)
    group_near_copies: bool | None = None
    """By default they are grouped, except in a data set that the first release split."""
    folds: Folds = None
    slices: list[str] = Field(default_factory=list)
    """Columns to break the scores down by."""

    @field_validator("read")
    @classmethod
    def _one_task(cls, read: ReadOptions) -> ReadOptions:
        if read.task:
            raise ValueError("`task` goes beside `path`, not in `read`.")
        return read

    @model_validator(mode="after")
    def _time_or_folds(self) -> Self:
        if self.read.time and self.folds:
            raise ValueError("with `read.time`, the latest rows are tested, so there can be no `folds`.")
        return self

    @property
    def files(self) -> dict[str, str]:
        """The paths as they are written, by their key."""
        paths = {"path": self.path, "dev": self.dev, "test": self.test}
        return {key: path for key, path in paths.items() if path}


def _form_of(entry: Any) -> str:
    """Say which of the two classes a data set's entry is for. A `path` with no `source` is a file."""
    if isinstance(entry, Mapping):
        is_file = entry["source"] == "file" if "source" in entry else "path" in entry
    else:
        is_file = isinstance(entry, OwnFile)
    return "an own file" if is_file else "a source"


AnyDataset = Annotated[
    Annotated[Dataset, Tag("a source")] | Annotated[OwnFile, Tag("an own file")], Discriminator(_form_of)
]


class EncoderSize(Strict):
    layers: int | None = Field(default=None, ge=1)
    use: Name | None = None
    instead: dict[Name, Name] = Field(default_factory=dict)


class RunKey(NamedTuple):
    """What makes a run that run, whatever its line is named. With folds, the seed also picks the fold."""

    dataset: str
    method: str
    seed: int = 0
    """0 is for what the seeds share."""


class Run(Strict):
    dataset: Name
    method: Name
    seed: int = Field(ge=0, lt=2**32)
    needs: str | None = None
    """What the training starts from, which DVC can't look up. See `settings.wiring`."""

    @property
    def key(self) -> RunKey:
        return RunKey(self.dataset, self.method, self.seed)


class Pair(Strict):
    baseline: Name
    candidate: Name


class QuestionEntry(Pair):
    datasets: list[Name] | None = Field(default=None, min_length=1)
    """By default, all on which both methods run."""
    family: int = Field(default=1, ge=1)
    """Questions that were asked together share a number, and are corrected together."""
    planned_rounds: list[Annotated[int, Field(ge=1)]] = Field(default_factory=list)
    """Written by `headtohead add-runs`: the rounds, or seeds on one split, at each look from the first on."""


class Params(Strict):
    profile: Name
    encoders: EncoderSize = EncoderSize()
    training: dict[Name, Block]
    hardware: Hardware = Hardware()
    keep_weights: Literal["first", "all", "none"] = "first"
    metric: str | None = None
    """What everything is chosen and judged by: a metric of the task, or `f1:LABEL`."""
    margin: float = Field(default=1.0, ge=0, le=100)
    """In points. Two methods that differ by less are equivalent."""
    questions: list[QuestionEntry] = Field(default_factory=list)
    """The main comparisons, named before training. `comparisons` adds exploratory ones."""
    comparisons: list[Pair] = Field(default_factory=list)
    best: Name | None = None
    """The data set whose best model goes to `models/best`. By default, the first of the user's own."""
    refit: bool = False
    """Whether `models/best` is trained again on all rows. New workspaces turn it on."""
    datasets: Annotated[dict[Name, AnyDataset], Emptied]
    runs: Annotated[dict[Name, Run], Emptied]
    steps: dict[Name, Annotated[dict[str, str], Emptied]] = Field(default_factory=dict)
