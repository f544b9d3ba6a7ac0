"""Fixtures that the whole suite shares: the real tools, on a small sample workspace."""

import os
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from hypothesis import settings
from inprocess import reproduce

from headtohead import stages, startup
from headtohead.experiment.scaffold.create import init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.scaffold.template import COPIED, TEMPLATE

startup.no_telemetry()
startup.quicken()
# The models are tiny, and test processes run side by side.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Stages find their Python through PATH, and no test may write to a developer's own servers.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(Path(__file__).parent / "site"), os.environ.get("PYTHONPATH")])
)
for name in ("MLFLOW_TRACKING_URI", "PREFECT_API_URL", "PREFECT_API_KEY"):
    os.environ.pop(name, None)
for role in ("AUTHOR", "COMMITTER"):
    os.environ[f"GIT_{role}_NAME"] = "Test"
    os.environ[f"GIT_{role}_EMAIL"] = "test@example.invalid"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`finished` takes minutes to build, so one worker gets all its tests. The rest go out by file."""
    for item in items:
        item.add_marker(
            pytest.mark.xdist_group("finished" if "finished" in item.fixturenames else item.location[0])
        )


@pytest.fixture(scope="session")
def run():
    """`run(folder, *words)` gives a command's output, with standard error, and checks its exit code."""

    def run(folder, *words, ok=True, env=None):
        done = subprocess.run(
            [str(word) for word in words],
            cwd=folder,
            env={**os.environ, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert (done.returncode == 0) == ok, done.stdout
        return done.stdout

    return run


@pytest.fixture(scope="session")
def edit():
    """`edit(path, old, new)` changes the first `old` in a file, which must have one."""

    def edit(path, old, new):
        text = path.read_text(encoding="utf-8")
        assert old in text
        path.write_text(text.replace(old, new, 1), encoding="utf-8")

    return edit


@pytest.fixture(scope="session")
def finished(tmp_path_factory, run, edit):
    """A sample workspace after `dvc repro`: linear, and two seeds each of bert-thre and bert-lstm. Read only.

    To reuse it between test runs, name a folder for it in HEADTOHEAD_TEST_WORKSPACE.
    """
    folder = Path(
        os.environ.get("HEADTOHEAD_TEST_WORKSPACE") or tmp_path_factory.mktemp("finished") / "样本 1"
    )
    if not folder.exists():
        init(
            folder,
            "sample",
            Request(datasets=["sample-cases"], methods=["linear", "bert-thre", "bert-lstm"], seeds=2),
        )
        edit(folder / "params.yaml", "epochs: 4", "epochs: 2")
        # Each new process imports PyTorch again. So DVC trains one network, and finds the others finished.
        reproduce(folder, "plan")
        with chdir(folder):
            for name in ("bert-thre-s1", "bert-thre-s2", "bert-lstm-s2"):
                stages.train(f"sample-cases-{name}")
    run(folder, "dvc", "repro")
    return folder


@pytest.fixture
def workspace(finished, tmp_path):
    """A copy of `finished` that a test may change."""
    return Path(shutil.copytree(finished, tmp_path / "workspace", symlinks=True))


@pytest.fixture
def checkout(tmp_path):
    """A copy of this checkout that a test may edit, and the environment that runs it."""
    root = tmp_path / "checkout"
    shutil.copytree(TEMPLATE / "src", root / "src")
    for path in (
        path for pattern in (*COPIED, "methods.yaml", "profiles/*") for path in TEMPLATE.glob(pattern)
    ):
        (root / path.relative_to(TEMPLATE)).parent.mkdir(exist_ok=True)
        shutil.copy(path, root / path.relative_to(TEMPLATE))
    return root, {"PYTHONPATH": f"{root / 'src'}{os.pathsep}{os.environ['PYTHONPATH']}"}


@pytest.fixture(scope="session")
def mirror():
    if not os.environ.get("HEADTOHEAD_MIRROR"):
        pytest.skip("HEADTOHEAD_MIRROR names no folder of real data")
    return Path(os.environ["HEADTOHEAD_MIRROR"])


@pytest.fixture
def page():
    """A page in headless Chromium."""
    from playwright.sync_api import sync_playwright

    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not found:
        pytest.skip("no Chromium or Chrome on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=found, args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(90_000)
        yield page
        browser.close()
