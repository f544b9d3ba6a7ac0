"""What the stages that train have in common: several processes, and a note of why one failed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from headtohead.console import say
from headtohead.experiment.plan import Plan
from headtohead.experiment.workspace import Workspace
from headtohead.files import write_json
from headtohead.nn.training.launch import launch, launched

SIGNALLED = 128
"""Exit codes from here on mean that a run was asked to stop, which is no failure."""


def relaunched(workspace: Workspace, plan: Plan) -> bool:
    """Run this very stage in several processes, if the settings ask for that and we aren't one of them."""
    processes = workspace.experiment.params.hardware.processes
    if not plan.training or processes == 1 or launched():
        return False
    if failure := launch([sys.executable, *sys.argv], processes):
        raise SystemExit(failure)
    return True


@contextmanager
def failure_noted(workspace: Workspace, output: Path, fingerprint: str) -> Iterator[None]:
    """Note why the block failed, for the report, since DVC keeps nothing from a stage that fails."""
    path = workspace.failure(output)
    path.unlink(missing_ok=True)
    try:
        yield
    except Exception as error:
        if getattr(error, "exit_code", 1) < SIGNALLED:
            write_json(path, {"fingerprint": fingerprint, "reason": str(error) or type(error).__name__})
            say("Until this is mended, reports/ is out of date. `dvc repro -sf report` shows it as failed.")
        raise
