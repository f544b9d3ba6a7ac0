"""The track stage: mirror the results in MLflow, and say what they are and where to look."""

import os
import shlex
from dataclasses import asdict, replace
from pathlib import Path

from headtohead.console import say
from headtohead.errors import UserError
from headtohead.experiment.best import readable_best, require_released
from headtohead.experiment.outcomes import Outcome
from headtohead.experiment.workspace import Workspace
from headtohead.files import digest, files_in, read_json, write_json
from headtohead.pipeline.unprepared import require_answers, require_prepared, unreadable
from headtohead.report.advice import current_best, warnings
from headtohead.report.summary import Summary, summarise
from headtohead.report.tracking.addresses import MLFLOW_PORT, running
from headtohead.report.tracking.best_model import log_best
from headtohead.report.tracking.entries import ExperimentEntries, entries
from headtohead.report.tracking.links import precomputed_mark, printed_links
from headtohead.report.tracking.overview import overview, status
from headtohead.report.tracking.status import Link
from headtohead.report.tracking.store import VARIABLE, opened, own_server
from headtohead.report.tracking.studies import StudyPage, studies
from headtohead.report.tracking.sync import Changes, sync
from headtohead.version import __version__


def track(workspace: Workspace) -> None:
    summary = summarise(workspace)
    datasets = entries(summary)
    # Before the sync, so that a tracking server that is down hides no result.
    first = warnings(summary, current_best(workspace, summary))
    for paragraph in (*first, *overview(summary)):
        print(f"\n{paragraph}", flush=True)
    news = status(summary, first)
    news.write(workspace)
    if datasets:
        print(f"\nReport: {workspace.reports / 'index.html'}", flush=True)
    # With nothing done, a store that exists still has old runs to put away.
    if datasets or os.environ.get(VARIABLE) or (workspace.root / "mlflow.db").exists():
        spared = unreadable(workspace, summary.outcomes)
        news.links = _mirror(workspace, datasets, studies(workspace.reports, summary), spared)
        news.write(workspace)
    if not datasets:
        raise UserError("No run is done, for the reasons above. Put them right, then run `dvc repro`.")
    if running(workspace.state) or own_server():
        print(*news.links, sep="\n")
    else:
        print("MLflow: `headtohead ui` serves it, and prints its links.")
    require_prepared(workspace)
    require_answers(workspace, summary.outcomes)
    require_released(workspace)


def _mirror(
    workspace: Workspace, datasets: list[ExperimentEntries], tables: list[StudyPage], spared: list[Outcome]
) -> list[Link]:
    """Bring MLflow up to date, and return the links to its pages.

    MLflow takes seconds to import. So `tracked.json` notes what the last sync wanted and what it left in the
    workspace's own store, and the sync is skipped while both are the same.
    """
    best, port = readable_best(workspace.model("best")), _port(workspace)
    wanted = {
        "runs": [run.key for group in datasets for run in group.runs],
        "tables": [one.entry.key for one in tables],
        "spared": [one.name for one in spared],
        "model": [best.name, best.key] if best else None,
        "port": port,
        "version": __version__,
    }
    path = workspace.state / "tracked.json"
    # Others may change a shared store at any time, so a sync to one is never skipped.
    is_own_store = not os.environ.get(VARIABLE)
    last = read_json(path) if is_own_store and path.exists() else None
    if last and last["state"] == digest([wanted, _own_store(workspace)]):
        changes, model = Changes(), last["model"]
        links = [Link(**one) for one in last["links"]]
    else:
        with opened(workspace) as store:
            changes = sync(store, datasets, tables, spared)
            model = log_best(workspace, store)
            links = printed_links(store, port)
        if is_own_store:
            state = digest([wanted, _own_store(workspace)])
            write_json(path, {"state": state, "links": [one.model_dump() for one in links], "model": model})
    counts = [f"{count} {what}" for what, count in asdict(changes).items() if count]
    say(f"MLflow runs: {', '.join(counts) or 'up to date'}.")
    if model:
        there = f"cd {shlex.quote(str(workspace.root))}"
        say(f"To serve the best model: {there} && mlflow models serve --env-manager local -m {model}")
    return links


def _own_store(workspace: Workspace) -> object:
    """Return what changes whenever the workspace's own store is written to, pruned or moved."""
    database = workspace.root / "mlflow.db"
    if not database.exists():
        return None
    artifacts = sorted(files_in(workspace.root / "mlartifacts"))
    return [str(database), database.stat().st_mtime_ns, database.stat().st_size, artifacts]


def track_precomputed(workspace: Workspace, summary: Summary, name: str, folder: Path) -> list[Link]:
    """Mirror a study that came with headtohead, with its report in `folder`, apart from the user's runs."""
    assert summary.precomputed
    with opened(workspace) as store:
        sync(replace(store, precomputed=name), entries(summary), studies(folder, summary))
        found = printed_links(store, _port(workspace))
    # Until a server is there, they would lead nowhere.
    served = running(workspace.state) or own_server()
    return [one for one in found if served and one.title.startswith(precomputed_mark(name))]


def _port(workspace: Workspace) -> int:
    """Return the port on which `headtohead ui` serves MLflow, or will by default."""
    ports = running(workspace.state)
    return ports.mlflow if ports else MLFLOW_PORT
