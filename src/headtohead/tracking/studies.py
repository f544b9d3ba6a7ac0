"""Each study's tables and figures, as the artifacts of a run in an experiment of its own."""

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
    folder: Path
    key: str


def studies(workspace: Workspace, summary: Summary) -> list[Study]:
    """None while the report lags behind the results, so that no old score is shown."""
    root = workspace.reports / "studies"
    if (
        not (root / "studies.json").exists()
        or read_json(root / "studies.json")["results"] != summary.fingerprint
    ):
        return []
    if not any(method.results for method in summary.methods.values()):
        return []
    folders = sorted(path for path in root.iterdir() if path.is_dir())
    return [Study(f"tables/{one.name}", one, digest(sha256_of(one / "index.html"))) for one in folders]


def upload(store: Store, run: "Run", study: Study) -> None:
    if store.artifacts and run.info.artifact_uri.startswith(SERVED):
        place = store.artifacts / run.info.artifact_uri.removeprefix(SERVED)
        shutil.copytree(study.folder, place, dirs_exist_ok=True)
    else:
        store.client.log_artifacts(run.info.run_id, str(study.folder))
    store.client.set_terminated(run.info.run_id, "FINISHED")
