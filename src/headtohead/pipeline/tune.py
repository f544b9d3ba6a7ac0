"""The tune stage: try each learning rate on one seed, and pick by dev score. The test split is not read."""

import shutil
from dataclasses import replace
from pathlib import Path

from headtohead.console import say, warn
from headtohead.errors import HeadToHeadError, TrainingDiverged
from headtohead.experiment.plan import Plan
from headtohead.experiment.settings.wiring import Step
from headtohead.experiment.trained import Trial, Tuning, spec_for
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_json, write_json


def read_tuning(folder: Path) -> Tuning:
    return Tuning.model_validate(read_json(folder / "tuning.json"))


def tune(workspace: Workspace, step: Step, plan: Plan) -> None:
    trials = [_trial(workspace, step, plan, rate) for rate in plan.rates]
    if None in trials:  # One of several processes, and not the first.
        return
    tuning = Tuning(trials=[trial for trial in trials if trial])
    if all(trial.dev_score is None for trial in tuning.trials):
        raise HeadToHeadError(f"{step.name}: training diverged at every learning rate. List lower ones.")
    write_json(workspace.root / step.folder / "tuning.json", tuning.model_dump())
    say(f"{step.name}: {tuning.rate:g} is best on dev.")
    shutil.rmtree(workspace.trials(step.name), ignore_errors=True)


def _trial(workspace: Workspace, step: Step, plan: Plan, rate: float) -> Trial | None:
    # Without the other rates, so that a stopped tuning keeps its finished trials if the list changes.
    alone = plan.at(rate).model_copy(update={"rates": []})
    folder = workspace.trials(step.name) / alone.fingerprint
    done = folder.with_suffix(".json")
    if done.exists():
        return Trial.model_validate(read_json(done))
    spec = spec_for(workspace, f"{step.name} at {rate:g}", alone, step.run.dataset, step.needs, folder)
    try:
        trained = replace(spec, predicted=()).train()
        if not trained:
            return None
        trial = Trial(rate=rate, dev_score=max(trained.record.dev_scores))
    except TrainingDiverged:
        warn(f"{spec.name} diverged, so that rate is out.")
        trial = Trial(rate=rate, dev_score=None)
    write_json(done, trial.model_dump())
    shutil.rmtree(folder, ignore_errors=True)
    return trial
