"""How a stage's process can end, and running one to its end."""

import subprocess
import threading
from collections import deque
from collections.abc import Callable, Mapping
from enum import IntEnum
from pathlib import Path

from headtohead.errors import HeadToHeadError, UserError
from headtohead.orchestration.processes import guarded

SIGNALLED = 128
"""Plus the signal's number, as in a shell."""
POLL_SECONDS = 0.1

Log = Callable[[str], None]


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    MISTAKE = 2
    UNCHANGED = 3
    SENT = 4
    """Its inputs are in the remote, for a worker."""
    AGAIN = 5


class Passing(HeadToHeadError):
    """A failure that another try may well not meet."""

    exit_code = Exit.AGAIN


class Halted(Exception):
    """The flow is being stopped."""


def exit_for(code: int) -> int:
    """For the exit code of a stage's own command, to which ours mean nothing."""
    if code < 0:
        return SIGNALLED - code
    return code if code in (Exit.DONE, Exit.MISTAKE) or code > SIGNALLED else Exit.FAILED


def carry_out(
    command: list[str], folder: Path, changes: Mapping[str, str], log: Log, halted: Callable[[], bool]
) -> Exit:
    """Streams the output to `log`, and raises a failure with its reason. Ends the process once `halted()`."""
    if halted():
        raise Halted
    last: deque[str] = deque(maxlen=10)
    with guarded(command, folder, changes=changes) as process:
        threading.Thread(target=_watch, args=(process, halted), daemon=True).start()
        for line in filter(None, map(str.rstrip, process.stdout or ())):
            log(line)
            last.append(line)
        code = process.wait()
    if code in (Exit.DONE, Exit.UNCHANGED, Exit.SENT):
        return Exit(code)
    if halted():
        raise Halted
    if (code := exit_for(code) if code < 0 else code) > SIGNALLED:
        hint = ", which is how a machine that is out of memory ends a process" * (code == SIGNALLED + 9)
        raise Passing(f"It was ended by signal {code - SIGNALLED}{hint}.")
    kinds: dict[int, type[HeadToHeadError]] = {Exit.MISTAKE: UserError, Exit.AGAIN: Passing}
    raise kinds.get(code, HeadToHeadError)(_reason(list(last)))


def _watch(process: subprocess.Popen[str], halted: Callable[[], bool]) -> None:
    pause = threading.Event()
    while process.returncode is None and not halted():
        pause.wait(POLL_SECONDS)
    process.terminate()


def _reason(lines: list[str]) -> str:
    """Our own message, which may have several lines, or else the last words, as of a traceback."""
    for start in reversed(range(len(lines))):
        if lines[start].startswith("error: "):
            return " ".join(lines[start:]).removeprefix("error: ")
    return f"Its log ends with: {lines[-1]}" if lines else "It gave no reason."
