"""`--metric`: what the user asks for governs the decision, the pick, the report and the gate."""

import csv

import numpy as np
import pytest
from inprocess import reproduce
from scipy.special import expit, softmax
from sklearn.metrics import f1_score
from tickets import save, tickets, workspace_for

import headtohead
from headtohead.errors import UserError
from headtohead.experiment.best import read_best
from headtohead.experiment.plan import make_plan
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_jsonl
from headtohead.report.summary import summarise
from headtohead.report.tracking.entries import entries
from headtohead.scoring import classify, multilabel
from headtohead.scoring.deciding import decide
from headtohead.scoring.epochs import epoch_score
from headtohead.scoring.rules import Fixed, Tuned

TUNED, LABELS = Tuned(rule="tuned"), ["a", "b", "rare"]
RARE = "fraud <&> theft"


def one_label(random, rows):
    """True probabilities, and labels drawn from them, of which the last has about 5%."""
    scores = softmax(1.2 * random.normal(size=(rows, 3)) + [0, 0, -2.8], axis=1)
    drawn = (random.random((rows, 1)) > scores.cumsum(axis=1)).sum(axis=1)
    return scores, np.eye(3, dtype=bool)[drawn]


def several_labels(random, rows):
    scores = expit(1.2 * random.normal(size=(rows, 3)) + [0, 0, -3.5])
    return scores, random.random(scores.shape) < scores


@pytest.mark.parametrize(
    ("task", "drawn", "metric", "least_gain"),
    [
        (classify.TASK, one_label, "f1:rare", 3),
        (classify.TASK, one_label, "macro_f1", 1),
        (multilabel.TASK, several_labels, "f1:rare", 0),
        (multilabel.TASK, several_labels, "macro_recall", 10),
    ],
)
def test_a_decision_for_a_metric_scores_higher_by_it_on_new_rows(task, drawn, metric, least_gain):
    random, asked = np.random.default_rng(0), task.judged_by(metric, LABELS)
    scores, gold = drawn(random, 20_000)
    gains = []
    for _ in range(5):
        held_out = drawn(random, 1500)
        decisions = (decide(one, TUNED, *held_out, LABELS) for one in (task, asked))
        usual, own = (multilabel.count(gold, one.apply({"scores": scores})) for one in decisions)
        gains.append(asked.main_score(own) - asked.main_score(usual))
    assert np.mean(gains) > least_gain


def test_one_labels_f1_leaves_the_other_labels_thresholds_alone():
    held_out = several_labels(np.random.default_rng(0), 1500)
    usual = decide(multilabel.TASK, TUNED, *held_out, LABELS)
    own = decide(multilabel.TASK.judged_by("f1:rare", LABELS), TUNED, *held_out, LABELS)
    assert own.thresholds[:2] == usual.thresholds[:2]


def test_with_one_label_a_row_a_metric_tunes_methods_that_name_no_rule():
    held_out, rule = one_label(np.random.default_rng(0), 1500), Fixed(rule="fixed")
    assert decide(classify.TASK, rule, *held_out, LABELS).favour is None
    favour = decide(classify.TASK.judged_by("f1:rare", LABELS), rule, *held_out, LABELS).favour
    assert favour[2] > 1.5 * favour[0]


def test_the_epoch_that_ranks_the_rare_label_well_wins_though_it_never_scores_highest():
    gold = np.eye(3, dtype=bool)[[0, 1] * 45 + [2] * 10]
    knows_rare = np.where(gold[:, 2:], [0.4, 0.3, 0.3], [0.5, 0.49, 0.01])
    knows_common = np.where(gold[:, 1:2], [0.1, 0.89, 0.01], [0.89, 0.1, 0.01])
    for metric, best in ((None, 1), ("f1:rare", 0)):
        task = classify.TASK.judged_by(metric, LABELS)
        found = [epoch_score(task, {"scores": scores}, gold) for scores in (knows_rare, knows_common)]
        assert np.argmax(found) == best


def rows_with_a_rare_label(count, start=0):
    """Of the tickets about a refund, two in five are fraud, and nothing in their texts tells which."""
    rows = tickets(count, start=start)
    refunds = [row for row in rows if "refund" in row[0]]
    for number, row in enumerate(refunds):
        if number % 5 < 2:
            row[1] = RARE
    return rows


