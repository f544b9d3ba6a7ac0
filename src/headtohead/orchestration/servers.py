"""The servers, each a guarded process on loopback with a log file in the workspace."""

import os
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import httpx

from headtohead.console import warn
from headtohead.errors import HeadToHeadError, UserError
from headtohead.experiment.workspace import Workspace
from headtohead.orchestration.processes import GRACE_SECONDS, guarded, module
from headtohead.report.tracking.addresses import HOST, KEY_VARIABLE, address, secret
from headtohead.report.tracking.store import identity, printable

START_SECONDS = 300
"""A first start builds a database, perhaps on a machine that is busy training."""
RESTART_SECONDS = 30
"""The least time between two starts, for a server that can't stay up."""
SERVING = "Serving the flow."
"""The line by which the flow's server says that it is ready."""


@dataclass
class Server:
    """A server's process, which runs for the length of a `with` block."""

    name: str
    command: list[str]
    folder: Path
    settings: dict[str, str]
    log: Path
    ready: Callable[[], bool]
    grace: float = GRACE_SECONDS

    def __enter__(self) -> Self:
        self.log.parent.mkdir(parents=True, exist_ok=True)
        if self.log.exists():
            self.log.replace(self.log.with_suffix(".before.log"))
        self._stack, self._since = ExitStack(), time.monotonic()
        with self.log.open("wb") as output:
            started = guarded(
                self.command, self.folder, output=output, changes=self.settings, grace=self.grace
            )
            self.process = self._stack.enter_context(started)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def wait(self) -> None:
        """Wait until the server is ready, and raise if it dies or takes too long."""
        while not self.ready():
            if self.process.poll() is not None:
                raise HeadToHeadError(self._last_words())
            if time.monotonic() - self._since > START_SECONDS:
                raise HeadToHeadError(f"{self.name} gave no answer in {START_SECONDS} s. See {self.log}.")
            time.sleep(0.25)

    def restart_if_dead(self) -> None:
        if self.process.poll() is not None and time.monotonic() - self._since > RESTART_SECONDS:
            warn(f"{self._last_words()}\nStarting it again.")
            self.__exit__()
            self.__enter__()

    def _last_words(self) -> str:
        last = self.log.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
        return f"{self.name} stopped. Its log, {self.log}, ends with: {last}"


def answers(port: int) -> bool:
    """Say whether a server answers on this port, even if only with a refusal."""
    try:
        httpx.get(f"{address(port)}/api/health", timeout=10, trust_env=False)
    except httpx.TransportError:
        return False
    return True


def free_port(port: int = 0, option: str = "") -> int:
    """Return any free port, or else check that `port` is free. `option` is where the user chose it."""
    try:
        with socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        why = os.strerror(error.errno or 0)
        raise UserError(
            f"Port {port} on {HOST} can't be used: {why}. Choose another with {option}."
        ) from None


def prefect_home(workspace: Workspace) -> Path:
    home = workspace.state / "prefect"
    home.mkdir(parents=True, exist_ok=True)
    return home


def without_proxy() -> dict[str, str]:
    """Return the variables that keep Prefect's calls to loopback from going through HTTP_PROXY."""
    hosts = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    return dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(filter(None, [hosts, HOST])))


def prefect_client(workspace: Workspace, port: int) -> dict[str, str]:
    """Return the settings by which a client reaches the workspace's own Prefect server."""
    return {"PREFECT_API_URL": f"{address(port)}/api", "PREFECT_API_AUTH_STRING": secret(workspace.state)}


def teams_prefect() -> str | None:
    """Return the address of the pages of the server that PREFECT_API_URL names, if it names one."""
    api = os.environ.get("PREFECT_API_URL")
    return printable(api).rstrip("/").removesuffix("/api") if api else None


def deployment_name(workspace: Workspace) -> str:
    """Return the name under which the flow is served. Others may serve theirs to a team's server too."""
    return f"workspace-{identity(workspace)[:8]}" if teams_prefect() else "workspace"


def mlflow_server(workspace: Workspace, port: int, key: str = "") -> Server:
    """Return MLflow's server. A link that carries `key` signs a browser in."""
    settings = {
        KEY_VARIABLE: key,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "MLFLOW_MODEL_CATALOG_URI": "",
    }
    command = module("headtohead.orchestration.webapp", "mlflow", str(port), str(workspace.root))
    log = workspace.state / "logs" / "mlflow.log"
    return Server("MLflow", command, workspace.root, settings, log, lambda: answers(port))


def prefect_server(workspace: Workspace, port: int, key: str = "") -> Server:
    """Return Prefect's server. Without a key for links it only records runs, with no pages or schedules."""
    home = prefect_home(workspace)
    settings = {
        **without_proxy(),
        **prefect_client(workspace, port),
        KEY_VARIABLE: key,
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_API_AUTH_STRING": secret(workspace.state),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        # Relative, since Prefect puts its home into this URL unescaped.
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": "sqlite+aiosqlite:///prefect.db",
        "PREFECT_SERVER_SERVICES_SCHEDULER_ENABLED": str(bool(key)),
        "PREFECT_SERVER_UI_ENABLED": str(bool(key)),
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }
    command = module("headtohead.orchestration.webapp", "prefect", str(port), str(workspace.root))
    log = workspace.state / "logs" / ("prefect.log" if key else "prefect-brief.log")
    return Server("Prefect", command, home, settings, log, lambda: answers(port))


def flow_server(workspace: Workspace, client: dict[str, str]) -> Server:
    """Return the process that serves `flows/pipeline.py` to the Prefect server that `client` points at."""
    log = workspace.state / "logs" / "flows.log"
    own = {"PREFECT_HOME": str(prefect_home(workspace)), "PREFECT_RUNNER_POLL_FREQUENCY": "2"}
    return Server(
        "The flow's server",
        module("headtohead.orchestration.deployment", deployment_name(workspace)),
        workspace.root,
        without_proxy() | client | own,
        log,
        lambda: SERVING.encode() in log.read_bytes(),
        # A running flow needs its stage's grace, and then a moment to say that it was stopped.
        grace=GRACE_SECONDS + 5,
    )
