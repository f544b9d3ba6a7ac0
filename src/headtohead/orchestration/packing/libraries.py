"""Which libraries a pack's jobs need, and wheels of them for the other machine.

Nobody knows yet which of them that machine lacks. So all travel, in the versions that are installed here,
except for the few large ones in `ON_THE_MACHINE`. `install.py` then takes only those that are lacking.
"""

import subprocess
import sys
import tomllib
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from headtohead.console import say
from headtohead.errors import UserError
from headtohead.experiment.plan import Plan, StepPlan
from headtohead.experiment.scaffold.template import TEMPLATE
from headtohead.orchestration.packing.install import requirements_of
from headtohead.scoring.tasks import get_task

PYTHONS = ("3.11", "3.12", "3.13")
"""The Pythons that libraries are fetched for, unless the user names the other machine's."""

ON_THE_MACHINE = {"torch", "numpy", "scipy", "scikit-learn", "pandas", "pyarrow"}
"""These are large, and a machine for training has builds of them that suit its hardware."""

GLIBC_MINORS = range(5, 29)
"""PyTorch needs glibc 2.28, so any machine that has it can load wheels for that or an earlier one."""

# By the names that they are imported by.
EVERY_JOB = (
    "chardet", "filelock", "joblib", "numpy", "psutil", "pydantic", "regex", "rich", "ruamel.yaml",
    "safetensors", "scipy", "sklearn",
)  # fmt: skip
NETWORKS = ("torch", "accelerate")
TRANSFORMERS = ("transformers", "sentencepiece")
WORD_VECTORS = ("gensim", "jieba")
DISTRIBUTIONS = {"sklearn": "scikit-learn"}
"""Where pip knows a library by another name."""


def imported_by(plan: Plan | StepPlan) -> set[str]:
    """Return the libraries that our code imports to carry out a plan, however late in the job it does."""
    libraries = set(EVERY_JOB)
    if plan.encoder:
        libraries.update(NETWORKS, WORD_VECTORS if plan.encoder.network else TRANSFORMERS)
    if isinstance(plan, StepPlan):
        return libraries.union(plan.settings.libraries)
    if plan.training and not plan.encoder:  # A Transformer from random weights
        libraries.update(NETWORKS, TRANSFORMERS)
    libraries.update(plan.recipe.libraries, get_task(plan.task).libraries)
    return libraries


def as_required(libraries: Iterable[str]) -> list[str]:
    """Return each library's requirement, with the versions that headtohead itself asks for."""
    project = tomllib.loads((TEMPLATE / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = {canonicalize_name(Requirement(line).name): line for line in project["dependencies"]}
    return [declared[canonicalize_name(DISTRIBUTIONS.get(name, name))] for name in sorted(libraries)]


def fetch_wheels(requirements: Sequence[str], python: str, arch: str, folder: Path) -> None:
    """Put wheels of the libraries, and of all that they need, in `folder`. The other machine runs Linux."""
    linux = {
        "python_version": python,
        "python_full_version": f"{python}.0",
        "os_name": "posix",
        "sys_platform": "linux",
        "platform_system": "Linux",
        "platform_machine": arch,
    }
    have = {canonicalize_name(wheel.name.partition("-")[0]) for wheel in folder.glob("*-none-any.whl")}
    pure, compiled = [], []
    for name, distribution in _with_their_needs(requirements, linux).items():
        if "-none-any" not in (distribution.read_text("WHEEL") or ""):
            compiled.append(f"{name}=={distribution.version}")
        elif name not in have:
            pure.append(f"{name}=={distribution.version}")
    say(f"Fetching libraries for Python {python} on {arch}.")
    if pure:
        # This also builds the wheel of a library that is published only as source, as jieba is.
        _pip("wheel", "--wheel-dir", str(folder), *pure)
    if compiled:
        platforms = [f"manylinux_2_{minor}_{arch}" for minor in GLIBC_MINORS] + [f"manylinux2014_{arch}"]
        target = [f"--python-version={python}", *(f"--platform={platform}" for platform in platforms)]
        _pip("download", "--dest", str(folder), "--only-binary=:all:", *target, *compiled)


def _with_their_needs(
    requirements: Sequence[str], target: dict[str, str]
) -> dict[str, metadata.Distribution]:
    """Return the installed libraries that must travel: those required, and all that they need there."""
    waiting = [Requirement(line) for line in requirements]
    pinned = {canonicalize_name(one.name) for one in waiting if str(one.specifier).startswith("==")}
    found: dict[str, metadata.Distribution] = {}
    while waiting:
        requirement = waiting.pop()
        name = canonicalize_name(requirement.name)
        if name in found or name in ON_THE_MACHINE - pinned:
            continue
        # One that only Linux needs may not be installed here. If it is lacking there too, run.py says so.
        if distribution := next(iter(metadata.distributions(name=name)), None):
            found[name] = distribution
            waiting += requirements_of(distribution, requirement.extras, target)
    return found


def _pip(*words: str) -> None:
    command = [sys.executable, "-m", "pip", *words, "--no-deps", "--quiet", "--disable-pip-version-check"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise UserError(last_line.removeprefix("ERROR: ").rstrip(".") + ".")
