"""On the other machine: do a pack's jobs side by side, and write each result as soon as it is there."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path

from headtohead import startup
from headtohead.console import say, warn
from headtohead.errors import HeadToHeadError, UserError, explained
from headtohead.files import read_json, replacing_folder
from headtohead.orchestration.processes import SIGNALLED
from headtohead.orchestration.slots import cores
from headtohead.packing.jobs import MANIFEST, Job, Manifest, plans_of
from headtohead.packing.results import keep, opened, write_result
from headtohead.pipeline.refit import on_all_rows, refit
from headtohead.pipeline.steps import run_step
from headtohead.pipeline.train import train
from headtohead.workspace import Workspace


def work(pack: Path, results: Path, processes: int) -> bool:
    """Do the jobs, and say whether all are done. One that fails stops only those that need it."""
    manifest = Manifest.model_validate(read_json(pack / MANIFEST))
    root, jobs = pack / manifest.workspace, manifest.jobs
    undone = [job for job in jobs if not (_result(results, job).exists() and (root / job.folder).exists())]
    if not undone:
        say("Every job of this pack was done earlier.")
    waiting = list(undone)
    running: dict[Future[str | None], Job] = {}
    started = time.monotonic()
    os.environ.setdefault("OMP_NUM_THREADS", str(max(cores() // processes, 1)))
    with _pool(processes) as pool:
        while True:
            ready = [job for job in waiting if not any(map(job.waits_for, undone))]
            for job in ready[: processes - len(running)]:
                waiting.remove(job)
                running[pool.submit(_attempt, root, job, _result(results, job))] = job
            if not running:
                break
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job = running.pop(future)
                if isinstance(future.exception(), BrokenExecutor):
                    raise HeadToHeadError(
                        "A process was ended, as happens when memory runs out. "
                        "The same command goes on from here; try it with fewer --jobs."
                    )
                if failure := future.result():
                    warn(f"{job.name} failed: {failure}")
                    continue
                undone.remove(job)
                minutes = (time.monotonic() - started) / 60
                say(f"{job.name} is done: {len(jobs) - len(undone)} of {len(jobs)}, after {minutes:.1f} min.")
    return not undone


def _result(results: Path, job: Job) -> Path:
    return results / f"{job.stage}-{job.name}.tar.gz"


@contextmanager
def _pool(processes: int) -> Iterator[ProcessPoolExecutor]:
    """Yield workers that live on from job to job. Starting PyTorch on a GPU takes as long as a small run."""
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _start) as pool:
        try:
            yield pool
        except KeyboardInterrupt:
            for worker in multiprocessing.active_children():
                worker.terminate()  # It saves first. The pool itself would wait for the whole training.
            raise


def _start() -> None:
    """Set a worker up so that it saves its training and ends when `run.py` is killed."""

    def follow() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

    startup.quicken()
    threading.Thread(target=follow, daemon=True).start()


def _attempt(root: Path, job: Job, result: Path) -> str | None:
    """Do a job, and return None, or why it failed.

    The reason is a string, because an exception that can't be unpickled would end every other job too.
    """
    try:
        with explained():
            _do(root, job, result)
    except HeadToHeadError as error:
        if error.exit_code > SIGNALLED:
            os._exit(error.exit_code)  # Any gentler way out would leave the worker waiting for a job.
        return str(error)
    except (Exception, SystemExit) as error:
        return repr(error)
    return None


def _do(root: Path, job: Job, result: Path) -> None:
    workspace, output = Workspace(root), root / job.folder
    if result.exists():
        # The results have outlived the unpacked pack, as on Colab. The stage takes this one up if it fits.
        with suppress(UserError), opened(workspace, result) as folder:
            keep(workspace, folder)
    if job.stage == "train":
        train(workspace, job.name)
    elif job.stage == "refit":
        with replacing_folder(output) as folder:
            refit(workspace, job.name, on_all_rows(workspace, job.name, job.chosen), folder)
    else:
        run_step(workspace, job.stage, job.name)
    name = plans_of(workspace, job)[0].fingerprint if job.is_step else job.result_name
    write_result(output, name, result)
    gc.collect()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()
