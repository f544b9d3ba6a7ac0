"""Each study's tables and figures, as artifacts in experiments of their own."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from headtohead.files import digest, files_written, read_json, sha256_of
from headtohead.report.summary import Summary
from headtohead.tracking.entries import Entry
from headtohead.tracking.store import Store

if TYPE_CHECKING:
    from mlflow.entities import Run

SERVED = "mlflow-artifacts:/"
"""The server looks such a place up in the workspace's `mlartifacts/`, so the workspace can move."""
STUDY_NOTE = "Open index.html under Artifacts. A study's tables are also there as CSV, Markdown and LaTeX."


@dataclass(frozen=True)
class StudyPage:
    name: str
    folder: Path
    entry: Entry


def studies(reports: Path, summary: Summary) -> list[StudyPage]:
    """None while the report lags behind the results, so that no old score is shown."""
    root = reports / "studies"
    if (
        not (root / "studies.json").exists()
        or read_json(root / "studies.json")["results"] != summary.fingerprint
    ):
        return []
    if not any(method.results for method in summary.methods.values()):
        return []
    pages = sorted(name for name in files_written(root) if name.partition("/")[2] == "index.html")
    return [_study(root / page, summary.precomputed) for page in pages]


def _study(page: Path, precomputed: bool) -> StudyPage:
    name, tags = page.parent.name, {"kind": "tables", "fingerprint": digest(sha256_of(page))}
    entry = Entry(
        f"Tables and figures of {name}{' (precomputed)' * precomputed}", {}, {}, {}, tags, STUDY_NOTE, 0
    )
    return StudyPage(f"tables/{name}", page.parent, entry)


def upload(store: Store, run: "Run", study: StudyPage) -> None:
    if place := local_place(store, run):
        shutil.copytree(study.folder, place, dirs_exist_ok=True)
    else:
        store.client.log_artifacts(run.info.run_id, str(study.folder))
    store.client.set_terminated(run.info.run_id, "FINISHED")


def local_place(store: Store, run: "Run") -> Path | None:
    """The folder of a run's artifacts, if they lie in the workspace."""
    if store.artifacts and not store.shared and run.info.artifact_uri.startswith(SERVED):
        return store.artifacts / run.info.artifact_uri.removeprefix(SERVED)
    return None
