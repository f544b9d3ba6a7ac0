"""A file that is split by time: what is reported of it, and how it goes on from month to month."""

import os
import random
import shutil
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from drifting import HEADER, TOPICS, drifting
from inprocess import reproduce
from tickets import questions, save, tickets, workspace_for

import headtohead
from headtohead.baselines.linear.kinds import Linear
from headtohead.baselines.linear.learning import Learner, labelled
from headtohead.data.intake import ReadOptions, read_dataset
from headtohead.errors import UserError
from headtohead.experiment.best import read_best
from headtohead.experiment.scaffold.create import add
from headtohead.experiment.scaffold.grids import Request
from headtohead.pipeline.best.periods import over_time
from headtohead.scoring.tasks import get_task
from headtohead.scoring.verdicts import MethodPredictions, estimate, resample

BY_TIME, TASK = ReadOptions(time="sent"), get_task("classify")
YEAR = drifting(1000, (0, 12), pace=2.5)
MIRROR = Path(os.environ.get("HEADTOHEAD_MIRROR", "no mirror"))


def trained(file, rows, last="best", **options):
    folder = workspace_for(save(file, rows, HEADER), **options)
    reproduce(folder, last)
    return folder


def score_on(folder, rows):
    given = headtohead.load(folder / "models/best").predict([text for text, _, _ in rows])
    counts = TASK.count(
        [{"label": label} for _, label, _ in rows], list(given), sorted({row[1] for row in rows})
    )
    return TASK.scores_of(counts.sum(axis=0))["weighted_f1"]


@pytest.fixture(scope="module")
def first_year(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("year") / "tickets.csv", YEAR, "report", read=BY_TIME, folds=None)


@pytest.fixture
def with_more(first_year, tmp_path, edit):
    """`with_more(rows)` appends rows to a copy of the first year, and gives the best model's card."""
    folder = shutil.copytree(first_year, tmp_path / "exp", symlinks=True)
    edit(folder / "params.yaml", str(first_year.parent), str(tmp_path))

    def with_more(rows):
        save(tmp_path / "tickets.csv", YEAR + rows, HEADER)
        reproduce(folder, "report")
        return read_best(folder / "reports"), (folder / "reports/index.html").read_text("utf-8")

    return with_more


def test_the_reported_score_foretells_the_next_period_where_folds_overstate_it(first_year, tmp_path):
    best = read_best(first_year / "reports")
    in_folds = read_best(trained(tmp_path / "tickets.csv", YEAR, folds=3, seeds=3) / "reports")
    truth = score_on(first_year, drifting(3000, (12, 14.4), pace=2.5))
    assert best.refitted_on == len(YEAR)
    assert best.test_score == pytest.approx(truth, abs=5)
    assert in_folds.test_score > truth + 10


def test_the_report_plots_the_periods_and_says_that_later_rows_score_worse(first_year, page):
    best = read_best(first_year / "reports")
    assert (
        sum(one.rows for one in best.by_period.periods)
        == best.by_period.earlier.rows + best.by_period.later.rows
    )
    assert "Later rows score clearly worse" in best.summary
    page.goto((first_year / "reports/index.html").as_uri())
    assert (
        f"{best.by_period.later.dates}. Later rows score clearly worse." in page.locator(".good").inner_text()
    )
    chart = page.locator(".chart", has_text="Does it hold up on later rows?")
    assert best.by_period.warning in chart.inner_text()
    assert "Jul" in chart.locator("svg text").all_text_contents()


def test_a_month_that_brings_a_new_label_passes_the_gate_though_the_score_falls(with_more, first_year):
    month = drifting(100, (12, 13), pace=2.5)
    launch = [[f"Where is my voucher {n}", "vouchers", sent] for n, (_, _, sent) in enumerate(month)]
    best, _ = with_more(month + launch)
    assert (best.name, best.refitted_on, best.passed_over) == ("v2", 1200, None)
    assert best.test_score < read_best(first_year / "reports").test_score - 15
    # Neither side has learnt a test row. The first model would have the older ones nearly all right.
    assert best.previous.rows == best.by_period.later.rows
    assert best.previous.previous_score <= best.previous.score


