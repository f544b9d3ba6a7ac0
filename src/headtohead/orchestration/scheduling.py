"""The scheduler, which goes through a graph of stages, several at a time, and on past those that fail.

It decides only when a stage may start. How the stage then runs is up to a `PlaceToRun`: a terminal, a Prefect
flow, a Dask cluster or a pack on another machine.
"""

import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass, field

from headtohead.errors import HeadToHeadError, UserError
from headtohead.orchestration.graph import CLOSING, Graph, Stage, upstream
from headtohead.orchestration.processes import StageStopped

SAVE_SECONDS = 5


class PlaceToRun(ABC):
    """Where stages run."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        """The scheduler sets this to end the running stages."""

    @abstractmethod
    def has_room(self, stage: Stage, running: Collection[Stage]) -> bool:
        """Say whether the stage may start beside those that are running."""

    @abstractmethod
    def run(self, stage: Stage, force: bool) -> None:
        """Run the stage, and raise if it fails or is stopped. Each call comes in a thread of its own.

        With `force`, some of the stages before it have no result, and it is to run all the same.
        """

    def save(self) -> None:  # noqa: B027 (A place may have nothing to save.)
        """Write down the stages that have ended. This is called when none has ended for a while."""


@dataclass
class Progress:
    done: set[str] = field(default_factory=set)
    failed: dict[str, HeadToHeadError] = field(default_factory=dict)
    skipped: set[str] = field(default_factory=set)
    """The stages that didn't start, because one before them failed."""

    def failure(self) -> HeadToHeadError:
        """Return an error with a line for each reason."""
        are_mistakes = all(isinstance(error, UserError) for error in self.failed.values())
        kind = UserError if are_mistakes else HeadToHeadError
        return kind("\n".join(reasons_of(self.failed)))


def reasons_of(failed: Mapping[str, HeadToHeadError]) -> list[str]:
    """Return a sentence for each reason why these stages failed. One, such as a full disk, stops many."""
    stages_by_reason: dict[str, list[str]] = {}
    for name, error in failed.items():
        stages_by_reason.setdefault(str(error), []).append(name)
    sentences = []
    for reason, names in stages_by_reason.items():
        noun = "stage" if len(names) == 1 else "stages"
        sentences.append(f"The {noun} {', '.join(names)} failed: {reason}")
    return sentences


class Scheduler:
    def __init__(self, graph: Graph, place: PlaceToRun) -> None:
        self.graph, self.place = graph, place
        self.progress = Progress()
        self.on_failure: Callable[[Stage, HeadToHeadError], None] | None = None
        """It is told of each failure at once, while the other stages go on."""
        self._waiting: dict[str, Stage] = {}
        self._running: dict[Future[None], Stage] = {}

    def run(self, names: Iterable[str], seconds: float = math.inf) -> bool:
        """Run these stages, and return False if the seconds are spent first.

        A stage that an earlier call has run is left out, except that the closing stages sum up again.
        When the seconds are spent, or on Ctrl-C, the running stages are stopped and waited for.
        """
        chosen, progress = set(names), self.progress
        for name in chosen.intersection(CLOSING):
            progress.done.discard(name)
            progress.skipped.discard(name)
            progress.failed.pop(name, None)
        chosen -= {*progress.done, *progress.failed, *progress.skipped}
        self._waiting = {name: stage for name, stage in self.graph.items() if name in chosen}
        deadline = time.monotonic() + seconds
        self.place.stopping.clear()
        with ThreadPoolExecutor(max(len(chosen), 1)) as threads:
            try:
                while (self._waiting or self._running) and time.monotonic() < deadline:
                    while stage := next(filter(self._is_ready, self._waiting.values()), None):
                        self._start(stage, threads)
                    self._wait(min(SAVE_SECONDS, deadline - time.monotonic()))
                is_in_time = not (self._waiting or self._running)
            finally:
                self.place.stopping.set()
        for future in list(self._running):
            self._collect(future)
        return is_in_time

    def _is_ready(self, stage: Stage) -> bool:
        running = self._running.values()
        before = self._before(stage)
        if not (before.isdisjoint(self._waiting) and before.isdisjoint(one.name for one in running)):
            return False
        return self.place.has_room(stage, running)

    def _before(self, stage: Stage) -> set[str]:
        """Return the stages that this one waits for.

        A closing stage waits for all that lead to it, since those that it reads from may not be chosen.
        """
        return upstream(self.graph, stage.before) if stage.name in CLOSING else set(stage.before)

    def _start(self, stage: Stage, threads: ThreadPoolExecutor) -> None:
        del self._waiting[stage.name]
        progress, before = self.progress, self._before(stage)
        broken = before & {*progress.failed, *progress.skipped}
        if broken and not self._does_without(stage, broken):
            progress.skipped.add(stage.name)
            return
        # A failure may change none of a report's inputs, and the report should still name it.
        force = not before.issubset(progress.done)
        # Prefect keeps the current flow in the context, which a thread doesn't inherit.
        future = threads.submit(copy_context().run, self.place.run, stage, force)
        self._running[future] = stage

    def _does_without(self, stage: Stage, broken: set[str]) -> bool:
        """Say whether the stage can run although these stages before it have no result.

        `plan` needs only one of the data sets. A closing stage does without any run, but not without a stage
        that all runs share.
        """
        if stage.name == "plan":
            prepared = {name for name in stage.before if self.graph[name].kind == "prepare"}
            return broken < prepared
        return stage.name in CLOSING and all(self.graph[name].key or name in CLOSING for name in broken)

    def _wait(self, seconds: float) -> None:
        if not self._running:
            return
        ended = wait(self._running, seconds, FIRST_COMPLETED).done
        if not ended:
            self.place.save()
        for future in ended:
            self._collect(future)

    def _collect(self, future: Future[None]) -> None:
        stage = self._running.pop(future)
        try:
            future.result()
            self.progress.done.add(stage.name)
        except StageStopped:
            pass
        except HeadToHeadError as error:
            self.progress.failed[stage.name] = error
            if self.on_failure:
                self.on_failure(stage, error)
