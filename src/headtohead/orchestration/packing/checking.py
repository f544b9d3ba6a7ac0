"""On the other machine: find out, before anything trains, whether every job has what it needs."""

import shutil
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

from headtohead.console import say, warn
from headtohead.errors import UserError
from headtohead.experiment.plan import Plan, require_as_planned
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_json
from headtohead.orchestration.packing.jobs import MANIFEST, Manifest, PackJob, plans_of
from headtohead.pipeline.planning import disk_needed


def check(pack: Path, results: Path) -> None:
    """Raise an error that lists all that is wrong. `install.py` has checked the libraries' versions."""
    manifest = Manifest.model_validate(read_json(pack / MANIFEST))
    workspace = Workspace(pack / manifest.workspace)
    if missing := [name for name in manifest.files if not (pack / name).exists()]:
        _refuse([f"{pack / name} is missing. Unpack the pack again." for name in missing])
    # Comparing an estimator with its plan also puts its folder on `sys.path`, so the imports come second.
    problems = _changed(workspace, manifest.jobs)
    problems += _not_importable(manifest.modules)
    problems += _not_writable([workspace.root, results])
    if problems:
        _refuse(problems)
    _warn_of_a_full_disk(workspace, manifest.jobs)
    device = _device(workspace) if "torch" in manifest.modules else "the CPU"
    say(f"This machine has all that the pack needs. It will train on {device}.")


def _refuse(problems: list[str]) -> None:
    listed = "".join(f"\n    {problem}" for problem in problems)
    raise UserError(f"Nothing was trained, because of this:\n{listed}")


def _changed(workspace: Workspace, jobs: list[PackJob]) -> list[str]:
    """Find the jobs whose code or files aren't as planned. `merge` would refuse their results."""
    changed = []
    for job in jobs:
        try:
            for plan in plans_of(workspace, job):
                require_as_planned(workspace, job.name, plan)
        except UserError:
            changed.append(job.name)
    if not changed:
        return []
    return [
        f"The settings, code or files of {', '.join(changed)} are not those that were packed. "
        "Unpack the pack again, or make your change at home and pack again."
    ]


def _not_importable(modules: list[str]) -> list[str]:
    problems = []
    for module in modules:
        try:
            with warnings.catch_warnings(action="ignore"):
                import_module(module)
        except Exception as error:  # A broken library, or the user's own code, may raise anything.
            problems.append(f"{module} can't be imported: {type(error).__name__}: {error}")
    return problems


def _not_writable(folders: list[Path]) -> list[str]:
    problems = []
    for folder in folders:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            problems.append(f"Nothing can be written in {folder}: {error.strerror}.")
    return problems


def _warn_of_a_full_disk(workspace: Workspace, jobs: list[PackJob]) -> None:
    undone = [job for job in jobs if not job.is_step and not (workspace.root / job.folder).exists()]
    plans = [plan for job in undone for plan in plans_of(workspace, job) if isinstance(plan, Plan)]
    kept, checkpoints = disk_needed(workspace, plans)
    needed = 2 * kept + checkpoints  # What is kept lies in the workspace, and again in its result's file.
    free = shutil.disk_usage(workspace.root).free
    if free < needed:
        warn(f"The jobs need about {needed / 1e9:.1f} GB of disk, and only {free / 1e9:.1f} GB is free.")


def _device(workspace: Workspace) -> str:
    """Return the name of the device that the settings pick here. Warn if that is only the CPU."""
    import torch

    from headtohead.nn.training.machine import pick_device

    asked = workspace.experiment.params.hardware.device
    kind = pick_device(asked)
    if kind == "cuda":
        return torch.cuda.get_device_name()
    if kind == "mps":
        return "Apple MPS"
    if asked == "cpu":
        warn(f"No GPU is used, because `hardware.device` is cpu in {workspace.root / 'params.yaml'}.")
    else:
        warn(f"PyTorch {torch.__version__} finds no GPU that it can use here.")
    return "the CPU"
