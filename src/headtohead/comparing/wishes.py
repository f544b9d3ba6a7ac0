"""What `headtohead compare` was asked for, and whether a folder was made for the same."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from headtohead.errors import UserError
from headtohead.files import read_json, write_json
from headtohead.intake import ReadOptions
from headtohead.workspace import Workspace

RECORD = "compare.json"


class Wishes(BaseModel):
    """What is None is chosen for the user."""

    read: ReadOptions = ReadOptions()
    methods: list[str] | None = None
    seeds: int = 3
    encoder: str | None = None
    layers: int | None = None
    epochs: int | None = None
    max_length: int | None = None
    max_rows: int | None = None

    def by_option(self) -> dict[str, Any]:
        given = self.read.model_dump() | self.model_dump(exclude={"read"})
        return {f"--{name.replace('_', '-')}": value for name, value in given.items()}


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


def note(workspace: Workspace, files: Files, wishes: Wishes) -> None:
    places = [files.absolute(), files.relative(workspace.root)]
    write_json(workspace.state / RECORD, {"files": places, "options": wishes.by_option()})


def is_begun(out: Path, files: Files, wishes: Wishes) -> bool:
    """Whether this very command made the folder. Refuses any other that isn't empty."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return False
    workspace = Workspace(out)
    if not (workspace.state / RECORD).is_file():
        raise UserError(f"{out} is not an empty folder, nor one that `compare` made. Give --out a new one.")
    made = read_json(workspace.state / RECORD)
    if files.absolute() not in made["files"] and files.relative(workspace.root) not in made["files"]:
        named = " and ".join(made["files"][0].values())
        raise UserError(f"{out} was made for {named}. Give --out a new folder.")
    if others := [name for name, value in wishes.by_option().items() if made["options"].get(name) != value]:
        raise UserError(
            f"{out} was made with another {' and '.join(others)}. Give --out a new folder, or change this "
            "one with `headtohead add` or in its params.yaml, and run `dvc repro` there."
        )
    return True
