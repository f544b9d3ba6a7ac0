"""What `compare` was asked for, and what a folder remembers of that.

The command line and Python both give `Options`. Those are written into the workspace's params.yaml and
methods.yaml, and from there on the pipeline knows nothing of `compare`.
"""

import math
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from headtohead.data.folds import MOST_FOLDS
from headtohead.data.intake import ReadOptions
from headtohead.errors import UserError, require
from headtohead.experiment.settings.params import OwnFile
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_json, write_json
from headtohead.scoring.tasks import get_task
from headtohead.strict import Name, Strict, validate

RECORD = "compare.json"
MINUTES = 15
OF_THE_DATA = {"read", "max_rows", "folds"}
"""The options that are fixed when a folder is made. The others ask a question, of which it takes many."""
SIZES = ("layers", "epochs", "max_length")


class Options(Strict):
    """The options of `compare`. One that is None is chosen for the user, or stays as the folder has it."""

    read: ReadOptions = ReadOptions()
    max_rows: int | None = Field(default=None, ge=10)
    folds: int | None = Field(default=None, ge=1, le=MOST_FOLDS)

    methods: list[str] | None = None
    encoder: list[str] | None = None
    vary: dict[str, Annotated[list[Any], Field(min_length=2)]] | None = None
    against: dict[Name, str] | None = None
    slice: list[str] | None = None
    metric: str | None = None
    margin: float | None = Field(default=None, ge=0, le=100)
    minutes: float | None = Field(default=None, ge=0)
    seeds: int | None = Field(default=None, ge=1, le=100)
    layers: int | None = Field(default=None, ge=1)
    epochs: int | None = Field(default=None, ge=1)
    max_length: int | None = Field(default=None, ge=4)

    @classmethod
    def of(cls, given: dict[str, Any], where: str) -> Self:
        """Check options that are given side by side with those for reading a file. Errors name `where`."""
        for key in given:
            require(key, {*cls.model_fields, *ReadOptions.model_fields} - {"read"}, where)
        own = {key: value for key, value in given.items() if key in cls.model_fields}
        read = {key: value for key, value in given.items() if key not in own}
        return validate(cls, own | {"read": read}, where)

    @property
    def of_the_data(self) -> dict[str, Any]:
        """The given options that say how the file is read and split, by their flags."""
        return _by_flag(self.read.model_dump() | self.model_dump(include=OF_THE_DATA - {"read"}))

    @property
    def question(self) -> dict[str, Any]:
        """The other given options, by their flags."""
        return _by_flag(self.model_dump(exclude=OF_THE_DATA))

    @property
    def sizes(self) -> dict[str, int]:
        """The given options that size the networks."""
        return self.model_dump(include=set(SIZES), exclude_none=True)


def budget(question: dict[str, Any], minutes: float | None, task: str) -> float:
    """Return the seconds for which networks may train.

    By default there is no limit where the question asks for networks, or where no cheap method is any good.
    """
    if minutes is not None:
        return 60 * minutes
    asks_for_networks = any(question.get(flag(key)) for key in ("methods", "vary", *SIZES))
    if asks_for_networks or not get_task(task).has_labels:
        return math.inf
    return 60 * MINUTES


def flag(key: str) -> str:
    """Return an option's name on the command line."""
    return f"--{key.replace('_', '-')}"


def _by_flag(values: dict[str, Any]) -> dict[str, Any]:
    return {flag(key): value for key, value in values.items() if value is not None}


@dataclass(frozen=True)
class Files:
    """The user's files, under the keys that they have in params.yaml."""

    path: Path
    dev: Path | None = None
    test: Path | None = None

    def absolute(self) -> dict[str, str]:
        """Return the absolute paths. A link stays a link, so that it can be pointed at tomorrow's export."""
        return {key: str(path.parent.resolve() / path.name) for key, path in asdict(self).items() if path}

    def relative(self, root: Path) -> dict[str, str]:
        return {key: os.path.relpath(path, root) for key, path in self.absolute().items()}

    def as_written(self, root: Path) -> dict[str, str]:
        """Return the paths for params.yaml. One that was given as relative stays so, and can be moved."""
        absolute = self.absolute()
        return {
            key: absolute[key] if getattr(self, key).is_absolute() else path
            for key, path in self.relative(root).items()
        }


def default_folder(file: Path) -> Path:
    """Return a folder that is named after the file, unless a file has that very name."""
    if file.suffix and not Path(file.stem).is_file():
        return Path(file.stem)
    return Path(f"{file.stem}-compared")


def require_ours(out: Path) -> None:
    """Refuse a folder unless it is new, empty, or one that `compare` began."""
    state = Workspace(out).state
    has_more = out.is_file() or (out.exists() and any(one.name != state.name for one in out.iterdir()))
    if has_more and not (state / RECORD).is_file():
        raise UserError(f"{out} is not an empty folder, nor one that `compare` made. Give --out a new one.")


def note_start(workspace: Workspace, files: Files, options: Options, found: Options) -> None:
    """Note the files and the options that a folder is made with.

    `found` holds the options that were worked out from the file, which a later command may spell out.
    """
    places = [files.absolute(), files.relative(workspace.root)]
    record = {"files": places, "options": options.of_the_data, "found": found.of_the_data, "question": {}}
    write_json(workspace.state / RECORD, record)


def note_question(workspace: Workspace, options: Options) -> None:
    """Note the folder's latest question, so that the same command again only goes on."""
    path = workspace.state / RECORD
    write_json(path, read_json(path) | {"question": options.question})


def budget_in(workspace: Workspace, minutes: float | None) -> float:
    """Return the `budget` of the folder's latest question. An earlier command's minutes don't count."""
    experiment, question = workspace.experiment, read_json(workspace.state / RECORD).get("question")
    if question is None or not experiment.best_dataset:  # Release 0.1 had no limit.
        return math.inf
    return budget(question, minutes, experiment.task(experiment.best_dataset))


def asks_anew(out: Path, files: Files, options: Options) -> bool:
    """Say whether the question differs from the folder's latest. Refuse other data than the folder has."""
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
    others = [name for name, value in given if value not in (made["options"].get(name), found.get(name))]
    if others:
        raise UserError(
            f"{out} was made with another {' and '.join(others)}. Give --out a new folder, or change this "
            "one with `headtohead add` or in its params.yaml, and run `dvc repro` there."
        )
    if "question" in made:
        return options.question not in ({}, made["question"])
    # Release 0.1 took one question, with one encoder, and noted it among the options.
    last = made["options"] | {"--encoder": [made["options"]["--encoder"]]}
    return any(last.get(name) != value for name, value in options.question.items())
