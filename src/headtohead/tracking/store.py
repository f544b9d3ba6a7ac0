"""Which MLflow store a workspace uses, and opening it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from filelock import FileLock

from headtohead.errors import HeadToHeadError, disk_is_full
from headtohead.tracking.identity import identity
from headtohead.workspace import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient

VARIABLE = "MLFLOW_TRACKING_URI"
DEFAULTS = {
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # MLflow would try a dead server for four minutes. The next sync catches up anyway.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
}


@dataclass(frozen=True)
class Store:
    client: "MlflowClient"
    owner: str
    """Tells this workspace's runs from others' in a store that they share."""
    artifacts: Path | None
    """None if the store isn't the workspace's own."""

    @property
    def shared(self) -> bool:
        return self.artifacts is None


def tracking_uri(workspace: Workspace) -> str:
    return os.environ.get(VARIABLE) or _sqlite(workspace.root / "mlflow.db")


def own_server() -> str | None:
    """The address of the server that MLFLOW_TRACKING_URI names, if it names one."""
    uri = os.environ.get(VARIABLE, "")
    return printable(uri).rstrip("/") if urlsplit(uri).scheme in ("http", "https") else None


@contextmanager
def opened(workspace: Workspace) -> Iterator[Store]:
    """One process of a workspace at a time, so that two syncs can't both add a run."""
    for name, value in DEFAULTS.items():
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import SQLAlchemyError

    path, named = workspace.root / "mlflow.db", os.environ.get(VARIABLE)
    with ExitStack() as locks:
        locks.enter_context(FileLock(workspace.state / "mlflow.lock"))
        try:
            if not named:
                _create(path, workspace.state)
            elif shared := _sqlite_file(named):
                # SQLite has one writer at a time anyway, and gives up on one that waits for long.
                locks.enter_context(FileLock(f"{shared}.lock"))
                _create(shared, shared.parent)
            artifacts = None if named else workspace.root / "mlartifacts"
            yield Store(MlflowClient(tracking_uri(workspace)), identity(workspace), artifacts)
        except (MlflowException, SQLAlchemyError, ModuleNotFoundError) as error:  # The last: a driver.
            if disk_is_full(error):
                raise
            cause = str(error).partition("\n")[0].replace(named or "", printable(named or ""))
            cure = f"Check {VARIABLE}" if named else "If the file is damaged, delete it"
            raise HeadToHeadError(
                f"The MLflow store {printable(named) if named else path} can't be used: {cause}\n"
                f"{cure}. No result is lost: the next `dvc repro` catches up."
            ) from None


def _create(path: Path, scratch: Path) -> None:
    """Built aside and moved in, since MLflow can't open a store whose tables were left half made."""
    from mlflow import MlflowClient

    if path.exists():
        return
    with tempfile.TemporaryDirectory(prefix="mlflow-", dir=scratch) as folder:
        fresh = Path(folder) / path.name
        MlflowClient(_sqlite(fresh)).search_experiments()
        fresh.replace(path)


def _sqlite_file(uri: str) -> Path | None:
    from sqlalchemy import make_url

    name = make_url(uri).database if uri.startswith("sqlite") else None
    return Path(name) if name and not name.startswith((":memory:", "file:")) else None


def _sqlite(path: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(path)).render_as_string()


def printable(uri: str) -> str:
    """Without the user name and password."""
    credentials, at, _ = urlsplit(uri).netloc.rpartition("@")
    return uri.replace(credentials + at, "", 1)
