"""Make a store's current runs the ones that the workspace's files call for.

Every step can be repeated, and a run is marked finished last, so the next sync completes one that was killed.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from headtohead.errors import UserError
from headtohead.files import FORMAT
from headtohead.report.summary import MADE_UP
from headtohead.tracking.entries import DatasetEntries, Entry
from headtohead.tracking.links import view_tag
from headtohead.tracking.search import FORMAT_TAG, KEY_TAG, OWNER_TAG, our_runs
from headtohead.tracking.store import Store
from headtohead.tracking.studies import SERVED, Study, upload

if TYPE_CHECKING:
    from mlflow.entities import Run

PARENT_TAG = "mlflow.parentRunId"
NOTE_TAG = "mlflow.note.content"
SUPERSEDED_TAG = "superseded"
STUDY_NOTE = "Open index.html under Artifacts. A study's tables are also there as CSV, Markdown and LaTeX."


@dataclass
class Changes:
    added: int = 0
    restored: int = 0
    superseded: int = 0


def sync(store: Store, datasets: list[DatasetEntries], studies: list[Study]) -> Changes:
    # First, since bringing an experiment back brings all its runs back.
    experiments = {dataset.name: _dataset_experiment(store, dataset) for dataset in datasets}
    for study in studies:
        place = f"{SERVED}{study.name}" if store.artifacts else None
        experiments[study.name] = _experiment(store, study.name, place, {NOTE_TAG: STUDY_NOTE})
    runs, changes = our_runs(store, deleted_too=True), Changes()
    wanted = {entry.key for dataset in datasets for entry in _all(dataset.summaries)}
    wanted |= {study.key for study in studies}
    kept = {key: run for run in runs if (key := run.data.tags[KEY_TAG]) in wanted}

    # Before anything is added, so that an old score is never shown beside its successor.
    for run in runs:
        if run is not kept.get(run.data.tags[KEY_TAG]) and run.info.lifecycle_stage == "active":
            _supersede(store, run)
            changes.superseded += 1

    def revived(key: str) -> "Run | None":
        if (run := kept.get(key)) and run.info.lifecycle_stage != "active":
            store.client.restore_run(run.info.run_id)
            changes.restored += 1
        if run and SUPERSEDED_TAG in run.data.tags:
            store.client.delete_tag(run.info.run_id, SUPERSEDED_TAG)
        return run

    def mirror(entry: Entry, dataset: DatasetEntries, parent: str | None = None) -> None:
        tags = entry.tags | {NOTE_TAG: entry.description} | ({PARENT_TAG: parent} if parent else {})
        run = revived(entry.key) or _create(
            store, experiments[dataset.name], entry.name, entry.key, tags, entry.seconds
        )
        if parent and run.data.tags.get(PARENT_TAG) != parent:
            store.client.set_tag(run.info.run_id, PARENT_TAG, parent)
        if run.info.status != "FINISHED":
            _fill(store, run, entry, dataset)
            changes.added += 1
        for seed in entry.seeds:
            mirror(seed, dataset, run.info.run_id)

    for dataset in datasets:
        for summary in dataset.summaries:
            mirror(summary, dataset)
    for study in studies:
        tags = {"kind": "tables", NOTE_TAG: STUDY_NOTE}
        run = revived(study.key) or _create(store, experiments[study.name], study.title, study.key, tags)
        if run.info.status != "FINISHED":
            upload(store, run, study)
            changes.added += 1
    return changes


def _all(summaries: list[Entry]) -> Iterator[Entry]:
    for summary in summaries:
        yield summary
        yield from summary.seeds


def _dataset_experiment(store: Store, dataset: DatasetEntries) -> str:
    note = f"{dataset.card.about}. {MADE_UP}" if dataset.card.sample else dataset.card.about
    place = (store.artifacts / dataset.name).as_uri() if store.artifacts else None
    return _experiment(store, dataset.name, place, view_tag(dataset.main_metrics) | {NOTE_TAG: note})


def _experiment(store: Store, name: str, artifacts: str | None, tags: dict[str, str]) -> str:
    from mlflow.exceptions import MlflowException

    client, tags = (
        store.client,
        tags | {FORMAT_TAG: str(FORMAT), "mlflow.experimentKind": "custom_model_development"},
    )
    if (found := client.get_experiment_by_name(name)) is None:
        try:
            return client.create_experiment(name, artifacts, tags)
        except MlflowException:
            # Another workspace may have just made it.
            if (found := client.get_experiment_by_name(name)) is None:
                raise
    if found.lifecycle_stage != "active":
        if store.shared:
            raise UserError(
                f"The MLflow experiment '{name}' was deleted. Bring it back with "
                f"`mlflow experiments restore -x {found.experiment_id}`, or purge it with `mlflow gc`."
            )
        client.restore_experiment(found.experiment_id)
    for key in tags.keys() - found.tags.keys():
        client.set_experiment_tag(found.experiment_id, key, tags[key])
    return found.experiment_id


def _supersede(store: Store, run: "Run") -> None:
    """MLflow only hides a deleted run, so an edit that is undone gets the same run back."""
    if run.info.status == "RUNNING":
        store.client.set_terminated(run.info.run_id, "KILLED")
    store.client.set_tag(run.info.run_id, SUPERSEDED_TAG, "true")
    store.client.delete_run(run.info.run_id)


def _create(
    store: Store, experiment: str, name: str, key: str, tags: dict[str, str], seconds: float = 0
) -> "Run":
    ours = {FORMAT_TAG: str(FORMAT), KEY_TAG: key, OWNER_TAG: store.owner, "mlflow.source.name": "headtohead"}
    # Dated back, so that the duration that MLflow shows is the training's.
    return store.client.create_run(experiment, round((time.time() - seconds) * 1000), tags | ours, name)


def _fill(store: Store, run: "Run", entry: Entry, dataset: DatasetEntries) -> None:
    from mlflow.entities import Dataset, DatasetInput, Metric, Param

    # The same time at every attempt, by which MLflow knows a point that it already has.
    ended = run.info.start_time + round(entry.seconds * 1000)
    metrics = [Metric(name, value, ended, 0) for name, value in entry.metrics.items()]
    for name, curve in entry.curves.items():
        metrics += [Metric(name, value, ended, step) for step, value in curve]
    params = [Param(name, value) for name, value in entry.params.items()]
    store.client.log_batch(run.info.run_id, metrics, params, synchronous=True)
    data = Dataset(dataset.name, dataset.card.digest, "local", f'{{"uri": "data/prepared/{dataset.name}"}}')
    store.client.log_inputs(run.info.run_id, [DatasetInput(data)])
    store.client.set_terminated(run.info.run_id, "FINISHED", ended)
