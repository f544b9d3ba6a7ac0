"""The model that ships, from a file in folds."""

import csv
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from inprocess import reproduce
from tickets import save, tickets, workspace_for
from typer.testing import CliRunner

import headtohead
from headtohead.baselines.linear.model import LinearModel
from headtohead.cli.main import app
from headtohead.data.prepared import Prepared
from headtohead.errors import UserError
from headtohead.experiment.best import read_best
from headtohead.experiment.scaffold.create import init
from headtohead.experiment.scaffold.grids import Request
from headtohead.files import read_json, read_jsonl
from headtohead.inference.confidence import Curve, confidence_of
from headtohead.scoring import deciding
from headtohead.scoring.decision import Decision

VAGUE = [[f"Something is wrong in case {n}", tickets(1, start=n)[0][1]] for n in range(1000, 1100)]


def in_folds(file):
    return workspace_for(file, folds=3, seeds=3)


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    folder = in_folds(save(tmp_path_factory.mktemp("folds") / "tickets.csv", tickets(200) + VAGUE))
    reproduce(folder, "best")
    return folder


def rows_learnt(folder):
    """Work that out from the best model's own IDF of a word, and the number of texts that have the word."""
    (words, *_), dataset = (
        LinearModel.load(folder / "models/best").terms,
        read_best(folder / "reports").dataset,
    )
    texts = list(Prepared(folder / "data/prepared" / dataset).texts("all"))
    holders = sum("invoice" in text for text in texts if int(text.split()[-1]) not in range(500, 530))
    return round(np.exp(words.idf[words.column_of["invoice"]] - 1) * (1 + holders) - 1)


def test_it_has_learnt_every_row_and_its_score_is_from_held_out_ones(shipped):
    best = read_best(shipped / "models/best")
    assert best.refitted_on == best.rows == 300
    assert rows_learnt(shipped) == 300
    # The vague third can only be guessed, however well the model knows those rows by heart.
    assert 67 < best.expected_score <= best.test_score < 88


def test_the_gate_judges_no_model_on_rows_that_it_learnt(tmp_path):
    reproduce(folder := in_folds(save(tmp_path / "tickets.csv", tickets(200) + VAGUE)), "best")
    first = read_best(folder / "models/best")
    save(folder.parent / "tickets.csv", tickets(200) + VAGUE + tickets(6, start=200))
    reproduce(folder, "best")
    second = read_best(folder / "models/best")
    assert (second.name, second.previous.rows) == ("v2", 306)
    assert second.previous.previous_score == pytest.approx(first.test_score, abs=3)

    # With the history gone, so are its held-out answers, and only new rows can judge it.
    shutil.rmtree(folder / "models/history")
    save(folder.parent / "tickets.csv", tickets(200) + VAGUE + tickets(16, start=200))
    reproduce(folder, "best")
    assert read_best(folder / "models/best").previous.rows == 10


def test_the_model_that_ships_favours_rare_labels_as_all_folds_advise(tmp_path, monkeypatch):
    def favouring(task, scores, gold):
        return Decision(rule="highest", favour=[1, 1, len(gold)])

    monkeypatch.setattr(deciding, "tune", favouring)
    reproduce(folder := in_folds(save(tmp_path / "tickets.csv", tickets(90))), "best")
    # Each of the 90 rows is held out once within the training side of two of the three folds.
    assert read_json(folder / "models/best/model.json")["decision"]["favour"] == [1, 1, 180]
    assert read_best(folder / "reports").candidates[0].cross_fitted


def test_a_test_file_stays_unlearnt(tmp_path):
    test = save(tmp_path / "test.csv", tickets(30, start=500))
    reproduce(folder := workspace_for(save(tmp_path / "a.csv", tickets(100)), test=test), "best")
    assert read_best(folder / "models/best").refitted_on == 100
    assert rows_learnt(folder) == 100


