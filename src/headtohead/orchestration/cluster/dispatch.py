"""The place that hands a flow's trainings to a Dask cluster, through prefect-dask."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from pathlib import Path

from distributed import Client
from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.settings import get_current_settings
from prefect_dask import DaskTaskRunner

from headtohead.errors import HeadToHeadError, UserError
from headtohead.experiment.workspace import Workspace
from headtohead.files import digest
from headtohead.orchestration.cluster import home
from headtohead.orchestration.cluster.errand import Errand
from headtohead.orchestration.cluster.storage import Files, Remote
from headtohead.orchestration.cluster.worker import work
from headtohead.orchestration.graph import Stage
from headtohead.orchestration.processes import POLL_SECONDS, StageStopped, Transient
from headtohead.orchestration.tasks import InFlow
from headtohead.orchestration.workers import Workers
from headtohead.version import __version__

MOST_AT_ONCE = 256
"""The default limit. It is more than there are workers, so that an adaptive cluster sees the demand."""


class OnCluster(InFlow):
    """Stages that have a plan go to the cluster, and the others run at home."""

    def __init__(self, workspace: Workspace, workers: Workers, dask: DaskTaskRunner, limit: int) -> None:
        super().__init__(workspace, workers)
        self._dask, self._limit = dask, limit or MOST_AT_ONCE
        # A worker is sent its caller's context, and that of a stage's own task can't be pickled.
        self._flow = copy_context()

    def has_room(self, stage: Stage, running: Collection[Stage]) -> bool:
        alike = [one for one in running if one.planned == stage.planned]
        return len(alike) < (self._limit if stage.planned else self.workers.count)

    def execute(self, stage: Stage) -> None:
        if not stage.planned:
            return super().execute(stage)
        root = self.workspace.root
        with self.workers.taken():  # Or hundreds of folds would each find the encoder missing, and upload it.
            if self.stopping.is_set():
                raise StageStopped
            errand = home.send(root, stage, self.repository.graph)
        self.announce(f"Sent to the cluster. Its log is that of `{stage.name} on a worker`.")
        scratch = digest([str(root), stage.name])
        home.receive(root, errand, self._on_worker(errand, scratch), _inbox(self.workspace) / scratch)

    def _on_worker(self, errand: Errand, scratch: str) -> Files:
        """Have a worker do the errand in a folder named `scratch`, and return the files that it made."""
        remote = task(
            name="on a worker",
            task_run_name="{errand.stage} on a worker",
            cache_policy=NO_CACHE,
            persist_result=False,
        )(work)
        given = {"errand": errand, "hardware": self.workspace.experiment.params.hardware, "scratch": scratch}
        try:
            future = self._flow.copy().run(self._dask.submit, remote, given)
            while not future.wrapped_future.done():
                if self.stopping.wait(POLL_SECONDS):
                    future.wrapped_future.cancel()
                    raise StageStopped
            made = future.result()
        except (HeadToHeadError, StageStopped):
            raise
        except Exception as error:  # It comes from Dask, or from Prefect or the system on the worker.
            raise Transient(f"The cluster didn't finish it ({type(error).__name__}: {error}).") from None
        assert isinstance(made, dict)  # If the worker's task was cancelled, `result` has raised.
        return made


@contextmanager
def connected(workspace: Workspace, scheduler: str) -> Iterator[DaskTaskRunner]:
    """Connect to a Dask scheduler, once it is clear that its workers can do this workspace's stages."""
    Remote.of(workspace.root)  # This refuses a workspace that has none.
    shutil.rmtree(_inbox(workspace), ignore_errors=True)
    with DaskTaskRunner(address=scheduler) as runner:
        try:
            client = runner.client
        except (OSError, ValueError) as error:
            raise UserError(
                f"No Dask scheduler answers at {scheduler} ({error}). Start one with `dask scheduler`, "
                "and give the address that it prints."
            ) from None
        get_run_logger().info(f"Workers now: {_check_workers(client)}. A stage waits until one is free.")
        yield runner


def _inbox(workspace: Workspace) -> Path:
    return workspace.state / "inbox"


def _check_workers(client: Client) -> int:
    """Check that each worker has what it needs, and return their number. Later ones go unchecked."""
    api, wanted = get_current_settings().api.url, __version__

    # Nested, so that it travels by value to a worker that can't import this module.
    def trouble() -> str | None:
        try:
            import httpx
            import prefect_dask  # noqa: F401

            from headtohead import version
        except ImportError as error:
            return f"lacks {error.name}. Install headtohead {wanted} and prefect-dask there."
        if version.__version__ != wanted:
            return f"has headtohead {version.__version__}, and this machine {wanted}. Install the same."
        try:
            # Any answer will do, a refusal too: the tasks bring the credentials and the TLS settings.
            httpx.get(f"{api}/health", timeout=20, trust_env="//127.0.0.1:" not in str(api))
        except httpx.TransportError as error:
            if "CERTIFICATE" not in str(error):
                return (
                    f"can't reach Prefect at {api}, where it sends its logs. "
                    "Set PREFECT_API_URL to a server that every machine can reach."
                )
        return None

    answers = client.run(trouble, on_error="ignore")
    for worker, problem in answers.items():
        if problem:
            raise UserError(f"The Dask worker at {worker} {problem}")
    return len(answers)
