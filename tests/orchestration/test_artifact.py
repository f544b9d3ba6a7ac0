from markdown_it import MarkdownIt

from headtohead.errors import UserError
from headtohead.experiment.workspace import Workspace
from headtohead.files import write_json
from headtohead.orchestration.artifact import markdown
from headtohead.orchestration.scheduling import Progress
from headtohead.report.tracking.status import Link, Status, Verdict

ODD = "a|b *c* <img src=x> [d](http://e) `f` &amp; \\"


def test_it_leads_with_the_main_verdicts_and_a_users_words_stay_words(tmp_path):
    workspace = Workspace(tmp_path)
    numbers = {"difference": 1.5, "low": 0.25, "high": 2, "verdict": "better", "role": "main"}
    verdict = Verdict(dataset=ODD, candidate=ODD, baseline="B", metric="micro_f1", finding=ODD, **numbers)
    aside = verdict.model_copy(update={"role": "exploratory", "dataset": "d", "candidate": "Aside"})
    link = Link(title=ODD, url="http://127.0.0.1:5000/#/runs?a=(1)&b=2")
    Status(verdicts=[aside, verdict], notes=[f"# {ODD}"], links=[link]).write(workspace)
    write_json(workspace.reports / "best.json", {"summary": f"1. {ODD}"})
    text = markdown(workspace, Progress(failed={"train@a_b_": UserError(f"{ODD}\n\n# more")}))

    tokens = MarkdownIt().enable("table").parse(text)
    parts = [part for token in tokens for part in token.children or ()]
    assert {part.type for part in parts} == {"text", "strong_open", "strong_close", "link_open", "link_close"}
    assert [part.attrs["href"] for part in parts if part.type == "link_open"] == [link.url]
    words = [part.content for part in parts]
    assert sum(ODD in one for one in words) == 7
    assert words.index("Main verdicts") < words.index("Best model") < words.index("Aside")
    assert {"+1.50", "+0.25 to +2.00", "better", "train@a_b_", f"1. {ODD}"} <= set(words)


def test_without_track_it_shows_no_verdict(tmp_path):
    text = markdown(Workspace(tmp_path), Progress(failed={"plan": UserError("Too long")}))
    assert "**plan**: Too long" in text
    assert "no verdicts" in text
