"""No rerun overwrites a user's notes on the labels to check."""

import hashlib

import pytest

from headtohead.experiment.scaffold.template import write_template
from headtohead.experiment.workspace import Workspace
from headtohead.files import write_text
from headtohead.pipeline.rescue import rescue_own_files
from headtohead.pipeline.review_file import write_review


def test_todays_list_goes_to_the_first_file_that_has_no_notes(tmp_path):
    def contents():
        return {path.name: path.read_text() for path in workspace.reports.iterdir()}

    workspace = Workspace(tmp_path)
    assert write_review(workspace, "Monday") == write_review(workspace, "Tuesday") == "review.csv"
    write_text(workspace.reports / "review.csv", "notes")
    assert write_review(workspace, "Tuesday") == "review.csv"
    assert write_review(workspace, "Wednesday") == "review-2.csv"
    write_text(workspace.reports / "review-2.csv", "more notes")
    write_review(workspace, "Thursday")
    assert contents() == {"review.csv": "notes", "review-2.csv": "more notes", "review-3.csv": "Thursday"}
    (workspace.reports / "review.csv").unlink()
    write_review(workspace, "Friday")
    assert contents() == {"review.csv": "Friday", "review-2.csv": "more notes"}


@pytest.mark.parametrize(("text", "place"), [("ours", "reports"), ("notes", "rescued/reports")])
def test_notes_are_rescued_from_a_dvc_yaml_that_would_delete_them(tmp_path, edit, text, place):
    write_template(tmp_path)
    edit(tmp_path / "dvc.yaml", "review.csv: {cache: false, persist: true}", "review.csv: {cache: false}")
    recorded = f"{{path: reports/review.csv, md5: {hashlib.md5(b'ours').hexdigest()}}}"
    write_text(tmp_path / "dvc.lock", f"stages: {{report: {{outs: [{recorded}]}}}}")
    write_text(tmp_path / "reports/review.csv", text)
    rescue_own_files(Workspace(tmp_path))
    assert (tmp_path / place / "review.csv").read_text() == text
