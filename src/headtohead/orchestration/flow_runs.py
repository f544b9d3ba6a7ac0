"""One flow at a time in a workspace, and tidying Prefect's list of runs when one begins."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any
from uuid import UUID

from filelock import FileLock, Timeout
from prefect import get_client, get_run_logger
from prefect.client.schemas import FlowRun, StateType
from prefect.client.schemas.filters import (
    FlowRunFilter,
    FlowRunFilterId,
    TaskRunFilter,
    TaskRunFilterState,
    TaskRunFilterStateType,
)
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Crashed

from headtohead.experiment.workspace import Workspace
from headtohead.orchestration.access import FLOW_LOCK, queued

MARKS = "flows"
"""The folder in `.headtohead` where each flow leaves a mark, which it keeps locked while it lives."""


@contextmanager
def exclusive(workspace: Workspace) -> Iterator[None]:
    """Wait until no other flow or command runs in the workspace, and keep them out during the block."""
    context = FlowRunContext.get()
    assert context and context.flow and context.flow_run
    run, fields = context.flow_run, context.flow.parameters.properties
    _mark_as_alive(workspace.state / MARKS / f"{run.id}.run")
    with queued(workspace.state / FLOW_LOCK, get_run_logger().info):
        close_killed(workspace)
        _absorb_missed(run, {name: field.get("default") for name, field in fields.items()})
        yield


@cache
def _mark_as_alive(mark: Path) -> FileLock:
    """Leave a mark for this flow, and lock it until this process ends. The cache keeps the lock alive."""
    lock = FileLock(mark.with_suffix(".lock"), thread_local=False)
    lock.acquire()
    mark.touch()
    return lock


def close_killed(workspace: Workspace) -> None:
    """End the runs whose process is gone. Prefect would show them as running for ever."""
    for mark in (workspace.state / MARKS).glob("*.run"):
        lock = mark.with_suffix(".lock")
        with suppress(Timeout), FileLock(lock, timeout=0):
            with suppress(ObjectNotFound):
                _close(UUID(mark.stem))
            mark.unlink(missing_ok=True)
            lock.unlink(missing_ok=True)


def _close(run: UUID) -> None:
    """Mark a run and its unfinished tasks as crashed, or as cancelled if that was under way."""
    with get_client(sync_client=True) as client:
        state = client.read_flow_run(run).state
        if not state or state.is_final():
            return
        ended = Cancelled if state.is_cancelling() else Crashed
        message = "It was killed. The next run goes on from there."
        its_own = FlowRunFilter(id=FlowRunFilterId(any_=[run]))
        unfinished = TaskRunFilter(
            state=TaskRunFilterState(type=TaskRunFilterStateType(any_=[StateType.PENDING, StateType.RUNNING]))
        )
        for task in client.read_task_runs(flow_run_filter=its_own, task_run_filter=unfinished):
            client.set_task_run_state(task.id, ended(message=message), force=True)
        client.set_flow_run_state(run, ended(message=message), force=True)


def _absorb_missed(run: FlowRun, defaults: dict[str, Any]) -> None:
    """Cancel the overdue scheduled runs that have the same form, since this run does all that they would."""
    if not run.deployment_id:
        return
    now, form, absorbed = datetime.now(UTC), defaults | run.parameters, set()
    with get_client(sync_client=True) as client:
        # The server answers a page at a time.
        while missed := [
            other
            for other in client.get_scheduled_flow_runs_for_deployments([run.deployment_id], now)
            if other.auto_scheduled and other.id not in absorbed and defaults | other.parameters == form
        ]:
            for other in missed:
                message = f"It was overdue, and {run.name} took its place."
                client.set_flow_run_state(other.id, Cancelled(name="Merged", message=message), force=True)
                absorbed.add(other.id)
    if absorbed:
        get_run_logger().info(f"This run also stands for {len(absorbed)} that were overdue.")
