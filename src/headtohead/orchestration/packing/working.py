"""On the other machine: do a pack's jobs side by side, and write each result as soon as it is there."""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path

from headtohead.console import say, warn
from headtohead.errors import HeadToHeadError, UserError
from headtohead.experiment.workspace import Workspace, see_own_classes
from headtohead.files import read_json, replacing_folder
from headtohead.orchestration.graph import Stage
from headtohead.orchestration.packing.jobs import MANIFEST, Manifest, PackJob, plans_of
from headtohead.orchestration.packing.results import keep, opened, write_result
from headtohead.orchestration.processes import Transient, terminated_like_ctrl_c
from headtohead.orchestration.scheduling import PlaceToRun, Scheduler
from headtohead.orchestration.slots import cores
from headtohead.orchestration.workers import Workers
from headtohead.pipeline.refit import on_all_rows, refit
from headtohead.pipeline.steps import run_step
from headtohead.pipeline.train import train


def work(pack: Path, results: Path, processes: int) -> bool:
    """Do the jobs, and say whether all are done. One that fails stops only those that need it."""
    manifest = Manifest.model_validate(read_json(pack / MANIFEST))
    threads = os.environ.get("OMP_NUM_THREADS") or str(max(cores() // processes, 1))
    with terminated_like_ctrl_c(), Workers(pack, [{"OMP_NUM_THREADS": threads}] * processes) as workers:
        place = InPack(pack / manifest.workspace, manifest.jobs, results, workers)
        if not place.undone:
            say("Every job of this pack was done earlier.")
        scheduler = Scheduler(place.graph(), place)
        scheduler.run(place.undone)
    return not scheduler.progress.failed


class InPack(PlaceToRun):
    """Runs jobs with no DVC. A job is done if its output and the file of its result are there."""

    def __init__(self, root: Path, jobs: list[PackJob], results: Path, workers: Workers) -> None:
        super().__init__()
        self._root, self._results, self._workers = root, results, workers
        self._total, self._started = len(jobs), time.monotonic()
        self.undone = {
            f"{job.stage}@{job.name}": job
            for job in jobs
            if not (self._result(job).exists() and (root / job.folder).exists())
        }
        """The jobs that are left, by the names of their stages."""

    def graph(self) -> dict[str, Stage]:
        return {
            name: Stage(
                name, before=tuple(other for other in self.undone if job.waits_for(self.undone[other]))
            )
            for name, job in self.undone.items()
        }

    def has_room(self, stage: Stage, running: Collection[Stage]) -> bool:
        return len(running) < self._workers.count

    def run(self, stage: Stage, force: bool) -> None:
        job = self.undone[stage.name]
        try:
            with self._workers.taken() as worker:
                worker.call(partial(_do, self._root, job, self._result(job)), self.stopping.is_set)
        except HeadToHeadError as error:
            advice = " Run this again, with fewer --jobs." if isinstance(error, Transient) else ""
            warn(f"{job.name} failed: {error}{advice}")
            raise
        del self.undone[stage.name]
        done, minutes = self._total - len(self.undone), (time.monotonic() - self._started) / 60
        say(f"{job.name} is done: {done} of {self._total}, after {minutes:.1f} min.")

    def _result(self, job: PackJob) -> Path:
        return self._results / f"{job.stage}-{job.name}.tar.gz"


def _do(root: Path, job: PackJob, result: Path) -> None:
    """Do a job, and write the file of its result. This runs in a worker."""
    workspace, output = Workspace(root), root / job.folder
    see_own_classes(workspace)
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
