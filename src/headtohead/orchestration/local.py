"""The place that runs a workspace's stages on this machine, while DVC keeps the books."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from headtohead.console import say
from headtohead.errors import HeadToHeadError, UserError, explained
from headtohead.experiment.plan import make_plan
from headtohead.experiment.workspace import Workspace, see_own_classes
from headtohead.files import write_json
from headtohead.orchestration.commands import run_command
from headtohead.orchestration.graph import Graph, Stage, upstream
from headtohead.orchestration.processes import StageStopped
from headtohead.orchestration.repository import Repository
from headtohead.orchestration.scheduling import PlaceToRun
from headtohead.orchestration.workers import Workers
from headtohead.pipeline.unprepared import leave_out

AFTER_TRAINING = ("thresholds", "evaluate")


class Local(PlaceToRun):
    """DVC says what is stale, restores what it has cached, and records what the workers make.

    So `dvc repro` has nothing to do afterwards. Use `repository` as a context manager, to write dvc.lock.
    """

    def __init__(self, workspace: Workspace, workers: Workers) -> None:
        super().__init__()
        self.workspace, self.workers = workspace, workers
        self.repository = Repository(workspace.root, self._pause)
        self.executed: list[Stage] = []
        self.restored: list[Stage] = []
        """The stages whose outputs came from DVC's cache."""

    def has_room(self, stage: Stage, running: Collection[Stage]) -> bool:
        return len(running) < self.workers.count

    def run(self, stage: Stage, force: bool) -> None:
        try:
            self.bring_up_to_date(stage, force)
        except HeadToHeadError as error:
            note_failure(self.workspace, self.repository.graph, stage, str(error))
            raise

    def bring_up_to_date(self, stage: Stage, force: bool) -> bool:
        """Run the stage, or restore its outputs from DVC's cache. Return False if it needed neither."""
        try:
            with explained():
                start = self.repository.begin(stage.name, force)
                if start == "unchanged":
                    return False
                forget_failure(self.workspace, stage)
                if start == "restored":
                    self.announce(f"Stage '{stage.name}' needs no run: DVC has its outputs.")
                    self.restored.append(stage)
                else:
                    self.execute(stage)
                    self.repository.finish(stage.name)
                    self.executed.append(stage)
                return True
        finally:
            self.repository.release(stage.name)

    def execute(self, stage: Stage) -> None:
        """Make the stage's outputs, by running its commands in a worker."""
        variables = {"DVC_ROOT": str(self.workspace.root), "DVC_STAGE": stage.name}
        self.announce(f"Running stage '{stage.name}':")
        with self.workers.taken() as worker:
            for command in stage.commands:
                self.announce(f"> {command}")
                work = partial(run_command, command, stage.folder, variables, self.threads(stage))
                worker.call(work, self.stopping.is_set, self.log)

    def threads(self, stage: Stage) -> int | None:
        """Return how many threads PyTorch may use for the stage, or None for all that its worker has."""
        return None

    def log(self, line: str) -> None:
        """Pass on a line from a worker."""
        say(line)

    def announce(self, line: str) -> None:
        """Say what is about to happen. A terminal leaves that out, as `dvc repro --quiet` does."""

    def save(self) -> None:
        with suppress(HeadToHeadError):  # The disk may be full. The last try, at the end, reports that.
            self.repository.write_lock()

    def _pause(self) -> None:
        """Wait a second for another DVC command."""
        if self.stopping.wait(1):
            raise StageStopped


def note_failure(workspace: Workspace, graph: Graph, failed: Stage, reason: str) -> None:
    """Tell the report why runs have no result, unless the stage did. One that was killed couldn't."""
    if any(note.exists() for note in _notes(workspace, failed.outputs)):
        return
    see_own_classes(workspace)
    runs = []
    if failed.kind in AFTER_TRAINING:
        runs = [failed.key]
    elif failed.planned:
        trainings = (stage for stage in graph.values() if workspace.trained(stage.key) in stage.outputs)
        runs = [stage.key for stage in trainings if failed.name in upstream(graph, [stage.name])]
    # Without a plan, or without room on the disk, the report has a reason of its own.
    with suppress(UserError, OSError):
        if failed.kind in ("download", "prepare"):
            leave_out(workspace, failed.key, reason)
        for run in runs:
            noted = {"fingerprint": make_plan(workspace, run).fingerprint, "reason": reason}
            write_json(workspace.failure(workspace.trained(run)), noted)


def forget_failure(workspace: Workspace, stage: Stage) -> None:
    """Remove the notes of the stage's earlier failure."""
    outputs = list(stage.outputs)
    if stage.kind in AFTER_TRAINING:
        outputs.append(workspace.trained(stage.key))
    for note in _notes(workspace, outputs):
        note.unlink(missing_ok=True)


def _notes(workspace: Workspace, outputs: Iterable[Path]) -> list[Path]:
    """Return the files that would say why these outputs weren't made."""
    return [workspace.failure(output) for output in outputs if output.is_relative_to(workspace.root)]
