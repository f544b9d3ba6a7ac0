"""A Prefect task for each DVC stage."""

import threading
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from prefect import State, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Cancelled, Completed

from headtohead.errors import HeadToHeadError, UserError
from headtohead.orchestration.blame import forget_failure, note_failure
from headtohead.orchestration.exits import Exit, Halted, Passing, carry_out
from headtohead.orchestration.graph import Graph, Stage
from headtohead.orchestration.processes import module
from headtohead.orchestration.slots import Slots
from headtohead.workspace import Workspace

if TYPE_CHECKING:
    from headtohead.orchestration.cluster.dispatch import Cluster

RETRY_SECONDS = [1.0, 5.0]
"""Short, since a cancelled flow sits the pause out."""
FETCHING = ("download", "encoders")


class Tasks:
    """The `walk.Crew` of a flow."""

    def __init__(self, workspace: Workspace, graph: Graph, slots: Slots, cluster: "Cluster | None") -> None:
        self.workspace, self.graph, self.slots, self.cluster = workspace, graph, slots, cluster
        self.halting = threading.Event()
        self.completed: dict[str, State[Any]] = {}

    def has_room(self, stage: Stage, running: Collection[Stage]) -> bool:
        alike = sum(self._goes_away(one) == self._goes_away(stage) for one in running)
        return alike < (self.cluster.limit if self.cluster and stage.planned else self.slots.count)

    def run(self, stage: Stage, force: bool) -> None:
        try:
            self._as_task(stage, "force" if force else "run")
        except HeadToHeadError as error:
            note_failure(self.workspace, self.graph, stage, str(error))
            raise
        forget_failure(self.workspace, stage)

    def pass_over(self, stage: Stage) -> None:
        self._as_task(stage, None)

    def _goes_away(self, stage: Stage) -> bool:
        return self.cluster is not None and stage.planned

    def _as_task(self, stage: Stage, action: str | None) -> None:
        def worth_retrying(_task: object, _run: object, state: State[Any]) -> bool:
            error = state.data
            return isinstance(error, Passing) or (stage.kind in FETCHING and not isinstance(error, UserError))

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
                ending = self._work(stage, action) if action else Exit.UNCHANGED
            except Halted:
                return Cancelled()
            return Completed(name="Unchanged") if ending == Exit.UNCHANGED else Completed()

        before = [self.completed[name] for name in stage.before if name in self.completed]
        state = one_stage(wait_for=before, return_state=True)
        if state.is_cancelled():
            raise Halted
        if not state.is_completed():
            state.result()  # Raises what the stage did.
        self.completed[stage.name] = state

    def _work(self, stage: Stage, action: str) -> Exit:
        def step(action: str, *more: str) -> Exit:
            command = module("headtohead.orchestration.step", action, stage.name, *more)
            with self.slots.taken() as share:
                log = get_run_logger().info
                return carry_out(command, self.workspace.root, share, log, self.halting.is_set)

        if self.cluster and stage.planned:
            return self.cluster.run(stage.name, step, self.halting)
        return step(action)
