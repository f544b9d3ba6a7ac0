"""The track stage: mirror the results in MLflow, and say what they are and where to look."""

import os
import shlex
from dataclasses import asdict, replace
from pathlib import Path

from headtohead.console import say
from headtohead.errors import UserError
from headtohead.experiment.best import readable_best, require_released
from headtohead.experiment.outcomes import Outcome
from headtohead.files import digest, files_in, read_json, write_json
from headtohead.pipeline.unprepared import require_answers, require_prepared, unreadable
from headtohead.report.advice import current_best, warnings
from headtohead.report.summary import Summary, summarise
from headtohead.tracking.addresses import MLFLOW_PORT, running
from headtohead.tracking.best_model import log_best
from headtohead.tracking.entries import ExperimentEntries, entries
from headtohead.tracking.links import precomputed_mark, printed_links
from headtohead.tracking.overview import overview, status
from headtohead.tracking.status import Link
from headtohead.tracking.store import VARIABLE, opened, own_server
from headtohead.tracking.studies import Study, studies
from headtohead.tracking.sync import Changes, sync
from headtohead.version import __version__
from headtohead.workspace import Workspace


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
    workspace: Workspace, datasets: list[ExperimentEntries], tables: list[Study], spared: list[Outcome]
) -> list[Link]:
    """MLflow takes seconds to import, so it isn't while neither the results nor our own store has changed."""
    best, last, port = (
        readable_best(workspace.model("best")),
        workspace.state / "tracked.json",
        _port(workspace),
    )
    keys = [run.key for group in datasets for run in group.runs] + [one.entry.key for one in tables]
    keys += [one.name for one in spared]

    def state() -> str:
        stored = [(one.stat().st_mtime_ns, one.stat().st_size) for one in workspace.root.glob("mlflow.db")]
        files = sorted(files_in(workspace.root / "mlartifacts"))
        return digest(
            [keys, best and [best.name, best.key], str(workspace.root), port, stored, files, __version__]
        )

    if not os.environ.get(VARIABLE) and last.exists() and (noted := read_json(last))["state"] == state():
        found, changes, model = [Link(**one) for one in noted["links"]], Changes(), noted["model"]
    else:
        with opened(workspace) as store:
            changes, model = sync(store, datasets, tables, spared), log_best(workspace, store)
            found = printed_links(store, port)
            if not store.shared:
                write_json(
                    last, {"state": state(), "links": [one.model_dump() for one in found], "model": model}
                )
    counts = [f"{count} {what}" for what, count in asdict(changes).items() if count]
    say(f"MLflow runs: {', '.join(counts) or 'up to date'}.")
    if model:
        there = f"cd {shlex.quote(str(workspace.root))}"
        say(f"To serve the best model: {there} && mlflow models serve --env-manager local -m {model}")
    return found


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
    return ports.mlflow if (ports := running(workspace.state)) else MLFLOW_PORT
