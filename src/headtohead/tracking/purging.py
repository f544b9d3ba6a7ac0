"""Removing superseded runs from the workspace's own MLflow store for good."""

import os
import shutil

from headtohead.tracking.search import our_runs
from headtohead.tracking.store import VARIABLE, opened
from headtohead.tracking.studies import local_place
from headtohead.tracking.sync import SUPERSEDED_TAG
from headtohead.workspace import Workspace


def purge(workspace: Workspace, *, dry: bool) -> tuple[int, int]:
    """The number of runs, and the bytes of their artifacts. A team's store is its keepers' to clear."""
    if os.environ.get(VARIABLE) or not (workspace.root / "mlflow.db").exists():
        return 0, 0
    with opened(workspace) as store:
        runs = our_runs(store, f"tags.{SUPERSEDED_TAG} = 'true'", deleted_too=True)
        runs, size = [run for run in runs if run.info.lifecycle_stage == "deleted"], 0
        for run in runs:
            place = local_place(store, run)
            if place and place.exists():
                size += sum(path.stat().st_size for path in place.rglob("*") if path.is_file())
                if not dry:
                    shutil.rmtree(place.parent)
            if not dry:
                # As `mlflow gc` does, which would need a running server to find these artifacts.
                store.client._tracking_client.store._hard_delete_run(run.info.run_id)
    return len(runs), size
