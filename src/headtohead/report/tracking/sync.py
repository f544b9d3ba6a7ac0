"""Make a store's current runs the ones that the workspace's files call for.

Every step can be repeated, and a run is marked finished last, so the next sync completes one that was killed.
"""

import json
import math
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import unquote

from headtohead.experiment.outcomes import Outcome
from headtohead.files import FORMAT, digest
from headtohead.report.tracking.entries import Entry, ExperimentEntries, VerdictEntry
from headtohead.report.tracking.links import VIEW_TAG, side_by_side
from headtohead.report.tracking.store import (
    FORMAT_TAG,
    KEY_TAG,
    NAME_TAG,
    NOTE_TAG,
    OWNER_TAG,
    SUPERSEDED_TAG,
    Store,
    experiment_for,
    our_experiments,
    our_runs,
)
from headtohead.report.tracking.studies import (
    EXPERIMENT_NOTE,
    SERVED,
    WIDE_NAMES,
    StudyPage,
    local_place,
    upload,
)

if TYPE_CHECKING:
    from mlflow.entities import Run

PARENT_TAG = "mlflow.parentRunId"
OUR_NOTE_TAG = "headtohead.note"
"""Digests of the paragraphs that we wrote in a run's description. Any others are the user's."""
ENDED_TAG = "headtohead.superseded_at"
OUR_TAGS = re.compile(
    r"(mlflow\.|headtohead\.|chosen\.|versus/).*|kind|run|fingerprint|hardware|baseline|verdict|role"
    r"|interval_over|shortfall|made_up_data|encoder_note|precomputed|superseded"
)
OUTDATED = "Superseded: "


@dataclass
class Changes:
    added: int = 0
    restored: int = 0
    superseded: int = 0


def sync(
    store: Store, groups: list[ExperimentEntries], studies: list[StudyPage], spared: Sequence[Outcome] = ()
) -> Changes:
    """Mirror the groups and the studies. What the store has of the `spared` runs' methods stays as it is."""
    _name_experiments(store)
    # Before the runs are read, since bringing an experiment back brings all its runs back.
    experiments = {group.name: _experiment(store, group) for group in groups}
    for study in studies:
        name = store.named(study.name)
        place = store.place(name) if store.shared else f"{SERVED}{name}"
        tags = {NOTE_TAG: EXPERIMENT_NOTE, VIEW_TAG: json.dumps(WIDE_NAMES)}
        experiments[study.name] = experiment_for(store, name, place, tags).experiment_id
    changes = Changes()
    runs = our_runs(store, deleted_too=True)
    wanted = {entry.key for group in groups for entry in _all(group.runs)}
    wanted |= {entry.key for study in studies for entry in (study.entry, *study.tables)}
    kept = {run.data.tags[KEY_TAG]: run for run in runs if run.data.tags[KEY_TAG] in wanted}
    latest = {
        _subject(run.info.experiment_id, run.data.params): run
        for run in sorted(runs, key=_current_until)
        if run.info.status == "FINISHED"
    }

    # Before anything is added, so that an old score is never shown beside its successor.
    for run in runs:
        is_outdated = run is not kept.get(run.data.tags[KEY_TAG]) and not _is_about(run, spared)
        if is_outdated and run.info.lifecycle_stage == "active":
            _supersede(store, run)
            changes.superseded += 1

    def current(experiment: str, entry: Entry, parent: str | None = None) -> "Run":
        """Return the entry's run, after creating it or bringing it back if need be."""
        note = entry.description
        if isinstance(entry, VerdictEntry):
            link = side_by_side([kept[key] for key in entry.sides])
            note += f"\n\n[All their scores and settings, side by side]({link})"
        if entry.key not in kept:
            kept[entry.key] = _create(store, experiment, entry, note, parent)
        run = kept[entry.key]
        if parent and run.data.tags.get(PARENT_TAG) != parent:
            store.client.set_tag(run.info.run_id, PARENT_TAG, parent)
        if run.info.lifecycle_stage != "active":
            store.client.restore_run(run.info.run_id)
            changes.restored += 1
        before = latest.get(_subject(experiment, entry.params), run)
        if before is not run and (SUPERSEDED_TAG in run.data.tags or run.info.status != "FINISHED"):
            _inherit(store, run, before, note)
        if SUPERSEDED_TAG in run.data.tags:
            store.client.update_run(run.info.run_id, name=run.info.run_name.removeprefix(OUTDATED))
            store.client.delete_tag(run.info.run_id, SUPERSEDED_TAG)
        return run

    def mirror(entry: Entry, group: ExperimentEntries, parent: str | None = None) -> None:
        run = current(experiments[group.name], entry, parent)
        if run.info.status != "FINISHED":
            _fill(store, run, entry, group)
            changes.added += 1
        for seed in entry.seeds:
            mirror(seed, group, run.info.run_id)

    for group in groups:
        for entry in group.runs:
            mirror(entry, group)
    for study in studies:
        run = current(experiments[study.name], study.entry)
        folder = local_place(store, run)
        pruned = folder is not None and not folder.exists()
        if run.info.status != "FINISHED" or pruned:
            upload(store, run, study)
            changes.added += 1
        for table in study.tables:
            mirror(table, ExperimentEntries(study.name, EXPERIMENT_NOTE, WIDE_NAMES, study.tables))
    return changes


