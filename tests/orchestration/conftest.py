import time
from dataclasses import dataclass

import psutil
import pytest
from prefect_api import PrefectApi, until
from watched import Watched

from headtohead.experiment.scaffold.create import add, init
from headtohead.experiment.scaffold.grids import Request
from headtohead.orchestration.processes import module
from headtohead.orchestration.servers import Server, answers, free_port
from headtohead.report.tracking.addresses import HOST

# Like a training, it takes a moment to save when it is told to stop. Its child just sleeps.
SLOW = """\
import os, pathlib, signal, subprocess, sys, time

def save(*_):
    time.sleep(0.5)
    pathlib.Path("saved").touch()
    sys.exit(143)

signal.signal(signal.SIGTERM, save)
child = subprocess.Popen(["sleep", "600"])
pathlib.Path("pids.partial").write_text(f"{os.getpid()} {child.pid}")
os.rename("pids.partial", "pids")
print("training now")
time.sleep(600)
"""


@pytest.fixture(scope="session")
def prefect(tmp_path_factory):
    """A team's Prefect server, with a password, for flows that are given its `environment`."""
    api, home = PrefectApi(free_port(), "team:pass word"), tmp_path_factory.mktemp("prefect")
    command = module("prefect", "server", "start", "--host", HOST, "--port", str(api.port), "--no-ui")
    settings = api.environment | {"PREFECT_HOME": str(home), "PREFECT_SERVER_API_AUTH_STRING": api.password}
    with Server("Prefect", command, home, settings, home / "log", lambda: answers(api.port)) as server:
        server.wait()
        yield api


@pytest.fixture(scope="session")
def alive():
    """`alive(processes)` gives those that still run."""

    def runs(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return lambda processes: list(filter(runs, processes))


@pytest.fixture
def slow_stage():
    """`slow_stage(folder)` makes it the only stage, and gives a function that waits for its processes."""

    def install(folder):
        (folder / "slow.py").write_text(SLOW)
        (folder / "dvc.yaml").write_text("stages:\n  slow: {cmd: python3 slow.py, always_changed: true}\n")
        for name in ("pids", "saved"):
            (folder / name).unlink(missing_ok=True)

        def processes():
            until((folder / "pids").exists)
            return [psutil.Process(int(pid)) for pid in (folder / "pids").read_text().split()]

        return processes

    return install


@pytest.fixture(scope="session")
def small(edit):
    """`small(folder)` makes a workspace with a linear run and a neural one."""

    def small(folder):
        init(folder, "sample", Request(datasets=["sample-cases"], methods=["linear", "bert-thre"], seeds=1))
        edit(folder / "params.yaml", "split_seed: 0", "split_seed: 0, max_documents: 60")
        edit(folder / "params.yaml", "processes: 1", "processes: 1\n  checkpoint_minutes: 0.005")
        return folder

    return small


@pytest.fixture(scope="session")
def folded(edit):
    """`folded(folder)` makes a workspace in which two linear methods meet on two folds."""

    def folded(folder):
        init(folder, "sample", Request(datasets=["sample-cases"], methods=["linear"], folds=2))
        edit(folder / "params.yaml", "split_seed: 0", "split_seed: 0, max_documents: 60")
        plain = "  plain: {title: Plain, baseline: linear, train: {model: linear}}\n"
        edit(folder / "methods.yaml", "\nmethods:\n", f"\nmethods:\n{plain}")
        add(folder, Request(methods=["plain"]))
        return folder

    return folded


@dataclass
class Unbroken:
    scores: str
    seconds: dict[str, float]
    """By stage, in order."""


@pytest.fixture(scope="session")
def unbroken(small, tmp_path_factory):
    """What a plain `dvc repro` makes of `small`."""
    folder, starts = small(tmp_path_factory.mktemp("unbroken")), {}
    with Watched(folder, ["dvc", "repro"]) as repro:
        while stage := repro.next_stage():
            starts[stage] = time.monotonic()
        assert repro.finish() == 0, repro.output
    ends = [*list(starts.values())[1:], time.monotonic()]
    seconds = {stage: end - start for (stage, start), end in zip(starts.items(), ends, strict=True)}
    return Unbroken((folder / "reports" / "scores.csv").read_text(encoding="utf-8"), seconds)


@pytest.fixture
def empty(tmp_path):
    """A workspace in which nothing has run, at an awkward path."""
    folder = tmp_path / "我的 work? 100%20"
    init(folder, "sample", Request(seeds=1))
    return folder
