"""An errand: one stage for a Dask worker, with the files that it reads."""

import shutil
from pathlib import Path

from pydantic import BaseModel

from headtohead.experiment.workspace import Workspace
from headtohead.orchestration.cluster.storage import Files, Remote, Storage
from headtohead.orchestration.commands import run_command


class Errand(BaseModel):
    stage: str
    commands: list[str]
    folder: str
    """Where the commands run. Like every path here, it is relative to the workspace."""
    outputs: list[str]
    remote: Remote
    given: Files


def carry_out(errand: Errand, root: Path, kept: Path) -> Files:
    """Make a workspace of the given files in `root`, run the stage there, and upload its outputs.

    Of an earlier try, only the checkpoints and other bookkeeping stay. `kept` holds the downloaded files.
    """
    workspace = Workspace(root)
    for old in workspace.root.glob("*"):
        if old.is_file():
            old.unlink()
        elif old != workspace.state:
            shutil.rmtree(old)
    storage = Storage(errand.remote.name, errand.remote.options)
    storage.get(errand.given, root, kept)
    for command in errand.commands:
        print(f"> {command}")
        run_command(command, root / errand.folder, {})
    return storage.put(root, (root / output for output in errand.outputs))
