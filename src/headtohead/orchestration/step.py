"""`python -m headtohead.orchestration.step ACTION STAGE [FILE]`, in a workspace: DVC's part in one stage.

`run` and `force` do what `dvc repro --single-item` does. `send` and `receive` are its two halves for a stage
that a worker runs. Unlike DVC's command, each waits while a stage is busy, and its exit code is an `Exit`.
"""

import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

from headtohead import startup
from headtohead.console import say
from headtohead.errors import HeadToHeadError, UserError, reported
from headtohead.orchestration.exits import Exit, Passing, exit_for

BUSY_SECONDS = 3


def run(root: Path, name: str, *, force: bool) -> int:
    from dvc.stage.exceptions import StageCmdFailedError

    from headtohead.orchestration.recording import inputs_of, record
    from headtohead.orchestration.repository import find, is_stale, locked

    with locked(root) as repo, repo.scm_context(quiet=True):
        stage = find(repo, name)
        # Even if it is forced, since the question also fails while another process has the stage.
        if not is_stale(stage) and not force:
            return Exit.UNCHANGED
        inputs = inputs_of(stage)
        try:
            stage.reproduce(force=force, allow_missing=force, no_commit=True)
        except StageCmdFailedError as error:
            code = re.search(r"-?\d+$", str(error))
            return exit_for(int(code[0])) if code else Exit.FAILED
        record(stage, inputs, allow_missing=force)
    return Exit.DONE


def patiently(action: Callable[[], int]) -> int:
    from dvc.exceptions import DvcException
    from dvc.lock import LockError
    from dvc.rwlock import RWLockFileCorruptedError
    from dvc.utils.serialize import YAMLFileCorruptedError

    told = False
    while True:
        try:
            return action()
        except LockError:
            if not told:
                say("Another DVC command is using this stage's files. Waiting for it.")
            told = True
            time.sleep(BUSY_SECONDS)
        except (RWLockFileCorruptedError, YAMLFileCorruptedError) as error:
            # A process beside this one was killed as it wrote. The next try mends the file.
            raise Passing(str(error)) from error
        except DvcException as error:
            missing = type(error).__name__.startswith(("Dependency", "MissingParams"))
            raise (UserError if missing else HeadToHeadError)(f"DVC says: {error}") from error


def main(action: str, name: str, file: str = "") -> int:
    root = Path.cwd()
    if action in ("run", "force"):
        return patiently(lambda: run(root, name, force=action == "force"))
    from headtohead.orchestration.cluster import home

    half = {"send": home.send, "receive": home.receive}[action]
    return patiently(lambda: half(root, name, Path(file)))


if __name__ == "__main__":
    startup.quicken()
    with reported():
        sys.exit(main(*sys.argv[1:]))
