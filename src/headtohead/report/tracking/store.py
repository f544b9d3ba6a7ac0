"""Which MLflow store a workspace uses, opening it, and finding our experiments and runs there."""

import os
import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from filelock import FileLock

from headtohead.errors import HeadToHeadError, UserError, disk_is_full
from headtohead.experiment.workspace import Workspace
from headtohead.files import FORMAT, digest, read_json, replacing, write_json

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment, Run

FORMAT_TAG = "headtohead.format"
KEY_TAG = "headtohead.key"
OWNER_TAG = "headtohead.experiment.workspace"
NAME_TAG = "headtohead.name"
"""The name that we gave an experiment, by which it is found after the user has renamed it."""
LINK_TAG = "headtohead.link"
"""The title under which a link to the run is printed."""
NOTE_TAG = "mlflow.note.content"
SUPERSEDED_TAG = "superseded"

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
    """Where new experiments keep their files. None if a server decides that."""
    shared: bool
    """Whether it is another store than the workspace's own."""
    precomputed: str = ""
    """The precomputed study whose experiments are in view. If none, the workspace's own are."""

    def named(self, experiment: str) -> str:
        """Return an experiment's full name in this view of the store."""
        return f"precomputed/{self.precomputed}/{experiment}" if self.precomputed else experiment

    def place(self, experiment: str) -> str | None:
        """Return where an experiment keeps its artifacts, or None if a server decides that."""
        return (self.artifacts / experiment).as_uri() if self.artifacts else None


def identity(workspace: Workspace) -> str:
    """Return what tells this workspace from others on a server. A copy has its token, but another inode."""
    path = workspace.state / "identity.json"
    if not path.exists():
        write_json(path, {"token": uuid.uuid4().hex})
    return digest([read_json(path)["token"], workspace.root.stat().st_ino])


def tracking_uri(workspace: Workspace) -> str:
    return os.environ.get(VARIABLE) or _sqlite(workspace.root / "mlflow.db")


def own_server() -> str | None:
    """Return the address of the server that MLFLOW_TRACKING_URI names, if it names one."""
    uri = os.environ.get(VARIABLE, "")
    return printable(uri).rstrip("/") if urlsplit(uri).scheme in ("http", "https") else None


def opened(workspace: Workspace) -> AbstractContextManager[Store]:
    """Open the store that MLFLOW_TRACKING_URI names now, or else the workspace's own."""
    return opened_at(workspace, os.environ.get(VARIABLE))


@contextmanager
def opened_at(workspace: Workspace, named: str | None) -> Iterator[Store]:
    """Open the store at this address or, with none, the workspace's own.

    One process of a workspace has it at a time, so that two syncs can't both add a run.
    """
    for name, value in DEFAULTS.items():
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import SQLAlchemyError

    path = workspace.root / "mlflow.db"
    with ExitStack() as stack:
        stack.enter_context(FileLock(workspace.state / "mlflow.lock"))
        try:
            # Given only a database, MLflow would put artifacts in ./mlruns, wherever it was called from.
            home = workspace.root if not named or _is_database(named) else None
            uri = named or _sqlite(path)
            if not named and not path.exists():
                uri = stack.enter_context(_new_store(path, workspace.state))
            elif named and (shared := _sqlite_file(named)):
                # SQLite has one writer at a time anyway, and gives up on one that waits for long.
                stack.enter_context(FileLock(f"{shared}.lock"))
                if not shared.exists():
                    uri = stack.enter_context(_new_store(shared, shared.parent))
                home = shared.resolve().parent
            artifacts = home / "mlartifacts" if home else None
            yield Store(MlflowClient(uri), identity(workspace), artifacts, shared=bool(named))
        except (MlflowException, SQLAlchemyError, ModuleNotFoundError) as error:  # The last: a driver.
            if disk_is_full(error):
                raise
            cause = str(error).partition("\n")[0].replace(named or "", printable(named or ""))
            cure = f"Check {VARIABLE}" if named else "If the file is damaged, delete it"
            if own_server():
                cure += ", and any login in MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD"
            raise HeadToHeadError(
                f"The MLflow store {printable(named) if named else path} can't be used: {cause}\n"
                f"{cure}. No result is lost: the next `dvc repro` catches up."
            ) from None


