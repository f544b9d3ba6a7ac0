"""A file that goes bad leaves the last good runs in MLflow, and marks the report as stale."""

import shutil

import pytest
from inprocess import reproduce
from tickets import save, tickets, workspace_for

from headtohead.experiment.workspace import Workspace
from headtohead.orchestration import ui
from headtohead.pipeline.staleness import why_report_is_stale
from headtohead.report.tracking.store import opened, our_runs

ENTRY = "  b: {source: file, task: classify, path: ../b.csv}\n"
RUN = "  b-linear-s1: {dataset: b, method: linear, seed: 1, needs: data/prepared/b}\n"


def current_runs(folder):
    with opened(Workspace(folder)) as store:
        return {run.info.run_id for run in our_runs(store, "params.dataset = 'a'")}


@pytest.mark.parametrize("has_others", [False, True])
def test_the_last_good_runs_stay(tmp_path, edit, has_others):
    folder = workspace_for(file := save(tmp_path / "a.csv", tickets(60)))
    if has_others:
        save(tmp_path / "b.csv", tickets(60, start=100))
        edit(folder / "params.yaml", "\ndatasets:\n", f"\ndatasets:\n{ENTRY}")
        edit(folder / "params.yaml", "\nruns:\n", f"\nruns:\n{RUN}")
    reproduce(folder, "track")
    good = current_runs(folder)

    for spoil in (lambda: save(file, []), file.unlink):
        spoil()
        shutil.rmtree(folder / "data/prepared/a", ignore_errors=True)  # As DVC does before it prepares.
        with pytest.raises(SystemExit):
            reproduce(folder, "track")
        ui._sync(Workspace(folder))
        assert current_runs(folder) == good

    save(file, tickets(80))
    reproduce(folder, "track")
    assert len(current_runs(folder) - good) == len(good - current_runs(folder)) == 2


def test_the_report_is_stale_from_a_change_until_the_next_report(tmp_path):
    def reason():
        return why_report_is_stale(Workspace(folder))

    folder = workspace_for(file := save(tmp_path / "a.csv", tickets(60)))
    reproduce(folder, "report")
    assert reason() is None
    save(file, tickets(80))
    assert reason().endswith("a.csv has changed since it was made.")
    reproduce(folder, "plan")
    assert reason() == "The runs' data or code has changed since it was made."
    reproduce(folder, "report")
    assert reason() is None
    file.unlink()
    assert "a.csv is gone" in reason()
