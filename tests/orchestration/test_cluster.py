"""A stage's way to a worker and back: in this process, and then through a real Dask cluster."""

import json
import re
import signal
import sys
from contextlib import ExitStack
from functools import partial

import psutil
import pytest
import requests
from prefect_api import until
from watched import Watched, kill_tree

from headtohead.errors import UserError
from headtohead.experiment.outcomes import outcomes
from headtohead.experiment.workspace import Workspace
from headtohead.files import write_json, write_text
from headtohead.orchestration.cluster import home
from headtohead.orchestration.cluster.errand import carry_out
from headtohead.orchestration.cluster.storage import Remote
from headtohead.orchestration.processes import Transient, guarded, module
from headtohead.orchestration.repository import Repository
from headtohead.orchestration.servers import Server, answers, free_port
from headtohead.report.tracking.addresses import HOST, address

PIPELINE = """\
stages:
  shout:
    cmd: mkdir made && tr a-z A-Z < words.txt > made/loud.txt
    deps: [words.txt]
    outs: [made]
"""


def add_remote(folder, place):
    (folder / ".dvc" / "config").write_text(f"[core]\n remote = team\n['remote \"team\"']\n url = {place}\n")


@pytest.fixture
def trip(empty, tmp_path):
    """`trip()` takes the stage to a worker and back, calling `meanwhile` before it comes home."""
    (empty / "dvc.yaml").write_text(PIPELINE)
    (empty / "words.txt").write_text("hello")
    add_remote(empty, tmp_path / "remote")

    def trip(meanwhile=lambda sent, made: None):
        with Repository(empty) as repo:
            if (start := repo.begin("shout")) == "begun":
                errand = home.send(empty, repo.graph["shout"], repo.graph)
                made = carry_out(errand, tmp_path / "worker", tmp_path / "kept")
                meanwhile(errand.given, made)
                home.receive(empty, errand, made, tmp_path / "inbox")
                repo.finish("shout")
        return start

    return trip


def test_only_what_home_has_never_seen_is_sent(trip, empty):
    assert [trip(), trip()] == ["begun", "unchanged"]
    (empty / "words.txt").write_text("other")
    assert (trip(), (empty / "made" / "loud.txt").read_text()) == ("begun", "OTHER")
    (empty / "words.txt").write_text("hello")
    assert (trip(), (empty / "made" / "loud.txt").read_text()) == ("restored", "HELLO")


def test_an_edit_at_home_or_damage_on_the_way_is_not_recorded(trip, empty, tmp_path):
    def damage(sent, made):
        (md5,) = made.values()
        (tmp_path / "remote" / "files" / "md5" / md5[:2] / md5[2:]).write_text("cut")

    with pytest.raises(Transient, match="changed while"):
        trip(lambda *_: (empty / "words.txt").write_text("edited"))
    with pytest.raises(Transient, match="is damaged"):
        trip(damage)
    assert (trip(), (empty / "made" / "loud.txt").read_text()) == ("begun", "EDITED")


def plan_for(folder, plan):
    """Gives the stage a plan, and the workspace two encoders with the same files."""
    listed = {
        name: {"source": "hub/same", "asked_revision": None, "folder": f"encoders/{name}", "digest": "same"}
        for name in ("cased", "uncased")
    }
    write_json(folder / "encoders" / "encoders.json", {"encoders": listed})
    for name in ("encoders/cased/config.json", "encoders/uncased/config.json", "data/treebanks/train"):
        write_json(folder / name, {})
    write_json(folder / ".headtohead" / "plan" / "shout.json", plan)
    (folder / "dvc.yaml").write_text(
        PIPELINE.replace("[words.txt", "[words.txt, .headtohead/plan/shout.json")
    )


def test_the_encoder_and_the_files_that_a_plan_names_go_along(trip, empty):
    files = {"train": {"path": "data/treebanks/train", "sha256": ""}}
    plan_for(empty, {"encoder": {"name": "cased", "digest": "same"}, "step": {"files": files}})
    given = set()
    trip(lambda sent, made: given.update(sent))
    assert {name for name in given if name.startswith(("data/", "encoders/"))} == {
        "data/treebanks/train",
        "encoders/cased/config.json",
        "encoders/encoders.json",
    }


def test_a_class_goes_along_from_a_package_without_an_init_file(trip, empty):
    plan_for(empty, {"recipe": {"decoder": "lab.decoders.plain:Plain"}})
    write_text(empty / "lab" / "decoders" / "plain.py", "")
    given = set()
    trip(lambda sent, made: given.update(sent))
    assert "lab/decoders/plain.py" in given


def test_a_file_that_no_worker_could_find_is_refused_at_home(trip, empty):
    plan_for(empty, {"files": {"corpus": {"path": "../corpus.txt", "sha256": ""}}})
    with pytest.raises(UserError, match=r"\.\./corpus\.txt lies outside the workspace"):
        trip()