def test_a_month_of_new_subjects_passes_the_gate_though_no_model_foresaw_it(with_more):
    subjects = ["voucher expired", "crypto wallet", "student discount", "gift wrapping"]
    month = [
        [f"About the {subjects[n % 4]}, case {n}", TOPICS[n % 4], sent]
        for n, (_, _, sent) in enumerate(drifting(100, (12, 13), pace=2.5))
    ]
    best, _ = with_more(month)
    assert (best.name, best.passed_over) == ("v2", None)
    assert best.by_period.periods[-1].score < 60


def test_a_month_whose_labels_are_swapped_is_held_back(with_more):
    swapped = dict(zip(TOPICS, [*TOPICS[1:], TOPICS[0]], strict=True))
    best, _ = with_more(
        [[text, swapped[label], sent] for text, label, sent in drifting(100, (12, 13), pace=0)]
    )
    assert "as if their labels were wrong" in best.passed_over.reason


def test_a_month_whose_labels_went_wrong_is_held_back(with_more):
    month = [
        [text, random.Random(text).choice(TOPICS), sent]
        for text, _, sent in drifting(100, (12, 13), pace=2.5)
    ]
    best, html = with_more(month)
    assert (best.name, best.passed_over.name) == ("v1", "v2")
    assert "as if their labels were wrong" in best.passed_over.reason
    assert max(sent for _, _, sent in month) in html


def test_rows_that_are_set_aside_are_learnt_by_the_final_model(tmp_path):
    undated = [[f"Where is my voucher {n}", "vouchers", ""] for n in range(10)]
    folder = trained(tmp_path / "tickets.csv", YEAR[:200] + undated, "report", read=BY_TIME)
    assert "learnt from all 210 rows" in read_best(folder / "reports").summary
    assert score_on(folder, undated) == 100


@pytest.mark.parametrize(
    ("rows", "header", "metric"),
    [
        (tickets(130, several=True), HEADER, "micro_f1"),
        (questions(130), ("context", "question", "answer", "sent"), "f1"),
    ],
)
def test_the_other_tasks_go_on_from_month_to_month_too(tmp_path, rows, header, metric):
    rows = [[*row, f"2024-{1 + number // 26:02}"] for number, row in enumerate(rows)]
    reproduce(folder := workspace_for(save(tmp_path / "a.csv", rows[:104], header), read=BY_TIME), "best")
    save(tmp_path / "a.csv", rows, header)
    reproduce(folder, "report")
    best = read_best(folder / "reports")
    assert (best.name, best.previous.rows, best.by_period.later.dates) == ("v2", 26, "2024-05-01")
    assert (best.by_period.metric, best.by_period.fallen) == (metric, None)


def test_folds_are_refused_beside_a_time(first_year, tmp_path):
    with pytest.raises(UserError, match="Leave it or --time out"):
        headtohead.compare(pd.DataFrame(YEAR, columns=HEADER), out=tmp_path / "new", time="sent", folds=5)
    with pytest.raises(UserError, match="there can be no `folds`"):
        add(
            shutil.copytree(first_year, tmp_path / "copy", symlinks=True),
            Request(datasets=["tickets"], folds=5),
        )


