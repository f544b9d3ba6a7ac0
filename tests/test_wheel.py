"""The wheel, installed outside the checkout, with a space and Chinese in its path, and with no git."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from tickets import save, tickets

from headtohead.experiment.scaffold.template import TEMPLATE, pipeline_files


@pytest.fixture(scope="module")
def home(tmp_path_factory, run):
    """It has an environment with the wheel, which borrows the dependencies of this one."""
    home = tmp_path_factory.mktemp("wheel") / "我的 项目"
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    run(home.parent, *pip, "wheel", "--no-deps", "--no-build-isolation", TEMPLATE)
    venv.create(home / "env", symlinks=True)
    wheel, python = next(home.parent.glob("*.whl")), home / "env/bin/python"
    run(home, *pip, "--python", python, "install", "--no-deps", "--no-index", wheel, env={"PYTHONPATH": ""})
    # A folder that is added in this way has its own .pth files ignored, and so the checkout with them.
    (next(home.glob("env/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (home / "env/bin/sh").symlink_to(shutil.which("sh"))
    return home


@pytest.fixture(scope="module")
def shell(home):
    """`shell(folder, *words)` runs a command with only that environment on PATH, and with no hub."""
    env = {name: value for name, value in os.environ.items() if name != "SHELL"} | {
        "PATH": str(home / "env/bin"),
        "PYTHONPATH": str(Path(__file__).parent / "site"),
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_CACHE": str(home / "no-models"),
    }

    def shell(folder, *words, code=0):
        done = subprocess.run(words, cwd=folder, env=env, capture_output=True, encoding="utf-8")
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return shell


def test_init_makes_a_workspace_that_dvc_runs(home, shell, edit):
    where = shell(home, "python", "-c", "import headtohead; print(headtohead.__file__)").stdout
    assert where.startswith(str(home / "env"))
    shell(home, "headtohead", "init", "样本 1", "--datasets", "sample-reviews", "--methods", "linear")
    folder = home / "样本 1"
    for name, text in pipeline_files().items():
        assert (folder / name).read_text("utf-8") == text
    edit(folder / "params.yaml", "split_seed: 0", "split_seed: 0, max_documents: 200")
    shell(folder, "python", "-m", "dvc", "repro", "report")
    assert not (folder / ".git").exists()
    assert "sample-reviews,linear,1,weighted_f1," in (folder / "reports/scores.csv").read_text("utf-8")


def test_compare_with_no_hub_runs_what_needs_none(home, shell):
    save(home / "工单 1.csv", tickets(150))
    done = shell(
        home,
        "headtohead",
        "compare",
        "工单 1.csv",
        "--out",
        "实验 1",
        "--methods",
        "single-task",
        "--seeds",
        "1",
    )
    assert "The encoder sentence-transformers/all-MiniLM-L6-v2 can't be had" in done.stderr
    assert "Not run: 工单-1-single-task-s1" in done.stdout
    assert done.stdout.endswith("Best model: 实验 1/models/best\n")
    best = json.loads((home / "实验 1/reports/best.json").read_bytes())
    assert (best["run"], best["test_score"]) == ("工单-1-linear-s1", 100)
    assert (
        json.loads((home / "实验 1/models/best/model.json").read_bytes())["fingerprint"]
        == best["fingerprint"]
    )
