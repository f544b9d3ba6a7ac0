"""The learning curve's advice, against what four times the rows really give."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from headtohead.baselines.linear.kinds import Linear
from headtohead.baselines.linear.training import training_side
from headtohead.data.folds import deal, split_of
from headtohead.data.prepared import DatasetCard, Prepared, labels_of, write_folds
from headtohead.experiment.plan import Plan
from headtohead.experiment.settings.training import Hardware
from headtohead.experiment.trained import TrainingSpec
from headtohead.papers.stop_phrases.loaders import read_imdb
from headtohead.report.learning import LearningCurve, measure, train_and_count
from headtohead.scoring.rules import Tuned
from headtohead.scoring.tasks import get_task
from headtohead.scoring.verdicts import DatasetCounts, RunCounts

MIRROR = Path(os.environ.get("HEADTOHEAD_MIRROR", "no mirror"))
RECIPE, RULE, FOLDS = Linear(model="linear", characters=True, calibrated=True), Tuned(rule="tuned"), 5


@pytest.mark.parametrize(
    ("gain", "words"),
    [
        ((2.04, 6), "Yes: .* 2.0 to 6.0"),
        ((-1, 3), "Perhaps: .* 0.0 to 3.0"),
        ((-2, -1), "Hardly: .* at most 0.1"),
    ],
)
def test_the_advice_follows_the_gain(gain, words):
    assert re.match(words, LearningCurve(rows=[], scores=[], gain=gain).advice(margin=1))


def test_a_better_model_is_promised_no_more_than_its_own_errors_allow():
    linear = LearningCurve(rows=[400], scores=[(80, 78, 82)], gain=(3, 8))
    assert linear.for_a_model_at(95).gain == pytest.approx((0.75, 2))
    assert linear.for_a_model_at(70).gain == linear.gain


def read(name):
    if name == "imdb":
        rows = read_imdb(MIRROR / "imdb" / "aclImdb_v1.tar.gz").rows
        return rows.assign(text=rows["text"].str[-400:])
    if name == "divorce":
        lines = (MIRROR / "cail2019_divorce_paddlenlp" / "train.txt").read_text("utf-8").splitlines()
        rows = pd.DataFrame((line.split("\t") for line in lines), columns=["text", "labels"])
    else:
        files = (MIRROR / "own_files" / name / file for file in ("file.csv", "fresh.csv"))
        rows = pd.concat(pd.read_csv(path, dtype=str) for path in files)
    return rows.assign(labels=rows["labels"].str.split(",")) if "labels" in rows else rows


def in_folds(records, task, folder):
    """Train the linear model on each fold. Gives the runs' counts and their specs."""
    labels = {label: label for label in task.labels_in(records)}
    places = deal(range(len(records)), list(map(labels_of, records)), FOLDS, 0, {})
    write_folds(
        folder,
        DatasetCard(about="", task=task.name, sample=False, settings={}, labels=labels, folds=FOLDS),
        records,
        places,
    )
    runs, specs = {}, {}
    for seed in range(1, FOLDS + 1):
        plan = Plan(task=task.name, seed=seed, recipe=RECIPE, data="", code="")
        spec = specs[seed] = TrainingSpec(
            "test", plan, Prepared(folder, seed), folder, {}, Hardware(), folder, folder, folder
        )
        counts = train_and_count(spec, training_side(spec), RULE)
        runs[seed] = RunCounts(
            np.flatnonzero([split_of(one, seed, FOLDS) == "test" for one in places]), counts
        )
    return DatasetCounts(task, np.arange(len(records)), {"linear": runs}, FOLDS), specs


@pytest.mark.parametrize("name", ["classify", "multilabel"])
def test_more_labels_help_while_words_are_still_unknown(name, tmp_path):
    task, random = get_task(name), np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefghijklmnop"), 7)) for _ in range(60)]
    records = [
        {"id": str(row), "text": f"{words[word]} {row}", **task.prediction(["abc"[word % 3]])}
        for row, word in enumerate(random.integers(60, size=200))
    ]
    data, specs = in_folds(records, task, tmp_path)
    curve = measure(data, "linear", specs, RULE)
    quarter, half, whole = (mean for mean, _, _ in curve.scores)
    assert quarter < half < whole
    assert curve.advice(margin=0.5).startswith("Yes")


@pytest.mark.trial
@pytest.mark.skipif(not MIRROR.is_dir(), reason="no HEADTOHEAD_MIRROR")
@pytest.mark.parametrize("name", ["sst5", "goemotions", "banking77", "chnsenticorp", "divorce", "imdb"])
def test_a_quarter_of_a_set_foretells_the_whole(name, tmp_path):
    rows = read(name).drop_duplicates("text").sample(frac=1, random_state=0)[:8000]
    rows = rows.assign(id=list(map(str, range(len(rows))))).to_dict("records")
    task, quarter = get_task("multilabel" if "labels" in rows[0] else "classify"), len(rows) // 4
    data, specs = in_folds(rows[:quarter], task, tmp_path / "quarter")
    curve = measure(data, "linear", specs, RULE)

    # On the quarter's own rows, so that only the training differs.
    whole = in_folds(rows, task, tmp_path / "whole")[0].only(np.arange(len(rows)) < quarter)
    score = task.from_counts(sum(run.total for run in whole.runs["linear"].values()))[task.metric()]
    gain = score - curve.scores[-1][0]
    print(f"\n{name}, {quarter:,} rows. {curve.advice(1)} Truly {gain:+.1f}", flush=True)
    assert curve.gain[0] <= gain <= curve.gain[1]
