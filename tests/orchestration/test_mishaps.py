"""Kills and a full disk, on a real pipeline."""

import os
import random
import subprocess
import time
from contextlib import suppress

import pytest
from mlflow import MlflowClient
from mlflow.entities import ViewType
from watched import Watched, kill_tree

from headtohead.experiment.workspace import Workspace
from headtohead.report.tracking.store import tracking_uri

pytestmark = pytest.mark.trial
KILLS = 20


def check_finishes(folder, prefect, unbroken, run):
    with Watched.flow(folder, prefect) as flow:
        assert flow.finish() == 0, flow.output
    assert (folder / "reports" / "scores.csv").read_text(encoding="utf-8") == unbroken.scores
    assert "changed " not in run(folder, "dvc", "status")
    client = MlflowClient(tracking_uri(Workspace(folder)))
    experiments = [one.experiment_id for one in client.search_experiments()]
    runs = client.search_runs(experiments, "", ViewType.ALL)
    assert "RUNNING" not in {one.info.status for one in runs}
    names = [one.info.run_name for one in runs if not one.data.tags["kind"].startswith("table")]
    assert len(names) == len(set(names)) == 5  # Two seeds, their two summaries and the verdict.


def test_twenty_kills_end_in_the_scores_of_an_unbroken_run(small, unbroken, prefect, tmp_path, run):
    folder, chance, stages = small(tmp_path / "killed"), random.Random(0), list(unbroken.seconds)
    # Moments of the unbroken run. Times counted from each start would all fall in the first stages.
    weights = [seconds**0.5 for seconds in unbroken.seconds.values()]
    targets = sorted(chance.choices(range(len(stages)), weights, k=KILLS))
    while targets:
        plain = chance.random() < 0.5
        with Watched(folder, ["dvc", "repro"]) if plain else Watched.flow(folder, prefect) as victim:
            while (stage := victim.next_stage()) and stages.index(stage) < targets[0]:
                pass
            try:
                victim.wait(delay := chance.uniform(0, unbroken.seconds.get(stage, 60)))
            except subprocess.TimeoutExpired:
                kill_tree(victim.pid)
                print(f"Killed {'DVC' if plain else 'the flow'} {delay:.1f} s into {stage}.")
                targets.pop(0)
            else:
                # DVC alone stops at a file of its own that a kill cut short. The flow mends it.
                assert victim.finish() == 0 or (plain and "lock" in victim.output), victim.output
    check_finishes(folder, prefect, unbroken, run)
    assert not prefect.api("/flow_runs/filter", {"flow_runs": {"state": {"type": {"any_": ["RUNNING"]}}}})


@pytest.fixture
def disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "none", tmp_path]).returncode:
        pytest.skip("a small file system can't be mounted")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(disk):
    with suppress(OSError), (disk / "ballast").open("ab", buffering=0) as ballast:
        while True:
            ballast.write(os.urandom(2**16))


def test_a_full_disk_is_explained_and_loses_nothing(small, unbroken, prefect, disk, run):
    folder = small(disk / "workspace")
    for moment in (
        "stage 'encoders'",
        "epoch 2 of",
        "stage 'evaluate@sample-cases-bert",
        "stage 'track'",
        None,
    ):
        if not moment:
            fill(disk)
        with Watched.flow(folder, prefect) as flow:
            if moment:
                assert flow.await_line(moment), flow.output
            # Until it ends, since each stage that fails frees a little.
            while flow.poll() is None:
                fill(disk)
                time.sleep(0.05)
            assert flow.finish() == 1, flow.output
        print(moment, flow.output.rpartition("\nerror: ")[2])
        assert "The disk is full" in flow.output.rpartition("\nerror: ")[2], flow.output
        assert "Traceback" not in flow.output, flow.output
        (disk / "ballast").unlink()
    check_finishes(folder, prefect, unbroken, run)
