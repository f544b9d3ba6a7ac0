"""The page in a real browser."""

import shutil

import pytest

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

    # The answer is on the first screen, with each interval on its verdict's side of zero.
    better, unclear = (page.locator(f".pairing.{verdict}").first for verdict in ("better", "unclear"))
    assert "BERT-thre is better than Linear" in better.inner_text()
    assert unclear.bounding_box()["y"] < page.viewport_size["height"]
    zero = centre(better.locator(".zero"))
    assert better.locator(".interval").bounding_box()["x"] > zero
    line = unclear.locator(".interval").bounding_box()
    assert line["x"] < zero < line["x"] + line["width"]
    assert page.locator(".forest.sample .items-only").count() == 1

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

    page.locator("summary").nth(1).click()
    assert page.locator("details").nth(1).locator("table").is_visible()
    for width in (1400, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