def test_a_workspace_goes_by_the_metric(tmp_path):
    rows, metric = rows_with_a_rare_label(400), f"f1:{RARE}"
    file = save(tmp_path / "tickets.csv", rows)
    reproduce(folder := workspace_for(file, folds=3, seeds=3, metric="accuracy"), "best")
    refund = ["Please help with the refund in case 9999"]
    assert next(headtohead.load(folder / "models/best").predict(refund))["label"] == "billing"

    reproduce(workspace_for(file, metric=metric), "report")
    assert next(headtohead.load(folder / "models/best").predict(refund))["label"] == RARE
    best = read_best(folder / "reports")
    # The score is far below the earlier model's accuracy, which is no fall, and the gate knows that.
    assert (best.name, best.passed_over, best.metric) == ("v2", None, metric)
    assert best.previous.metric == metric
    assert best.previous.difference > 10

    workspace, gold = Workspace(folder), {}
    given = {}
    for name in workspace.experiment.params.runs:
        if workspace.experiment.params.runs[name].seed <= 3:
            gold |= {row["id"]: row["label"] for row in workspace.data(name).records("test")}
            given |= {
                row["id"]: row["label"] for row in read_jsonl(workspace.results(name) / "predictions.jsonl")
            }
    summary = summarise(workspace)
    (method,) = summary.methods.values()
    expected = 100 * f1_score(list(gold.values()), list(given.values()), labels=[RARE], average="macro")
    assert (method.main.metric, method.main.by_round[0]) == (metric, pytest.approx(expected))
    assert metric in (folder / "reports/metrics.json").read_text()
    with (folder / "reports/scores.csv").open(encoding="utf-8-sig") as scores:
        assert next(csv.DictReader(scores))["metric"] == metric
    page = (folder / "reports/index.html").read_text()
    assert "F1 of ‘fraud &lt;&amp;&gt; theft’" in page
    assert "<&>" not in page
    assert entries(summary)[0].runs[0].metrics["f1_fraud _ theft"] == method.main.mean


def test_the_tasks_own_metric_changes_no_plan(tmp_path):
    file = save(tmp_path / "tickets.csv", tickets(60))
    reproduce(folder := workspace_for(file), "plan")
    (run,) = Workspace(folder).experiment.params.runs
    assert "metric" not in (before := make_plan(Workspace(folder), run).model_dump())
    workspace_for(file, metric="weighted_f1")
    assert make_plan(Workspace(folder), run).model_dump() == before
    workspace_for(file, metric="macro_f1")
    assert make_plan(Workspace(folder), run).model_dump() == before | {"metric": "macro_f1"}


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("macro-f1", "Did you mean 'macro_f1'"),
        ("f1:biling", "Did you mean 'billing'"),
        ("auc", "Choose from: accuracy, f1:LABEL, macro_f1, weighted_f1"),
    ],
)
def test_a_wrong_metric_is_refused_before_anything_is_written(tmp_path, metric, message):
    with pytest.raises(UserError, match=message):
        headtohead.compare(save(tmp_path / "a.csv", tickets(60)), out=tmp_path / "exp", metric=metric)
    assert not (tmp_path / "exp").exists()


def test_a_label_that_no_test_row_has_is_refused_as_the_metric(tmp_path, capsys):
    test = save(tmp_path / "test.csv", [row for row in tickets(30, start=60) if row[1] != "billing"])
    folder = workspace_for(save(tmp_path / "a.csv", tickets(60)), test=test, metric="f1:billing")
    with pytest.raises(SystemExit):
        reproduce(folder)
    assert "No test row of a has the label 'billing'" in capsys.readouterr().err


def test_a_verdict_on_predictions_takes_one_labels_f1():
    gold, given = ["a", "a", "b", "b"] * 10, ["a", "b", "b", "b"] * 10
    found = headtohead.verdict(gold, given, gold, metric="f1:b", deterministic="both")
    assert (found.metric, found.baseline_mean, found.candidate_mean) == ("f1:b", 80, 100)
