"""The flow, on small pipelines. test_ui.py and test_cluster.py run the real one."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest
import requests
from filelock import FileLock
from inprocess import reproduce
from tickets import save, tickets, workspace_for
from watched import Watched, kill_tree

from headtohead import flows
from headtohead.errors import UserError
from headtohead.experiment.outcomes import outcomes
from headtohead.experiment.scaffold.create import init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.workspace import Workspace
from headtohead.orchestration import local
from headtohead.orchestration.repository import Repository
from headtohead.orchestration.servers import free_port
from headtohead.report.tracking.addresses import address

MIXED = """\
stages:
  first: {cmd: "python3 -c 'import sys; print(sys.prefix)' > first.txt", outs: [first.txt]}
  train:
    foreach:
      wrong: "echo 'error: No such label.' >&2; exit 2"
      killed: test -e once || { touch once; kill -9 $$; }
    do: {cmd: "echo ${key} >> tries; ${item}; touch ${key}", deps: [first.txt], outs: ["${key}"]}
  after: {cmd: touch after, deps: [wrong], outs: [after]}
  report: {cmd: touch report, deps: [wrong, killed], outs: [report]}
"""


def start(folder, prefect, *words):
    command = [sys.executable, folder / "flows" / "pipeline.py", *map(str, words)]
    # As if the environment had not been activated.
    changes = prefect.environment | {"PATH": os.defpath}
    return subprocess.Popen(command, cwd=folder.parent, env=changes, stderr=subprocess.PIPE, text=True)


def test_a_flow_queues_retries_a_kill_and_goes_on_past_a_mistake(empty, prefect):
    (empty / "dvc.yaml").write_text(MIXED)

    with FileLock(empty / ".headtohead" / "flow.lock") as other, start(empty, prefect) as flow:
        waited = any("Waiting for it" in line for line in flow.stderr) and not (empty / "first.txt").exists()
        other.release()
        output = flow.stderr.read()
    assert waited
    assert output.endswith("error: The stage train@wrong failed: No such label.\n")
    assert "Failed. The flow trained 1 run." in output
    assert flow.returncode == 2
    assert "Traceback" not in output
    assert sorted((empty / "tries").read_text().split()) == ["killed", "killed", "wrong"]
    assert (empty / "first.txt").read_text().strip() == sys.prefix
    assert list(empty.parent.iterdir()) == [empty]

    run = prefect.last_run()
    assert run["state_type"] == "FAILED"
    assert prefect.tasks(run["id"], last="report") == {
        "first": "Completed",
        "train@wrong": "Failed",
        "train@killed": "Completed",
        "report": "Completed",
    }
    artifact = prefect.artifact(run["id"])
    assert artifact.startswith("### Failed\n") and "No such label" in artifact


@pytest.mark.trial
def test_flows_killed_outside_their_turn_are_closed_and_a_living_one_is_not(empty, prefect, edit):
    (empty / "dvc.yaml").write_text("stages:\n  one: {cmd: touch one, outs: [one]}\n")
    own_step = "    print('Through.', flush=True)\n    __import__('time').sleep(600)\n\n\nif __name__"
    edit(empty / "flows" / "pipeline.py", "\n\nif __name__", own_step)

    def reach(flow, words):
        assert flow.await_line(words), flow.output
        return prefect.last_run()["id"]

    def state(run):
        return prefect.api(f"/flow_runs/{run}")["state_type"]

    with FileLock(empty / ".headtohead" / "flow.lock"), Watched.flow(empty, prefect) as flow:
        queued = reach(flow, "Waiting for it")
        kill_tree(flow.pid)
    with Watched.flow(empty, prefect) as flow:
        late = reach(flow, "Through")
        with Watched.flow(empty, prefect) as beside:
            reach(beside, "Through")
        assert (state(queued), state(late)) == ("CRASHED", "RUNNING")
        kill_tree(flow.pid)
    with Watched.flow(empty, prefect) as flow:
        terminated = reach(flow, "Through")
        flow.terminate()
        flow.finish()  # With its output closed, it would end before it could tell Prefect.
    assert (state(late), state(terminated)) == ("CRASHED", "CRASHED"), flow.output


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"workspace": "nowhere"}, "is not a workspace"),
        ({"seeds": -1}, "`seeds` can't be negative"),
        ({"scheduler": "tcp://127.0.0.1:1"}, "pip install prefect-dask"),
        ({"methods": "linaer"}, "Did you mean 'linear'"),
    ],
)
def test_a_mistake_in_the_form_is_explained(empty, monkeypatch, form, message):
    monkeypatch.setitem(sys.modules, "prefect_dask", None)
    form = dict(form)
    with pytest.raises(UserError, match=message):
        flows.reproduce(empty / form.pop("workspace", "."), **form)


def test_a_server_that_is_not_there_is_one_message(empty, run):
    gone = {"PREFECT_API_URL": f"{address(free_port())}/api"}
    output = run(empty, sys.executable, "flows/pipeline.py", ok=False, env=gone)
    assert output.startswith("error: No Prefect server answers at") and output.count("\n") == 1


def test_a_wrong_password_is_one_message(empty, prefect, run):
    wrong = prefect.environment | {"PREFECT_API_AUTH_STRING": "team:other"}
    output = run(empty, sys.executable, "flows/pipeline.py", ok=False, env=wrong)
    assert "'Unauthorized'" in output and "PREFECT_API_AUTH_STRING" in output and output.count("\n") == 1


@pytest.mark.trial
@pytest.mark.parametrize("ending", ["touch last", "exit 1"])
def test_a_flow_outlives_its_server_and_then_ends(empty, ending):
    stages = [f"  s{n}: {{cmd: touch s{n}, deps: [s{n - 1}], outs: [s{n}]}}" for n in (1, 2, 3)]
    first = "  s0: {cmd: 'echo Waiting; until test -e dead; do sleep 0.1; done; touch s0', outs: [s0]}"
    last = f"  last: {{cmd: {ending}, deps: [s3], outs: [last]}}"
    (empty / "dvc.yaml").write_text("\n".join(["stages:", first, *stages, last]))
    with Watched(empty, [sys.executable, "flows/pipeline.py"]) as flow:
        assert flow.await_line("- Waiting"), flow.output
        (server,) = (one for one in psutil.Process(flow.pid).children() if "prefect" in one.cmdline())
        base = address(int(server.cmdline()[-2]))
        assert requests.post(f"{base}/api/flows/filter").status_code == 401
        assert requests.get(f"{base}/api/health", headers={"Origin": "null"}).status_code == 403
        kill_tree(server.pid)
        (empty / "dead").touch()
        assert flow.await_line("stage 'last'"), flow.output
        flow.output += flow.communicate(timeout=90)[0]
    assert (empty / "s3").exists()
    assert "Prefect stopped answering" in flow.output and "Traceback" not in flow.output


@pytest.mark.trial
def test_a_prepare_that_crashes_stops_only_its_own_runs(tmp_path, prefect, edit):
    init(tmp_path, "sample", Request(datasets=["sample-cases", "sample-reviews"], methods=["linear"]))
    crash = "assert sys.argv[1] != 'sample-cases', 'No memory'\nstages.prepare("
    edit(tmp_path / "stages" / "prepare.py", "stages.prepare(", crash)
    with Watched.flow(tmp_path, prefect) as flow:
        assert flow.finish() == 1, flow.output
    assert flow.trained == ["sample-reviews-linear-s1"]
    assert [one.status for one in outcomes(Workspace(tmp_path))] == ["not run", "done"]
    assert "No memory" in (tmp_path / "reports" / "index.html").read_text(encoding="utf-8")


def test_a_failure_after_training_is_the_runs_reason_until_that_stage_succeeds(tmp_path):
    workspace = Workspace(folder := workspace_for(save(tmp_path / "a.csv", tickets(60))))
    reproduce(folder, "train")
    graph = Repository(folder).graph
    local.note_failure(workspace, graph, stage := graph["evaluate@a-linear-s1"], "It was killed.")
    assert [(one.status, one.reason) for one in outcomes(workspace)] == [("failed", "It was killed.")]
    local.forget_failure(workspace, stage)
    assert [one.status for one in outcomes(workspace)] == ["missing"]


def test_prefects_client_keeps_its_own_telemetry_off(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    flows.configure(tmp_path)
    assert os.environ["DO_NOT_TRACK"] == "1"


@pytest.mark.trial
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
    with closing(sqlite3.connect(empty / ".headtohead" / "prefect" / "prefect.db")) as database:
        assert database.execute("SELECT state_type FROM flow_run").fetchall() == [("CRASHED",)]
