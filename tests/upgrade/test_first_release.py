"""A workspace that the first release made, from git's history, and what this one does with it."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from served import Served

import headtohead
from headtohead.experiment.scaffold.template import TEMPLATE
from headtohead.files import read_jsonl
from headtohead.orchestration.servers import free_port

FIRST_RELEASE = "7769d34"
RUNS = 10
REVISED = {"cases-linear", "tickets-linear", "blend"}
"""The runs whose kind of model has had a new revision since."""

MAKE = """
import shutil, sys
from pathlib import Path
from headtohead.scaffold.create import write_workspace
write_workspace(Path.cwd(), {path.name: path.read_text("utf-8") for path in Path(sys.argv[1]).iterdir()})
"""
# A process for each stage would take minutes, so only the trial has DVC start them.
TRAIN = "import inprocess, pathlib; inprocess.reproduce(pathlib.Path.cwd(), 'track')"
SCHEDULE = """
import pathlib, served
from headtohead.orchestration.servers import free_port
with served.Served(free_port(), pathlib.Path.cwd(), free_port()) as ui:
    nightly = {"schedule": {"cron": "0 3 29 2 *"}, "slug": "leap", "parameters": {"seeds": 2}}
    ui.api(f"/deployments/{ui.deployment['id']}/schedules", [nightly])
