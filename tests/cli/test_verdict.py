import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import typer

from headtohead.cli.scoring import verdict
from headtohead.errors import reported
from headtohead.files import read_jsonl, write_jsonl

BASELINES = [f"--baseline=old{seed}" for seed in range(3)]
CANDIDATES = [f"--candidate=new{seed}" for seed in range(3)]
GOLD = ["--task", "multilabel", "gold"]


@pytest.fixture
def run(capsys):
    """Run the command as `main` does. Gives the exit code, standard output and standard error."""
    app = typer.Typer()
    app.command()(verdict)

    def call(*arguments):
        with pytest.raises(SystemExit) as stop, reported():
            app([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return call


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    truth = random.random((200, 3)) < 0.4
    error_rates = {"gold": 0, "old0": 0.3, "old1": 0.3, "old2": 0.3, "new0": 0.1, "new1": 0.1, "new2": 0.1}
    for name, rate in error_rates.items():
        marks = truth ^ (random.random(truth.shape) < rate)
        rows = ({"id": item, "labels": np.flatnonzero(row).tolist()} for item, row in enumerate(marks))
        write_jsonl(tmp_path / name, rows)


def test_a_clear_gain_is_better(run):
    code, out, err = run(*GOLD, *BASELINES, *CANDIDATES, "--json")
    result = json.loads(out)
    assert (code, err, result["metric"], result["verdict"]) == (0, "", "average", "better")
    assert 0 < result["low"] < result["difference"] < result["high"]
    out = run(*GOLD, *BASELINES, *CANDIDATES)[1]
    assert out.startswith(f"The candidate is better than the baseline: +{result['difference']:.2f} points")


def test_the_metric_and_the_number_of_comparisons_can_be_given(run):
    out = run(*GOLD, *BASELINES, *CANDIDATES, "--metric=macro_recall", "--comparisons=5", "--json")[1]
    assert json.loads(out).items() >= {"metric": "macro_recall", "confidence": 99}.items()


def test_one_file_gives_a_verdict_only_if_it_is_deterministic(run):
    arguments = [*GOLD, BASELINES[0], *CANDIDATES, "--json"]
    _, out, err = run(*arguments)
    assert json.loads(out).items() >= {"verdict": "unclear", "items_only": True}.items()
    assert "--deterministic baseline" in err
    for side in ("baseline", "both"):
        candidates = CANDIDATES if side == "baseline" else CANDIDATES[:1]
        out = run(*GOLD, BASELINES[0], *candidates, "--json", "--deterministic", side)[1]
        assert json.loads(out)["verdict"] == "better"


@pytest.mark.parametrize("second", ["old0", "copy"])
def test_a_copy_is_not_another_seed(run, second):
    shutil.copy("old0", "copy")
    _, out, err = run(*GOLD, BASELINES[0], "--baseline", second, *CANDIDATES, "--json")
    assert json.loads(out).items() >= {"verdict": "unclear", "baseline_seeds": 1}.items()
    assert "count as one seed" in err


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--deterministic=baseline", "old0 and old1 differ"),
        ("--metric=micro-f1", "Did you mean 'micro_f1'"),
        ("--candidate=short", "short doesn't match the gold records. Missing ids: '0'."),
    ],
)
def test_a_mistake_is_one_message(run, tmp_path, option, message):
    write_jsonl(tmp_path / "short", list(read_jsonl(tmp_path / "new0"))[1:])
    code, out, err = run(*GOLD, *BASELINES, *CANDIDATES, option)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_imports_stay_light():
    script = (
        "import sys, headtohead.cli.scoring; print('numpy' in sys.modules);"
        "import headtohead.scoring.verdicts; print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "False"]


def test_qa_resamples_whole_passages(run, tmp_path):
    def paragraph(passage):
        ids = (f"{passage}-{number}" for number in range(3))
        qas = [{"id": id_, "question": "哪里？", "answers": [{"text": "杭州"}]} for id_ in ids]
        return {"context": f"第{passage}站是杭州。", "qas": qas}

    paragraphs = [paragraph(passage) for passage in range(40)]
    (tmp_path / "squad").write_text(json.dumps({"data": [{"paragraphs": paragraphs}]}))
    ids = [question["id"] for passage in paragraphs for question in passage["qas"]]
    (tmp_path / "old").write_text(json.dumps({id_: "杭州" if id_ < "2" else "上海" for id_ in ids}))
    write_jsonl(tmp_path / "new", ({"id": id_, "answer": "杭州"} for id_ in ids))
    sides = ["--baseline=old", "--candidate=new", "--deterministic=both"]
    result = json.loads(run("--task=qa", "squad", *sides, "--json")[1])
    assert (result["items"], result["groups"], result["verdict"]) == (120, 40, "better")
    assert result["difference"] == pytest.approx(70)
