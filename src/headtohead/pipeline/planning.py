"""The check and plan stages, which come before any training."""

import math
import shutil
from collections import defaultdict

from headtohead.console import say, warn
from headtohead.data.intake.table import counted
from headtohead.errors import UserError
from headtohead.experiment import code
from headtohead.experiment.outcomes import is_outdated
from headtohead.experiment.plan import Plan, fetched_encoders, make_plan, make_step_plan
from headtohead.experiment.scaffold.template import note_first_datasets
from headtohead.experiment.settings.wiring import all_steps, check_wiring
from headtohead.experiment.trained import read_card
from headtohead.experiment.workspace import Workspace
from headtohead.files import write_json

BYTES_PER_WEIGHT = 4
BYTES_PER_RUN = 5e6
"""A generous allowance for outputs, predictions and a linear model."""
COPIES_WHILE_TRAINING = 8
"""Two checkpoints of weights with Adam's two moments while one replaces the other, and two best epochs."""


def check(workspace: Workspace) -> None:
    """Refuse bad settings, and note which code each stage would run. This is the first stage."""
    if not workspace.experiment.params.runs:
        raise UserError("params.yaml lists no runs. Add some with `headtohead add --study case-factors`.")
    check_wiring(workspace.experiment)
    note_first_datasets(workspace.root)
    for stage in code.STAGES:
        versions: dict[str, object] = {"digest": code.of_stage(stage)}
        if stage == "prepare" and workspace.experiment.own_tasks:  # They read the answers from the file.
            versions["tasks"] = code.of_training(None, workspace.experiment.own_tasks)
        write_json(workspace.code(stage), versions)


def write_plans(workspace: Workspace) -> None:
    """Write every plan, then say which runs won't run, and how much disk the rest will take."""
    experiment = workspace.experiment
    plans = {name: make_plan(workspace, name) for name in experiment.params.runs}
    blocked = defaultdict(list)
    for name, plan in plans.items():
        write_json(workspace.plan(name), plan.model_dump())
        if plan.not_run:
            blocked[plan.not_run].append(name)
    trials = 0
    for stage, needed in all_steps(experiment).items():
        for name in experiment.params.steps.get(stage, ()):
            step = make_step_plan(workspace, needed[name]) if name in needed else None
            write_json(workspace.step_plan(stage, name), step.model_dump() if step else {})
            if isinstance(step, Plan) and not step.not_run:
                trials += len(step.rates)
    for reason, names in blocked.items():
        warn(f"Not run: {', '.join(names)}. {reason}")

    if outdated := [name for name, plan in plans.items() if _is_outdated(workspace, name, plan)]:
        say(f"This release changes how these runs train, so they are outdated: {', '.join(outdated)}.")

    trainings = [
        plan for name, plan in plans.items() if experiment.trained_by(name) == name and not plan.not_run
    ]
    kept, passing = disk_needed(workspace, trainings)
    tuning = f", plus {trials} to choose learning rates" if trials else ""
    checkpoints = f", and up to {_size(passing)} more while one trains" if passing else ""
    say(
        f"The whole experiment is {counted(len(plans), 'run')} from {counted(len(trainings), 'training')}"
        f"{tuning}. Expect {_size(kept)} on disk{checkpoints}."
    )
    free = shutil.disk_usage(workspace.root).free
    if free < kept + passing:
        warn(f"Only {_size(free)} is free. Unless much has been trained already, the disk will fill.")


def _is_outdated(workspace: Workspace, name: str, plan: Plan) -> bool:
    try:
        return is_outdated(read_card(workspace.trained(name)), plan)
    except (UserError, ValueError):  # DVC will mend a training that is missing or damaged.
        return False


def _size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{math.ceil(count / 1e6)} MB"


def disk_needed(workspace: Workspace, plans: list[Plan]) -> tuple[float, float]:
    """Estimate the bytes that stay, and the most that checkpoints take while a run trains.

    `trained/`, `models/` and DVC's cache share one copy of the weights.
    """
    encoders = fetched_encoders(workspace)

    def size(plan: Plan) -> int:
        weights = sum(encoders[one.name].parameters(one.layers) for one in plan.encoders)
        return BYTES_PER_WEIGHT * weights * plan.recipe.copies_of_encoder

    parsers = {plan.parser.fingerprint: plan.parser for plan in plans if plan.parser}
    sizes = [
        *((size(plan), plan.keep_weights) for plan in plans),
        *((size(one), True) for one in parsers.values()),
    ]
    kept = BYTES_PER_RUN * len(plans) + sum(size for size, keep in sizes if keep)
    return kept, COPIES_WHILE_TRAINING * max((size for size, _ in sizes), default=0)
