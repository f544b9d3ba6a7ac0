"""At home: bring a workspace to the point at which only training is left, and list that training."""

from headtohead import stages
from headtohead.console import say
from headtohead.errors import UserError
from headtohead.experiment.outcomes import outcomes
from headtohead.experiment.workspace import Workspace, see_own_classes
from headtohead.orchestration.packing.jobs import PackJob, outstanding, unscored
from headtohead.orchestration.packing.winner import refit_job, refits
from headtohead.orchestration.terminal import reproduce


def jobs_to_pack(workspace: Workspace) -> list[PackJob]:
    """Return the outstanding runs with their steps or, once there are none, the winner's refit.

    The workspace must be the current folder, as for any stage.
    """
    if workspace.experiment.params.hardware.processes > 1:
        raise UserError(
            "A pack trains each run in one process. Set `hardware.processes` to 1 in params.yaml."
        )
    reproduce(workspace, up_to="plan")
    see_own_classes(workspace)
    for name in unscored(workspace):
        stages.train(name)  # It only moves into place, where a blend that is packed looks for it.
    if jobs := outstanding(workspace):
        return jobs

    if refits(workspace):
        _score(workspace)
    job = refit_job(workspace)
    if job is None or workspace.finished(job.result_name).exists():
        raise UserError("Every run is trained, so there is nothing to pack. Next: dvc repro")
    return [job]


def _score(workspace: Workspace) -> None:
    """Score the runs that were merged, so that the winner is known.

    DVC must do it, since it would delete a training that it has not recorded.
    """
    if not any(one.is_due for one in outcomes(workspace)):
        return
    say("Scoring the merged runs, to find the winner.")
    reproduce(workspace, up_to="evaluate")
