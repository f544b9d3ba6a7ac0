"""A user's class that lies in the workspace, as seen by processes that are no stage."""

import re
import sys

import pytest
from inprocess import reproduce

from headtohead.experiment.outcomes import outcomes
from headtohead.experiment.scaffold.create import init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.scaffold.template import TEMPLATE
from headtohead.experiment.workspace import Workspace
from headtohead.files import write_text
from headtohead.orchestration import ui
from headtohead.orchestration.graph import Stage
from headtohead.orchestration.local import note_failure
from headtohead.report.tracking.links import links

RUN = "sample-cases-cnn-thre-s1"


@pytest.fixture
def own(tmp_path, edit, monkeypatch):
    init(tmp_path, "sample", Request(datasets=["sample-cases"], methods=["cnn-thre"], seeds=1))
    edit(tmp_path / "params.yaml", "split_seed: 0", "split_seed: 0, max_documents: 60")
    edit(tmp_path / "methods.yaml", "cnn, decoder: thre", "cnn, decoder: 'loose:LabelAttention'")
    page = (TEMPLATE / "docs/own-methods.md").read_text(encoding="utf-8")
    write_text(tmp_path / "loose.py", re.search(r"# mylab/attention.py\n(.*?)```", page, re.S)[1])
    monkeypatch.setattr(sys, "path", list(sys.path))
    return Workspace(tmp_path)


def test_its_killed_run_is_reported_with_the_reason(own):
    reproduce(own.root, "plan")
    stage = Stage(f"train@{RUN}", outputs=(own.trained(RUN),), planned=True)
    note_failure(own, {stage.name: stage}, stage, "It was killed.")
    assert {one.name: one.reason for one in outcomes(own)}[RUN] == "It was killed."


def test_the_ui_keeps_its_run_in_mlflow(own, capsys):
    reproduce(own.root)
    del sys.modules["loose"]
    ui._sync(own)
    with ui.opened(own) as store:
        assert "All runs on sample-cases" in [link.title for link in links(store)]
    assert "leaves out" not in capsys.readouterr().err
