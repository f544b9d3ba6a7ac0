"""What the flow's artifact says of each night. test_ui.py reads it in a real Prefect."""

from inprocess import reproduce
from markdown_it import MarkdownIt
from tickets import save, tickets, workspace_for

from headtohead.errors import HeldBack
from headtohead.experiment.best import require_released
from headtohead.experiment.workspace import Workspace
from headtohead.orchestration.artifact import Snapshot, WorkDone, artifact

ODD = "a|b *c* <img src=x> [d](http://e) `f` &amp; \\"


def parts_of(markdown):
    tokens = MarkdownIt().enable("table").parse(markdown)
    return [part for token in tokens for part in token.children or ()]


def night(folder, trained, failures=()):
    """Return the artifact's texts, after running the stages if anything is to be trained."""
    before, is_stopped = Snapshot.of(Workspace(folder)), False
    if trained:
        reproduce(folder, "report")
    try:
        require_released(Workspace(folder))
    except HeldBack:
        is_stopped = True
    work = WorkDone(failures, trained, {"best", "report"}, is_stopped_by_gate=is_stopped)
    found = artifact(Workspace(folder), before, work)
    return [part.content for part in parts_of(found.markdown) if part.content]


def test_it_opens_with_what_happened_to_the_model(tmp_path):
    folder = workspace_for(file := save(tmp_path / "tickets.csv", tickets(150, noise=0.2)))
    first = night(folder, trained=1)
    assert first[:2] == ["v1 was installed, because there was no model before it", "The flow trained 1 run."]
    # One method has no verdict, and still has its scores.
    score = Snapshot.of(Workspace(folder)).model.test_score
    assert first[first.index("Linear") :][:3] == ["Linear", "1", f"{score:.2f}"]

    assert night(folder, 0)[:2] == ["Nothing changed", "The flow trained nothing; v1 is still in place."]
    assert night(folder, 0, ["No memory"])[0] == "Failed; v1 is still in place"

    save(file, tickets(200, noise=0.2))
    assert night(folder, 1)[0].startswith("v2 replaced v1, because it is newer, and not clearly worse on ")

    save(file, tickets(60, noise=0.2))
    held = night(folder, 1)
    assert held[0].startswith("v3 was held back, because the file has changed too much since v2 learnt it")
    assert held[1].endswith("v2 is still in place.") and "headtohead install v3" in held[2]
    assert sum("changed too much" in text for text in held) == 1
    assert night(folder, 0)[0].startswith("v3 is still held back, because")
    assert night(folder, 0, ["No memory"])[0].startswith("Failed in part; v3 is still held back")


def test_a_users_words_stay_words(tmp_path, edit):
    folder = workspace_for(save(tmp_path / "tickets.csv", tickets(60)))
    edit(folder / "methods.yaml", "title: Linear", f"title: '{ODD}'")
    before = Snapshot.of(Workspace(folder))
    reproduce(folder, "report")
    found = artifact(Workspace(folder), before, WorkDone([f"1. {ODD}\n\n# more"], 1, {"best", "report"}))
    parts = parts_of(found.markdown)
    assert {part.type for part in parts} == {"text", "link_open", "link_close"}
    assert all(part.attrs["href"].startswith("http://127.0.0.1:5000/") for part in parts if part.attrs)
    assert sum(ODD in part.content for part in parts) == 3


def test_a_restored_run_is_not_called_trained(tmp_path):
    workspace = Workspace(tmp_path)
    found = artifact(workspace, Snapshot.of(workspace), WorkDone(restored=2))
    assert found.in_words == (
        "The results were renewed. The flow trained nothing, and restored 2 runs from DVC's cache."
    )


def test_without_a_report_it_shows_no_scores(tmp_path):
    workspace = Workspace(tmp_path)
    found = artifact(workspace, Snapshot.of(workspace), WorkDone(["Too long"]))
    assert found.headline == "Failed"
    assert "- Too long" in found.markdown and "no verdicts" in found.markdown
