"""params.yaml: what to run, and at what size."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from headtohead.settings.base import Name, Strict
from headtohead.settings.training import Block, Hardware

Emptied = BeforeValidator(lambda given: {} if given is None else given)
"""Deleting a section's last line leaves null."""


class Dataset(Strict):
    source: str
    split_by: Literal["document", "sentence"] = "document"
    split_seed: int = Field(default=0, ge=0)
    max_documents: int | None = Field(default=None, ge=5)
    clean: bool = False


class EncoderSize(Strict):
    layers: int | None = Field(default=None, ge=1)
    use: Name | None = None
    instead: dict[Name, Name] = Field(default_factory=dict)


class Run(Strict):
    dataset: Name
    method: Name
    seed: int = Field(ge=0, lt=2**32)
    needs: str | None = None
    """What the training starts from, which DVC can't look up. See `settings.wiring`."""


class Pair(Strict):
    baseline: Name
    candidate: Name


class Params(Strict):
    profile: Name
    encoders: EncoderSize = EncoderSize()
    training: dict[Name, Block]
    hardware: Hardware = Hardware()
    keep_weights: Literal["first", "all"] = "first"
    comparisons: list[Pair] = Field(default_factory=list)
    datasets: Annotated[dict[Name, Dataset], Emptied]
    runs: Annotated[dict[Name, Run], Emptied]
    steps: dict[Name, Annotated[dict[str, str], Emptied]] = Field(default_factory=dict)