def test_a_remote_is_needed_and_its_secrets_stay_at_home(empty):
    with pytest.raises(UserError, match="dvc remote add"):
        Remote.of(empty)
    add_remote(empty, "ssh://storage.invalid/data")
    (empty / ".dvc" / "config.local").write_text("['remote \"team\"']\n    password = secret\n")
    assert Remote.of(empty).options == {"url": "ssh://storage.invalid/data"}


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, and the guards of two workers by name. Each has a folder of its own."""
    scheduler = f"tcp://{HOST}:{free_port()}"
    quiet = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
    with ExitStack() as stack:

        def start(name, *words):
            (folder := tmp_path / name).mkdir()
            log = stack.enter_context((tmp_path / f"{name}.log").open("wb"))
            return stack.enter_context(guarded(module("dask", *words, *quiet), folder, output=log))

        guards = {"scheduler": start("scheduler", "scheduler", "--port", scheduler.rpartition(":")[2])}
        for name in ("one", "two"):
            own = ["--name", name, "--nthreads", "1", "--no-nanny", "--local-directory", str(tmp_path / name)]
            guards[name] = start(name, "worker", scheduler, *own)
        until(lambda: (tmp_path / "scheduler.log").read_text().count("Register worker") == 2)
        servers = [child for guard in guards.values() for child in psutil.Process(guard.pid).children()]
        assert {one.laddr.ip for child in servers for one in child.net_connections()} == {HOST}
        yield scheduler, guards


@pytest.fixture
def mlflow(tmp_path):
    """The variables that lead to a team's MLflow server, which has MLflow's own login."""
    port, password = free_port(), "a team's password"
    command = module("mlflow", "server", "--app-name", "basic-auth", "--port", str(port), "--workers", "1")
    settings = {
        "MLFLOW_AUTH_ADMIN_PASSWORD": password,
        "MLFLOW_FLASK_SERVER_SECRET_KEY": "a team's key",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    (folder := tmp_path / "mlflow").mkdir()
    with Server("MLflow", command, folder, settings, folder / "log", lambda: answers(port)) as server:
        server.wait()
        login = {"MLFLOW_TRACKING_USERNAME": "admin", "MLFLOW_TRACKING_PASSWORD": password}
        yield {"MLFLOW_TRACKING_URI": address(port), **login}


def test_folds_go_to_a_cluster_and_results_to_a_teams_servers(
    folded, prefect, mlflow, cluster, tmp_path, run
):
    add_remote(folder := folded(tmp_path / "home"), tmp_path / "remote")
    with Watched.flow(folder, prefect, "--scheduler", cluster[0], "--seeds", 2, **mlflow) as flow:
        assert flow.finish() == 0, flow.output
    tasks = prefect.tasks(last := prefect.last_run()["id"])
    assert [state for name, state in tasks.items() if name.endswith("on a worker")] == ["Completed"] * 4
    assert all("On the worker" in (tmp_path / f"{name}.log").read_text() for name in ("one", "two"))
    assert {one.status for one in outcomes(Workspace(folder)) if one.run.seed <= 2} == {"done"}

    server, password = mlflow["MLFLOW_TRACKING_URI"], mlflow["MLFLOW_TRACKING_PASSWORD"]
    artifact = prefect.artifact(last)
    assert f"[MLflow \\(made\\-up data\\)](<{server}>)" in artifact
    number = re.search(rf"{server}/#/experiments/(\d+)/runs", flow.output)[1]
    search = partial(requests.post, f"{server}/api/2.0/mlflow/runs/search", json={"experiment_ids": [number]})
    assert search().status_code == 401
    assert re.search(r"\(made-up data\) [^\"]*Plain ", search(auth=("admin", password)).text)
    assert password not in flow.output + artifact and prefect.password not in flow.output

    wrong = mlflow | {"MLFLOW_TRACKING_PASSWORD": "another password"}
    refusal = run(folder, sys.executable, "stages/track.py", ok=False, env=wrong)
    assert "MLFLOW_TRACKING_PASSWORD" in refusal and "Traceback" not in refusal


@pytest.mark.trial
def test_two_workers_get_the_scores_of_a_local_run(small, unbroken, prefect, cluster, tmp_path, run, alive):
    folder, (scheduler, guards) = small(tmp_path / "home"), cluster
    run(folder, "dvc", "remote", "add", "-d", "team", tmp_path / "remote")

    def training():
        """The worker that is training the network, and its processes."""
        for name in ("one", "two"):
            checkpoints = "*/headtohead/*/workspace/.headtohead/checkpoints/*bert-thre*/*/latest.pt"
            if any((tmp_path / name).glob(checkpoints)):
                children = psutil.Process(guards[name].pid).children(recursive=True)
                if any("orchestration.workers" in " ".join(child.cmdline()) for child in alive(children)):
                    return name, children[1:]
        return None

    with Watched.flow(folder, prefect, "--scheduler", scheduler) as flow:
        assert flow.await_line("bert-thre.*Sent to the cluster"), flow.output
        _, processes = until(training)
        flow.send_signal(signal.SIGINT)
        assert flow.finish() == 130, flow.output
        until(lambda: not alive(processes))
    assert "Stopped and saved" in "".join((tmp_path / f"{name}.log").read_text() for name in ("one", "two"))

    with Watched.flow(folder, prefect, "--scheduler", scheduler) as flow:
        assert flow.await_line("bert-thre.*Sent to the cluster"), flow.output
        kill_tree(guards[until(training)[0]].pid)
        assert flow.finish() == 0, flow.output
    assert flow.trained == []
    assert (folder / "reports" / "scores.csv").read_text(encoding="utf-8") == unbroken.scores
    status = json.loads(run(folder, "dvc", "status", "--json"))
    assert all(reasons == ["always changed"] for reasons in status.values())
    tasks = prefect.tasks(prefect.last_run()["id"])
    assert tasks["train@sample-cases-bert-thre-s1 on a worker"] == "Completed"
    until(lambda: prefect.api("/logs/filter", {"logs": {"text": {"query": '"epoch 4 of 4"'}}}))
