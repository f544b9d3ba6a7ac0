"""A Prefect task for each DVC stage."""

import logging
from pathlib import Path
from typing import Any

from prefect import State, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed

from headtohead.errors import HeadToHeadError
from headtohead.orchestration.repro import Repro


def reproduce(root: Path) -> None:
    for name in ("prefect.flow_runs", "prefect.task_runs"):
        logging.getLogger(name).addFilter(_without_our_tracebacks)
    repro = Repro(root)

    # Prefect's cache would be a second judge of what is stale.
    @task(cache_policy=NO_CACHE, persist_result=False, task_run_name="{stage}")
    def run_stage(stage: str) -> State[Any]:
        if not repro.may_be_stale(stage):
            return Completed(name="Unchanged")
        repro.run(stage, get_run_logger().info)
        return Completed()

    states: dict[str, State[Any]] = {}
    for stage, before in repro.stages().items():
        named = run_stage.with_options(name=stage.partition("@")[0])
        states[stage] = named(stage, wait_for=[states[one] for one in before], return_state=True)
        if not states[stage].is_completed():
            states[stage].result()  # Raises what the stage did.


def _without_our_tracebacks(record: logging.LogRecord) -> bool:
    """Our errors explain themselves, and Prefect logs their message with the final state."""
    return not (record.exc_info and isinstance(record.exc_info[1], HeadToHeadError))
