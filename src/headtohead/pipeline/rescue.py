"""Save the files that a user has put in a stage's output folder, which DVC deletes before the stage runs.

The folders that users open persist, and `updating_folder` keeps their files in place. The others need DVC's
run cache, which rules that out, so a user's files in those are moved to `rescued/` before any stage runs.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from headtohead.console import warn
from headtohead.experiment.settings.wiring import FOLDERS
from headtohead.experiment.workspace import Workspace
from headtohead.files import WRITTEN, files_in, unused_name
from headtohead.pipeline import review_file
from headtohead.pipeline.own_files import rescue

STAGES = ("prepare", *FOLDERS, "train", "evaluate")
UNCACHED = ("reports/tables", "reports/studies")
"""Release 0.1 left no list of our files in these, and neither does DVC. They are small, so all is moved."""


def rescue_own_files(workspace: Workspace) -> None:
    """Move aside the user's files in each output folder that has more files than dvc.lock records."""
    lock = workspace.root / "dvc.lock"
    if not lock.exists():
        return
    # Not ruamel.yaml, which would take seconds over a hundred stages.
    stages = (yaml.load(lock.read_bytes(), yaml.CSafeLoader) or {}).get("stages") or {}
    _rescue_review(workspace, stages.get("report", {}).get("outs", ()))
    for stage, entry in stages.items():
        for out in entry.get("outs", ()):
            folder, uncached = workspace.root / out["path"], out["path"] in UNCACHED
            if not (uncached or stage.partition("@")[0] in STAGES) or (folder / WRITTEN).exists():
                continue
            found = files_in(folder)
            if "nfiles" not in out or len(found) <= out["nfiles"]:
                continue
            if uncached:
                _move(workspace.root, out["path"], found)
            elif ours := _recorded(workspace.root, out["path"]):
                _move(workspace.root, out["path"], found - ours)


def _rescue_review(workspace: Workspace, recorded: Iterable[dict[str, Any]]) -> None:
    """Save the user's notes from a dvc.yaml of an earlier release, under which DVC deletes review.csv."""
    file = workspace.reports / review_file.NAME
    path = file.relative_to(workspace.root).as_posix()
    stages = yaml.load((workspace.root / "dvc.yaml").read_bytes(), yaml.CSafeLoader)["stages"]
    for out in stages.get("report", {}).get("outs", ()):
        if isinstance(out, dict) and out.get(path, {}).get("persist"):
            return
    for out in recorded:
        if out["path"] == path and "md5" in out:
            review_file.note_first(workspace, out["md5"])
    if review_file.is_edited(workspace, file):
        rescue(workspace, file, "has your changes, and DVC would delete it")


def _recorded(root: Path, path: str) -> set[str]:
    """Return the files that DVC recorded in a folder, or none if its cache has lost that list."""
    from dvc.api import DVCFileSystem
    from dvc.exceptions import DvcException

    try:
        names = DVCFileSystem(str(root)).find(f"/{path}", dvc_only=True)
    except (DvcException, OSError):
        return set()
    return {name.removeprefix(f"/{path}/") for name in names}


def _move(root: Path, path: str, names: set[str]) -> None:
    for name in names:
        target = unused_name(root / "rescued" / path / name)
        target.parent.mkdir(parents=True, exist_ok=True)
        (root / path / name).rename(target)
    if names:
        warn(f"DVC would delete the files that were added to {path}. They are now in rescued/{path}.")