def test_it_abstains_where_it_would_guess(shipped):
    model, texts = (
        headtohead.load(shipped / "models/best"),
        ["Something is wrong", tickets(1, start=900)[0][0]],
    )
    vague, plain = model.predict(texts, min_accuracy=98)
    assert (vague["label"], plain["label"]) == (None, tickets(1, start=900)[0][1])
    assert vague["confidence"] < model.cut_for(98).confidence <= plain["confidence"]
    assert [one["label"] is None for one in model.predict(texts, min_accuracy=100)] == [True, True]
    assert [one["label"] is None for one in model.predict(texts, min_accuracy=50)] == [False, False]
    with pytest.raises(UserError, match="in percent"):
        model.predict(texts, min_accuracy=0.95)
    with pytest.raises(UserError, match="can't abstain"):
        headtohead.load(shipped / "models/tickets-linear-s1").predict(texts, min_accuracy=95)


def test_the_answered_rows_reach_the_accuracy_that_was_asked_for():
    random, reached = np.random.default_rng(0), []
    for _ in range(200):
        sure = random.random(1000)
        cut = Curve.of(sure, random.random(1000) < sure).cut_for(85).confidence
        reached.append((cut + 1) / 2)
    assert np.mean(np.array(reached) >= 0.85) > 0.9
    assert np.median(reached) < 0.9


def test_the_confidence_of_several_labels_is_that_all_are_right():
    assert confidence_of({"labels": ["a"], "scores": {"a": 0.9, "b": 0.2}}) == pytest.approx(0.72)


def test_a_frame_or_a_series_keeps_its_index(shipped):
    model = headtohead.load(shipped / "models/best")
    texts = ["a refund of the invoice", None, "the parcel and the courier"]
    frame = pd.DataFrame({"text": "not this", "body": texts}, index=pd.Index([7, 7, 2], name="ticket"))
    found = model.predict(frame)
    assert found.index.equals(frame.index)
    assert list(found.columns) == ["label", "confidence", "scores"]
    assert found["label"].fillna("").tolist() == ["billing", "", "shipping"]
    pd.testing.assert_frame_equal(model.predict(frame["body"].rename(None)), found)
    assert model.predict(frame[:0]).empty


def test_predict_gives_the_rows_back_with_their_answers(shipped, tmp_path):
    rows = [["=1+1", "Something is wrong"], ["b", text := tickets(1, start=900)[0][0]]]
    new = save(tmp_path / "new.csv", rows, ("note", "body"))

    def predict(*words):
        words = ["predict", shipped / "models/best", new, "--min-accuracy", 98, *words]
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout

    unsure, sure = map(json.loads, predict().splitlines())
    assert (unsure["label"], len(unsure["scores"])) == (None, 3)
    assert predict("--out", tmp_path / "out.csv") == ""
    assert list(csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())) == [
        ["note", "body", "label", "confidence"],
        ["'=1+1", "Something is wrong", "", str(unsure["confidence"])],
        ["b", text, sure["label"], str(sure["confidence"])],
    ]
    with pytest.raises(UserError, match="the file being read"):
        predict("--out", new)


def test_a_networks_scores_are_calibrated_and_its_answers_stay(tmp_path, edit):
    init(tmp_path, "sample", Request(datasets=["sample-reviews"], methods=["single-task"], seeds=1))
    edit(tmp_path / "params.yaml", "refit: true", "best: sample-reviews")
    edit(tmp_path / "params.yaml", "epochs: 6", "epochs: 2")
    reproduce(tmp_path, "best")
    gold = list(read_jsonl(tmp_path / "data/prepared/sample-reviews/dev.jsonl"))
    plain, calibrated = (
        list(headtohead.load(tmp_path / "models" / name).predict(gold))
        for name in ("sample-reviews-single-task-s1", "best")
    )

    def loss(predictions):
        return -np.mean(
            [np.log(one["scores"][row["label"]]) for one, row in zip(predictions, gold, strict=True)]
        )

    assert [one["label"] for one in calibrated] == [one["label"] for one in plain]
    assert loss(calibrated) < loss(plain)
