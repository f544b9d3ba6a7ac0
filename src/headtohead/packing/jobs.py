"""What a pack is to do: the trainings that have no result yet, and the steps that they start from."""

from pathlib import Path

from pydantic import BaseModel

from headtohead.experiment.outcomes import outcomes
from headtohead.experiment.plan import make_plan
from headtohead.experiment.trained import is_trained_as
from headtohead.settings.wiring import all_steps, needs_of
from headtohead.workspace import Workspace


class Job(BaseModel):
    stage: str
    name: str
    folder: str
    """Where its output goes in a workspace."""
    needs: str

    def waits_for(self, other: "Job") -> bool:
        return f"{other.folder}/".startswith(f"{self.needs}/")


def is_current(workspace: Workspace, folder: Path) -> bool:
    """Whether it holds the training that today's settings ask of the run of its name."""
    return folder.exists() and is_trained_as(make_plan(workspace, folder.name), folder)


def unscored(workspace: Workspace) -> list[str]:
    """The runs that are trained, as after a merge, and wait for `dvc repro` to take them up."""
    return [
        name for name in workspace.experiment.params.runs if is_current(workspace, workspace.finished(name))
    ]


def outstanding(workspace: Workspace) -> list[Job]:
    """In the order of params.yaml, each after what it needs."""
    experiment, jobs = workspace.experiment, dict[str, Job]()
    steps = [
        Job(stage=step.stage, name=step.name, folder=step.folder, needs=step.needs)
        for of_stage in all_steps(experiment).values()
        for step in of_stage.values()
    ]

    def add(job: Job) -> None:
        for step in filter(job.waits_for, steps):
            add(step)
        jobs.setdefault(job.folder, job)

    trained = unscored(workspace)
    for one in outcomes(workspace):
        is_due = one.status not in ("done", "not run") and one.name not in trained
        if is_due and experiment.trained_by(one.name) == one.name:
            needs = needs_of(experiment, one.name)
            add(Job(stage="train", name=one.name, folder=f"trained/{one.name}", needs=needs))
    return list(jobs.values())
