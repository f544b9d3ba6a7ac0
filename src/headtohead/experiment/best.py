"""`reports/best.json`. The model's folder has a copy, which changes in the same step as the model."""

import shlex
from pathlib import Path

from pydantic import BaseModel

from headtohead.data.records import day_of
from headtohead.errors import HeldBack, UserError
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_json

REPORT = "best.json"


class Candidate(BaseModel):
    run: str
    method: str
    dev_score: float
    cross_fitted: bool
    """Its decision rule is fitted to held-out rows, so each dev row was decided by a fit to other rows."""


class Previous(BaseModel):
    """A new model against the one in place, on test rows. Neither is judged on a row that it learnt."""

    name: str | None = None
    run: str
    method: str
    fingerprint: str
    metric: str
    previous_score: float
    score: float
    difference: float
    low: float
    high: float
    verdict: str
    rows: int
    rows_left_out: int


class PassedOver(BaseModel):
    """Today's pick, where it isn't the model in place."""

    name: str
    fingerprint: str
    reason: str | None = None
    """Why the gate holds it back. None if the user chose another model."""


class Period(BaseModel):
    """The held-out rows from one time to another, and their score with its 95% interval."""

    first: str
    last: str
    rows: int
    score: float
    low: float
    high: float

    @property
    def dates(self) -> str:
        first, last = day_of(self.first), day_of(self.last)
        return first if first == last else f"{first} to {last}"


class ByPeriod(BaseModel):
    """A method's score over time, from a model that learnt only rows before the cut."""

    metric: str
    earlier: Period
    """The dev rows, which are from the time that it learnt."""
    later: Period
    """The test rows."""
    periods: list[Period]
    """Both of those in shorter parts, in order."""
    fallen: Period | None
    """All the later rows, or else their last period, if that scores clearly worse than the earlier rows."""

    @property
    def warning(self) -> str:
        if not self.fallen:
            return ""
        return (
            f"Later rows score clearly worse: {self.metric} is {self.fallen.score:.1f} on those of "
            f"{self.fallen.dates}, and {self.earlier.score:.1f} on held-out earlier ones. "
            "Train again as new rows come in."
        )


class Best(BaseModel):
    """With no model, all but the summary is empty."""

    summary: str
    name: str | None = None
    """Its folder in models/history."""
    made: str | None = None
    key: str | None = None
    """Of the results that it was made from."""
    run: str | None = None
    dataset: str | None = None
    method: str | None = None
    fingerprint: str | None = None
    metric: str | None = None
    dev_score: float | None = None
    test_score: float | None = None
    """The method's, on held-out rows, as in the report."""
    expected_score: float | None = None
    """`test_score`, less what it owes to having been picked."""
    by_period: ByPeriod | None = None
    """Only where the rows are split by time."""
    rows: int | None = None
    """In the data set."""
    refitted_on: int | None = None
    """So many rows, if it was trained again after it was picked."""
    columns: dict[str, str] = {}
    """Where a user's own file had its texts and ids, by option. `predict` looks for the same."""
    previous: Previous | None = None
    not_compared: str | None = None
    """Why `previous` is empty, though there was a model before."""
    gate_used_test_rows: bool = False
    """Test rows had a say in whether it was installed, though none in which model was picked."""
    held: str | None = None
    """Why the gate last held it back."""
    passed_over: PassedOver | None = None
    kept_over: str | None = None
    """The name of a model from the same rows that was picked on dev, but that the gate held back."""
    candidates: list[Candidate] = []
    without_result: list[str] = []
    """The data set's runs that could not take part."""

    @property
    def luck(self) -> float:
        """The points of its test score that it owes to having been picked."""
        return self.test_score - self.expected_score if self.test_score and self.expected_score else 0

    @property
    def dearer_rival(self) -> Candidate | None:
        """The candidate with the highest dev score, if this model only tied with it, and won on its cost."""
        if self.kept_over:
            return None
        highest = max(self.candidates, key=lambda one: one.dev_score, default=None)
        return highest if highest and highest.dev_score > (self.dev_score or 0) else None

    @property
    def picked(self) -> str | None:
        """The fingerprint of a result that was current when this was written."""
        return self.passed_over.fingerprint if self.passed_over else self.fingerprint


def read_best(folder: Path) -> Best | None:
    """Read `best.json` from `reports/` or from a model's folder. Return None if there is none."""
    return Best.model_validate(read_json(folder / REPORT)) if (folder / REPORT).exists() else None


def readable_best(folder: Path) -> Best | None:
    """Read `best.json`, or return None if it is absent or damaged, which must not block a new model."""
    try:
        return read_best(folder)
    except (UserError, ValueError):
        return None


def require_released(workspace: Workspace) -> None:
    """Fail if the gate holds today's pick back. Called last, so that the report and MLflow are up to date."""
    best = readable_best(workspace.reports)
    if best and best.passed_over and best.passed_over.reason:
        raise HeldBack(
            f"The new model {best.passed_over.name} was not installed, as {best.passed_over.reason}.\n"
            f"To install it anyway: {install_command(best.passed_over.name, workspace)}\n"
            f"To stay with the one in place: {install_command(str(best.name), workspace)}"
        )


def install_command(name: str, workspace: Workspace) -> str:
    """Return the command that installs this model.

    It has the workspace's whole path, since a stage's message is read in another folder, or in Prefect.
    """
    return shlex.join(["headtohead", "install", name, str(workspace.root)])
