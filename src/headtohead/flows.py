"""What the Prefect flows in a workspace's `flows/` call. Public: these names and arguments stay."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from headtohead import startup
from headtohead.errors import reported
from headtohead.experiment.workspace import Workspace
from headtohead.orchestration.servers import prefect_home

if TYPE_CHECKING:
    from prefect import Flow

__all__ = ["configure", "reproduce", "run"]


def configure(workspace: Path) -> None:
    """Switch telemetry off and keep Prefect's files in the workspace. Call it before importing Prefect."""
    startup.no_telemetry()
    # Or Prefect's client would announce its own telemetry, and send it if a team's server allows that.
    os.environ.setdefault("DO_NOT_TRACK", "1")
    startup.quicken()
    os.environ.setdefault("PREFECT_HOME", str(prefect_home(Workspace(workspace))))
    # Prefect's five tries would wait a minute for a dead server, at every call.
    os.environ.setdefault("PREFECT_CLIENT_MAX_RETRIES", "2")


def reproduce(
    workspace: Path,
    *,
    study: str = "",
    datasets: str = "",
    methods: str = "",
    seeds: int = 0,
    parallel: int = 0,
    scheduler: str = "",
) -> None:
    """Inside a flow, do what `dvc repro` does, with a task per stage. The arguments are the flow's form.

    If a stage fails, it does all that can be done without it, and then raises.
    """
    from headtohead.orchestration.reproduce import reproduce
    from headtohead.orchestration.selection import Filters

    reproduce(workspace, Filters(study, datasets, methods, seeds), parallel, scheduler.strip())


def run(flow: "Flow[..., Any]", workspace: Path) -> None:
    """Run a flow once, with its form as command-line options. A failure is one message and an exit code."""
    from headtohead.orchestration import direct

    with reported():
        direct.run(flow, Workspace(workspace))
