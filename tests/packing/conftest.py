"""A stand-in for the other machine, and a way to send work there."""

import json
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from headtohead.orchestration.packing.install import requirements_of


def python_with(requirements, folder):
    """Make an environment that has only these libraries and what they need, as links to ours."""
    venv.create(folder, symlinks=True)
    site = next(folder.glob("lib/*/site-packages"))
    waiting, seen = [Requirement(line) for line in requirements], set()
    while waiting:
        requirement = waiting.pop()
        if canonicalize_name(requirement.name) in seen:
            continue
        seen.add(canonicalize_name(requirement.name))
        distribution = metadata.distribution(requirement.name)
        waiting += requirements_of(distribution, requirement.extras)
        record = distribution.read_text("RECORD").splitlines()
        for top in {line.partition(",")[0].partition("/")[0] for line in record} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(Path(distribution.locate_file(top)))
    return folder / "bin/python"


@pytest.fixture
def run_bare(run):
    """`run_bare(away)` runs an unpacked pack in a Python that has only the libraries which it asks for."""

    def run_bare(away, *options, without=(), ok=True):
        required = json.loads((away / "pack/jobs.json").read_bytes())["requirements"]
        kept = [line for line in required if Requirement(line).name not in without]
        python = python_with(kept, away / f"python-without-{'-'.join(without)}")
        return run(away, python, "pack/run.py", *options, env={"PYTHONPATH": ""}, ok=ok)

    return run_bare


@pytest.fixture
def send(run):
    """`send(home, away)` packs a workspace, unpacks it in `away`, and gives what `pack` said."""

    def send(home, away, *options, env=None):
        said = run(home, "headtohead", "pack", away, *(options or ["--no-libraries"]), env=env)
        run(away, "sh", "-c", "cat pack.tar.gz.* | tar xz")
        return said

    return send
