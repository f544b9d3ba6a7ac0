"""The page agrees with itself, and with the files beside it."""

import re
from dataclasses import replace
from statistics import fmean

import pytest

from headtohead.experiment.best import Best
from headtohead.files import read_json, write_json
from headtohead.inference.confidence import Curve
from headtohead.report.learning import abstaining_figure
from headtohead.report.summary import summarise
from headtohead.report.terms import Glossary

INTERVAL = re.compile(r"([-+][\d.]+)(?: points of \w+)? \(([\d.]+)% interval ([-+][\d.]+) to ([-+][\d.]+)")


def verdicts_in(locator):
    return set(INTERVAL.findall(locator.inner_text().replace("−", "-")))


def as_shown(row):
    difference, low, high = (f"{float(row[key]):+.2f}" for key in ("difference", "low", "high"))
    return difference, f"{float(row['confidence']):.4g}", low, high


def test_the_page_shows_the_figures_of_its_files(staged, page):
    # No question sets `mine` against `bert-thre`, and they are the two best.
    staged.methods["mine"] = staged.methods["bert-thre"] | {"title": "Mine", "baseline": "linear"}
    staged.params["questions"] = [{"baseline": "linear", "candidate": "mine"}]
    staged.add("loan", seeds={"linear": 4, "bert-thre": 4, "mine": 5}, folds=2).finish()
    path = staged.root / "results" / "loan-mine-s1" / "result.json"
    result = read_json(path)
    result["trained"]["record"]["chosen"] = {"words_c": 0.5}
    write_json(path, result)
    picked = summarise(staged.save()).methods["loan", "mine"].results[0].fingerprint
    best = Best(summary="It is v1.", dataset="loan", method="mine", fingerprint=picked)
    write_json(staged.reports / "best.json", best.model_dump())
    staged.report()
    page.goto((staged.reports / "index.html").as_uri())

    # Each verdict has the same figures and level on the first screen, in the list and in the file.
    verdicts = staged.rows("verdicts.csv")
    main, rival = verdicts[0], verdicts[-1]
    assert (rival["baseline"], rival["candidate"], rival["role"]) == ("bert-thre", "mine", "exploratory")
    assert [float(row["confidence"]) for row in (main, rival)] == pytest.approx([95, 100 - 5 / 3])
    assert verdicts_in(page.locator(".sure")) == {as_shown(main), as_shown(rival)}
    assert verdicts_in(page.locator("#verdicts")) == set(map(as_shown, verdicts))
    levels = [float(row["Level (%)"]) for row in staged.rows("tables/verdicts.csv")]
    assert levels == pytest.approx([float(row["confidence"]) for row in verdicts], abs=1e-4)

    # A score is the mean of whole rounds, and not that of the runs.
    def values(name):
        return [float(row["value"]) for row in staged.rows(name) if own.items() <= row.items()]

    own = {"method": "mine", "metric": "average"}
    assert (len(values("rounds.csv")), len(values("scores.csv"))) == (2, 5)
    score = fmean(values("rounds.csv"))
    assert score != pytest.approx(fmean(values("scores.csv")), abs=1e-3)
    assert f"{score:.1f} Average (95% interval" in page.locator(".good").inner_text()
    assert page.locator(".method.chosen .plot text").text_content() == f"{score:.1f}"
    (in_table,) = (row for row in staged.rows("tables/scores-loan.csv") if row["Method"] == "Mine")
    assert float(in_table["Average"]) == pytest.approx(score, abs=1e-4)
    assert "pooled" in page.locator("#methods").inner_text()

    assert {"run", "round", "fold", "v1, v2"} <= set(page.locator("dfn").all_inner_texts())
    assert "words_c" not in page.locator("main").inner_text()
    page.locator(".settings summary").click()
    assert "Mine: words_c 0.5." in page.locator(".settings").inner_text()


def test_the_share_of_right_answers_is_that_of_the_tables(staged):
    (method,) = summarise(staged.add(seeds={"bert-thre": 2}).finish().save()).ranked("mine")
    with_accuracy = replace(method, estimates={"accuracy": replace(method.main, mean=96.07)})
    first_seed = Curve.of([0.9] * 100, [True] * 97 + [False] * 3)
    figure = abstaining_figure(first_seed, with_accuracy)
    assert "right on 96.1%" in figure.advice and "first seed alone" in figure.note


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("Frozen (topics) + words", {"frozen", "(topics)"}),
        ("trains in 2 s after embedding, on held-out rows", {"embedding", "held-out"}),
        ("It is v12, and this is look 2.", {"v1, v2", "look"}),
        ("A closer look at e5-small-v2, on average", set()),
    ],
)
def test_terms_are_found_and_everyday_words_are_not(text, terms):
    assert set(Glossary()(text)) == terms
