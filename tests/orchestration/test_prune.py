import json
import subprocess

import pytest
from dvc.repo import Repo
from filelock import FileLock
from mlflow import MlflowClient

from headtohead.errors import UserError
from headtohead.experiment.workspace import Workspace
from headtohead.orchestration.pruning import prune
from headtohead.orchestration.repository import Repository
from headtohead.pipeline.track import track
from headtohead.report.tracking.store import tracking_uri

DROPPED = [f"sample-cases-bert-lstm-s{seed}" for seed in (1, 2)]
KEPT = "sample-cases-bert-thre-s1"
OWN_STAGES = """\
stages:
  shout: {cmd: mkdir made && tr a-z A-Z < words.txt > made/loud.txt, deps: [words.txt], outs: [made]}
  export:
    foreach: [one]
    do: {cmd: "touch ${item}.txt", outs: [{"${item}.txt": {cache: false}}]}
"""


def files(folder):
    return {
        path for path in folder.rglob("*") if path.is_file() and "tmp" not in path.relative_to(folder).parts
    }


def stale(folder):
    with Repository(folder) as repo:
        return {
            name for name, one in repo.graph.items() if one.key and not one.always and repo.is_stale(name)
        }


def test_dropped_runs_go_and_all_that_is_current_stays(workspace, edit):
    for run in DROPPED:
        edit(workspace / "params.yaml", f"  {run}:", f"  # {run}:")
    track(Workspace(workspace))
    staying = ["models/best/model.json", "models/mine/notes.txt", f".headtohead/checkpoints/{KEPT}/latest.pt"]
    staying += [".headtohead/embeddings/a/b.safetensors"]
    going = [".headtohead/checkpoints/never-finished/latest.pt", ".headtohead/embeddings/a/b.states"]
    going += [".headtohead/embeddings/a/first-2-layers.weights"]
    for name in staying + going:
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text("kept?")
    (workspace / ".headtohead" / "flow.lock").touch()
    before = files(workspace)
    assert f"Would remove models/{DROPPED[0]}" in list(prune(workspace, dry=True))
    assert files(workspace) >= before

    *listed, total = prune(workspace, dry=False)
    assert len(listed) == 4 * len(DROPPED) + len(going)
    gone = {path.relative_to(workspace).as_posix() for path in before - files(workspace)}
    cached = {name for name in gone if name.startswith(".dvc/cache")}
    assert f"Removed {len(cached)} files" in total
    assert len(cached) > len(DROPPED)
    others = {
        name for name in gone - cached if "bert-lstm" not in name and not name.startswith("mlartifacts")
    }
    assert others == set(going)
    assert "train@sample-cases-bert-lstm" not in (workspace / "dvc.lock").read_text()
    # Every current output can still be had from the cache.
    subprocess.run("rm -r trained results && dvc checkout -q", shell=True, cwd=workspace, check=True)
    assert not stale(workspace)

    client = MlflowClient(tracking_uri(Workspace(workspace)))
    experiments = [one.experiment_id for one in client.search_experiments()]
    assert client.search_runs(experiments, f"tags.run = '{KEPT}'")


def test_results_that_dvc_lock_has_lost_keep_their_cache(workspace):
    (workspace / "dvc.lock").unlink()
    assert "Removed 0 files" in list(prune(workspace, dry=False))[-1]


def test_it_refuses_while_a_flow_or_a_stage_runs(empty):
    with FileLock(empty / ".headtohead" / "flow.lock"), pytest.raises(UserError, match="is running"):
        list(prune(empty, dry=False))
    with subprocess.Popen(["sleep", "600"]) as stage:
        try:
            (empty / ".dvc" / "tmp").mkdir(exist_ok=True)
            claims = {"write": {str(empty / "trained" / KEPT): {"pid": stage.pid, "cmd": "dvc repro"}}}
            (empty / ".dvc" / "tmp" / "rwlock").write_text(json.dumps(claims))
            with pytest.raises(UserError, match="is running"):
                list(prune(empty, dry=False))
        finally:
            stage.kill()


def test_earlier_results_go_but_not_earlier_data_or_what_a_users_stage_made(empty, monkeypatch):
    def cached():
        objects = (empty / ".dvc" / "cache" / "files").glob("md5/*/*")
        return {path.read_text() for path in objects if path.suffix != ".dir"}

    monkeypatch.chdir(empty)
    (empty / "dvc.yaml").write_text(OWN_STAGES)
    for words in ("old", "new"):
        (empty / "words.txt").unlink(missing_ok=True)
        (empty / "words.txt").write_text(words)
        with Repo() as repo:
            repo.add("words.txt")
            repo.reproduce()
    (empty / "dvc.yaml").write_text(OWN_STAGES.partition("  export:")[0])
    assert cached() == {"old", "new", "OLD", "NEW"}
    list(prune(empty, dry=False))
    assert cached() == {"old", "new", "NEW"}
    assert (empty / "one.txt").exists()
