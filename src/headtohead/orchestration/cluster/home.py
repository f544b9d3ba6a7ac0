"""Send a stage's inputs from the workspace to the DVC remote, and bring its outputs back."""

import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from headtohead.class_sources import names_a_class
from headtohead.errors import UserError
from headtohead.experiment.plan import fetched_encoders
from headtohead.experiment.workspace import Workspace
from headtohead.orchestration.cluster.errand import Errand
from headtohead.orchestration.cluster.storage import Files, Remote, Storage
from headtohead.orchestration.graph import PLANS, Graph, Stage

UNDECLARED = (
    *("params.yaml", "methods.yaml", "*.py", "*/*.py"),
    *("encoders/encoders.json", "data/prepared/*/dataset.json", "ties/*.json"),
)
"""What a stage reads to make its plan again. DVC knows these only through the plan."""


def send(root: Path, stage: Stage, graph: Graph) -> Errand:
    """Put the stage's inputs in the remote, and return what a worker must be told."""
    remote = Remote.of(root)
    paths = {
        *stage.inputs,
        *_made_before(stage, graph),
        *_named_in_plan(root, stage),
        *_settings_and_code(root),
    }
    return Errand(
        stage=stage.name,
        commands=list(stage.commands),
        folder=os.path.relpath(stage.folder, root),
        outputs=[os.path.relpath(output, root) for output in stage.outputs],
        remote=remote,
        given=Storage(remote.name, root).put(root, (one for one in paths if one.is_relative_to(root))),
    )


def receive(root: Path, errand: Errand, made: Files, scratch: Path) -> None:
    """Fetch all the outputs, and only then move them in."""
    arrived = scratch / "arrived"
    try:
        Storage(errand.remote.name, root).get(made, arrived, scratch / "objects")
        for output in errand.outputs:
            if (arrived / output).exists():
                (root / output).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(arrived / output, root / output)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _made_before(stage: Stage, graph: Graph) -> Iterator[Path]:
    """Yield the outputs that the stage's inputs were made from, back to the prepared data."""
    for name in stage.before:
        earlier = graph[name]
        if not earlier.always:
            yield from earlier.outputs
            yield from _made_before(earlier, graph)


def _named_in_plan(root: Path, stage: Stage) -> Iterator[Path]:
    """Yield what the stage's plan names: its encoder, files with a checksum, and the user's classes."""
    encoders = {name: one.folder for name, one in fetched_encoders(Workspace(root)).items() if one.folder}
    places: list[str] = []
    packages: set[str] = set()

    def look(part: dict[str, Any]) -> None:
        classes = (one for one in part.values() if isinstance(one, str) and names_a_class(one))
        packages.update(one.partition(":")[0].partition(".")[0] for one in classes)
        if part.keys() == {"path", "sha256"}:
            places.append(part["path"])
        elif "digest" in part and str(part.get("name")) in encoders:
            places.append(encoders[part["name"]])

    for plan in stage.inputs:
        if root / PLANS in plan.parents and plan.is_file():
            json.loads(plan.read_bytes(), object_hook=look)
    for package in packages:  # It needs no __init__.py.
        yield from (root / package).rglob("*.py")
    for place in (Path(os.path.normpath(one)) for one in places):
        if place.parts[:1] == ("..",):
            raise UserError(
                f"{place} lies outside the workspace, so a worker wouldn't find it. "
                "Move it in, or name it by an absolute path at which every worker has it."
            )
        if not place.is_absolute():
            yield root / place


def _settings_and_code(root: Path) -> Iterator[Path]:
    for pattern in UNDECLARED:
        yield from root.glob(pattern)
    for package in root.glob("*/__init__.py"):
        yield from package.parent.rglob("*.py")
