"""Removing what is superseded from the workspace's own MLflow store, for good."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from headtohead.tracking.search import our_runs
from headtohead.tracking.store import VARIABLE, Store, opened
from headtohead.tracking.studies import local_place
from headtohead.tracking.sync import SUPERSEDED_TAG
from headtohead.workspace import Workspace


def purge(workspace: Workspace, remove: Callable[[list[Path]], None], *, dry: bool) -> int:
    """Hands the artifacts to `remove`, and gives the number of runs. A team's store is left alone."""
    if os.environ.get(VARIABLE) or not (workspace.root / "mlflow.db").exists():
        return 0
    with opened(workspace) as store:
        tagged = our_runs(store, f"tags.{SUPERSEDED_TAG} = 'true'", deleted_too=True)
        runs = [run for run in tagged if run.info.lifecycle_stage == "deleted"]
        places = [place.parent for run in runs if (place := local_place(store, run)) and place.exists()]
        remove([*places, *_replaced_models(store)])
        for run in () if dry else runs:
            # As `mlflow gc` does, which would need a running server to find these artifacts.
            store.client._tracking_client.store._hard_delete_run(run.info.run_id)
    return len(runs)


def _replaced_models(store: Store) -> Iterator[Path]:
    from mlflow.exceptions import MlflowException

    assert store.artifacts
    for folder in store.artifacts.glob("models/best/models/m-*"):
        try:
            store.client.get_logged_model(folder.name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            yield folder
