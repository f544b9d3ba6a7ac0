"""The thresholds stage: choose how a run decides, from its held-out outputs and never from its test rows."""

import shutil

from headtohead.errors import UserError
from headtohead.experiment.plan import decision_fingerprint
from headtohead.experiment.trained import held_out_splits, read_card, scores_and_gold
from headtohead.experiment.workspace import Workspace
from headtohead.files import write_json
from headtohead.scoring.deciding import decide
from headtohead.scoring.decision import HIGHEST, Decision
from headtohead.scoring.tasks import get_task


def write_decision(workspace: Workspace, name: str) -> None:
    run = workspace.experiment.params.runs[name]
    rule = workspace.experiment.methods[run.method].decide
    card, decision = read_card(workspace.trained(name)), None
    if card.record and (card.plan.outside or not get_task(card.plan.task).has_labels):
        decision = Decision(rule=HIGHEST).model_dump()
    elif card.record:
        data, trained = workspace.data(name), workspace.trained(name)
        scores, gold = scores_and_gold(trained, data, held_out_splits(trained))
        decision = decide(card.plan.judged_task(data.labels), rule, scores, gold, data.labels).model_dump()
    fingerprint = decision_fingerprint(workspace, name, card.fingerprint)
    # DVC reads methods.yaml again now, and would file this decision under the new settings for good.
    if (
        Workspace(workspace.root).experiment.methods.get(run.method)
        != workspace.experiment.methods[run.method]
    ):
        raise UserError(f"methods.yaml: {run.method} was edited while {name} was decided. Run `dvc repro`.")
    write_json(workspace.decision(name), {"fingerprint": fingerprint, "decision": decision})
    shutil.rmtree(workspace.finished(name), ignore_errors=True)
