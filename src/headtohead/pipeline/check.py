"""The first stage: refuse bad settings, and note which code each stage would run."""

from headtohead.errors import UserError
from headtohead.files import write_json
from headtohead.pipeline import code
from headtohead.settings.wiring import check_wiring
from headtohead.workspace import Workspace


def check(workspace: Workspace) -> None:
    if not workspace.experiment.params.runs:
        raise UserError("params.yaml lists no runs. Add some with `headtohead add --study case-factors`.")
    check_wiring(workspace.experiment)
    for stage in code.STAGES:
        write_json(workspace.code(stage), {"digest": code.of_stage(stage)})
