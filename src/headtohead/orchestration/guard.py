"""`python -m headtohead.orchestration.guard GRACE COMMAND...`: run a command until standard input closes.

The system closes that pipe however its other end dies, `kill -9` included, so nothing that the command
started outlives the process that wanted it.
"""

import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil

POLL_SECONDS = 0.05


def guard(command: list[str], grace: float) -> int:
    """Run the command, end all that it started, and return its exit code as a shell would."""
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda got, _: signals.append(got))
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0, close_fds=False)
    while child.poll() is None and not signals:
        if select.select([sys.stdin], [], [], POLL_SECONDS)[0]:
            break
    _end_group(child.pid, grace)
    code = child.wait()
    return code if code >= 0 else 128 - code


def _end_group(group: int, grace: float) -> None:
    """End a process group. SIGTERM comes first, because training saves a checkpoint when it gets one."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        # macOS answers with a PermissionError when only zombies are left.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
        deadline = time.monotonic() + grace
        while time.monotonic() < deadline:
            if not any(_runs_in(group, pid) for pid in psutil.pids()):
                return
            time.sleep(POLL_SECONDS)


def _runs_in(group: int, pid: int) -> bool:
    try:
        return os.getpgid(pid) == group and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except (OSError, psutil.Error):
        return False


if __name__ == "__main__":
    sys.exit(guard(sys.argv[2:], float(sys.argv[1])))
