"""The report, and each study's tables and figures, as artifacts in experiments of their own."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from headtohead.files import digest, read_json, sha256_of
from headtohead.report.summary import Summary
from headtohead.tracking.store import Store
from headtohead.workspace import Workspace

if TYPE_CHECKING:
    from mlflow.entities import Run

SERVED = "mlflow-artifacts:/"
"""The server looks such a place up in the workspace's `mlartifacts/`, so the workspace can move."""


@dataclass(frozen=True)
class Study:
    name: str
    title: str
    page: Path
    key: str
    files: Path | None = None
    """A folder that holds the page, and more."""


def studies(workspace: Workspace, summary: Summary, store: Store) -> list[Study]:
    """None while the report lags behind the results, so that no old score is shown."""
    root = workspace.reports / "studies"
    if (
        not (root / "studies.json").exists()
        or read_json(root / "studies.json")["results"] != summary.fingerprint
    ):
        return []
    if not any(method.results for method in summary.methods.values()):
        return []
    found = [
        _study(f"tables/{one.name}", f"Tables and figures of {one.name}", one / "index.html", one)
        for one in sorted(root.iterdir())
        if one.is_dir()
    ]
    # A page in a browser can't link to a file. But the report quotes test items, so it stays at home.
    if not store.shared and (report := workspace.reports / "index.html").exists():
        found.append(_study("reports/index", "The report", report))
    return found


def _study(name: str, title: str, page: Path, files: Path | None = None) -> Study:
    return Study(name, title, page, digest(sha256_of(page)), files)


def upload(store: Store, run: "Run", study: Study) -> None:
    if place := local_place(store, run):
        place.mkdir(parents=True, exist_ok=True)
        if study.files:
            shutil.copytree(study.files, place, dirs_exist_ok=True)
        else:
            shutil.copy(study.page, place)
    elif study.files:
        store.client.log_artifacts(run.info.run_id, str(study.files))
    else:
        store.client.log_artifact(run.info.run_id, str(study.page))
    store.client.set_terminated(run.info.run_id, "FINISHED")


def local_place(store: Store, run: "Run") -> Path | None:
    """The folder of a run's artifacts, if they lie in the workspace."""
    if store.artifacts and run.info.artifact_uri.startswith(SERVED):
        return store.artifacts / run.info.artifact_uri.removeprefix(SERVED)
    return None
