"""Child processes that use this Python environment, and that end when we do."""

import os
import signal
import subprocess
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from headtohead.errors import HeadToHeadError, HeldBack, UserError
from headtohead.signals import stop_signals

GRACE_SECONDS = 8
"""The time from SIGTERM to SIGKILL, which is enough for a training step to end and be saved."""
SIGNALLED = 128
"""A shell gives this exit code, plus the signal's number, for a process that a signal ended."""
POLL_SECONDS = 0.1


class Transient(HeadToHeadError):
    """A failure that another try may well not meet."""

    exit_code = os.EX_TEMPFAIL


class StageStopped(Exception):
    """A stage ended because the scheduler asked it to. That is no failure."""


def module(name: str, *arguments: str) -> list[str]:
    """Return the command that runs a module. `-P` keeps a workspace's files from hiding a library."""
    return [sys.executable, "-P", "-m", name, *arguments]


def environment(changes: Mapping[str, str] | None = None) -> dict[str, str]:
    """Return a child's environment, in which `python3` is our own even if it was never activated."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    return {**os.environ, "PATH": path, "PYTHONUNBUFFERED": "1", **(changes or {})}


@contextmanager
def guarded(
    command: list[str],
    folder: Path,
    *,
    output: int | IO[bytes] | None = subprocess.PIPE,
    errors: int | None = subprocess.STDOUT,
    changes: Mapping[str, str] | None = None,
    inherited: Collection[int] = (),
    grace: float = GRACE_SECONDS,
) -> Iterator[subprocess.Popen[str]]:
    """Run `command` for the length of the block. After it, the command and its children have ended.

    `output` and `errors` are its standard output and error, as `subprocess` takes them. `changes` are more
    environment variables, and `inherited` more file descriptors.
    """
    process = subprocess.Popen(
        module("headtohead.orchestration.guard", str(grace), *command),
        cwd=folder,
        env=environment(changes),
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=errors,
        pass_fds=inherited,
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


def error_for(code: int, reason: str) -> HeadToHeadError:
    """Return the error that an exit code stands for. The code is negative if a signal ended the process."""
    signal_number = -code if code < 0 else code - SIGNALLED
    if signal_number == signal.SIGKILL:
        return Transient(
            "It was ended by signal 9, which is how a machine that is out of memory ends a process."
        )
    if signal_number > 0:
        return Transient(f"It was ended by signal {signal_number}.")
    kinds = {kind.exit_code: kind for kind in (UserError, HeldBack, Transient)}
    return kinds.get(code, HeadToHeadError)(reason)


@contextmanager
def terminated_like_ctrl_c() -> Iterator[None]:
    """Raise KeyboardInterrupt on SIGTERM or a closed terminal too. Signals after the first are ignored."""
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise KeyboardInterrupt

    before = {number: signal.signal(number, interrupt) for number in stop_signals()}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
