"""`reports/best.json`. The model's folder has a copy, which changes in the same step as the model."""

from pathlib import Path

from pydantic import BaseModel

from headtohead.files import read_json

REPORT = "best.json"


class Candidate(BaseModel):
    run: str
    method: str
    dev_score: float
    cross_fitted: bool
    """Its thresholds or weights were fitted on dev, so each row was decided by a fit on the other rows."""


class Previous(BaseModel):
    """The new model against the one that it replaced, on today's test rows that the old one never saw."""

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


class Best(BaseModel):
    """With no model, all but the summary is empty."""

    summary: str
    run: str | None = None
    dataset: str | None = None
    method: str | None = None
    fingerprint: str | None = None
    metric: str | None = None
    dev_score: float | None = None
    test_score: float | None = None
    columns: dict[str, str] = {}
    """Where a user's own file had its texts and ids, by option. `predict` looks for the same."""
    previous: Previous | None = None
    not_compared: str | None = None
    """Why `previous` is empty, though there was a model before."""
    candidates: list[Candidate] = []
    without_result: list[str] = []
    """The data set's runs that could not take part."""


def read_best(folder: Path) -> Best | None:
    """From `reports/` or from `models/best/`."""
    return Best.model_validate(read_json(folder / REPORT)) if (folder / REPORT).exists() else None
