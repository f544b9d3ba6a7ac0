"""Freeing the files of what is superseded in the workspace's own MLflow store."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from headtohead.experiment.workspace import Workspace
from headtohead.report.tracking.best_model import is_registered
from headtohead.report.tracking.store import SUPERSEDED_TAG, VARIABLE, Store, opened, our_runs
from headtohead.report.tracking.studies import local_place


def purge(workspace: Workspace, remove: Callable[[list[Path]], None]) -> None:
    """Hand the files of superseded runs and models to `remove`.

    The runs themselves stay, as deleted ones. A team's store is left alone.
    """
    if os.environ.get(VARIABLE) or not (workspace.root / "mlflow.db").exists():
        return
    with opened(workspace) as store:
        tagged = our_runs(store, f"tags.{SUPERSEDED_TAG} = 'true'", deleted_too=True)
        runs = [run for run in tagged if run.info.lifecycle_stage == "deleted"]
        places = (local_place(store, run) for run in runs)
        folders = [place.parent for place in places if place and place.exists()]
        remove([*folders, *_replaced_models(store)])


def _replaced_models(store: Store) -> Iterator[Path]:
    from mlflow.exceptions import MlflowException

    assert store.artifacts
    for folder in store.artifacts.glob("models/best/models/m-*"):
        try:
            store.client.get_logged_model(folder.name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            if not is_registered(store, folder.name):
                yield folder
