"""The user's own classes and files travel, and so does the winner's training on all rows."""

import json
import re
import shutil
import sys

import nbformat
import pytest
from inprocess import reproduce
from nbclient import NotebookClient
from ruamel.yaml import YAML
from tickets import save, tickets, workspace_for

import headtohead
from headtohead.experiment.best import read_best
from headtohead.experiment.scaffold.create import add, init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.scaffold.template import TEMPLATE
from headtohead.experiment.trained import read_card

PAGE = (TEMPLATE / "docs/own-methods.md").read_text(encoding="utf-8")
ESTIMATOR = """
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sizes import LONGEST

model = make_pipeline(CountVectorizer(ngram_range=(1, LONGEST)), MultinomialNB())
"""


def add_methods(folder, methods, encoders=None):
    yaml = YAML()
    catalogue = yaml.load(folder / "methods.yaml")
    catalogue["methods"].update(methods)
    catalogue["encoders"].update(encoders or {})
    yaml.dump(catalogue, folder / "methods.yaml")
    add(folder, Request(methods=list(methods)))


def test_classes_in_the_workspace_and_elsewhere_travel(tmp_path, run, edit, send, run_bare):
    home, away, elsewhere = tmp_path / "home", tmp_path / "away", tmp_path / "elsewhere"
    init(home, "sample", Request(datasets=["sample-cases"], methods=["linear"]))
    edit(home / "params.yaml", "[1.0e-3, 3.0e-3]", "1.0e-2")
    edit(home / "params.yaml", "split_seed: 0", "split_seed: 0, max_documents: 20")
    sources = dict(re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE, re.S))
    files = {
        home / "mylab/bag.py": "import dpath\nfrom helpers.sizes import SCALE\n" + sources["mylab/bag.py"],
        home / "helpers/__init__.py": "",
        home / "helpers/sizes.py": "SCALE = 1",
        elsewhere / "theirs/__init__.py": "",
        elsewhere / "theirs/attention.py": sources["mylab/attention.py"],
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    train = {"model": "neural", "encoder": "bag", "training": "word-vectors"}
    add_methods(
        home,
        {"mine": {"train": train | {"decoder": "theirs.attention:LabelAttention"}}},
        {"bag": {"source": "mylab.bag:Bag", "options": {"hidden": 8}}},
    )
    installed = {"PYTHONPATH": str(elsewhere)}
    send(home, away, env=installed)

    assert "\n    dpath\n" in run_bare(away, without=["dpath"], ok=False)
    assert "2 of 2" in run_bare(away)
    assert "Merged 2 of 2" in run(home, "headtohead", "merge", away / "pack/results", env=installed)

    edit(away / "pack/workspace/helpers/sizes.py", "1", "1 / 0")
    said = run(away, sys.executable, "pack/run.py", "--check", ok=False)
    assert "sample-cases-mine-s1 are not those that were packed" in said
    assert "mylab.bag can't be imported: ZeroDivisionError" in said


def test_answers_and_estimators_from_outside_the_workspace_travel(tmp_path, run, edit, send, run_bare):
    project, away, rows = tmp_path / "project", tmp_path / "away", tickets(90, noise=0.2)
    home = workspace_for(save(project / "tickets.csv", rows))
    by_number = [[number, label] for number, (_, label) in enumerate(rows, start=1)]
    save(project / "llm/answers.csv", by_number, ("id", "prediction"))
    (project / "packed_model.py").write_text(ESTIMATOR)
    (project / "sizes.py").write_text("LONGEST = 2")
    (project / "diary.txt").write_text("Not for the other machine.")
    add_methods(
        home,
        {
            "llm": {"train": {"model": "answers", "path": str(project / "llm/answers.csv")}},
            "mine": {"train": {"model": "estimator", "estimator": "packed_model:model", "folder": ".."}},
            "bayes": {"train": {"model": "estimator", "estimator": "sklearn.naive_bayes:MultinomialNB"}},
        },
    )
    assert "Write it as ../llm/answers.csv" in run(home, "headtohead", "pack", away, ok=False)
    edit(home / "methods.yaml", str(project), "..")
    # The answers go by row number. Once the rows move, only the workspace's notes say which they were for.
    reproduce(home, "plan")
    save(project / "tickets.csv", rows[::-1])
    send(home, away)
    manifest = json.loads((away / "pack/jobs.json").read_bytes())
    assert any(line.startswith("scikit-learn==") for line in manifest["requirements"])
    assert "torch" not in manifest["modules"] and not list(away.rglob("diary.txt"))

    shutil.move(project, tmp_path / "hidden")
    assert "4 of 4" in run_bare(away)
    shutil.move(tmp_path / "hidden", project)
    assert "Merged 4 of 4" in run(home, "headtohead", "merge", away / "pack/results")
    outcomes = reproduce(home)
    for name, outcome in outcomes.items():
        assert outcome.result.trained == read_card(away / "pack/workspace/exp/trained" / name)
    assert outcomes["tickets-llm-s1"].result.scores["accuracy"] == 100

    (away / "pack/workspace/llm/answers.csv").unlink()
    assert "answers.csv is missing" in run(away, sys.executable, "pack/run.py", ok=False)
    (away / "pack/jobs.json").unlink()
    assert "not whole" in run(away, sys.executable, "pack/run.py", ok=False)


@pytest.mark.trial
def test_the_winners_training_on_all_rows_travels_after_a_merge(tmp_path, run, edit, send, run_bare):
    """The winner is a blend, whose network is trained again too. Its encoder lies outside the workspace."""
    home = tmp_path / "home"
    init(home, "sample", Request(datasets=["sample-cases"], methods=["bert-thre-blend"], seeds=1))
    edit(home / "params.yaml", "epochs: 4", "epochs: 1")
    edit(home / "params.yaml", "split_seed: 0", "split_seed: 0, max_documents: 20")
    edit(home / "params.yaml", "refit: true", "best: sample-cases\nrefit: true")
    reproduce(home, "encoders")
    shutil.move(home / "encoders/sample", tmp_path / "encoder")
    edit(home / "methods.yaml", '"built-in:sample"', str(tmp_path / "encoder"))

    send(home, tmp_path / "first")
    run_bare(tmp_path / "first")
    assert "first pack again" in run(home, "headtohead", "merge", tmp_path / "first/pack/results")
    assert "the winner, sample-cases-bert-thre-blend-s1, again" in send(home, tmp_path / "second")
    shutil.move(tmp_path / "encoder", tmp_path / "hidden")
    assert "1 of 1" in run_bare(tmp_path / "second")
    shutil.move(tmp_path / "hidden", tmp_path / "encoder")

    results = tmp_path / "second/pack/results"
    edit(home / "params.yaml", "epochs: 1\n", "epochs: 7\n")
    assert "other settings" in run(home, "headtohead", "merge", results, ok=False)
    edit(home / "params.yaml", "epochs: 7\n", "epochs: 1\n")
    assert "pack again" not in run(home, "headtohead", "merge", results)
    assert "nothing to pack" in run(home, "headtohead", "pack", tmp_path / "third", ok=False)

    said = run(home, "dvc", "repro", "best")
    assert "done in a pack" in said and "epoch 1" not in said
    best = read_best(home / "reports")
    assert best.refitted_on == best.rows
    (trained_away,) = tmp_path.glob("second/pack/workspace/home/refitted/*")
    for name in ("head.safetensors", "blend.json"):
        assert (home / "models/best" / name).read_bytes() == (trained_away / name).read_bytes()
    assert "labels" in next(headtohead.load(home / "models/best").predict(["原告请求返还借款。"]))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_notebook_runs_a_pack_and_goes_on_in_a_new_session(tmp_path, run, monkeypatch):
    """Only Colab's `drive.mount` is made up: it links a folder of ours."""
    home, drive = tmp_path / "home", tmp_path / "my drive"
    init(home, "sample", Request(datasets=["sample-reviews"], methods=["linear"]))
    run(home, "headtohead", "pack", drive / "MyDrive/away", "--no-libraries")
    (tmp_path / "colab/google/colab").mkdir(parents=True)
    (tmp_path / "colab/google/colab/drive.py").write_text(
        f"import os\ndef mount(point):\n    os.symlink({str(drive)!r}, point)"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "colab"))

    def session(name):
        (tmp_path / name).mkdir()
        notebook = nbformat.read(drive / "MyDrive/away/colab.ipynb", as_version=4)
        nbformat.validate(notebook)
        NotebookClient(notebook, resources={"metadata": {"path": tmp_path / name}}).execute()
        return "".join(
            output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", [])
        )

    first, second = session("first"), session("second")
    assert "1 of 1" in first and "finished earlier" not in first
    assert "1 of 1" in second and "finished earlier" in second
    assert "Merged 1 of 1" in run(home, "headtohead", "merge", drive / "MyDrive/away/results")
