"""The servers, each a guarded process on loopback with a log file in the workspace."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests

from headtohead.errors import HeadToHeadError, UserError
from headtohead.orchestration.addresses import HOST, address
from headtohead.orchestration.processes import GRACE_SECONDS, guarded, module
from headtohead.workspace import Workspace

START_SECONDS = 300
"""A first start builds a database, perhaps on a machine that is busy training."""
SERVING = "Serving the flow."
"""The line by which the flow's server says that it is ready."""


@dataclass(frozen=True)
class Server:
    name: str
    process: subprocess.Popen[str]
    log: Path
    ready: Callable[[], bool]

    def check(self) -> None:
        if self.process.poll() is not None:
            last = self.log.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
            raise HeadToHeadError(f"{self.name} stopped. Its log, {self.log}, ends with: {last}")

    def wait(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self.ready():
            self.check()
            if time.monotonic() > deadline:
                raise HeadToHeadError(f"{self.name} gave no answer in {START_SECONDS} s. See {self.log}.")
            time.sleep(0.25)


def health(port: int, path: str) -> Callable[[], bool]:
    def answers() -> bool:
        with requests.Session() as session:
            session.trust_env = False  # A proxy can't reach our loopback.
            try:
                return session.get(f"{address(port)}/{path}", timeout=10).ok
            except requests.RequestException:
                return False

    return answers


def require_free(port: int, option: str) -> None:
    with socket.socket() as probe:
        # As the servers do, so that connections which linger from the last start don't count.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError as error:
            raise UserError(
                f"Port {port} on {HOST} can't be used: {error.strerror}. Choose another with {option}."
            ) from None


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def prefect_home(workspace: Workspace) -> Path:
    return workspace.state / "prefect"


def without_proxy() -> dict[str, str]:
    """Prefect's client would otherwise send its calls to loopback through HTTP_PROXY."""
    hosts = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    return dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(filter(None, [hosts, HOST])))


def mlflow_server(workspace: Workspace, store: str, port: int) -> AbstractContextManager[Server]:
    command = module("mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1")
    settings = {
        # Not an argument, where other users could read a database's password.
        "MLFLOW_BACKEND_STORE_URI": store,
        "MLFLOW_ARTIFACTS_DESTINATION": "mlartifacts",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "MLFLOW_MODEL_CATALOG_URI": "",
    }
    log = workspace.state / "logs" / "mlflow.log"
    return _started("MLflow", command, workspace.root, settings, log, health(port, "health"))


def prefect_server(workspace: Workspace, port: int, *, brief: bool = False) -> AbstractContextManager[Server]:
    """A `brief` one only records one run of a flow: it has no pages, and starts nothing on a schedule."""
    home = prefect_home(workspace)
    home.mkdir(parents=True, exist_ok=True)
    command = module("prefect", "server", "start", "--host", HOST, "--port", str(port), "--analytics-off")
    if brief:
        command += ["--no-ui", "--no-scheduler"]
    settings = _prefect_settings(workspace, f"{address(port)}/api") | {
        # Relative, since Prefect puts its home into this URL unescaped.
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": "sqlite+aiosqlite:///prefect.db",
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # By default any page open in the browser could call the API, and so run commands here.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address(port),
    }
    log = workspace.state / "logs" / ("prefect-brief.log" if brief else "prefect.log")
    return _started("Prefect", command, home, settings, log, health(port, "api/health"))


def flow_server(workspace: Workspace, api: str, deployment: str) -> AbstractContextManager[Server]:
    """Serves `flows/pipeline.py` through the Prefect server at that address, which must be ready."""
    log = workspace.state / "logs" / "flows.log"
    return _started(
        "The flow's server",
        module("headtohead.orchestration.deployment", deployment),
        workspace.root,
        _prefect_settings(workspace, api) | {"PREFECT_RUNNER_POLL_FREQUENCY": "2"},
        log,
        lambda: SERVING.encode() in log.read_bytes(),
        # A running flow needs its stage's grace, and then a moment to say that it was stopped.
        grace=GRACE_SECONDS + 5,
    )


def _prefect_settings(workspace: Workspace, api: str) -> dict[str, str]:
    return without_proxy() | {
        "PREFECT_HOME": str(prefect_home(workspace)),
        "PREFECT_API_URL": api,
    }


@contextmanager
def _started(
    name: str,
    command: list[str],
    folder: Path,
    settings: dict[str, str],
    log: Path,
    ready: Callable[[], bool],
    grace: float = GRACE_SECONDS,
) -> Iterator[Server]:
    log.parent.mkdir(parents=True, exist_ok=True)
    if log.exists():
        log.replace(log.with_suffix(".before.log"))
    with (
        log.open("wb") as output,
        guarded(command, folder, output=output, changes=settings, grace=grace) as process,
    ):
        yield Server(name, process, log, ready)
