"""The track stage: mirror the results in MLflow, and say what they are and where to look."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from headtohead.console import say
from headtohead.errors import UserError
from headtohead.experiment.best import readable_best, require_released
from headtohead.experiment.outcomes import Outcome
from headtohead.experiment.workspace import Workspace
from headtohead.files import digest, files_in, read_json, write_json
from headtohead.pipeline.reported import reported_summary
from headtohead.pipeline.unprepared import require_answers, require_prepared, unreadable
from headtohead.report.summary import Summary
from headtohead.report.tracking.addresses import address, running
from headtohead.report.tracking.best_model import log_best
from headtohead.report.tracking.entries import ExperimentEntries, entries
from headtohead.report.tracking.links import START, Link, links
from headtohead.report.tracking.overview import ending
from headtohead.report.tracking.store import VARIABLE, opened, own_server
from headtohead.report.tracking.studies import StudyPage, studies
from headtohead.report.tracking.sync import Changes, sync
from headtohead.version import __version__


def track(workspace: Workspace) -> None:
    summary = reported_summary(workspace)
    datasets = entries(summary)
    try:
        # With nothing done, a store that exists still has old runs to put away.
        if datasets or os.environ.get(VARIABLE) or (workspace.root / "mlflow.db").exists():
            spared = unreadable(workspace, summary.outcomes)
            _mirror(workspace, datasets, studies(workspace.reports, summary), spared)
    finally:
        # A tracking server that is down hides no result.
        for paragraph in ending(workspace, summary):
            print(f"\n{paragraph}", flush=True)
    if not datasets:
        raise UserError("No run is done, for the reasons above. Put them right, then run `dvc repro`.")
    print("", *_where_to_look(workspace), sep="\n", flush=True)
    require_prepared(workspace)
    require_answers(workspace, summary.outcomes)
    require_released(workspace)


def _where_to_look(workspace: Workspace) -> Iterator[str]:
    yield f"Report: {workspace.reports / 'index.html'}"
    if server := own_server():
        with opened(workspace) as store:
            yield from (str(one) for one in links(store, server) if one.is_main)
    elif ports := running(workspace.state):
        yield f"MLflow and Prefect: {address(ports.mlflow)}{START}"
    else:
        yield f"For MLflow and Prefect: {shlex.join(['headtohead', 'ui', str(workspace.root)])}"


def _mirror(
    workspace: Workspace, datasets: list[ExperimentEntries], tables: list[StudyPage], spared: list[Outcome]
) -> None:
    """Bring MLflow up to date.

    MLflow takes seconds to import. So `tracked.json` notes what the last sync wanted and what it left in the
    workspace's own store, and the sync is skipped while both are the same.
    """
    best = readable_best(workspace.model("best"))
    wanted = {
        "runs": [run.key for group in datasets for run in group.runs],
        "tables": [entry.key for study in tables for entry in (study.entry, *study.tables)],
        "spared": [one.name for one in spared],
        "model": [best.name, best.key] if best else None,
        "version": __version__,
    }
    path = workspace.state / "tracked.json"
    # Others may change a shared store at any time, so a sync to one is never skipped.
    is_own_store = not os.environ.get(VARIABLE)
    last = read_json(path) if is_own_store and path.exists() else None
    if last and last["state"] == digest([wanted, _own_store(workspace)]):
        changes, model = Changes(), last["model"]
    else:
        with opened(workspace) as store:
            changes = sync(store, datasets, tables, spared)
            model = log_best(workspace, store)
        if is_own_store:
            write_json(path, {"state": digest([wanted, _own_store(workspace)]), "model": model})
    counts = [f"{count} {what}" for what, count in asdict(changes).items() if count]
    say(f"MLflow runs: {', '.join(counts) or 'up to date'}.")
    if model:
        there = f"cd {shlex.quote(str(workspace.root))}"
        say(f"To serve the best model: {there} && mlflow models serve --env-manager local -m {model}")


def _own_store(workspace: Workspace) -> object:
    """Return what changes whenever the workspace's own store is written to, pruned or moved."""
    database = workspace.root / "mlflow.db"
    if not database.exists():
        return None
    artifacts = sorted(files_in(workspace.root / "mlartifacts"))
    return [str(database), database.stat().st_mtime_ns, database.stat().st_size, artifacts]


def track_precomputed(workspace: Workspace, summary: Summary, name: str, folder: Path) -> list[Link]:
    """Mirror a study that came with headtohead, with its report in `folder`, apart from the user's runs.

    On a team's server, return the links to its main verdicts. Otherwise the start page has them.
    """
    assert summary.precomputed
    with opened(workspace) as store:
        study = replace(store, precomputed=name)
        sync(study, entries(summary), studies(folder, summary))
        server = own_server()
        return [one for one in links(study, server) if one.is_main] if server else []
