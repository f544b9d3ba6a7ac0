"""Getting at a workspace: checking that a folder is one, and queueing for its lock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from headtohead.errors import UserError
from headtohead.experiment.workspace import Workspace

NEEDED = ("params.yaml", "methods.yaml", "dvc.yaml")
FLOW_LOCK = "flow.lock"


def require_workspace(folder: Path, cure: str, *also: str) -> Workspace:
    """Return the workspace in `folder`. If it lacks a file, or one of `also`, the error suggests `cure`."""
    for name in (*NEEDED, *also):
        if not (folder / name).is_file():
            raise UserError(
                f"{folder.resolve()} is not a workspace: it has no {name}. "
                f"{cure}, or make one with `headtohead init DIR`."
            )
    return Workspace(folder)


@contextmanager
def queued(path: Path, tell: Callable[[str], None]) -> Iterator[None]:
    """Hold a lock file for the length of the block, and `tell` the user if that means a wait.

    Unlike a limit in Prefect, it holds whichever server a flow uses, and is freed however its holder ends.
    """
    lock = FileLock(path)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        tell("Another flow or command is running in this workspace. Waiting for it.")
        lock.acquire(poll_interval=0.5)
    try:
        yield
    finally:
        lock.release()
