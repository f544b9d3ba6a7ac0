"""What the real DVC reruns after each kind of change."""

import json
import re
import shutil

import pytest

from headtohead.experiment.outcomes import outcomes
from headtohead.experiment.scaffold.create import add, init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.scaffold.template import TEMPLATE
from headtohead.experiment.workspace import Workspace


def ran(output, stage):
    return set(re.findall(rf"Running stage '{stage}@(?:sample-cases-)?([^']+)'", output))


def statuses(folder):
    return {one.name.removeprefix("sample-cases-"): one.status for one in outcomes(Workspace(folder))}


@pytest.fixture
def package(checkout):
    return checkout[0] / "src/headtohead", checkout[1]


def test_a_moved_workspace_and_a_reworded_comment_rerun_nothing(workspace, run, edit, package):
    code, env = package
    for module in ("nn/training/loop.py", "baselines/linear/training.py", "pipeline/evaluate.py"):
        edit(code / module, '"""', '# A comment.\n"""Reworded. ')
    output = run(workspace, "dvc", "repro", env=env)
    assert "Running stage 'plan'" in output
    assert not ran(output, "train") | ran(output, "thresholds") | ran(output, "evaluate")
    assert set(statuses(workspace).values()) == {"done"}


@pytest.mark.trial
def test_changing_the_search_or_the_report_trains_nothing(workspace, run, edit, package):
    code, env = package
    edit(code / "scoring/thresholds.py", "UNSEARCHED = 0.5", "UNSEARCHED = 0.4")
    edit(code / "pipeline/report.py", "\ndef ", "\nCHANGED = 1\ndef ")
    edit(workspace / "methods.yaml", "window: 10", "window: 4")
    edit(workspace / "methods.yaml", "title: BERT-LSTM", "title: Generative")
    output = run(workspace, "dvc", "repro", "report", env=env)
    assert not ran(output, "train")
    assert {"bert-thre-s1", "bert-thre-s2"} <= ran(output, "thresholds")
    assert "Running stage 'report'" in output


NETWORKS = {"bert-thre-s1", "bert-thre-s2", "bert-lstm-s1", "bert-lstm-s2"}


@pytest.mark.parametrize(
    ("module", "old", "new", "runs"),
    [
        ("nn/encoders/dropout.py", "2**16", "65536", NETWORKS),
        # Every kind of model imports these settings, and their classes compute too.
        pytest.param(
            "experiment/settings/training.py",
            "default=0.01",
            "default=0.02",
            NETWORKS | {"linear-s1"},
            marks=pytest.mark.trial,
        ),
    ],
)
def test_changing_model_code_retrains_the_runs_that_use_it(
    workspace, run, edit, package, module, old, new, runs
):
    code, env = package
    edit(code / module, old, new)
    run(workspace, "dvc", "repro", "plan", env=env)
    stale = {
        stage for stage in json.loads(run(workspace, "dvc", "status", "--json")) if stage.startswith("train@")
    }
    assert stale == {f"train@sample-cases-{name}" for name in runs}


@pytest.mark.trial
def test_changing_one_method_retrains_only_it_and_undoing_that_trains_nothing(workspace, run, edit):
    edit(workspace / "methods.yaml", "model: linear", "model: linear, max_features: 70")
    assert statuses(workspace)["linear-s1"] == "stale"
    assert ran(run(workspace, "dvc", "repro", "report"), "train") == {"linear-s1"}
    shutil.copy(TEMPLATE / "methods.yaml", workspace)
    assert not ran(run(workspace, "dvc", "repro", "report"), "train")
    assert set(statuses(workspace).values()) == {"done"}


@pytest.mark.trial
def test_a_method_that_only_decides_differently_shares_a_training(workspace, run):
    assert add(workspace, Request(methods=["bert-thre-fixed"], seeds=1)) == [
        "sample-cases-bert-thre-fixed-s1"
    ]
    output = run(workspace, "dvc", "repro", "report")
    assert ran(output, "train") == {"bert-thre-fixed-s1"}
    assert "shares the training of sample-cases-bert-thre-s1" in output
    results = {one.run.method: one.result for one in outcomes(Workspace(workspace)) if one.run.seed == 1}
    assert results["bert-thre-fixed"].trained == results["bert-thre"].trained
    assert (
        set(results["bert-thre-fixed"].decision.thresholds)
        == {0.5}
        != set(results["bert-thre"].decision.thresholds)
    )


