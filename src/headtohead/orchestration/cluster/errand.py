"""`python -m headtohead.orchestration.cluster.errand PARCEL KEPT`: run one stage on a worker."""

import shutil
import subprocess
import sys
from pathlib import Path

from headtohead.errors import reported
from headtohead.orchestration.cluster.parcel import Parcel
from headtohead.orchestration.cluster.storage import Storage
from headtohead.orchestration.exits import Exit, exit_for
from headtohead.workspace import Workspace


def run(file: Path, kept: Path) -> int:
    """The workspace is made beside the parcel. Of an earlier try, only the checkpoints and the like stay."""
    parcel, workspace = Parcel.read(file), Workspace(file.parent / "workspace")
    for old in workspace.root.glob("*"):
        if old.is_file():
            old.unlink()
        elif old != workspace.state:
            shutil.rmtree(old)
    storage, root = Storage.on_worker(parcel.remote), workspace.root
    storage.get(parcel.given, root, kept)
    for command in parcel.commands:
        print(f"> {command}", flush=True)
        if code := subprocess.run(command, shell=True, cwd=root / parcel.folder).returncode:
            return exit_for(code)
    parcel.made = storage.put(root, (root / output for output in parcel.outputs))
    parcel.write(file)
    return Exit.DONE


if __name__ == "__main__":
    with reported():
        sys.exit(run(*map(Path, sys.argv[1:])))
