"""Gather what goes into a pack: our code, the jobs' inputs, and the user's own code and files."""

import os
from collections.abc import Iterator
from pathlib import Path

import packaging

from headtohead.class_sources import is_installed
from headtohead.errors import UserError
from headtohead.experiment.plan import Plan, StepPlan, encoder_place, fetched_encoders
from headtohead.experiment.settings.wiring import all_steps
from headtohead.experiment.workspace import Workspace
from headtohead.files import write_json
from headtohead.orchestration.packing import libraries, own_code
from headtohead.orchestration.packing.install import UNPACKED
from headtohead.orchestration.packing.jobs import Manifest, PackJob, plans_of

HERE = Path(__file__).parent

Contents = dict[str, Path]
"""Files and folders, by their places in the pack."""


def gather(workspace: Workspace, jobs: list[PackJob], scratch: Path) -> tuple[Contents, Manifest]:
    """Return the contents and the manifest of a pack for these jobs. New files are written in `scratch`."""
    root = workspace.root
    plans = [plan for job in jobs for plan in plans_of(workspace, job)]
    # Every job reads the whole of the settings, and so imports each kind of the user's own.
    own_kinds = (name.partition(":")[0] for name in workspace.experiment.own_classes)
    named = sorted({*own_kinds, *(module for plan in plans for module in own_code.modules_named(plan))})
    own = own_code.behind(named)
    contents = {
        "run.py": HERE / "run.py",
        "install.py": HERE / "install.py",
        "site/headtohead": HERE.parents[1],
        "site/packaging": Path(packaging.__file__).parent,
    }

    inputs = {_normalised(path) for job in jobs for path in _inputs(workspace, job, jobs)}
    import_folders = {root, *_import_folders(workspace, plans)}
    for source, folder in own.sources.items():
        if _normalised(folder) in import_folders:
            inputs.add(_normalised(source))
        else:
            site = UNPACKED if is_installed(source) else "site"
            contents[f"{site}/{source.relative_to(folder)}"] = source

    # Settings name files from the workspace, as in ../answers.csv. So the pack mirrors the nearest folder
    # that holds them all, and those names stay true.
    mirrored = Path(os.path.commonpath([root, *inputs]))

    def place(path: Path) -> str:
        return Path("workspace", path.relative_to(mirrored)).as_posix()

    contents |= {place(path): path for path in sorted(inputs)}
    contents[place(workspace.encoders / "encoders.json")] = _encoders_from_the_root(workspace, scratch)

    imported = {library for plan in plans for library in libraries.imported_by(plan)}
    manifest = Manifest(
        jobs=jobs,
        workspace=place(root),
        files=list(contents),
        requirements=[*libraries.as_required(imported), *sorted(own.libraries)],
        modules=[*sorted(imported), *sorted(_our_modules(plans)), *named],
    )
    return contents, manifest


def _normalised(path: Path) -> Path:
    """Return the path without any `..`. Symbolic links stay, since the settings name files through them."""
    return Path(os.path.normpath(path))


def _inputs(workspace: Workspace, job: PackJob, jobs: list[PackJob]) -> Iterator[Path]:
    """Yield the files and folders that a job reads, other than what the other `jobs` make."""
    root, experiment = workspace.root, workspace.experiment
    yield from (root / "params.yaml", root / "methods.yaml", workspace.state / "plan", *root.glob("*.py"))
    run = all_steps(experiment)[job.stage][job.name].run if job.is_step else experiment.params.runs[job.name]
    yield workspace.prepared(run.dataset)
    if not any(map(job.waits_for, jobs)):
        yield root / job.needs

    plans = plans_of(workspace, job)
    for plan in plans:
        for encoder in plan.encoders:
            if place := encoder_place(workspace, encoder):
                yield place
        if isinstance(plan, StepPlan):
            yield from (_from_the_root(workspace, file.path) for file in plan.files.values())
        else:
            yield from (
                _from_the_root(workspace, path) for path in plan.recipe.input_files(workspace, run.dataset)
            )
    if job.is_step and (merged := workspace.finished(plans[0].fingerprint)).exists():
        yield merged  # An earlier pack did this step, so it needn't be done again.
    if job.stage == "refit":
        for name in (job.name, experiment.parent_run(job.name)):
            if name:
                yield workspace.trained(name) / "training.json"


def _import_folders(workspace: Workspace, plans: list[Plan | StepPlan]) -> list[Path]:
    recipes = [plan.recipe for plan in plans if isinstance(plan, Plan)]
    return [_from_the_root(workspace, folder) for one in recipes for folder in one.imports.values()]


def _from_the_root(workspace: Workspace, path: str) -> Path:
    """Return a file that a plan names. An absolute name is part of the plan, and would be wrong elsewhere."""
    if Path(path).is_absolute():
        relative = os.path.relpath(path, workspace.root)
        raise UserError(
            f"methods.yaml names {path} by a path that the other machine won't have. Write it as {relative}."
        )
    return _normalised(workspace.root / path)


def _encoders_from_the_root(workspace: Workspace, scratch: Path) -> Path:
    """Write the list of encoders anew, with each one's folder named from the workspace."""
    listed = {}
    for name, fetched in fetched_encoders(workspace).items():
        if fetched.folder:
            fetched.folder = os.path.relpath(workspace.root / fetched.folder, workspace.root)
        listed[name] = fetched.model_dump()
    write_json(scratch / "encoders.json", {"encoders": listed})
    return scratch / "encoders.json"


def _our_modules(plans: list[Plan | StepPlan]) -> set[str]:
    """Return the modules that carry out these plans."""
    modules = set()
    for plan in plans:
        if isinstance(plan, StepPlan):
            modules.add(plan.settings.maker.module)
        elif trainer := plan.recipe.for_task(plan.task).trainer:
            modules.add(trainer.module)
    return modules
