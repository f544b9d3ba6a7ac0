"""DVC's stages as plain data."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

PLANS = Path(".headtohead/plan")
CLOSING = ("best", "report", "track")
"""The stages that sum up whichever runs are done, and so can do without the others."""


@dataclass(frozen=True)
class Stage:
    name: str
    before: tuple[str, ...] = ()
    """The stages that it reads from."""
    inputs: tuple[Path, ...] = ()
    outputs: tuple[Path, ...] = ()
    commands: tuple[str, ...] = ()
    folder: Path = Path()
    """Where the commands run."""
    always: bool = False
    """Whether it runs every time, as `always_changed` in dvc.yaml asks."""
    cached: bool = False
    """Whether DVC keeps any of its outputs in the cache."""
    planned: bool = False
    """Whether a plan describes its work in full and DVC can restore it, so that another machine can do it."""

    @property
    def kind(self) -> str:
        """Its entry in dvc.yaml, such as `train` for `train@RUN`."""
        return self.name.partition("@")[0]

    @property
    def key(self) -> str:
        """The data set, step or run for which a `foreach` made it."""
        return self.name.partition("@")[2]


Graph = dict[str, Stage]
"""Stages by their names. Each comes after all that it reads from."""


def in_order(stages: dict[str, Stage], names: Iterable[str]) -> Graph:
    """Return the graph of the named stages and of all that lead to them."""
    ordered: Graph = {}

    def visit(name: str) -> None:
        if name not in ordered:
            for earlier in stages[name].before:
                visit(earlier)
            ordered[name] = stages[name]

    for name in names:
        visit(name)
    return ordered


def upstream(graph: Graph, names: Iterable[str]) -> set[str]:
    """Return these names, and those of all the stages that lead to them."""
    return set(in_order(graph, names))
