import subprocess
import sys

import psutil
from prefect_api import until

from headtohead.orchestration.processes import guarded


def test_output_and_exit_code_come_through(tmp_path):
    with guarded(["sh", "-c", "echo 你好; echo oh >&2; exit 3"], tmp_path) as process:
        assert (process.stdout.read(), process.wait()) == ("你好\noh\n", 3)


def test_what_ignores_sigterm_is_killed(tmp_path, alive):
    with guarded(["sh", "-c", "trap '' TERM; sleep 600 & echo $!; wait"], tmp_path, grace=0.5) as process:
        stubborn = psutil.Process(int(process.stdout.readline()))
    assert not alive([stubborn])


def test_children_save_and_end_when_their_parent_is_killed(tmp_path, slow_stage, alive):
    started = slow_stage(tmp_path)
    code = (
        "import subprocess, sys, pathlib\n"
        "from headtohead.orchestration.processes import guarded\n"
        "with guarded([sys.executable, 'slow.py'], pathlib.Path(), output=subprocess.DEVNULL) as process:\n"
        "    process.wait()"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as parent:
        try:
            children = started()
        finally:
            parent.kill()
    until(lambda: not alive(children))
    assert (tmp_path / "saved").exists()
