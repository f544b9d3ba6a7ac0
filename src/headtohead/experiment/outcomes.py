"""Where each run stands. The report and MLflow read results through here, so neither shows an old score."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from headtohead.errors import UserError
from headtohead.experiment.plan import (
    Plan,
    decision_fingerprint,
    edits_behind,
    make_plan,
    make_step_plan,
    result_fingerprint,
)
from headtohead.experiment.settings.params import Run
from headtohead.experiment.settings.wiring import steps_before
from headtohead.experiment.trained import TrainedCard
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_json
from headtohead.scoring.decision import Decision
from headtohead.scoring.tagging import PhraseFigures

Status = Literal["done", "outdated", "not run", "failed", "stale", "missing"]
PlanOf = Callable[[Workspace, str], Plan]


class LabelScore(BaseModel):
    support: int
    precision: float
    recall: float
    f1: float


class Result(BaseModel):
    """`results/RUN/result.json`. `predictions.jsonl`, beside it, has the test predictions in test order."""

    fingerprint: str
    """Of the settings, data and code behind the scores."""
    sample: bool
    scores: dict[str, float]
    dev_scores: dict[str, float]
    """Flattering for a method whose thresholds were searched on dev."""
    per_label: dict[str, LabelScore]
    phrases: PhraseFigures | None = None
    decision: Decision
    trained: TrainedCard


@dataclass(frozen=True)
class Outcome:
    name: str
    run: Run
    status: Status
    reason: str = ""
    result: Result | None = None
    """Always from today's settings and data. From today's code, or if outdated, from an earlier release's."""

    @property
    def is_due(self) -> bool:
        """Whether the run could have a current result, and has none."""
        return self.status not in ("done", "not run")


def read_result(workspace: Workspace, name: str) -> Result:
    """Return a run's stored result, whether or not it is still current."""
    return Result.model_validate(read_json(workspace.results(name) / "result.json"))


def outcomes(workspace: Workspace, plan_of: PlanOf = make_plan) -> list[Outcome]:
    """Return an outcome for each run that params.yaml lists now, in its order."""
    return [outcome_of(workspace, name, plan_of) for name in workspace.experiment.params.runs]


def outcome_of(workspace: Workspace, name: str, plan_of: PlanOf = make_plan) -> Outcome:
    """Set a run's result against its plan.

    The plan is made from today's settings, data and code. Right after the plan stage, `read_plan` will do.
    """
    run, path = workspace.experiment.params.runs[name], workspace.results(name) / "result.json"
    try:
        plan = plan_of(workspace, name)
    except UserError as error:
        return Outcome(name, run, "stale" if path.exists() else "missing", str(error))
    if plan.not_run:
        return Outcome(name, run, "not run", plan.not_run)

    stored = read_json(path) if path.exists() else None
    expected = result_fingerprint(decision_fingerprint(workspace, name, plan.fingerprint))
    if stored and stored["fingerprint"] == expected:
        return Outcome(name, run, "done", result=Result.model_validate(stored))
    if reason := _failure(workspace, name, plan):
        return Outcome(name, run, "failed", reason)
    if not stored:
        return Outcome(name, run, "missing", "It has no result yet. Run `dvc repro`.")
    result = Result.model_validate(stored)
    if _only_the_release_differs(workspace, name, plan, result):
        reason = f"Its training has changed since headtohead {result.trained.version}. Run `dvc repro`."
        return Outcome(name, run, "outdated", reason, result)
    return Outcome(name, run, "stale", "Its settings, data or code have changed. Run `dvc repro`.")


def is_outdated(card: TrainedCard, plan: Plan) -> bool:
    """Say whether only a release's new revision of the code sets it apart from the plan."""
    return (
        card.fingerprint != plan.fingerprint
        and card.plan.same_but_for_code(plan)
        and card.edits == edits_behind(plan)
    )


def _only_the_release_differs(workspace: Workspace, name: str, plan: Plan, result: Result) -> bool:
    card = result.trained
    decided_alike = result.fingerprint == result_fingerprint(
        decision_fingerprint(workspace, name, card.fingerprint)
    )
    return decided_alike and is_outdated(card, plan)


def _failure(workspace: Workspace, name: str, plan: Plan) -> str | None:
    """Return why the run's training, or a stage before it, failed under today's settings, if one did."""
    experiment = workspace.experiment
    steps = steps_before(experiment, experiment.params.runs[name].key).values()
    plans = {workspace.root / step.folder: make_step_plan(workspace, step) for step in steps}
    for output, one in (plans | {workspace.trained(name): plan}).items():
        path = workspace.failure(output)
        noted = read_json(path) if path.exists() else None
        if noted and noted["fingerprint"] == one.fingerprint:
            return noted["reason"]
    parent = experiment.parent_run(name)
    if not parent:
        return None
    return _failure(workspace, parent, plan if experiment.trained_by(name) == parent else plan.base)