"""
STATUSES = """
import json, pathlib
from headtohead.experiment.outcomes import outcomes
from headtohead.experiment.workspace import Workspace
found = outcomes(Workspace(pathlib.Path.cwd()))
print(json.dumps({one.name: [one.status, bool(one.result)] for one in found}))
"""


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """The environment that runs the first release."""
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=TEMPLATE, capture_output=True)
    if archive.returncode:
        pytest.skip("git has no history here")
    folder = tmp_path_factory.mktemp("first")
    subprocess.run(["tar", "x"], cwd=folder, input=archive.stdout, check=True)
    return {"PYTHONPATH": f"{folder}/src:{folder}/tests:{folder}/tests/site"}


@pytest.fixture(scope="module")
def made(first, tmp_path_factory, run, edit):
    """To reuse it between test runs, name a folder for it in HEADTOHEAD_TEST_FIRST."""
    folder = Path(os.environ.get("HEADTOHEAD_TEST_FIRST") or tmp_path_factory.mktemp("made"))
    if (folder / "dvc.lock").exists():
        return folder
    folder.mkdir(exist_ok=True)
    run(folder, sys.executable, "-c", MAKE, Path(__file__).with_name("first"), env=first)
    edit(
        folder / "dvc.yaml",
        "stages:\n",
        "stages:\n  mine:\n    cmd: cp tickets.csv mine.csv\n    outs: [mine.csv]\n\n",
    )
    shutil.copy(folder / "tickets.csv", folder / "mine.csv")
    run(folder, sys.executable, "-c", TRAIN, env=first)
    run(folder, "dvc", "commit", "--force", env=first)
    return folder


@pytest.fixture
def release(checkout, run):
    """A copy of this checkout, and `publish()`, which marks it as released and gives its environment."""
    root, env = checkout

    def publish():
        run(root, sys.executable, "-m", "headtohead.experiment.code", env=env)
        return env

    return root, publish


@pytest.fixture
def old(made, tmp_path):
    return Path(shutil.copytree(made, tmp_path / "old", symlinks=True))


def stored(folder):
    """Splits, weights, decisions and scores, but for those of the revised runs.

    A training's card has its seconds, so no other is the same.
    """
    patterns = (
        "data/prepared/*/*.jsonl",
        "trained/**/*",
        "parsers/**/*",
        "tuned/**/*",
        "results/**/*",
    )
    paths = [path for pattern in patterns for path in folder.glob(pattern) if path.is_file()]
    return {path: path.read_bytes() for path in paths if REVISED.isdisjoint(path.relative_to(folder).parts)}


def tracked(folder):
    """Return the id in MLflow of each run that isn't superseded, by the run's name."""
    with closing(sqlite3.connect(folder / "mlflow.db")) as store:
        live = "SELECT value, run_uuid FROM runs JOIN tags USING (run_uuid) WHERE lifecycle_stage = 'active'"
        return dict(store.execute(f"{live} AND key = 'run'"))


def logged_anew(folder, before):
    now = tracked(folder)
    assert len(before) == len(now) == RUNS
    return {name for name in now if now[name] != before[name]}


def ran(output, *stages):
    return set(re.findall(rf"Running stage '(?:{'|'.join(stages)})@([^']+)'", output))


def statuses(run, folder, env):
    return json.loads(run(folder, sys.executable, "-c", STATUSES, env=env))


def test_it_opens_whole(old, release, run):
    env, before, runs = release[1](), stored(old), tracked(old)
    not_done = {name: one for name, one in statuses(run, old, env).items() if one != ["done", True]}
    assert not_done == {name: ["outdated", True] for name in REVISED}

    output = run(old, "dvc", "repro", env=env)
    assert "Running stage 'track'" in output
    assert ran(output, "prepare", "phrases", "tokenizers", "clauses", "parser", "tune", "train") == REVISED
    assert stored(old) == before
    assert list(statuses(run, old, env).values()) == [["done", True]] * RUNS
    assert logged_anew(old, runs) == REVISED
    assert "cp tickets.csv mine.csv" in (old / "dvc.yaml").read_text("utf-8")
    assert not list(old.rglob("*.new"))


def test_its_models_predict_what_they_did(made):
    runs = re.findall(r"^  ([\w-]+): \{dataset: (\w+)", (made / "params.yaml").read_text("utf-8"), re.M)
    assert len(runs) == RUNS
    for model, name, dataset in [
        ("best", "tickets-linear", "tickets"),
        *((name, name, data) for name, data in runs),
    ]:
        predicted = headtohead.load(made / "models" / model).predict(
            read_jsonl(made / f"data/prepared/{dataset}/test.jsonl")
        )
        for now, then in zip(
            predicted, read_jsonl(made / "results" / name / "predictions.jsonl"), strict=True
        ):
            assert all(now[key] == then[key] for key in then.keys() - {"score"}), (model, now, then)


def test_what_dvc_reruns_after_a_migration_or_a_new_prepare_is_not_trained(old, release, run, edit):
    root, publish = release
    edit(
        root / "dvc.yaml",
        "        - stages/parser.py\n",
        "        - stages/parser.py\n        - stages/_environment.py\n",
    )
    edit(root / "stages/tune.py", '"""', '"""Reworded. ')
    edit(root / "src/headtohead/experiment/code.py", '.pipeline.prepare", "', '.pipeline.prepare", "new ')
    edit(old / "params.yaml", "label: topic", "label: TOPIC")
    env, before = publish(), stored(old)
    targets = ("tune@cnn-thre-on-cases", "parser@ntc-sample-on-questions-s1", "train@overlap")
    output = "".join(
        run(old, "dvc", "repro", *flags, env=env) for flags in (["plan"], ["--single-item", *targets])
    )
    assert len(ran(output, "prepare")) == 4
    assert len(ran(output, "tune", "parser", "train")) == output.count("so it is kept") == 3
    assert stored(old) == before
    assert "mine.csv" in (text := (old / "dvc.yaml").read_text("utf-8")) and "stages/_environment.py" in text


def test_a_declared_change_outdates_only_its_runs_and_an_edit_makes_them_stale(old, release, run, edit):
    package = release[0] / "src/headtohead"
    edit(
        package / "papers/clause_complexes/kinds.py",
        '.clause_complexes.readers.overlap", "',
        '.clause_complexes.readers.overlap", "new ',
    )
    env = release[1]()
    outdated = {"overlap", *REVISED}
    told = re.search(r"so they are outdated: ([^.]+)\.", run(old, sys.executable, "stages/plan.py", env=env))
    assert set(told[1].split(", ")) == outdated
    not_done = {name: one for name, one in statuses(run, old, env).items() if one[0] != "done"}
    assert not_done == {name: ["outdated", True] for name in outdated}

    edit(package / "pipeline/steps.py", "\ndef ", "\nEDITED = 1\ndef ")
    edit(package / "papers/case_factors/cnn.py", "\nclass ", "\nEDITED = 1\nclass ")
    changed = {name: one[0] for name, one in statuses(run, old, env).items() if one[0] != "done"}
    assert changed == dict.fromkeys(outdated, "outdated") | {"reader": "stale", "cnn-thre": "stale"}


@pytest.mark.trial
def test_after_a_real_repro_with_a_schedule_it_opens_whole(first, release, tmp_path, run, monkeypatch):
    (folder := tmp_path / "old").mkdir()
    run(folder, sys.executable, "-c", MAKE, Path(__file__).with_name("first"), env=first)
    run(folder, "dvc", "repro", env=first)
    run(folder, sys.executable, "-c", SCHEDULE, env=first)
    before, runs = stored(folder), tracked(folder)

    monkeypatch.setenv("PYTHONPATH", release[1]()["PYTHONPATH"])
    with Served(free_port(), folder, free_port()) as ui:
        (kept,) = ui.deployment["schedules"]
        assert (kept["schedule"]["cron"], kept["active"], kept["parameters"]) == (
            "0 3 29 2 *",
            True,
            {"seeds": 2},
        )
        assert ui.ended(ui.start_flow()) == "Completed"
    run(folder, "dvc", "repro")
    assert stored(folder) == before
    assert logged_anew(folder, runs) == REVISED