@pytest.mark.trial
def test_a_training_that_dvc_never_recorded_is_not_done_again(workspace, run, edit):
    name = "sample-cases-linear-s1"
    edit(workspace / "methods.yaml", "model: linear", "model: linear, max_features: 70")
    run(workspace, "dvc", "repro", "plan")
    run(workspace, "python3", "stages/train.py", name)
    card = (workspace / "trained" / name / "training.json").read_bytes()
    assert "finished earlier" in run(workspace, "dvc", "repro", f"evaluate@{name}")
    assert (workspace / "trained" / name / "training.json").read_bytes() == card
    assert statuses(workspace)["linear-s1"] == "done"


def test_a_bad_setting_stops_the_pipeline_at_its_first_stage(workspace, run, edit):
    edit(workspace / "params.yaml", "warmup:", "warm_up:")
    output = run(workspace, "dvc", "repro", ok=False)
    assert "Did you mean 'warmup'?" in output
    assert re.findall(r"Running stage '(.*)'", output) == ["check"]


def test_a_run_that_diverges_yields_no_model_and_no_old_score(workspace, run, edit):
    edit(workspace / "methods.yaml", "decoder: lstm", "decoder: lstm, overrides: {learning_rate: 1e30}")
    output = run(workspace, "dvc", "repro", "train@sample-cases-bert-lstm-s1", ok=False)
    assert "is not finite" in output
    assert "Traceback" not in output
    assert not (workspace / "trained/sample-cases-bert-lstm-s1").exists()
    assert [one.result for one in outcomes(Workspace(workspace)) if one.run.method == "bert-lstm"] == [
        None
    ] * 2
    found = statuses(workspace)
    assert (found["bert-lstm-s1"], found["bert-lstm-s2"], found["bert-thre-s1"]) == (
        "failed",
        "stale",
        "done",
    )


@pytest.mark.trial
def test_what_cant_be_had_is_known_up_front_and_the_rest_goes_on(tmp_path, run, edit):
    init(
        folder := tmp_path / "w",
        "sample",
        Request(datasets=["sample-cases"], methods=["linear", "bert-thre"], seeds=1),
    )
    edit(folder / "methods.yaml", '"built-in:sample"', "./no-such-encoder")
    edit(folder / "params.yaml", "datasets:\n", "datasets:\n  loan: {source: cail2019-small/loan}\n")
    add(folder, Request(datasets=["loan"], methods=["linear"]))
    output = run(folder, "dvc", "repro", "report", env={"HEADTOHEAD_MIRROR": str(tmp_path / "empty")})
    before_training = output.partition("Running stage 'train@")[0]
    assert "Not run: sample-cases-bert-thre-s1. The encoder ./no-such-encoder can't be had" in before_training
    assert "Not run: loan-linear-s1. data_small_selected.json can't be had" in before_training
    assert statuses(folder) == {"linear-s1": "done", "bert-thre-s1": "not run", "loan-linear-s1": "not run"}


@pytest.mark.trial
def test_real_data_that_turns_up_is_used_and_split_by_document(tmp_path, run, mirror):
    init(folder := tmp_path / "w", "laptop", Request(datasets=["loan"], methods=["linear"]))
    run(folder, "dvc", "repro", "plan", env={"HEADTOHEAD_MIRROR": str(tmp_path / "empty")})
    assert statuses(folder) == {"loan-linear-s1": "not run"}
    run(folder, "dvc", "repro", "report")
    assert outcomes(Workspace(folder))[0].result.scores["average"] > 50
    splits = [
        (folder / f"data/prepared/loan/{split}.jsonl").read_text("utf-8")
        for split in ("train", "dev", "test")
    ]
    groups = [{json.loads(line)["group"] for line in split.splitlines()} for split in splits]
    assert [len(documents) for documents in groups] == [90, 30, 30]
    assert len(set.union(*groups)) == 150
    assert sum(split.count("\n") for split in splits) == 5124
