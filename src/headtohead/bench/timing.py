"""Time a block or a command, and tell whether the machine was otherwise idle."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

from headtohead.errors import HeadToHeadError

IDLE = 0.15
"""A time counts if all else on the machine took less than so many cores."""

Figures = dict[str, Any]


def run_logged(command: list[str], folder: Path, mark: str = "") -> float:
    """Run a command in the folder, and return the seconds until it printed a line that starts with `mark`."""
    started, marked = time.monotonic(), 0.0
    with (
        (folder / "log.txt").open("ab") as log,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process,
    ):
        for line in process.stdout or ():
            log.write(line)
            log.flush()
            if not marked and line.startswith(mark.encode()):
                marked = time.monotonic() - started
    if process.returncode:
        raise HeadToHeadError(f"{folder.name} failed. See {folder / 'log.txt'}.")
    return marked


@contextmanager
def timed() -> Iterator[Figures]:
    """Yield a dictionary that gets `seconds`, `cpu_seconds` and `idle` when the block ends."""
    figures: Figures = {}
    before = _clocks()
    yield figures
    seconds, ours, everyone = (now - then for now, then in zip(_clocks(), before, strict=True))
    figures |= {"seconds": seconds, "cpu_seconds": ours, "idle": everyone - ours < IDLE * seconds}


def _clocks() -> tuple[float, float, float]:
    """Return the time, the processor time of this process and its children, and that of the whole machine."""
    own, machine = os.times(), psutil.cpu_times()
    ours = own.user + own.system + own.children_user + own.children_system
    return time.monotonic(), ours, machine.user + machine.nice + machine.system
