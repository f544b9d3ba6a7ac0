"""What runs inside a Dask worker."""

import shutil
import subprocess
import threading
from functools import cache, partial
from pathlib import Path

from distributed import Status, get_worker
from filelock import FileLock
from prefect import State, get_run_logger
from prefect.states import Cancelled

from headtohead import startup
from headtohead.experiment.settings.training import Hardware
from headtohead.orchestration.cluster.errand import Errand, carry_out
from headtohead.orchestration.cluster.storage import Files
from headtohead.orchestration.processes import StageStopped
from headtohead.orchestration.slots import share_out
from headtohead.orchestration.tasks import hide_our_tracebacks
from headtohead.orchestration.workers import Workers

_making_processes = threading.Lock()


def work(errand: Errand, hardware: Hardware, scratch: str) -> Files | State[None]:
    """Do an errand in the folder `scratch`, and return the files that it made."""
    startup.no_telemetry()
    hide_our_tracebacks()
    worker, log = get_worker(), get_run_logger().info
    task = worker.state.tasks[worker.get_current_task()]
    own = Path(worker.local_directory)
    # This lies beside the worker's own folder, which goes with it, so that a successor finds the checkpoints.
    folder = own.parent / "headtohead" / scratch
    with _making_processes:
        processes = _processes(own, hardware.model_dump_json(), worker.state.nthreads)

    def unwanted() -> bool:
        """Say whether the task was cancelled, or the worker is closing. Dask itself can't stop a thread."""
        return task.state == "cancelled" or worker.status in (Status.closing, Status.closed)

    # The lock waits for an earlier try that is still saving.
    with processes.taken() as process, FileLock(folder.with_suffix(".lock")):
        log(f"On the worker {worker.name}, in {folder}.")
        try:
            made = process.call(
                partial(carry_out, errand, folder / "workspace", own / "objects"), unwanted, log
            )
        except StageStopped:
            return Cancelled()
        finally:
            process.close()  # The next errand may come from another workspace, with other classes of its own.
        shutil.rmtree(folder)
    return made


@cache
def _processes(folder: Path, hardware: str, threads: int) -> Workers:
    """Return a process for each of the Dask worker's threads, with its share of the cores and GPUs."""
    return Workers(folder, share_out(Hardware.model_validate_json(hardware), threads), subprocess.PIPE)