@contextmanager
def _new_store(path: Path, scratch: Path) -> Iterator[str]:
    """Yield the address of an empty store, which is moved to `path` when the block ends.

    It is built aside because MLflow can't open a store whose tables were left half made. Until it is moved
    in, a crash loses nothing, so SQLite needn't wait for the disk. Those waits are most of a first sync.
    """
    from mlflow import MlflowClient
    from sqlalchemy import Connection, Engine, event

    with tempfile.TemporaryDirectory(prefix="mlflow-", dir=scratch) as folder, ExitStack() as stack:
        fresh = Path(folder) / path.name

        def without_waiting(connection: Connection) -> None:
            if connection.engine.url.database == str(fresh):
                connection.connection.cursor().execute("PRAGMA synchronous = OFF")

        event.listen(Engine, "engine_connect", without_waiting)
        stack.callback(event.remove, Engine, "engine_connect", without_waiting)
        MlflowClient(_sqlite(fresh)).search_experiments()  # This makes the tables.
        try:
            yield _sqlite(fresh)
        finally:
            with replacing(path) as partial:
                fresh.rename(partial)


def _is_database(uri: str) -> bool:
    return urlsplit(uri).scheme.partition("+")[0] in ("sqlite", "postgresql", "mysql", "mssql")


def _sqlite_file(uri: str) -> Path | None:
    from sqlalchemy import make_url

    name = make_url(uri).database if uri.startswith("sqlite") else None
    return Path(name) if name and not name.startswith((":memory:", "file:")) else None


def _sqlite(path: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(path)).render_as_string()


def printable(uri: str) -> str:
    """Return the address without its user name and password."""
    credentials, at, _ = urlsplit(uri).netloc.rpartition("@")
    return uri.replace(credentials + at, "", 1)


def our_runs(store: Store, condition: str = "", *, deleted_too: bool = False) -> list["Run"]:
    """Return this workspace's runs, the oldest first. In its own store, all of headtohead's count."""
    from mlflow.entities import ViewType

    ours = f"tags.`{OWNER_TAG}` = '{store.owner}'" if store.shared else f"tags.`{FORMAT_TAG}` != ''"
    experiments = [one.experiment_id for one in our_experiments(store) if _study(one) == store.precomputed]
    runs: list[Run] = []
    token = None
    while experiments:
        page = store.client.search_runs(
            experiments,
            " AND ".join(filter(None, [ours, condition])),
            ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY,
            order_by=["attributes.start_time ASC"],
            page_token=token,
        )
        runs += page
        token = page.token
        if not token:
            break
    for run in runs:
        if (found := run.data.tags[FORMAT_TAG]) != str(FORMAT):
            raise UserError(
                f"The MLflow run {run.info.run_id} has format {found}, but this release writes format "
                f"{FORMAT}. Upgrade headtohead."
            )
    return runs


def our_experiments(store: Store) -> list["Experiment"]:
    experiments: list[Experiment] = []
    token = None
    while True:
        page = store.client.search_experiments(filter_string=f"tags.`{FORMAT_TAG}` != ''", page_token=token)
        experiments += page
        token = page.token
        if not token:
            return experiments


def precomputed_studies(store: Store) -> list[Store]:
    """Return a view of the store for each precomputed study that it holds."""
    return [
        replace(store, precomputed=name) for name in sorted(set(map(_study, our_experiments(store))) - {""})
    ]


def _study(experiment: "Experiment") -> str:
    """Return the precomputed study that an experiment belongs to. For the workspace's own, it is empty."""
    found = re.match(r"precomputed/([^/]+)/", experiment.tags.get(NAME_TAG, ""))
    return found[1] if found else ""


def experiment_for(store: Store, name: str, artifacts: str | None, tags: dict[str, str]) -> "Experiment":
    """Return the experiment that we made under this name, whatever it is called now, or make it."""
    from mlflow.entities import ViewType
    from mlflow.exceptions import MlflowException

    client = store.client
    ours = {FORMAT_TAG: str(FORMAT), NAME_TAG: name, "mlflow.experimentKind": "custom_model_development"}
    tagged = client.search_experiments(ViewType.ALL, filter_string=f"tags.`{NAME_TAG}` = '{name}'")
    found = tagged[0] if tagged else client.get_experiment_by_name(name)
    if found is None:
        try:
            return client.get_experiment(client.create_experiment(name, artifacts, tags | ours))
        except MlflowException:
            # Another workspace may have just made it.
            found = client.get_experiment_by_name(name)
            if found is None:
                raise
    if found.lifecycle_stage != "active":
        if store.shared:
            raise UserError(
                f"The MLflow experiment '{found.name}' was deleted. Bring it back with "
                f"`mlflow experiments restore -x {found.experiment_id}`, or purge it with `mlflow gc`."
            )
        client.restore_experiment(found.experiment_id)
    for key, value in (tags | ours).items():
        if key not in found.tags:
            client.set_experiment_tag(found.experiment_id, key, value)
    return found
