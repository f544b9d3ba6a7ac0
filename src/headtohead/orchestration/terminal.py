"""The place for a command in a terminal, which has this machine to itself.

`python -m headtohead.orchestration.terminal` does what `dvc repro --quiet --keep-going` does in the current
folder. It is quicker, because its stages share a few processes. `make run` uses it.
"""

import os
import subprocess
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import psutil

from headtohead import startup
from headtohead.console import say
from headtohead.errors import reported
from headtohead.experiment import code
from headtohead.experiment.settings.kind import Network
from headtohead.experiment.workspace import Workspace
from headtohead.orchestration.access import FLOW_LOCK, queued
from headtohead.orchestration.graph import Stage, upstream
from headtohead.orchestration.local import AFTER_TRAINING, Local
from headtohead.orchestration.processes import terminated_like_ctrl_c
from headtohead.orchestration.scheduling import Scheduler
from headtohead.orchestration.slots import cards_for, cores, has_apples_gpu
from headtohead.orchestration.workers import Workers
from headtohead.pipeline.tiny import is_tiny

MOST_WORKERS = 4
"""Each holds the data set in its memory."""
BYTES_FOR_A_FOLD = 6e9
"""The machine's memory for each fold that is fine-tuned at a time. A base-size encoder takes about half."""

Shortcuts = Mapping[str, Callable[[], bool]]
"""By a stage's name, a quicker way to make its outputs in this process. It returns False if it can't."""


class Terminal(Local):
    """Light stages run side by side, and so do small networks. Any other stage has the machine to itself."""

    def __init__(self, workspace: Workspace, workers: Workers, shortcuts: Shortcuts) -> None:
        super().__init__(workspace, workers)
        code.look_again(workspace.state)  # The workers then find the digests stored.
        self._shortcuts = shortcuts
        self._networks = networks_at_once(workspace, workers.count)

    def execute(self, stage: Stage) -> None:
        shortcut = self._shortcuts.get(stage.name)
        if not (shortcut and shortcut()):
            super().execute(stage)

    def has_room(self, stage: Stage, running: Collection[Stage]) -> bool:
        return len(running) < min(self._at_once(one) for one in (stage, *running))

    def threads(self, stage: Stage) -> int | None:
        at_once = self._networks.get(stage.key, 1) if stage.kind == "train" else 1
        return cores() // at_once if at_once > 1 else None

    def _at_once(self, stage: Stage) -> int:
        """Return how many stages may run at a time, while this is one of them."""
        if stage.kind == "train":
            return self._networks.get(stage.key, self.workers.count)
        return self.workers.count if stage.kind in AFTER_TRAINING else 1


def networks_at_once(workspace: Workspace, most: int) -> dict[str, int]:
    """Return for each run of a network how many such runs share the cores, which is 1 for most.

    A small network does more on a core of its own than on a share of several. So the folds of `finetuned`
    go in groups of `most`, and the last group of a round, which may be smaller, gets more cores for each.
    A network's scores depend on its threads. So they follow from the settings and the machine alone, and
    never from what else happens to be running.
    """
    experiment = workspace.experiment
    hardware = experiment.params.hardware
    if is_tiny(experiment) and hardware.processes == 1:
        return {}  # They have one thread each, and count as light.
    if cards_for(hardware) or has_apples_gpu(hardware) or hardware.processes > 1:
        most = 1
    group = max(1, min(most, int(psutil.virtual_memory().total / BYTES_FOR_A_FOLD)))
    at_once = {}
    for name, run in experiment.params.runs.items():
        recipe, folds = experiment.recipe(run.method), experiment.folds(run.dataset)
        if not isinstance(recipe, Network):
            continue
        if recipe.is_small and folds:
            fold = (run.seed - 1) % folds
            first_of_its_group = fold - fold % group
            at_once[name] = min(group, folds - first_of_its_group)
        else:
            at_once[name] = 1
    return at_once


def workers_for(folder: Path, *, quiet: bool) -> Workers:
    """Return a terminal's workers. With `quiet`, they print only progress and warnings, and no results."""
    count = min(cores(), MOST_WORKERS)
    variables = {}
    if not any(name in os.environ for name in startup.THREAD_VARIABLES):
        # The cheap fits run side by side, and NumPy's threads would only get in each other's way.
        # PyTorch has threads of its own, so the one stage that embeds the texts still uses every core.
        variables["OPENBLAS_NUM_THREADS"] = str(cores() // count)
    return Workers(folder, [variables] * count, subprocess.DEVNULL if quiet else None)


@contextmanager
def scheduler_for(
    workspace: Workspace, workers: Workers, shortcuts: Shortcuts | None = None
) -> Iterator[Scheduler]:
    """Yield a scheduler of the workspace's stages. At the end, dvc.lock is written."""
    place = Terminal(workspace, workers, shortcuts or {})
    with place.repository as repository:
        yield Scheduler(repository.graph, place)


def reproduce(workspace: Workspace, up_to: str | None = None) -> None:
    """Bring the pipeline up to date, or only the stages of the kind `up_to` and all that they need."""
    with (
        terminated_like_ctrl_c(),
        queued(workspace.state / FLOW_LOCK, say),
        workers_for(workspace.root, quiet=False) as workers,
        scheduler_for(workspace, workers) as scheduler,
    ):
        last = [name for name, stage in scheduler.graph.items() if up_to in (None, stage.kind)]
        scheduler.run(upstream(scheduler.graph, last))
    if scheduler.progress.failed:
        raise scheduler.progress.failure()


if __name__ == "__main__":
    startup.no_telemetry()
    startup.quicken()
    with reported():
        reproduce(Workspace(Path.cwd()))
