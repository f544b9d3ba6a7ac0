"""params.yaml: what to run, and at what size."""

from typing import Literal

from pydantic import Field, field_validator

from headtohead.settings.base import Name, Strict
from headtohead.settings.training import Block, Hardware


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
    datasets: dict[Name, Dataset]
    runs: dict[Name, Run]
    steps: dict[Name, dict[str, str]] = Field(default_factory=dict)

    @field_validator("datasets", "runs", mode="before")
    @classmethod
    def _emptied(cls, given: object) -> object:
        """Deleting a section's last line leaves null."""
        return {} if given is None else given