def simulated(folder, seed, pace, rows):
    """Say, for one made-up year, whether the interval covers the truth and whether a fall is reported.

    The truth is the tested model's score on new rows from the tested days.
    """
    data = read_dataset(save(folder / "tickets.csv", drifting(rows, (0, 12), seed, pace), HEADER), BY_TIME)
    train, dev, test = map(data.records, ("train", "dev", "test"))
    labels, records = sorted(TOPICS), train + dev
    learner = Learner(
        Linear(model="linear", calibrated=True), labelled(records, labels, set()), exclusive=True
    )
    learner.read_terms([one["text"] for one in records], labels)
    learnt = learner.finish()

    def answered(gold, scores=None):
        scores = learnt.model.scores([one["text"] for one in gold], []) if scores is None else scores
        return [
            {"id": one["id"], "label": labels[best]} for one, best in zip(gold, scores.argmax(1), strict=True)
        ]

    first_day = date.fromisoformat(min(one["time"] for one in test)[:10]) - date(2024, 1, 1)
    new_rows = drifting(5 * rows, (first_day.days / 30, 12), seed, pace)
    fresh = [{"id": n, "text": text, "label": label} for n, (text, label, _) in enumerate(new_rows)]
    truth = TASK.score(fresh, answered(fresh), labels)["weighted_f1"]
    found = estimate(resample(TASK, test, {"": MethodPredictions([answered(test)], True)}, labels)[""])
    earlier = zip(dev, answered(dev, learnt.held_out_scores[len(train) :]), strict=True)
    scores = over_time(TASK, labels, list(earlier), list(zip(test, answered(test), strict=True)), margin=1)
    return found.low <= truth <= found.high, bool(scores.fallen)


@pytest.mark.parametrize(
    ("files", "rows", "slack"), [(10, 600, 0.2), pytest.param(200, 1000, 0.03, marks=pytest.mark.trial)]
)
def test_the_interval_covers_the_tested_period_and_only_drift_is_reported(tmp_path, files, rows, slack):
    rates = {}
    for pace in (0, 2.5):
        rates[pace] = np.mean([simulated(tmp_path, seed, pace, rows) for seed in range(files)], axis=0)
        print(f"\nAt a pace of {pace}: covered {rates[pace][0]:.1%}, a fall reported {rates[pace][1]:.1%}")
    assert min(covered for covered, _ in rates.values()) >= 0.95 - slack
    assert rates[0][1] <= 0.05 + slack
    assert rates[2.5][1] >= 0.95 - slack


def changing_intents(seed):
    """Return BANKING77's rows over 15 months. Each intent goes to one of six teams, and lasts a year."""
    files = (MIRROR / "own_files/banking77" / name for name in ("file.csv", "fresh.csv"))
    draw, rows = random.Random(seed), []
    for _, texts in pd.concat(map(pd.read_csv, files)).groupby("label")["text"]:
        team, start = f"team {draw.randrange(6)}", draw.uniform(-12, 15)
        months = (max(start, 0), min(start + 12, 15))
        for text in texts[: round(len(texts) * (months[1] - months[0]) / 12)]:
            rows.append([text, team, str(date(2024, 1, 1) + timedelta(int(30 * draw.uniform(*months))))])
    return rows


@pytest.mark.trial
@pytest.mark.skipif(not MIRROR.is_dir(), reason="no HEADTOHEAD_MIRROR")
def test_a_drift_that_is_planted_in_real_texts(tmp_path):
    def between(rows, first, last):
        start, end = (str(date(2024, 1, 1) + timedelta(int(30 * month))) for month in (first, last))
        return [row for row in rows if start <= row[2] < end]

    draws = []
    for seed in range(10):
        rows = changing_intents(seed)
        by_time = trained(tmp_path / f"time-{seed}/tickets.csv", between(rows, 0, 12), read=BY_TIME)
        in_folds = trained(tmp_path / f"folds-{seed}/tickets.csv", between(rows, 0, 12), folds=5, seeds=5)
        draws.append(
            {
                "rows": len(between(rows, 0, 12)),
                "folds": read_best(in_folds / "reports").test_score,
                "time": read_best(by_time / "reports").test_score,
                "as long again": score_on(by_time, between(rows, 12, 14.4)),
                "next month": score_on(by_time, between(rows, 12, 13)),
                "a fall reported": bool(read_best(by_time / "reports").by_period.fallen),
            }
        )
    print(table := pd.DataFrame(draws).astype(float), table.agg(["mean", "sem"]).round(1), sep="\n")
    means = table.mean()
    assert abs(means["time"] - means["as long again"]) < 3 < means["folds"] - means["as long again"]
