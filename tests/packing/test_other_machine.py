"""Slow trials: every kind of job with only the libraries that it asks for, and a real other environment."""

import os
import textwrap

import pytest
from inprocess import reproduce
from ruamel.yaml import YAML
from tickets import save, tickets

import headtohead
from headtohead.experiment.best import read_best
from headtohead.experiment.scaffold.create import add, init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.trained import read_card

pytestmark = pytest.mark.trial


def tiny_workspace(folder, dataset, methods):
    init(folder, "sample", Request(datasets=[dataset], methods=methods, seeds=1))
    shrink(folder)
    return folder


def shrink(folder):
    yaml = YAML()
    params = yaml.load(folder / "params.yaml")
    for block in params["training"].values():
        block["epochs"] = 1
    for dataset in params["datasets"].values():
        if dataset["source"] != "file":
            dataset["max_documents"] = 100 if dataset["source"] == "sample-reviews" else 20
    yaml.dump(params, folder / "params.yaml")


@pytest.mark.parametrize(
    ("dataset", "method"),
    [
        ("sample-cases", "bilstm-lstm"),
        ("sample-reviews", "unigram-3200"),
        ("sample-reviews", "finetuned"),
        ("sample-questions", "linear"),
        ("sample-questions", "reader"),
        ("sample-questions", "reader-ntc-joint"),
    ],
)
def test_a_job_needs_no_library_that_its_pack_does_not_ask_for(tmp_path, send, run_bare, dataset, method):
    send(tiny_workspace(tmp_path / "home", dataset, [method]), tmp_path / "away")
    assert "Take " in run_bare(tmp_path / "away")


def test_a_pack_runs_in_another_environment_with_the_libraries_that_it_brings(tmp_path, run, edit, send):
    """It fetches wheels from pip's index. HEADTOHEAD_OTHER_PYTHON is the other environment's `python`."""
    python = os.environ.get("HEADTOHEAD_OTHER_PYTHON")
    if not python:
        pytest.skip("HEADTOHEAD_OTHER_PYTHON names no other environment's Python")
    version = run(tmp_path, python, "--version").strip()
    offline = {"PYTHONPATH": "", "PIP_NO_INDEX": "1", "HF_HUB_OFFLINE": "1"}

    home, rows = tmp_path / "home", tickets(120, noise=0.2)
    save(tmp_path / "tickets.csv", rows)
    save(tmp_path / "llm.csv", rows, ("text", "prediction"))
    init(home, "sample", Request(datasets=["sample-questions"], methods=["reader-ntc-add"], seeds=1))
    (home / "corpus.txt").write_text("林岚是浙江人，\n    喜欢音乐。\n", "utf-8")
    edit(home / "methods.yaml", "ntc: {", "ntc: {corpus: corpus.txt, ")
    own = "  tickets: {source: file, path: ../tickets.csv, task: classify, read: {text: body, label: topic}}"
    edit(home / "params.yaml", "\ndatasets:\n", f"\ndatasets:\n{own}\n")
    outside = """
        llm:
          train: {model: answers, path: ../llm.csv}
        bayes:
          train: {model: estimator, estimator: "sklearn.naive_bayes:MultinomialNB"}
    """
    with (home / "methods.yaml").open("a", encoding="utf-8") as file:
        file.write(textwrap.indent(textwrap.dedent(outside), "  "))
    add(home, Request(datasets=["sample-cases"], methods=["bilstm-lstm"], seeds=1))
    add(home, Request(datasets=["tickets"], methods=["finetuned", "llm", "bayes"], seeds=1))
    shrink(home)

    for trip in ("runs", "winner"):
        print(send(home, tmp_path / trip, "--python", version))
        print(run(tmp_path / trip, python, "pack/run.py", env=offline))
        print("Unpacked:", *sorted(path.name for path in tmp_path.glob(f"{trip}/pack/site-packages/*")))
        said = run(home, "headtohead", "merge", tmp_path / trip / "pack/results")
        assert "left out" not in said

    for name, outcome in reproduce(home, "plan").items():
        card = read_card(tmp_path / "runs/pack/workspace/home/trained" / name)
        assert outcome.status == "done" and outcome.result.trained == card
    assert "done in a pack" in run(home, "dvc", "repro", "best")
    assert read_best(home / "reports").refitted_on == len(rows)
    # Our libraries load what the other machine's saved.
    for model in ("best", "sample-cases-bilstm-lstm-s1"):
        assert next(headtohead.load(home / "models" / model).predict(["The parcel is late."]))["scores"]
    question = {"context": "林岚是浙江人，喜欢音乐。", "question": "林岚喜欢什么？"}
    reader = headtohead.load(home / "models/sample-questions-reader-ntc-add-s1")
    assert next(reader.predict([question]))["answer"] in question["context"]
