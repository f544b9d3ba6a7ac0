"""The train stage: hand a run's plan to its trainer, and store what comes back."""

import shutil
import sys
from importlib import import_module
from pathlib import Path

from safetensors.numpy import save_file

from headtohead import __version__
from headtohead.console import say
from headtohead.data.prepared import Prepared
from headtohead.errors import UserError
from headtohead.files import link_tree, read_json, replacing_folder, write_json
from headtohead.pipeline import code
from headtohead.pipeline.plan import Plan, fetched_encoders, make_plan
from headtohead.pipeline.trained import Order, Trained, TrainedCard, read_card
from headtohead.training.launch import launch, launched
from headtohead.workspace import Workspace

SIGNALLED = 128
"""Exit codes from here on mean that a run was asked to stop, which is no failure."""


def train(workspace: Workspace, name: str) -> None:
    experiment = workspace.experiment
    plan = make_plan(workspace, name)
    # DVC will file the outputs under the plan that it saw, so they must come from that plan.
    if plan.model_dump() != read_json(workspace.plan(name)):
        raise UserError(f"The settings or code of {name} changed after it was planned. Run `dvc repro`.")
    card = TrainedCard(fingerprint=plan.fingerprint, plan=plan, version=__version__)
    processes, finished = experiment.params.hardware.processes, workspace.finished(name)

    if plan.not_run:
        say(f"{name}: not run.")
        write_json(workspace.trained(name) / "training.json", card.model_dump())
    elif (parent := experiment.trained_by(name)) != name:
        say(f"{name}: shares the training of {parent}.")
        _link(workspace.trained(parent), workspace.trained(name))
    elif not launched() and (finished / "training.json").exists() and read_card(finished).plan == plan:
        say(f"{name}: finished earlier, but DVC was stopped before it recorded that.")
        _hand_over(workspace, name)
    elif plan.training and processes > 1 and not launched():
        if failure := launch([sys.executable, *sys.argv], processes):
            raise SystemExit(failure)
    elif trained := _run_trainer(workspace, name, card):
        _store(trained, card, finished)
        _hand_over(workspace, name)


def _hand_over(workspace: Workspace, name: str) -> None:
    """DVC deletes outputs that it hasn't recorded, so `finished` stays until the next stage shows it has."""
    _link(workspace.finished(name), workspace.trained(name))
    shutil.rmtree(workspace.checkpoints(name), ignore_errors=True)


def _link(source: Path, target: Path) -> None:
    with replacing_folder(target) as folder:
        link_tree(source, folder)


def _run_trainer(workspace: Workspace, name: str, card: TrainedCard) -> Trained | None:
    params, plan = workspace.experiment.params, card.plan
    folder = None
    if plan.encoder:
        encoder = fetched_encoders(workspace)[plan.encoder.name]
        folder = workspace.root / encoder.folder
        card.encoder_source, card.encoder_revision = encoder.source, encoder.revision
    data = Prepared(workspace.prepared(params.runs[name].dataset))
    order = Order(name, plan, data, folder, params.hardware, workspace.checkpoints(name))
    workspace.failure(name).unlink(missing_ok=True)
    try:
        return import_module(f"headtohead.{code.TRAINERS[plan.task, plan.recipe.model]}").train(order)
    except Exception as error:
        if getattr(error, "exit_code", 1) < SIGNALLED:
            _note_failure(workspace.failure(name), plan, error)
        raise


def _note_failure(path: Path, plan: Plan, error: Exception) -> None:
    """DVC keeps nothing from a stage that fails, and the report should say why it did."""
    write_json(path, {"fingerprint": plan.fingerprint, "reason": str(error) or type(error).__name__})
    say("Until this run is mended, reports/ is out of date. `dvc repro -sf report` shows it as failed.")


def _store(trained: Trained, card: TrainedCard, target: Path) -> None:
    card.record = trained.record
    with replacing_folder(target) as folder:
        for split, outputs in trained.outputs.items():
            save_file(outputs, folder / f"{split}.safetensors")
        if card.plan.keep_weights:
            trained.save_model(folder / "model")
        write_json(folder / "training.json", card.model_dump())
