"""Going through DVC's graph, several stages at a time, and on past those that fail."""

from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Protocol

from headtohead.errors import HeadToHeadError
from headtohead.orchestration.graph import Graph, Stage, Staleness, upstream
from headtohead.orchestration.selection import CLOSING


class Crew(Protocol):
    """What does the stages' work."""

    def has_room(self, stage: Stage, running: Collection[Stage]) -> bool: ...

    def run(self, stage: Stage, force: bool) -> None:
        """Called in a thread of its own. Raises if the stage fails."""

    def pass_over(self, stage: Stage) -> None:
        """The stage is up to date."""


@dataclass
class Tally:
    through: set[str] = field(default_factory=set)
    failed: dict[str, HeadToHeadError] = field(default_factory=dict)
    skipped: set[str] = field(default_factory=set)
    """Because a stage before them failed."""


class Walk:
    def __init__(self, graph: Graph, chosen: set[str], staleness: Staleness, crew: Crew) -> None:
        self.graph, self.staleness, self.crew = graph, staleness, crew
        self.waiting = {name: stage for name, stage in graph.items() if name in chosen}
        self.running: dict[Future[None], Stage] = {}
        self.tally = Tally()

    def to_the_end(self, halt: Callable[[], None]) -> Tally:
        """If it is interrupted, it calls `halt`, and then waits for the running stages to end."""
        with ThreadPoolExecutor(len(self.graph) or 1) as pool:
            try:
                while self.waiting or self.running:
                    while stage := self._next():
                        self._take(stage, pool)
                    for future in wait(self.running, return_when=FIRST_COMPLETED).done:
                        self._settle(self.running.pop(future), future)
            except BaseException:
                halt()
                raise
        return self.tally

    def _next(self) -> Stage | None:
        """First those that always run, so that one question to DVC serves all that follow them."""
        return next(
            filter(self._is_ready, sorted(self.waiting.values(), key=lambda one: not one.always)), None
        )

    def _is_ready(self, stage: Stage) -> bool:
        running = self.running.values()
        if not self.crew.has_room(stage, running):
            return False
        before = self._before(stage)
        return before.isdisjoint(self.waiting) and before.isdisjoint(one.name for one in running)

    def _before(self, stage: Stage) -> set[str]:
        """A closing stage may read from stages that were left out, and through those from others."""
        return upstream(self.graph, stage.before) if stage.name in CLOSING else set(stage.before)

    def _take(self, stage: Stage, pool: ThreadPoolExecutor) -> None:
        del self.waiting[stage.name]
        tally, closing, before = self.tally, stage.name in CLOSING, self._before(stage)
        broken = before & {*tally.failed, *tally.skipped}
        if broken and not (closing and all(self.graph[one].key or one in CLOSING for one in broken)):
            tally.skipped.add(stage.name)
        # A failure may change none of a report's inputs, and the report should still name it.
        elif broken or self.staleness.of(stage, self.waiting):
            force = not before <= tally.through
            self.running[pool.submit(copy_context().run, self.crew.run, stage, force)] = stage
        else:
            self.crew.pass_over(stage)
            tally.through.add(stage.name)

    def _settle(self, stage: Stage, future: Future[None]) -> None:
        self.staleness.doubt(one.name for one in self.waiting.values() if stage.name in one.before)
        try:
            future.result()
            self.tally.through.add(stage.name)
        except HeadToHeadError as error:
            self.tally.failed[stage.name] = error
