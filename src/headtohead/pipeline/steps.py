"""The stages that several runs share: phrases, tokenizers, clauses, parser and tune."""

import shutil
from importlib import import_module

from headtohead.data.prepared import Prepared
from headtohead.errors import UserError
from headtohead.experiment.plan import Plan, encoder_place, read_step_plan, require_as_planned
from headtohead.experiment.settings.wiring import FOLDERS, Step, all_steps, steps_before
from headtohead.experiment.trained import spec_for
from headtohead.experiment.workspace import Workspace
from headtohead.files import link_tree, replacing_folder, write_text
from headtohead.pipeline.launching import failure_noted, relaunched
from headtohead.pipeline.tune import tune

UNNEEDED = "No run needs this step. `headtohead add` removes its line."


def run_step(workspace: Workspace, stage: str, name: str) -> None:
    target = workspace.root / FOLDERS[stage] / name
    plan = read_step_plan(workspace, stage, name)
    if not plan:
        write_text(target / "not-run.txt", f"{UNNEEDED}\n")
        return
    require_as_planned(workspace, name, plan)
    step = all_steps(workspace.experiment)[stage].get(name)
    if not step:
        raise UserError(f"The runs that need {name} changed after it was planned. Run `dvc repro`.")
    if plan.not_run:
        write_text(target / "not-run.txt", f"{plan.not_run}\n")
        return
    packed = workspace.finished(plan.fingerprint)
    if packed.exists():
        with replacing_folder(target) as folder:
            return link_tree(packed, folder)
    if isinstance(plan, Plan) and relaunched(workspace, plan):
        return None
    with failure_noted(workspace, target, plan.fingerprint):
        if isinstance(plan, Plan):
            carry_out = tune if stage == "tune" else _train_parser
            return carry_out(workspace, step, plan)
        data = Prepared(workspace.prepared(step.run.dataset), step.run.seed)
        # A step's other inputs are its encoder, or files that it names from the workspace's root.
        place = encoder_place(workspace, plan.encoder) or workspace.root
        with replacing_folder(target) as folder:
            import_module(plan.settings.maker.module).make(plan, data, place, folder)


def _train_parser(workspace: Workspace, step: Step, plan: Plan) -> None:
    """Train the parser that readers start from. There is one for each encoder and seed."""
    labels, checkpoints = steps_before(workspace.experiment, step.run)["clauses"], workspace.trials(step.name)
    trained = spec_for(workspace, step.name, plan, step.run.dataset, labels.folder, checkpoints).train()
    if trained:
        with replacing_folder(workspace.root / step.folder) as folder:
            trained.save_model(folder)
        shutil.rmtree(checkpoints, ignore_errors=True)
