"""`looks.json`: the runs that each of a workspace's reports rested on.

Whoever adds runs until a verdict turns will find one by chance. So a verdict on other runs than an earlier
report's is a further look, with a wider interval, however the runs came into params.yaml.
"""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from headtohead.experiment.outcomes import Outcome
from headtohead.experiment.settings.params import RunKey
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_json, write_json
from headtohead.scoring.verdicts import DatasetCounts

Shown = dict[str, dict[str, list[int]]]
"""One report's seeds, by data set and method."""


def recorded(workspace: Workspace) -> list[Shown]:
    """Return the seeds of each report that the workspace has shown."""
    path = _path(workspace)
    return read_json(path)["reports"] if path.exists() else []


def with_today(earlier: list[Shown], outcomes: Sequence[Outcome]) -> list[Shown]:
    """Return the earlier reports' seeds, and today's if they are new.

    A method that has a result counts with all its listed runs, so a report in mid-training is no extra look.
    """
    begun = {(one.run.dataset, one.run.method) for one in outcomes if one.result}
    today = _by_method(one.run.key for one in outcomes if (one.run.dataset, one.run.method) in begun)
    return earlier if today in earlier or not today else [*earlier, today]


def with_looks(counts: DatasetCounts, dataset: str, reports: Sequence[Shown]) -> DatasetCounts:
    """Return a data set's counts with its part of these reports, by which its verdicts are corrected."""
    return replace(counts, shown=[report.get(dataset, {}) for report in reports])


def note(workspace: Workspace, outcomes: Sequence[Outcome]) -> None:
    """Record that a report on these runs is shown."""
    if reports := with_today(recorded(workspace), outcomes):
        write_json(_path(workspace), {"reports": reports})


def note_earlier_report(workspace: Workspace) -> None:
    """Begin the record with the report that is there, if an earlier release wrote that and kept none."""
    scores = workspace.reports / "scores.csv"
    if _path(workspace).exists() or not scores.exists():
        return
    with scores.open(encoding="utf-8", errors="replace", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row.keys() >= set(RunKey._fields)]
    if shown := _by_method(RunKey(row["dataset"], row["method"], int(row["seed"])) for row in rows):
        write_json(_path(workspace), {"reports": [shown]})


def _by_method(runs: Iterable[RunKey]) -> Shown:
    shown: Shown = {}
    for dataset, method, seed in sorted(set(runs)):
        shown.setdefault(dataset, {}).setdefault(method, []).append(seed)
    return shown


def _path(workspace: Workspace) -> Path:
    return workspace.root / "looks.json"