def _is_about(run: "Run", outcomes: Sequence[Outcome]) -> bool:
    """Tell whether the run scores or judges the method of one of these, on its data set."""
    params = run.data.params
    datasets, methods = params.get("dataset", "").split("+"), (params.get("method"), params.get("against"))
    return any(one.run.dataset in datasets and one.run.method in methods for one in outcomes)


def _all(summaries: Iterable[Entry]) -> Iterator[Entry]:
    for summary in summaries:
        yield summary
        yield from summary.seeds


def _name_experiments(store: Store) -> None:
    """Tag each experiment of release 0.1 with its first name, in which the place of its artifacts ends."""
    for one in our_experiments(store):
        if NAME_TAG not in one.tags:
            found = re.search(r"(?:/mlartifacts/|^mlflow-artifacts:/)(?!\d+$)(.+)$", one.artifact_location)
            moved = one.name.startswith("models/best before move")
            name = unquote(found[1]) if found and not moved else one.name
            store.client.set_experiment_tag(one.experiment_id, NAME_TAG, name)


def _experiment(store: Store, group: ExperimentEntries) -> str:
    name, tags = store.named(group.name), {VIEW_TAG: json.dumps(group.view), NOTE_TAG: group.note}
    return str(experiment_for(store, name, store.place(name), tags).experiment_id)


def _subject(experiment: str, params: dict[str, str]) -> tuple[str | None, ...]:
    """Return what a run is about, which is the same for the run and its successor."""
    return experiment, *map(params.get, ("dataset", "method", "seed", "against", "table"))


def _current_until(run: "Run") -> float:
    """Return the time at which a run was superseded. For a current run it is infinite."""
    if run.info.lifecycle_stage == "active":
        return math.inf
    return float(run.data.tags.get(ENDED_TAG, (run.info.end_time or 0) / 1000))


def _inherit(store: Store, run: "Run", before: "Run", note: str) -> None:
    """Copy the user's tags, and the paragraphs that they added to the description, from the earlier run."""
    tags = {key: value for key, value in before.data.tags.items() if not OUR_TAGS.fullmatch(key)}
    if ours := before.data.tags.get(OUR_NOTE_TAG):
        theirs = [one for one in _paragraphs(before.data.tags.get(NOTE_TAG, "")) if digest(one) not in ours]
        tags[NOTE_TAG] = "\n\n".join([note, *theirs])
    for key, value in tags.items():
        store.client.set_tag(run.info.run_id, key, value)


def _paragraphs(note: str) -> list[str]:
    return re.split(r"\n\s*\n", note.strip())


def _supersede(store: Store, run: "Run") -> None:
    """Mark a run as superseded, and delete it.

    MLflow only hides a deleted run, so an edit that is undone gets the same run back.
    """
    status = "KILLED" if run.info.status == "RUNNING" else run.info.status
    store.client.set_tag(run.info.run_id, SUPERSEDED_TAG, "true")
    store.client.set_tag(run.info.run_id, ENDED_TAG, time.time())
    store.client.update_run(run.info.run_id, status, OUTDATED + run.info.run_name.removeprefix(OUTDATED))
    store.client.delete_run(run.info.run_id)


def _create(store: Store, experiment: str, entry: Entry, note: str, parent: str | None) -> "Run":
    ours = {
        FORMAT_TAG: str(FORMAT),
        KEY_TAG: entry.key,
        OWNER_TAG: store.owner,
        NOTE_TAG: note,
        OUR_NOTE_TAG: " ".join(map(digest, _paragraphs(note))),
        "mlflow.source.name": "headtohead",
    }
    if parent:
        ours[PARENT_TAG] = parent
    # Dated back, so that the duration that MLflow shows is the training's.
    started = round((time.time() - entry.seconds) * 1000)
    return store.client.create_run(experiment, started, entry.tags | ours, entry.run_name)


def _fill(store: Store, run: "Run", entry: Entry, group: ExperimentEntries) -> None:
    """Log a run's metrics, parameters and data set, and mark it as finished."""
    from mlflow.entities import Dataset, DatasetInput, Metric, Param

    # The same time at every attempt, by which MLflow knows a point that it already has.
    ended = run.info.start_time + round(entry.seconds * 1000)
    metrics = [Metric(name, value, ended, 0) for name, value in entry.metrics.items()]
    for name, curve in entry.curves.items():
        metrics += [Metric(name, value, ended, step) for step, value in curve]
    params = [Param(name, value) for name, value in entry.params.items()]
    store.client.log_batch(run.info.run_id, metrics, params, synchronous=True)
    if group.data_digest:
        data = Dataset(group.name, group.data_digest, "local", f'{{"uri": "data/prepared/{group.name}"}}')
        store.client.log_inputs(run.info.run_id, [DatasetInput(data)])
    store.client.set_terminated(run.info.run_id, "FINISHED", ended)
