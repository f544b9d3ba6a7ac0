"""What `compare` was asked for, and what a folder remembers of that."""

import math
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from headtohead.data.folds import MOST_FOLDS
from headtohead.errors import UserError
from headtohead.files import read_json, write_json
from headtohead.intake import ReadOptions
from headtohead.settings.base import Name, Strict
from headtohead.settings.params import OwnFile
from headtohead.tasks import get_task
from headtohead.workspace import Workspace

RECORD = "compare.json"
MINUTES = 15
OF_THE_DATA = {"read", "max_rows", "folds"}
"""Fixed when a folder is made. The others ask a question, and a folder takes any number of those."""


class Options(Strict):
    """What is left out is chosen for the user, or is as the folder has it."""

    read: ReadOptions = ReadOptions()
    max_rows: int | None = Field(default=None, ge=10)
    folds: int | None = Field(default=None, ge=1, le=MOST_FOLDS)

    methods: list[str] | None = None
    encoder: list[str] | None = None
    vary: dict[str, Annotated[list[Any], Field(min_length=2)]] | None = None
    against: dict[Name, str] | None = None
    slice: list[str] | None = None
    margin: float | None = Field(default=None, ge=0, le=100)
    minutes: float | None = Field(default=None, ge=0)
    seeds: int | None = Field(default=None, ge=1, le=100)
    layers: int | None = Field(default=None, ge=1)
    epochs: int | None = Field(default=None, ge=1)
    max_length: int | None = Field(default=None, ge=4)

    @property
    def of_the_data(self) -> dict[str, Any]:
        return _by_flag(self.read.model_dump() | self.model_dump(include=OF_THE_DATA - {"read"}))

    @property
    def question(self) -> dict[str, Any]:
        return _by_flag(self.model_dump(exclude=OF_THE_DATA))

    @property
    def sizes(self) -> dict[str, int]:
        return self.model_dump(include={"layers", "epochs", "max_length"}, exclude_none=True)

    def budget(self, task: str) -> float:
        """Seconds for networks. No limit where the user has asked for them, or nothing cheap is any good."""
        if self.minutes is not None:
            return 60 * self.minutes
        return (
            math.inf
            if self.methods or self.vary or self.sizes or not get_task(task).has_labels
            else 60 * MINUTES
        )


def flag(key: str) -> str:
    return f"--{key.replace('_', '-')}"


def _by_flag(values: dict[str, Any]) -> dict[str, Any]:
    return {flag(key): value for key, value in values.items() if value is not None}


@dataclass(frozen=True)
class Files:
    """By their keys in params.yaml."""

    path: Path
    dev: Path | None = None
    test: Path | None = None

    def absolute(self) -> dict[str, str]:
        """A link stays a link, so that it can be pointed at tomorrow's export."""
        return {key: str(path.parent.resolve() / path.name) for key, path in asdict(self).items() if path}

    def relative(self, root: Path) -> dict[str, str]:
        return {key: os.path.relpath(path, root) for key, path in self.absolute().items()}

    def as_written(self, root: Path) -> dict[str, str]:
        """For params.yaml. A path that was given as relative stays so, and then moves with the workspace."""
        absolute = self.absolute()
        return {
            key: absolute[key] if getattr(self, key).is_absolute() else path
            for key, path in self.relative(root).items()
        }


def default_folder(file: Path) -> Path:
    return Path(file.stem if file.suffix and not Path(file.stem).is_file() else f"{file.stem}-compared")


def require_ours(out: Path) -> None:
    """A folder that is new, empty, or that `compare` began."""
    state = Workspace(out).state
    has_more = out.is_file() or (out.exists() and any(one.name != state.name for one in out.iterdir()))
    if has_more and not (state / RECORD).is_file():
        raise UserError(f"{out} is not an empty folder, nor one that `compare` made. Give --out a new one.")


def note_start(workspace: Workspace, files: Files, options: Options, found: Options) -> None:
    """`found` is what was worked out, which a later command may as well spell out."""
    places = [files.absolute(), files.relative(workspace.root)]
    record = {"files": places, "options": options.of_the_data, "found": found.of_the_data, "question": {}}
    write_json(workspace.state / RECORD, record)


def note_question(workspace: Workspace, options: Options) -> None:
    path = workspace.state / RECORD
    write_json(path, read_json(path) | {"question": options.question})


def budget_in(workspace: Workspace, minutes: float | None) -> float:
    """Seconds for networks, by the folder's last question. An earlier command's minutes were its own."""
    experiment, noted = workspace.experiment, read_json(workspace.state / RECORD).get("question")
    if noted is None or not experiment.best_dataset:  # Release 0.1 had no limit.
        return math.inf
    asked = {key: noted.get(flag(key)) for key in Options.model_fields.keys() - OF_THE_DATA}
    return Options.model_validate(asked | {"minutes": minutes}).budget(
        experiment.task(experiment.best_dataset)
    )


def asks_anew(out: Path, files: Files, options: Options) -> bool:
    """Whether the question is another than the folder's last. Refuses other data than the folder's."""
    workspace = Workspace(out)
    made = read_json(workspace.state / RECORD)
    # The user may have corrected a path in params.yaml since.
    entries = workspace.experiment.params.datasets.values()
    known = [*made["files"], *(entry.files for entry in entries if isinstance(entry, OwnFile))]
    if files.absolute() not in known and files.relative(workspace.root) not in known:
        named = " and ".join(made["files"][0].values())
        raise UserError(
            f"{out} was made for {named}. Give --out a new folder. "
            "If the file has only moved, correct its path in params.yaml."
        )
    found = made.get("found", {"--folds": 1})
    given = options.of_the_data.items()
    if others := [name for name, value in given if value not in (made["options"].get(name), found.get(name))]:
        raise UserError(
            f"{out} was made with another {' and '.join(others)}. Give --out a new folder, or change this "
            "one with `headtohead add` or in its params.yaml, and run `dvc repro` there."
        )
    if "question" in made:
        return options.question not in ({}, made["question"])
    # Release 0.1 took one question, with one encoder, and noted it among the options.
    last = made["options"] | {"--encoder": [made["options"]["--encoder"]]}
    return any(last.get(name) != value for name, value in options.question.items())
