"""Train a run's method once more, on other rows and with what its folds chose on dev."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from headtohead.console import say
from headtohead.experiment.settings.experiment import has_ready_split
from headtohead.experiment.settings.wiring import needs_of
from headtohead.experiment.trained import Chosen, Refit, read_card, spec_for
from headtohead.experiment.workspace import Workspace
from headtohead.files import digest, link_tree


def on_all_rows(workspace: Workspace, run: str, chosen: Sequence[Chosen]) -> Refit:
    """Return the refit on every row of the run's data set that a shipped model may learn."""
    params = workspace.experiment.params
    # A test split that we didn't draw is someone's benchmark, and must stay fit for that.
    splits = ["train", "dev"] if has_ready_split(params.datasets[params.runs[run].dataset]) else ["all"]
    data = workspace.data(run)
    return Refit([row for split in splits for row in data.records(split)], chosen)


def refit_name(workspace: Workspace, run: str, given: Refit) -> str:
    """Return the name of a refit's checkpoints, and of its result if it is trained on another machine."""
    card = read_card(workspace.trained(workspace.experiment.trained_by(run)))
    return f"best-{digest([card.fingerprint, len(given.records), given.chosen])}"


def refit(workspace: Workspace, run: str, given: Refit, folder: Path) -> None:
    """Save the weights in `folder`. A refit that is stopped resumes, as any training does."""
    name = refit_name(workspace, run, given)
    if workspace.finished(name).exists():
        say("That training was done in a pack, so it is not done again.")
        link_tree(workspace.finished(name), folder)
        return
    experiment = workspace.experiment
    run = experiment.trained_by(run)
    card, needs = read_card(workspace.trained(run)), needs_of(experiment, run, but_tuning=True)
    plan = card.plan.at(card.tuning.rate) if card.tuning and card.plan.rates else card.plan
    scratch = workspace.checkpoints(name)
    spec = spec_for(workspace, "best", plan, experiment.params.runs[run].dataset, needs, scratch)
    if parent := experiment.parent_run(run):
        refit(workspace, parent, given, scratch / "model")
        shutil.copy(workspace.trained(parent) / "training.json", scratch)
        spec = replace(spec, needs=scratch)
    trained = replace(spec, refit=given, predicted=()).train()
    assert trained
    folder.mkdir(parents=True, exist_ok=True)
    trained.save_model(folder)
    shutil.rmtree(scratch, ignore_errors=True)
