"""What a pack is to do: the trainings that have no result yet, and the steps that they start from."""

from pathlib import Path

from pydantic import BaseModel

from headtohead.experiment.outcomes import outcomes
from headtohead.experiment.plan import Plan, StepPlan, make_plan, read_plan, read_step_plan
from headtohead.experiment.settings.wiring import FOLDERS, all_steps, needs_of
from headtohead.experiment.trained import Chosen, is_trained_as
from headtohead.experiment.workspace import Workspace

MANIFEST = "jobs.json"


class PackJob(BaseModel):
    stage: str
    """`train`, `refit` for the winner's training on all rows, or the stage of a step."""
    name: str
    """The name of the run or the step."""
    folder: str
    """Where its output goes in a workspace."""
    needs: str
    chosen: list[Chosen] = []
    """For a refit: what each of the winner's folds chose on dev."""

    @property
    def is_step(self) -> bool:
        return self.stage in FOLDERS

    @property
    def result_name(self) -> str:
        """The name under which a training's result is kept. A step's goes by its plan's fingerprint."""
        return Path(self.folder).name

    def waits_for(self, other: "PackJob") -> bool:
        """Say whether the other job makes the folder that this one needs, or something in it."""
        return Path(other.folder).is_relative_to(self.needs)


class Manifest(BaseModel):
    """A pack's list of its jobs, and of all that they need."""

    jobs: list[PackJob]
    workspace: str
    """Where the workspace lies in the pack."""
    files: list[str]
    """The files and folders that the jobs read, by their places in the pack."""
    requirements: list[str]
    """The libraries that the jobs need, as pip writes them."""
    modules: list[str]
    """The modules that must be importable."""


def plans_of(workspace: Workspace, job: PackJob) -> list[Plan | StepPlan]:
    """Return the plans that a job carries out, with its own first.

    A job has one, except that the refit of a blend also trains the blend's network again.
    """
    if job.is_step:
        step_plan = read_step_plan(workspace, job.stage, job.name)
        assert step_plan
        return [step_plan]
    plan = read_plan(workspace, job.name)
    if job.stage == "refit" and plan.parent:
        return [plan, plan.parent]
    return [plan]


def is_current(workspace: Workspace, folder: Path) -> bool:
    """Say whether the folder holds the training that today's settings ask of the run of its name."""
    return folder.exists() and is_trained_as(make_plan(workspace, folder.name), folder)


def unscored(workspace: Workspace) -> list[str]:
    """Return the runs that are trained, as after a merge, and wait for `dvc repro` to take them up."""
    return [
        name for name in workspace.experiment.params.runs if is_current(workspace, workspace.finished(name))
    ]


def outstanding(workspace: Workspace) -> list[PackJob]:
    """Return the jobs for the runs that are yet to be trained, each after the steps that it needs."""
    experiment = workspace.experiment
    steps = [
        PackJob(stage=step.stage, name=step.name, folder=step.folder, needs=step.needs)
        for of_stage in all_steps(experiment).values()
        for step in of_stage.values()
    ]
    jobs: dict[str, PackJob] = {}

    def add(job: PackJob) -> None:
        for step in steps:
            if job.waits_for(step):
                add(step)
        jobs.setdefault(job.folder, job)

    trained = unscored(workspace)
    for one in outcomes(workspace):
        if one.is_due and one.name not in trained and experiment.trained_by(one.name) == one.name:
            needs = needs_of(experiment, one.name)
            add(PackJob(stage="train", name=one.name, folder=f"trained/{one.name}", needs=needs))
    return list(jobs.values())
