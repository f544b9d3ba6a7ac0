"""Progress and warnings, which go to standard error. Results go to standard output, with `print`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

LOG_EVERY_SECONDS = 30

Update = Callable[[int, str], None]


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


@contextmanager
def progress(title: str, total: int | None, done: int = 0, *, quiet: bool = False) -> Iterator[Update]:
    """Yield `update(done, note)`. A terminal gets a bar; a log gets a line now and then."""
    if quiet:
        yield lambda done, note: None
    elif sys.stderr.isatty():
        # Imported here, as every command and stage would otherwise wait for it.
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(elapsed_when_finished=True),
            TextColumn("{task.fields[note]}", markup=False),
        )
        with Progress(*columns, console=Console(stderr=True), refresh_per_second=2) as bar:
            task = bar.add_task(title, total=total, completed=done, note="")
            yield lambda done, note: bar.update(task, completed=done, note=note)
    else:
        yield _log_lines(title, total, done)


def _log_lines(title: str, total: int | None, first: int) -> Update:
    started = last = time.monotonic()

    def update(done: int, note: str) -> None:
        nonlocal last
        now = time.monotonic()
        if done <= first or (now - last < LOG_EVERY_SECONDS and done != total):
            return
        last = now
        if total:
            left = timedelta(seconds=round((now - started) * max(total - done, 0) / (done - first)))
            note = f"{done / total:.0%}, {left} left  {note}"
        say(f"{title}: {note}".rstrip())

    return update
