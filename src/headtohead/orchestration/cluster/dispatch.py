"""The flow's side of a Dask cluster: checking it, and handing it stages through prefect-dask."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from pathlib import Path

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect_dask import DaskTaskRunner

from headtohead.errors import HeadToHeadError, UserError
from headtohead.files import digest
from headtohead.orchestration.cluster.parcel import Parcel
from headtohead.orchestration.cluster.readiness import check_workers
from headtohead.orchestration.cluster.storage import Remote
from headtohead.orchestration.cluster.worker import work
from headtohead.orchestration.exits import POLL_SECONDS, Exit, Halted, Passing
from headtohead.workspace import Workspace

MOST_AT_ONCE = 256
"""Without a limit. It is more than there are workers, so that an adaptive cluster sees the demand."""


class Cluster:
    def __init__(self, workspace: Workspace, runner: DaskTaskRunner, limit: int) -> None:
        self.workspace, self.runner, self.limit = workspace, runner, limit or MOST_AT_ONCE
        # A worker is sent its caller's context, and that of a stage's own task can't be pickled.
        self._flow = copy_context()

    def run(self, stage: str, step: Callable[[str, str], Exit], halting: threading.Event) -> Exit:
        """`step` runs an action of `orchestration.step` at home."""
        scratch = digest([str(self.workspace.root), stage])
        file = _outbox(self.workspace) / scratch / "parcel.json"
        try:
            if (ending := step("send", str(file))) != Exit.SENT:
                return ending
            get_run_logger().info(f"Sent to the cluster. Its log is that of `{stage} on a worker`.")
            self._on_worker(Parcel.read(file), scratch, halting).write(file)
            return step("receive", str(file))
        finally:
            shutil.rmtree(file.parent, ignore_errors=True)

    def _on_worker(self, parcel: Parcel, scratch: str, halting: threading.Event) -> Parcel:
        remote = task(
            name="on a worker",
            task_run_name="{parcel.stage} on a worker",
            cache_policy=NO_CACHE,
            persist_result=False,
        )(work)
        given = {"parcel": parcel, "hardware": self.workspace.experiment.params.hardware, "scratch": scratch}
        try:
            future = self._flow.copy().run(self.runner.submit, remote, given)
            while not future.wrapped_future.done():
                if halting.wait(POLL_SECONDS):
                    future.wrapped_future.cancel()
                    raise Halted
            done = future.result()
        except (HeadToHeadError, Halted):
            raise
        except Exception as error:  # From Dask, or from Prefect or the system on the worker.
            raise Passing(f"The cluster didn't finish it ({type(error).__name__}: {error}).") from None
        assert isinstance(done, Parcel)  # For a worker's `Cancelled`, `result` raises.
        return done


@contextmanager
def connected(workspace: Workspace, scheduler: str, limit: int) -> Iterator[Cluster]:
    Remote.of(workspace.root)  # Refuses a workspace that has none.
    shutil.rmtree(_outbox(workspace), ignore_errors=True)
    with DaskTaskRunner(address=scheduler) as runner:
        try:
            client = runner.client
        except (OSError, ValueError) as error:
            raise UserError(
                f"No Dask scheduler answers at {scheduler} ({error}). Start one with `dask scheduler`, "
                "and give the address that it prints."
            ) from None
        get_run_logger().info(f"Workers now: {check_workers(client)}. A stage waits until one is free.")
        yield Cluster(workspace, runner, limit)


def _outbox(workspace: Workspace) -> Path:
    return workspace.state / "parcels"
