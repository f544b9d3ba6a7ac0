"""`models/best` as a logged model, which `mlflow models serve` can serve.

A model is marked ready last, so the next sync replaces one whose logging was killed.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from headtohead.experiment.best import Best, readable_best
from headtohead.experiment.workspace import Workspace
from headtohead.files import FORMAT, digest, link_tree
from headtohead.inference.card import CARD, SAMPLE, read_model_card
from headtohead.report.tracking.store import (
    FORMAT_TAG,
    KEY_TAG,
    NAME_TAG,
    NOTE_TAG,
    OWNER_TAG,
    SUPERSEDED_TAG,
    Store,
    experiment_for,
    our_runs,
)
from headtohead.version import __version__

if TYPE_CHECKING:
    from mlflow.entities import LoggedModel

EXPERIMENT = "models/best"
"""No data set can have this name."""


def log_best(workspace: Workspace, store: Store) -> str | None:
    """Make the store's one current model the workspace's best. Return its URI, if there is one."""
    folder = workspace.model("best")
    best = readable_best(folder)
    if not best or not (folder / CARD).exists():
        return None
    card, client = read_model_card(folder), store.client
    experiment = _experiment(store)
    key = digest([best.run, best.key or card.fingerprint, card.columns, __version__])
    logged = _our_models(store, experiment)
    current = next((one for one in logged if one.tags[KEY_TAG] == key and _is_whole(store, one)), None)
    if current is None:
        note = f"{best.summary} {SAMPLE}" if card.sample else best.summary
        current = _create(store, experiment, best, {KEY_TAG: key, NOTE_TAG: note})
        _upload(store, current, folder, workspace.state)
    elif SUPERSEDED_TAG in current.tags:
        client.delete_logged_model_tag(current.model_id, SUPERSEDED_TAG)
    # After the upload, so that there is a model to serve at every moment.
    for old in logged:
        if old is not current:
            client.set_logged_model_tags(old.model_id, {SUPERSEDED_TAG: "true"})
            if not is_registered(store, old.model_id):
                client.delete_logged_model(old.model_id)
    return str(current.model_uri)


def is_registered(store: Store, model_id: str) -> bool:
    """Tell whether a version in the model registry points at this logged model."""
    return bool(store.client.search_model_versions(f"source_path LIKE '%{model_id}%'", max_results=1))


def _experiment(store: Store) -> str:
    place = store.place(EXPERIMENT)
    found = experiment_for(store, EXPERIMENT, place, {})
    if not store.shared and found.artifact_location != place:
        # The workspace was moved or copied, and an experiment's place for artifacts can't be changed.
        # It isn't deleted either, or `mlflow gc` in a copy could remove the original's files.
        name = f"{EXPERIMENT} before move {found.experiment_id}"
        store.client.rename_experiment(found.experiment_id, name)
        store.client.set_experiment_tag(found.experiment_id, NAME_TAG, name)
        found = experiment_for(store, EXPERIMENT, place, {})
    return str(found.experiment_id)


def _our_models(store: Store, experiment: str) -> list["LoggedModel"]:
    ours = f"tags.`{OWNER_TAG}` = '{store.owner}'" if store.shared else f"tags.`{FORMAT_TAG}` = '{FORMAT}'"
    return list(store.client.search_logged_models([experiment], ours))


def _is_whole(store: Store, model: "LoggedModel") -> bool:
    return model.status == "READY" and (store.shared or (_place(model) / "data" / "model" / CARD).exists())


def _create(store: Store, experiment: str, best: Best, tags: dict[str, str]) -> "LoggedModel":
    seeds = our_runs(store, f"tags.run = '{best.run}' AND tags.fingerprint = '{best.fingerprint}'")
    ours = {FORMAT_TAG: FORMAT, OWNER_TAG: store.owner, "fingerprint": best.fingerprint, "version": best.name}
    return store.client.create_logged_model(
        experiment,
        name=best.run,
        source_run_id=seeds[0].info.run_id if seeds else None,
        tags=tags | {name: str(value) for name, value in ours.items()},
        params={"dataset": str(best.dataset), "method": str(best.method)},
    )


def _upload(store: Store, model: "LoggedModel", folder: Path, scratch: Path) -> None:
    from mlflow.models import Model

    from headtohead.inference.pyfunc import save

    with TemporaryDirectory(prefix="model-", dir=scratch) as temporary:
        saved = Path(temporary, "model")
        save(folder, saved, Model(run_id=model.source_run_id, model_id=model.model_id))
        if store.shared:
            store.client.log_model_artifacts(model.model_id, str(saved))
        else:
            link_tree(saved, _place(model))
    store.client.finalize_logged_model(model.model_id, "READY")


def _place(model: "LoggedModel") -> Path:
    from mlflow.utils.file_utils import local_file_uri_to_path

    return Path(local_file_uri_to_path(model.artifact_location))
