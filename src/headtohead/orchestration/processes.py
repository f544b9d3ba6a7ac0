"""Child processes that use this Python environment, and that end when we do."""

import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from headtohead.errors import HeadToHeadError, UserError
from headtohead.signals import stop_signals

GRACE_SECONDS = 8
"""From SIGTERM to SIGKILL: time for a training step to end and be saved."""
SIGNALLED = 128
"""Plus the signal's number, as in a shell."""
POLL_SECONDS = 0.1
WITHOUT_STARTUP_FILES = {"bash": ["--norc"], "zsh": ["--no-rcs"], "fish": ["--no-config"]}


class Transient(HeadToHeadError):
    """A failure that another try may well not meet."""

    exit_code = os.EX_TEMPFAIL


class Stopped(Exception):
    """The flow is being stopped."""


def module(name: str, *arguments: str) -> list[str]:
    """The command that runs a module. `-P` keeps a workspace's own files from shadowing a library."""
    return [sys.executable, "-P", "-m", name, *arguments]


def in_shell(command: str) -> list[str]:
    """As DVC runs a stage's command."""
    shell = os.environ.get("SHELL") or "/bin/sh"
    return [shell, *WITHOUT_STARTUP_FILES.get(Path(shell).name, []), "-c", command]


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


def run_logged(
    command: list[str],
    folder: Path,
    changes: Mapping[str, str],
    log: Callable[[str], None],
    stopped: Callable[[], bool],
) -> None:
    """Streams the output to `log`, and raises why it failed. Ends the process once `stopped()`."""
    if stopped():
        raise Stopped
    last: deque[str] = deque(maxlen=10)
    with guarded(command, folder, changes=changes) as process:
        threading.Thread(target=_watch, args=(process, stopped), daemon=True).start()
        for line in filter(None, map(str.rstrip, process.stdout or ())):
            log(line)
            last.append(line)
        code = process.wait()
    if not code:
        return
    if stopped():
        raise Stopped
    if (number := -code if code < 0 else code - SIGNALLED) > 0:
        hint = ", which is how a machine that is out of memory ends a process" * (number == signal.SIGKILL)
        raise Transient(f"It was ended by signal {number}{hint}.")
    kind = next((one for one in (UserError, Transient) if one.exit_code == code), HeadToHeadError)
    raise kind(_reason(list(last)))


def _watch(process: subprocess.Popen[str], stopped: Callable[[], bool]) -> None:
    pause = threading.Event()
    while process.returncode is None and not stopped():
        pause.wait(POLL_SECONDS)
    process.terminate()


def _reason(lines: list[str]) -> str:
    """Our own message, which may have several lines, or else the last words, as of a traceback."""
    for start in reversed(range(len(lines))):
        if lines[start].startswith("error: "):
            return " ".join(lines[start:]).removeprefix("error: ")
    return f"Its log ends with: {lines[-1]}" if lines else "It gave no reason."


@contextmanager
def terminated_like_ctrl_c() -> Iterator[None]:
    """Make SIGTERM and a closed terminal unwind the stack too. Only the first signal does."""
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
