"""The train stage: have a run trained, and store what comes back."""

import shutil
from pathlib import Path

from safetensors.numpy import save_file

from headtohead.console import say
from headtohead.experiment.plan import edits_behind, fetched_encoders, read_plan, require_as_planned
from headtohead.experiment.settings.wiring import needs_of, steps_before
from headtohead.experiment.trained import Origin, Trained, TrainedCard, is_trained_as, read_card, spec_for
from headtohead.experiment.workspace import Workspace
from headtohead.files import link_tree, replacing_folder, write_json
from headtohead.nn.training.launch import launched
from headtohead.pipeline.launching import failure_noted, relaunched
from headtohead.pipeline.tune import read_tuning
from headtohead.version import __version__


def train(workspace: Workspace, name: str) -> None:
    plan = read_plan(workspace, name)
    require_as_planned(workspace, name, plan)
    card = TrainedCard(fingerprint=plan.fingerprint, plan=plan, version=__version__, edits=edits_behind(plan))
    finished, parent = workspace.finished(name), workspace.experiment.trained_by(name)

    if plan.not_run:
        say(f"{name}: not run.")
        write_json(workspace.trained(name) / "training.json", card.model_dump())
    elif parent != name:
        say(f"{name}: shares the training of {parent}.")
        _link(workspace.trained(parent), workspace.trained(name))
    elif not launched() and is_trained_as(plan, finished):
        say(f"{name}: finished earlier, so it is not trained again.")
        _hand_over(workspace, name)
    elif not relaunched(workspace, plan):
        trained = _run_trainer(workspace, name, card)
        if trained:  # Of several processes, only the first has the result.
            _store(trained, card, finished)
            _hand_over(workspace, name)


def _hand_over(workspace: Workspace, name: str) -> None:
    """Link a finished training to the stage's output.

    DVC deletes outputs that it hasn't recorded. So `finished` stays until the next stage shows that it has.
    """
    _link(workspace.finished(name), workspace.trained(name))
    shutil.rmtree(workspace.checkpoints(name), ignore_errors=True)


def _link(source: Path, target: Path) -> None:
    with replacing_folder(target) as folder:
        link_tree(source, folder)


def _run_trainer(workspace: Workspace, name: str, card: TrainedCard) -> Trained | None:
    experiment, plan = workspace.experiment, card.plan
    run, needs = experiment.params.runs[name], needs_of(experiment, name, but_tuning=True)
    fetched = fetched_encoders(workspace)
    if plan.base.encoder:
        main = fetched[plan.base.encoder.name]
        card.encoder_source, card.encoder_revision = main.source, main.revision
    for one in plan.other_encoders:
        found = fetched[one.name]
        card.other_encoders[one.name] = Origin(
            source=found.source, revision=found.revision, layers=one.layers
        )
    if plan.parent:
        card.tuning = read_card(workspace.root / needs).tuning
    if plan.rates:
        card.tuning = read_tuning(workspace.root / steps_before(experiment, run.key)["tune"].folder)
        plan = plan.at(card.tuning.rate)
    with failure_noted(workspace, workspace.trained(name), card.fingerprint):
        return spec_for(workspace, name, plan, run.dataset, needs, workspace.checkpoints(name)).train()


def _store(trained: Trained, card: TrainedCard, target: Path) -> None:
    card.record = trained.record
    with replacing_folder(target) as folder:
        for split, outputs in trained.outputs.items():
            save_file(outputs, folder / f"{split}.safetensors")
        if card.plan.keep_weights:
            (folder / "model").mkdir()
            trained.save_model(folder / "model")
        write_json(folder / "training.json", card.model_dump())
