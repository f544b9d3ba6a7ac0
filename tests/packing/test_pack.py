import shutil
import signal
import subprocess
import sys

import psutil
import pytest
from inprocess import reproduce

from headtohead.experiment.scaffold.create import init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.trained import read_card


def test_runs_travel_in_parts_train_without_dvc_and_come_back(tmp_path, run, edit, run_bare):
    home, away = tmp_path / "home", tmp_path / "away"
    init(home, "sample", Request(datasets=["sample-reviews"], methods=["linear", "multi-task"], seeds=1))
    edit(home / "params.yaml", "epochs: 6", "epochs: 1")
    (home / "mine.py").write_text("x = 1")
    (home / "same.py").hardlink_to(home / "mine.py")
    edit(home / "params.yaml", "processes: 1", "processes: 2")
    assert "in one process" in run(home, "headtohead", "pack", away, ok=False)
    edit(home / "params.yaml", "processes: 2", "processes: 1")
    run(home, "headtohead", "pack", away, "--no-libraries", "--part-size", "1")
    sizes = [part.stat().st_size for part in sorted(away.glob("pack.*"))]
    assert len(sizes) > 1 and set(sizes[:-1]) == {10**6}

    run(away, "sh", "-c", "cat pack.tar.gz.* | tar xz")
    assert (away / "pack/workspace/same.py").samefile(away / "pack/workspace/mine.py")
    shutil.move(home, tmp_path / "hidden")
    assert "3 of 3" in run_bare(away)
    again = run(away, sys.executable, "pack/run.py")
    assert "done earlier" in again and "is done" not in again
    shutil.move(tmp_path / "hidden", home)

    results, name = away / "pack" / "results", "sample-reviews-multi-task-s1"
    edit(home / "params.yaml", "epochs: 1\n", "epochs: 2\n")
    assert f"{name}.tar.gz is left out" in run(home, "headtohead", "merge", results)
    edit(
        home / "params.yaml",
        "epochs: 2\n    learning_rate: 1.0e-3\n  reading",
        "epochs: 1\n    learning_rate: 1.0e-3\n  reading",
    )
    whole, damaged = (results / f"train-{name}.tar.gz").read_bytes(), tmp_path / "damaged"
    damaged.mkdir()
    assert "has no .tar.gz file" in run(home, "headtohead", "merge", damaged, ok=False)
    copies = [whole[:5000], whole[:-8], b""]
    for at in range(100, len(whole), len(whole) // 7):
        copies.append(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
    for number, copy in enumerate(copies):
        (damaged / f"{number}.tar.gz").write_bytes(copy)
    said = run(home, "headtohead", "merge", damaged, results)
    assert said.count("not a whole result") == len(copies) and f"Merged 3 of {3 + len(copies)}" in said
    assert "nothing to pack" in run(home, "headtohead", "pack", tmp_path / "again", ok=False)
    # The seconds show that this is the very training that was done away.
    assert reproduce(home)[name].result.trained == read_card(away / "pack" / "workspace" / "trained" / name)


@pytest.mark.trial
def test_a_second_pack_holds_only_what_a_merge_left_and_what_that_starts_from(tmp_path, run, edit):
    home = tmp_path / "home"
    init(home, "sample", Request(datasets=["sample-cases"], methods=["bert-thre-blend"], seeds=1))
    edit(home / "params.yaml", "epochs: 4", "epochs: 1")

    def trained_in(away):
        run(home, "headtohead", "pack", away, "--no-libraries")
        run(away, "sh", "-c", "cat pack.tar.gz.* | tar xz")
        run(away, sys.executable, "pack/run.py")
        return {path.name: path for path in away.glob("pack/results/*")}

    first = trained_in(tmp_path / "first")
    run(home, "headtohead", "merge", first.pop("train-sample-cases-bert-thre-s1.tar.gz"))
    assert (
        trained_in(home / "second").keys() == first.keys() == {"train-sample-cases-bert-thre-blend-s1.tar.gz"}
    )
    assert "second" not in run(home, "git", "status", "--short")


@pytest.mark.parametrize("stop", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.trial)])
def test_a_run_that_diverges_stops_no_other_and_no_worker_outlives_the_script(tmp_path, run, edit, stop):
    home, away = tmp_path / "home", tmp_path / "away"
    init(home, "sample", Request(datasets=["sample-cases"], methods=["cnn-thre", "bert-thre"], seeds=1))
    edit(home / "params.yaml", "learning_rate: [1.0e-3, 3.0e-3]", "learning_rate: 1.0e+30")
    edit(home / "params.yaml", "epochs: 4", "epochs: 1000")
    run(home, "headtohead", "add")
    run(home, "headtohead", "pack", away, "--no-libraries")
    run(away, "sh", "-c", "cat pack.tar.gz.* | tar xz")

    # A shell's background job, as this test may be, inherits an ignored SIGINT.
    command = ["env", "--default-signal=INT", sys.executable, "pack/run.py"]
    with subprocess.Popen(command, cwd=away, stderr=subprocess.PIPE, text=True) as script:
        try:
            assert "not finite" in next(line for line in script.stderr if "cnn-thre-s1 failed" in line)
            next(line for line in script.stderr if "bert-thre-s1: epoch 1 of" in line)
            workers = psutil.Process(script.pid).children(recursive=True)
        finally:
            script.send_signal(stop)
        script.stderr.read()  # It ends only when no process holds it.
    assert workers and not [one for one in psutil.wait_procs(workers, 20)[1] if one.status() != "zombie"]
    assert list(away.glob("pack/workspace/.headtohead/checkpoints/**/latest.pt"))
    assert not list(away.glob("pack/results/*bert-thre*"))
