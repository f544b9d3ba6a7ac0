"""The model that ships, from a file in folds."""

import csv
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from inprocess import reproduce
from scipy.special import softmax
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
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_json, read_jsonl, write_json
from headtohead.inference.abstaining import confidence_of
from headtohead.inference.confidence import Curve
from headtohead.report.learning import abstaining_figure
from headtohead.report.summary import summarise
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


ODD = ["asdf qwer", "Wie spät ist es?", ""]


@pytest.mark.parametrize("several", [False, True])
def test_a_good_model_gives_no_answer_for_a_text_that_is_unlike_all_its_classes(tmp_path, several):
    reproduce(folder := in_folds(save(tmp_path / "tickets.csv", tickets(150, several=several))), "best")
    model, key = headtohead.load(folder / "models/best"), "labels" if several else "label"
    ordinary = [text for text, _ in tickets(100, start=900, several=several)]
    assert model.cut_for(90).confidence == 0
    assert [one[key] for one in model.predict(ODD, min_accuracy=90)] == [None] * len(ODD)
    assert None not in [one[key] for one in model.predict(ordinary, min_accuracy=90)]
    assert None not in [one[key] for one in model.predict(ODD, min_accuracy=0)]

    # A model that was stored without that cut answers as it always did.
    write_json(folder / "models/best/curve.json", {"points": model.curve.points})
    older = headtohead.load(folder / "models/best")
    assert None not in [one[key] for one in older.predict(ODD, min_accuracy=90)]


def test_where_rows_may_have_no_label_that_is_the_answer_for_an_odd_text(tmp_path):
    rows = tickets(120, several=True) + [[f"Good morning from desk {n}", ""] for n in range(40)]
    reproduce(folder := in_folds(save(tmp_path / "tickets.csv", rows)), "best")
    given = headtohead.load(folder / "models/best").predict(["Good morning"], min_accuracy=90)
    assert next(given)["labels"] == []


def test_the_cut_for_odd_texts_costs_few_ordinary_rows_and_the_report_says_how_many(shipped):
    scores = softmax(3 * np.random.default_rng(0).gamma(1, size=(1000, 1)) * [1, 0, 0], axis=1)
    rows = [np.roll(one, number).tolist() for number, one in enumerate(scores)]
    given = [{"label": int(np.argmax(one)), "scores": dict(enumerate(one))} for one in rows]
    curve = Curve.among_classes(given, [True] * 1000)
    assert (curve.unfamiliar.rows, curve.cut_for(90).answered, curve.every_row.answered) == (79, 921, 1000)
    (method,) = summarise(Workspace(shipped)).methods.values()
    assert "costs 7.9% of the ordinary rows" in abstaining_figure(curve, method).advice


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


def test_a_model_of_two_labels_takes_no_text_for_unlike_its_classes(tmp_path):
    rows = [[text, "billing" if label == "billing" else "other"] for text, label in tickets(90)]
    reproduce(folder := workspace_for(save(tmp_path / "a.csv", rows)), "best")
    assert headtohead.load(folder / "models/best").curve.unfamiliar.usual_scores == []
