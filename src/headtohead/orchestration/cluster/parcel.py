"""What goes to a worker for one stage, and comes back."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from headtohead.files import read_json, write_json
from headtohead.orchestration.cluster.storage import Files, Remote


class Parcel(BaseModel):
    stage: str
    commands: list[str]
    folder: str
    """Where the commands run. Like every path here, it is relative to the workspace."""
    outputs: list[str]
    remote: Remote
    inputs: dict[str, str]
    """The stage's dependencies when it was sent, as `recording.inputs_of` gives them."""
    given: Files
    made: Files = {}

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate(read_json(path))

    def write(self, path: Path) -> None:
        write_json(path, self.model_dump())
