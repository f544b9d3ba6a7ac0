"""The job that trains the winner again on all rows, which is the last that a workspace needs a GPU for."""

from headtohead.experiment.outcomes import outcomes
from headtohead.experiment.settings.wiring import needs_of
from headtohead.experiment.workspace import Workspace
from headtohead.orchestration.packing.jobs import PackJob
from headtohead.pipeline.best.history import History
from headtohead.pipeline.best.picking import entrants, pick
from headtohead.pipeline.refit import on_all_rows, refit_name


def refits(workspace: Workspace) -> bool:
    """Say whether the workspace's best model is trained again on all rows."""
    experiment = workspace.experiment
    return experiment.params.refit and experiment.best_dataset is not None


def refit_job(workspace: Workspace) -> PackJob | None:
    """Return the job for the winner among the scored runs, or None if its model has been made already."""
    if not refits(workspace):
        return None
    experiment = workspace.experiment
    runs = [one for one in outcomes(workspace) if one.run.dataset == experiment.best_dataset]
    rivals = entrants(workspace, runs)
    if not rivals:
        return None
    folds = pick(rivals).folds
    fingerprint = folds[0].result.fingerprint
    if any(one.fingerprint == fingerprint and one.refitted_on for one in History(workspace).versions):
        return None
    run = experiment.trained_by(folds[0].name)
    # A blend starts from what its network starts from, since it trains that network again.
    needs = needs_of(experiment, experiment.parent_run(run) or run, but_tuning=True)
    chosen = [fold.result.trained.record.chosen for fold in folds if fold.result.trained.record]
    name = refit_name(workspace, run, on_all_rows(workspace, run, chosen))
    return PackJob(stage="refit", name=run, folder=f"refitted/{name}", needs=needs, chosen=chosen)
