"""`models/best` as a logged model, which `mlflow models serve` can serve.

A model is marked ready last, so the next sync replaces one whose logging was killed.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from headtohead import __version__
from headtohead.console import say
from headtohead.errors import UserError
from headtohead.files import FORMAT, digest, link_tree, read_json
from headtohead.models.card import CARD, SAMPLE, read_card
from headtohead.tracking.identity import identity
from headtohead.tracking.search import FORMAT_TAG, KEY_TAG, OWNER_TAG, our_runs
from headtohead.tracking.store import VARIABLE, Store
from headtohead.tracking.sync import NOTE_TAG, SUPERSEDED_TAG
from headtohead.workspace import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import LoggedModel

EXPERIMENT = "models/best"
"""No data set can have this name."""


def log_best(workspace: Workspace, client: "MlflowClient") -> str | None:
    """Make the store's one current model the workspace's best. Gives its URI, if there is a best model."""
    folder, report = workspace.model("best"), workspace.reports / "best.json"
    if not (folder / CARD).exists() or not report.exists():
        return None
    card, best = read_card(folder), read_json(report)
    if best["fingerprint"] != card.fingerprint:  # The stage that writes both was stopped in between.
        return None
    store = Store(
        client, identity(workspace), None if os.environ.get(VARIABLE) else workspace.root / "mlartifacts"
    )
    experiment, key = _experiment(store), digest([best["run"], card.fingerprint, __version__])
    logged = _our_models(store, experiment)
    current = next((one for one in logged if one.tags[KEY_TAG] == key and _is_whole(store, one)), None)
    if current is None:
        note = f"{best['summary']} {SAMPLE}" if card.sample else best["summary"]
        current = _create(store, experiment, best, {KEY_TAG: key, NOTE_TAG: note})
        _upload(store, current, folder, workspace.state)
    # After the upload, so that there is a model to serve at every moment.
    for old in logged:
        if old is not current:
            client.set_logged_model_tags(old.model_id, {SUPERSEDED_TAG: "true"})
            client.delete_logged_model(old.model_id)
    say(f"To serve the best model: mlflow models serve --env-manager local -m {current.model_uri}")
    return current.model_uri


def _experiment(store: Store) -> str:
    from mlflow.exceptions import MlflowException

    client = store.client
    place = (store.artifacts / "models" / "best").as_uri() if store.artifacts else None
    found = client.get_experiment_by_name(EXPERIMENT)
    if found and found.lifecycle_stage != "active":
        if store.shared:
            raise UserError(
                f"The MLflow experiment '{EXPERIMENT}' was deleted. Bring it back with "
                f"`mlflow experiments restore -x {found.experiment_id}`, or purge it with `mlflow gc`."
            )
        client.restore_experiment(found.experiment_id)
    if found and place and found.artifact_location != place:
        # The workspace was moved or copied, and an experiment's place for artifacts can't be changed.
        # It isn't deleted either, or `mlflow gc` in a copy could remove the original's files.
        client.rename_experiment(found.experiment_id, f"{EXPERIMENT} before move {found.experiment_id}")
        found = None
    if found:
        return found.experiment_id
    tags = {FORMAT_TAG: str(FORMAT), "mlflow.experimentKind": "custom_model_development"}
    try:
        return client.create_experiment(EXPERIMENT, place, tags)
    except MlflowException:
        # Another workspace may have just made it.
        if (found := client.get_experiment_by_name(EXPERIMENT)) is None:
            raise
        return found.experiment_id


def _our_models(store: Store, experiment: str) -> list["LoggedModel"]:
    ours = f"tags.`{OWNER_TAG}` = '{store.owner}'" if store.shared else f"tags.`{FORMAT_TAG}` = '{FORMAT}'"
    return list(store.client.search_logged_models([experiment], ours))


def _is_whole(store: Store, model: "LoggedModel") -> bool:
    return model.status == "READY" and (store.shared or (_place(model) / "data" / "model" / CARD).exists())


def _create(store: Store, experiment: str, best: dict[str, Any], tags: dict[str, str]) -> "LoggedModel":
    seeds = our_runs(store, f"tags.run = '{best['run']}' AND tags.fingerprint = '{best['fingerprint']}'")
    return store.client.create_logged_model(
        experiment,
        name=best["run"],
        source_run_id=seeds[0].info.run_id if seeds else None,
        tags=tags | {FORMAT_TAG: str(FORMAT), OWNER_TAG: store.owner, "fingerprint": best["fingerprint"]},
        params={name: best[name] for name in ("dataset", "method")},
    )


def _upload(store: Store, model: "LoggedModel", folder: Path, scratch: Path) -> None:
    from mlflow.models import Model

    from headtohead.models.pyfunc import save

    with TemporaryDirectory(prefix="model-", dir=scratch) as temporary:
        save(
            folder,
            saved := Path(temporary, "model"),
            Model(run_id=model.source_run_id, model_id=model.model_id),
        )
        if store.shared:
            store.client.log_model_artifacts(model.model_id, str(saved))
        else:
            link_tree(saved, _place(model))
    store.client.finalize_logged_model(model.model_id, "READY")


def _place(model: "LoggedModel") -> Path:
    from mlflow.utils.file_utils import local_file_uri_to_path

    return Path(local_file_uri_to_path(model.artifact_location))
