import pytest
from inprocess import reproduce
from tickets import save, tickets, workspace_for

from headtohead.experiment.outcomes import outcomes
from headtohead.experiment.workspace import Workspace

ENTRY = "  b: {source: file, task: classify, path: ../b.csv}\n"
RUN = "  b-linear-s1: {dataset: b, method: linear, seed: 1, needs: data/prepared/b}\n"


@pytest.mark.parametrize("rows", [None, tickets(1)], ids=["no file", "one row"])
def test_the_other_data_sets_go_on_and_the_last_stage_fails(tmp_path, edit, capsys, rows):
    folder = workspace_for(save(tmp_path / "a.csv", tickets(60)))
    edit(folder / "params.yaml", "\ndatasets:\n", f"\ndatasets:\n{ENTRY}")
    edit(folder / "params.yaml", "\nruns:\n", f"\nruns:\n{RUN}")
    if rows:
        save(tmp_path / "b.csv", rows)
    with pytest.raises(SystemExit) as end:
        reproduce(folder, "track")
    last = capsys.readouterr().err.rpartition("error: ")[2]
    assert end.value.code == 2 and last.startswith("b couldn't be prepared") and "b.csv" in last
    assert [one.status for one in outcomes(Workspace(folder))] == ["not run", "done"]
    assert "be prepared" in (folder / "reports" / "index.html").read_text(encoding="utf-8")

    save(tmp_path / "b.csv", tickets(60, start=100))
    assert {one.status for one in reproduce(folder, "track").values()} == {"done"}
