"""The processes that run one stage after another, and how a terminal shares the cores between them."""

import os
import subprocess
import sys
from functools import partial

import pytest

from headtohead.errors import HeadToHeadError, HeldBack, UserError
from headtohead.experiment.scaffold.create import init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.workspace import Workspace
from headtohead.orchestration import terminal
from headtohead.orchestration.commands import run_command
from headtohead.orchestration.processes import StageStopped
from headtohead.orchestration.workers import Worker


@pytest.fixture
def worker(tmp_path):
    worker = Worker(tmp_path, {"MINE": "set"}, subprocess.PIPE)
    yield worker
    worker.close()


def test_a_process_stays_until_its_work_fails(worker, tmp_path):
    first = worker.call(os.getpid)
    assert worker.call(partial(os.getenv, "MINE")) == "set"
    assert worker.call(os.getpid) == first != os.getpid()
    logged = []
    with pytest.raises(HeadToHeadError, match="ValueError: invalid literal"):
        worker.call(partial(int, "many"), log=logged.append)
    assert logged[0].startswith("Traceback")
    assert worker.call(os.getpid) != first


def test_all_that_a_command_prints_is_logged_and_its_last_words_are_the_reason(worker, tmp_path):
    logged = []
    with pytest.raises(HeadToHeadError, match=r"^Its log ends with: 你好$"):
        worker.call(
            partial(run_command, "seq 30000; printf 你好 >&2; exit 3", tmp_path, {}), log=logged.append
        )
    assert logged == [*map(str, range(1, 30001)), "你好"]


def test_the_gates_refusal_is_told_from_other_failures_even_through_an_edited_script(worker, tmp_path):
    script = "from headtohead.errors import HeldBack, reported\nwith reported():\n    raise HeldBack('no')"
    (tmp_path / "track.py").write_text(script)
    with pytest.raises(HeldBack, match=r"^no$"):
        worker.call(partial(run_command, "python3 track.py", tmp_path, {}), log=[].append)


def test_a_stage_that_is_stopped_saves_first(worker, tmp_path, slow_stage, alive):
    started, logged = slow_stage(tmp_path), []
    children = []

    def is_stopping():
        if logged and not children:
            children.extend(started())
        return bool(children)

    with pytest.raises(StageStopped):
        worker.call(partial(run_command, "python3 slow.py", tmp_path, {}), is_stopping, logged.append)
    assert (tmp_path / "saved").exists()
    assert not alive(children)


def test_our_script_runs_in_the_worker_and_an_edited_one_in_a_process_of_its_own(worker, empty, edit):
    def prepare():
        logged = []
        with pytest.raises(UserError, match="'nothing' is unknown"):
            worker.call(
                partial(run_command, "python3 stages/prepare.py 'nothing'", empty, {}), log=logged.append
            )
        return logged

    assert prepare() == []  # The worker's caller gets the error, and prints it.
    edit(empty / "stages/prepare.py", "import sys", "import sys\nprint('mine')")
    assert [line.partition(":")[0] for line in prepare()] == ["mine", "error"]


def test_the_terminal_does_what_dvc_would(tmp_path, run):
    init(tmp_path, "sample", Request(datasets=["sample-cases"], methods=["linear"]))
    output = run(tmp_path, sys.executable, "-m", "headtohead.orchestration.terminal")
    assert f"Report: {tmp_path}" in output
    assert "changed " not in run(tmp_path, "dvc", "status")


@pytest.mark.parametrize(
    ("workers", "gigabytes", "gpus", "expected"),
    [
        (2, 16, "", [2, 2, 2, 2, 1]),
        (4, 32, "", [4, 4, 4, 4, 1]),
        (4, 20, "", [3, 3, 3, 2, 2]),
        (2, 8, "", [1] * 5),
        (4, 32, "0", [1] * 5),
    ],
)
def test_only_the_folds_of_finetuned_share_the_cores(
    tmp_path, monkeypatch, edit, workers, gigabytes, gpus, expected
):
    init(tmp_path, "sample", Request(datasets=["sample-cases"], methods=["finetuned", "bert-thre"], folds=5))
    edit(tmp_path / "params.yaml", "use: sample", "use: bert")
    memory = terminal.psutil.virtual_memory()._replace(total=gigabytes * 1e9)
    monkeypatch.setattr(terminal.psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(terminal, "has_apples_gpu", lambda _: False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", gpus)
    at_once = terminal.networks_at_once(Workspace(tmp_path), workers)
    assert [at_once[f"sample-cases-finetuned-s{seed}"] for seed in range(1, 6)] == expected
    assert {count for name, count in at_once.items() if "bert-thre" in name} == {1}


def test_only_the_untouched_sample_trains_on_one_thread(empty, edit, run):
    def threads():
        stage = "from headtohead import stages; stages.download('sample-cases')"
        code = f"{stage}; import os; print(os.environ['OMP_NUM_THREADS'])"
        return run(empty, sys.executable, "-c", code, env={"OMP_NUM_THREADS": "2"}).strip()

    assert threads() == "1"
    edit(empty / "params.yaml", "use: sample", "use: bert")
    assert threads() == "2"
