"""Child processes that use this Python environment, and that end when we do."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

GRACE_SECONDS = 8
"""From SIGTERM to SIGKILL: time for a training step to end and be saved."""


def module(name: str, *arguments: str) -> list[str]:
    """The command that runs a module. `-P` keeps a workspace's own files from shadowing a library."""
    return [sys.executable, "-P", "-m", name, *arguments]


def environment(changes: Mapping[str, str] | None = None) -> dict[str, str]:
    """Stage commands take `python3` from PATH, which must find ours even if it was never activated."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    return {**os.environ, "PATH": path, "PYTHONUNBUFFERED": "1", **(changes or {})}


@contextmanager
def guarded(
    command: list[str],
    folder: Path,
    *,
    output: int | IO[bytes] = subprocess.PIPE,
    changes: Mapping[str, str] | None = None,
    grace: float = GRACE_SECONDS,
) -> Iterator[subprocess.Popen[str]]:
    """Run `command` for the length of the block. After it, the command and its children have ended."""
    process = subprocess.Popen(
        module("headtohead.orchestration.guard", str(grace), *command),
        cwd=folder,
        env=environment(changes),
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        # Out of reach of the terminal's Ctrl-C, so that we choose the order in which things end.
        start_new_session=True,
    )
    try:
        yield process
    finally:
        # Closes the guard's input, and reads on: a child that is saving mustn't block on a full pipe.
        process.communicate()


@contextmanager
def terminated_like_ctrl_c() -> Iterator[None]:
    """Make SIGTERM and a closed terminal unwind the stack too. Only the first signal does."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As under nohup.
        numbers.append(signal.SIGHUP)
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise KeyboardInterrupt

    before = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
