"""The page in a real browser."""

import shutil

import pytest

from headtohead.papers.registry import PAPERS
from headtohead.pipeline.report import write_report
from headtohead.precomputed import store
from headtohead.report.origins import PRECOMPUTED
from headtohead.report.summary import summarise, summary_of
from headtohead.report.tracking.links import all_links, lasting_path
from headtohead.report.tracking.start import OF_STORED_RUNS
from headtohead.report.tracking.store import opened

SIZES = [(1366, 768), (390, 720)]
CUT_OFF = "all => all.filter(one => one.scrollWidth > one.clientWidth + 1).map(one => one.innerText)"
NOT_ITALIC = "all => all.filter(one => getComputedStyle(one).fontStyle != 'italic')"
AWKWARD = {
    "A": "<script>alert(1)</script>",
    "B": "$x$50%_a",
    "C": "=1+1",
    "D": "贷款人未按照约定的日期|数额提供借款",
}
TITLE = "</svg><img src=x>$y$"


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2


# Matplotlib warns of a glyph that it lacks, and a user shouldn't see that.
@pytest.mark.filterwarnings("error::UserWarning")
def test_the_page_stands_alone_and_shows_what_it_was_given(staged, page, tmp_path):
    staged.labels, staged.text = AWKWARD, "<b>句子</b>"
    staged.methods["bert-lstm"]["title"] = TITLE
    staged.add().add("toy", "sample-cases", {"linear": 1, "bert-thre": 1}).finish().report()
    alone = shutil.copy(staged.reports / "index.html", tmp_path / "alone.html")
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(alone.as_uri())
    assert (requests, complaints) == ([alone.as_uri()], [])

    # Each interval is on its verdict's side of zero.
    better, unclear = (page.locator(f".pairing.{verdict}").first for verdict in ("better", "unclear"))
    assert "BERT-thre is better than Linear" in better.inner_text()
    assert better.locator(".interval").bounding_box()["x"] > centre(better.locator(".zero"))
    line = unclear.locator(".interval").bounding_box()
    assert line["x"] < centre(unclear.locator(".zero")) < line["x"] + line["width"]
    assert page.locator("#verdicts .sample .items-only").count() == 1

    # Text stays text.
    assert page.locator("script, img, blockquote b").count() == 0
    assert TITLE in unclear.inner_text() and TITLE in page.locator(".legend").first.inner_text()
    assert page.locator("blockquote").first.inner_text().startswith("<b>句子</b>")
    chart = page.locator(".chart svg").first
    drawn = chart.locator("text").all_text_contents()
    assert {"B $x$50%_a", "C =1+1"} <= set(drawn) and any(text.startswith("A <script>") for text in drawn)
    assert chart.locator("text", has_text="贷款人").bounding_box()["x"] >= chart.bounding_box()["x"]

    # Ours, made-up and published figures never look alike.
    colour = "cell => getComputedStyle(cell).color"
    assert (
        len({page.locator(f"td.{kind}").first.evaluate(colour) for kind in ("ours", "sample", "published")})
        == 3
    )

    links = page.locator("a").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    for link in set(links):
        assert page.locator(link).count() == 1 if link.startswith("#") else (staged.reports / link).exists()

    page.locator(".pair summary").first.click()
    assert page.locator(".pair table").first.is_visible()
    for size in SIZES:
        check_layout(page, size, datasets=2)


def check_layout(page, size, datasets):
    """The first screen has every data set's answer, and nothing is cut off at the side."""
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true); scrollTo(0, 0)")
    answers = page.locator(".advice article").all()
    assert len(answers) == datasets
    for answer in answers:
        assert all(words in answer.inner_text() for words in ("How good", "How sure", "Cost"))
        assert ("Use " in answer.inner_text()) == (answer.get_attribute("class") != "sample")
        assert answer.bounding_box()["y"] + answer.bounding_box()["height"] <= size[1]
    step = page.locator("#answer .next").last.bounding_box()
    assert step["y"] + step["height"] <= size[1]
    assert page.locator("html, .scroll, pre, .advice dd").evaluate_all(CUT_OFF) == []


def test_precomputed_results_need_no_file_and_say_what_they_are(staged, page, tmp_path):
    workspace = staged.add("loan").add("labor", "cail2019-small/labor").finish().save()
    own = summarise(workspace)
    runs = [one for method in own.methods.values() for one in method.outcomes]
    shutil.rmtree(staged.root)
    summary = summary_of(own.experiment, runs, own.read_counts, own.cards, precomputed=True)
    write_report(workspace, summary, tmp_path / "out")

    page.goto((tmp_path / "out" / "index.html").as_uri())
    assert page.locator(".banner").inner_text().startswith(PRECOMPUTED)
    assert page.locator(".chart", has_text="Training loss").count() == 2
    rows = page.locator("#table-case-factors-4 tbody tr").all_inner_texts()
    assert "ours, precomputed" in rows[1] and "published" in rows[2]
    assert "ours, precomputed" in (tmp_path / "out" / "tables" / "case-factors-4.csv").read_text("utf-8")
    check_claims_lead(page)


def test_one_command_shows_the_claims_and_each_papers_report(staged, page, run):
    printed = run(staged.add().save().root, "headtohead", "precomputed")
    folder, rows = staged.reports / "precomputed", staged.rows("precomputed/claims.csv")
    assert len(printed.splitlines()) < 25 and f"Open {folder / 'index.html'}" in printed
    assert "BERT-LSTM against BERT-thre: open at this size. Macro F1: published +0.46" in printed

    page.goto((folder / "index.html").as_uri())
    assert page.locator(".claim .tag").all_inner_texts() == [row["finding"] for row in rows]
    first = page.locator(".claim").first
    line, zero, published = (
        first.locator(".interval").bounding_box(),
        first.locator(".zero"),
        first.locator(".gain"),
    )
    assert line["x"] < centre(zero) < centre(published) < line["x"] + line["width"]
    assert "BERT-LSTM against BERT-thre" in first.inner_text()
    check_claims_lead(page)

    with opened(staged.save()) as mirror:
        assert {lasting_path(one.title) for one in all_links(mirror)} >= OF_STORED_RUNS

    assert store.names() == list(PAPERS)
    for name, paper in PAPERS.items():
        page.goto((folder / "index.html").as_uri())
        page.get_by_role("link", name=paper.title, exact=True).click()
        assert page.title() == f"headtohead: {paper.title}: do the paper's claims hold?"
        assert "earlier revision" not in page.locator(".banner").inner_text()
        assert page.locator(".citation").inner_text() == paper.citation.paper.text
        own = [row["finding"] for row in rows if row["study"] == name]
        assert page.locator(".claim .tag").all_inner_texts() == own
        assert page.locator("#claims ~ section").first.get_attribute("id") == f"study-{name}"
        assert "Which model should I use?" not in page.locator("main").inner_text()
        # Runs that kept no losses get no chart.
        for chart in page.locator(".chart", has_text="Training loss").all():
            strokes = [path.get_attribute("d").count("L") for path in chart.locator("path").all()]
            assert max(strokes) > 20
        assert page.locator("td.published").evaluate_all(NOT_ITALIC) == []
        assert "Time" not in page.locator("th").all_inner_texts()
        check_claims_lead(page)


def check_claims_lead(page):
    """The first screen has the first claim's finding, and nothing is cut off at the side."""
    for width, height in SIZES:
        page.set_viewport_size({"width": width, "height": height})
        first = page.locator(".claim").first.bounding_box()
        assert first["y"] + first["height"] <= height
        assert page.locator("html, .scroll, .claim p").evaluate_all(CUT_OFF) == []
