"""`python flows/pipeline.py`, on small pipelines. test_ui.py runs the real one."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil

FAILING = """\
stages:
  first: {cmd: echo made > first.txt, outs: [first.txt]}
  second: {cmd: "echo 'error: No such label.' >&2; exit 2", deps: [first.txt], outs: [second.txt]}
  third: {cmd: touch third.txt, deps: [second.txt], outs: [third.txt]}
"""


def states(folder, table):
    with closing(sqlite3.connect(folder / ".headtohead" / "prefect" / "prefect.db")) as database:
        return dict(database.execute(f"SELECT name, state_type FROM {table}"))


def test_a_failed_stage_ends_the_flow_with_its_message(empty, run):
    (empty / "dvc.yaml").write_text(FAILING)
    output = run(empty.parent, sys.executable, empty / "flows" / "pipeline.py", ok=False)
    assert output.endswith("error: The stage second failed: No such label.\n")
    assert "Traceback" not in output
    assert not (empty / "third.txt").exists()
    assert states(empty, "task_run") == {"first": "COMPLETED", "second": "FAILED"}
    assert list(states(empty, "flow_run").values()) == ["FAILED"]
    assert list(empty.parent.iterdir()) == [empty]


def test_ctrl_c_lets_the_stage_save_and_ends_everything(empty, slow_stage, alive):
    started = slow_stage(empty)
    command = [sys.executable, "flows/pipeline.py"]
    with subprocess.Popen(command, cwd=empty, stderr=subprocess.PIPE, text=True) as flow:
        try:
            # The line arrives while the stage runs, so logs are streamed.
            assert any("training now" in line for line in flow.stderr)
            children = started() + psutil.Process(flow.pid).children(recursive=True)
        finally:
            flow.send_signal(signal.SIGINT)
        output = flow.stderr.read()
    assert flow.returncode == 130, output
    assert "Traceback" not in output
    assert (empty / "saved").exists()
    assert not alive(children)
    assert list(states(empty, "flow_run").values()) == ["CRASHED"]
