"""What the flow does, from waiting for the workspace to its artifact."""

import subprocess
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import httpx
from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from headtohead.errors import HeadToHeadError, HeldBack, UserError, explained
from headtohead.experiment.workspace import Workspace
from headtohead.orchestration.access import require_workspace
from headtohead.orchestration.artifact import Snapshot, WorkDone, artifact
from headtohead.orchestration.flow_runs import exclusive
from headtohead.orchestration.scheduling import Progress, Scheduler, reasons_of
from headtohead.orchestration.selection import Filters, chosen_runs, chosen_stages
from headtohead.orchestration.slots import share_out
from headtohead.orchestration.tasks import InFlow, hide_our_tracebacks
from headtohead.orchestration.workers import Workers


def reproduce(root: Path, filters: Filters, parallel: int, scheduler: str) -> None:
    """Run the chosen stages as tasks, and publish what they did. `scheduler` is Dask's address, if any."""
    hide_our_tracebacks()
    workspace = require_workspace(root, "Correct `workspace` in the form")
    for name, number in {"seeds": filters.seeds, "parallel": parallel}.items():
        if number < 0:
            raise UserError(f"`{name}` can't be negative. Give a number from 1, or 0 to leave it open.")
    if scheduler and not find_spec("prefect_dask"):
        raise UserError("A Dask scheduler needs prefect-dask. Install it: pip install prefect-dask")
    if filters != Filters():
        # A slip shouldn't wait in the queue. The settings are read again after the wait.
        chosen_runs(Workspace(workspace.root).experiment, filters)

    with explained(), exclusive(workspace):
        before = Snapshot.of(workspace)
        try:
            progress, work = _run_stages(workspace, filters, parallel, scheduler)
        except HeadToHeadError as error:  # No stage could start, as when params.yaml has a mistake.
            _publish(workspace, before, WorkDone([str(error)]))
            raise
        _publish(workspace, before, work)
    if progress.failed:
        raise progress.failure()


def _publish(workspace: Workspace, before: Snapshot, work: WorkDone) -> None:
    news = artifact(workspace, before, work)
    try:
        create_markdown_artifact(news.markdown, key="verdicts", description=news.headline)
    except httpx.HTTPError as error:
        get_run_logger().warning(f"Prefect didn't take the verdicts ({error}). See {workspace.reports}.")
    get_run_logger().info(news.in_words)


def _run_stages(
    workspace: Workspace, filters: Filters, parallel: int, address: str
) -> tuple[Progress, WorkDone]:
    """Run the chosen stages, and return how they ended and what they did."""
    experiment = workspace.experiment
    shares = share_out(experiment.params.hardware, parallel)
    with ExitStack() as stack:
        workers = stack.enter_context(Workers(workspace.root, shares, subprocess.PIPE))
        if address:
            # Imported here, because Dask is optional.
            from headtohead.orchestration.cluster.dispatch import OnCluster, connected

            dask = stack.enter_context(connected(workspace, address))
            place: InFlow = OnCluster(workspace, workers, dask, parallel)
        else:
            place = InFlow(workspace, workers)
        graph = stack.enter_context(place.repository).graph
        chosen = chosen_stages(graph, experiment, filters)
        get_run_logger().info(
            f"{len(chosen)} stages in {workspace.root}. At a time here: {workers.count}. "
            f"Threads for each: {shares[0]['OMP_NUM_THREADS']}."
        )
        scheduler = Scheduler(graph, place)
        scheduler.run(chosen)
        progress = scheduler.progress
        failed = dict(progress.failed)
        is_stopped_by_gate = isinstance(failed.get("track"), HeldBack)
        if is_stopped_by_gate:
            del failed["track"]
        return progress, WorkDone(
            failures=reasons_of(failed),
            is_stopped_by_gate=is_stopped_by_gate,
            trained=sum(1 for stage in place.executed if stage.kind == "train"),
            finished=progress.done,
            restored=sum(1 for stage in place.restored if stage.kind == "train"),
        )
