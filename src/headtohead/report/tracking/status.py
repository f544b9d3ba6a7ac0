"""What the track stage leaves for the flow's artifact, so that the verdicts are worked out once."""

from pathlib import Path

from pydantic import BaseModel

from headtohead.experiment.workspace import Workspace
from headtohead.files import read_json, write_json


class Verdict(BaseModel):
    dataset: str
    candidate: str
    baseline: str
    metric: str
    difference: float
    low: float
    high: float
    verdict: str
    role: str
    finding: str


class Link(BaseModel):
    title: str
    url: str

    def __str__(self) -> str:
        return f"{self.title}:\n  {self.url}"


class Status(BaseModel):
    warnings: list[str] = []
    """To be said before the verdicts: the data sets whose best model is not worth using."""
    verdicts: list[Verdict]
    notes: list[str]
    """What to bear in mind with the verdicts, and why any run has no result."""
    links: list[Link] = []

    def write(self, workspace: Workspace) -> None:
        write_json(status_path(workspace), self.model_dump())


def status_path(workspace: Workspace) -> Path:
    return workspace.state / "status.json"


def read_status(workspace: Workspace) -> Status | None:
    path = status_path(workspace)
    return Status.model_validate(read_json(path)) if path.exists() else None
