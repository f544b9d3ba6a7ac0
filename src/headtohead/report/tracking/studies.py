"""Each study's tables and figures, as artifacts in experiments of their own."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from headtohead.files import digest, files_written, read_json, sha256_of
from headtohead.report.summary import Summary
from headtohead.report.tracking.entries import Entry
from headtohead.report.tracking.store import Store

if TYPE_CHECKING:
    from mlflow.entities import Run

SERVED = "mlflow-artifacts:/"
"""The server looks such a place up in the workspace's `mlartifacts/`, so the workspace can move."""
STUDY_NOTE = "Open index.html under Artifacts. A study's tables are also there as CSV, Markdown and LaTeX."


@dataclass(frozen=True)
class StudyPage:
    """A study's folder in the report, and the MLflow run that holds a copy of it."""

    name: str
    folder: Path
    entry: Entry


def studies(reports: Path, summary: Summary) -> list[StudyPage]:
    """Return the report's studies. While it lags behind the results there are none, so no old score shows."""
    root = reports / "studies"
    made_from = root / "studies.json"
    if not made_from.exists() or read_json(made_from)["results"] != summary.fingerprint:
        return []
    if not any(method.results for method in summary.methods.values()):
        return []
    pages = sorted(name for name in files_written(root) if name.partition("/")[2] == "index.html")
    return [_study(root / page, summary.precomputed) for page in pages]


def _study(page: Path, precomputed: bool) -> StudyPage:
    name = page.parent.name
    title = f"Tables and figures of {name}"
    if precomputed:
        title += " (precomputed)"
    tags = {"kind": "tables", "fingerprint": digest(sha256_of(page))}
    entry = Entry(title, params={}, metrics={}, curves={}, tags=tags, description=STUDY_NOTE, seconds=0)
    return StudyPage(f"tables/{name}", page.parent, entry)


def upload(store: Store, run: "Run", study: StudyPage) -> None:
    if place := local_place(store, run):
        shutil.copytree(study.folder, place, dirs_exist_ok=True)
    else:
        store.client.log_artifacts(run.info.run_id, str(study.folder))
    store.client.set_terminated(run.info.run_id, "FINISHED")


def local_place(store: Store, run: "Run") -> Path | None:
    """Return the folder of a run's artifacts, if they lie in the workspace."""
    if store.artifacts and not store.shared and run.info.artifact_uri.startswith(SERVED):
        return store.artifacts / run.info.artifact_uri.removeprefix(SERVED)
    return None
