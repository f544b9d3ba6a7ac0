"""The place that runs each stage as a task of the current Prefect flow."""

import logging
from typing import Any

import httpx
from prefect import State, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Cancelled, Completed

from headtohead.errors import HeadToHeadError, UserError
from headtohead.experiment.workspace import Workspace
from headtohead.orchestration.graph import Stage
from headtohead.orchestration.local import Local
from headtohead.orchestration.processes import StageStopped, Transient
from headtohead.orchestration.workers import Workers

RETRY_SECONDS = [1.0, 5.0]
"""The pauses before the second and third tries. They are short, since a cancelled flow sits them out."""
FETCHING = ("download", "encoders")


class InFlow(Local):
    def __init__(self, workspace: Workspace, workers: Workers) -> None:
        super().__init__(workspace, workers)
        self._completed: dict[str, State[Any]] = {}
        """The final state of each task that has completed, by which Prefect draws the graph."""

    def bring_up_to_date(self, stage: Stage, force: bool) -> bool:
        attempt = super().bring_up_to_date

        def worth_retrying(_task: object, _run: object, state: State[Any]) -> bool:
            error = state.data
            if stage.kind in FETCHING:
                return not isinstance(error, UserError)
            return isinstance(error, Transient)

        @task(
            name=stage.kind,
            # Prefect fills in braces.
            task_run_name=stage.name.replace("{", "{{").replace("}", "}}"),
            # Prefect's cache would be a second judge of what is stale.
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(RETRY_SECONDS),
            retry_delay_seconds=RETRY_SECONDS,
            retry_condition_fn=worth_retrying,
        )
        def one_stage() -> State[Any]:
            try:
                return Completed() if attempt(stage, force) else Completed(name="Unchanged")
            except StageStopped:
                return Cancelled()

        before = [self._completed[name] for name in stage.before if name in self._completed]
        state = one_stage(wait_for=before, return_state=True)
        if state.is_cancelled():
            raise StageStopped
        if not state.is_completed():
            state.result()  # This raises what the stage did.
        self._completed[stage.name] = state
        return state.name != "Unchanged"

    def log(self, line: str) -> None:
        get_run_logger().info(line)

    def announce(self, line: str) -> None:
        self.log(line)


def hide_our_tracebacks() -> None:
    """Keep Prefect from logging a traceback for our own errors, or for a server that has died.

    Both get a message of ours, which Prefect logs with the final state.
    """
    for name in ("prefect.flow_runs", "prefect.task_runs"):
        logging.getLogger(name).addFilter(_is_no_traceback_of_ours)


def _is_no_traceback_of_ours(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], HeadToHeadError | httpx.TransportError))
