"""Processes that do one piece of work after another, and so import each library only once.

A worker runs under the guard, so it ends when the process that started it does, however that dies.
"""

import gc
import os
import queue
import signal
import subprocess
import sys
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Self, TypeVar

from headtohead import startup
from headtohead.console import say
from headtohead.errors import HeadToHeadError, explained, leave_reporting_to_the_caller
from headtohead.orchestration.processes import (
    POLL_SECONDS,
    SIGNALLED,
    StageStopped,
    error_for,
    guarded,
    module,
)

T = TypeVar("T")
LONG_SECONDS = 5
"""Work that took longer may have left a network in memory, which is worth a garbage collection."""
PIPE_BYTES = 2**20
"""At least what a pipe can hold, so that one read empties it."""


class Worker:
    """One process, which starts at the first call. After a failure, the next call gets a new one."""

    def __init__(self, folder: Path, variables: Mapping[str, str], output: int | None = None) -> None:
        """`output` is `subprocess.PIPE` to have all that the worker prints logged.

        Otherwise it shares our standard error, and with None our standard output too.
        """
        self._folder, self._variables, self._output = folder, variables, output
        self._stack = ExitStack()
        self._process: subprocess.Popen[str] | None = None

    def call(
        self,
        work: Callable[[], T],
        is_stopping: Callable[[], bool] = lambda: False,
        log: Callable[[str], None] = say,
    ) -> T:
        """Call `work` in the worker, and return its result or raise why it failed. It must be picklable.

        Once `is_stopping()`, the worker is asked to stop, and has a few seconds to save a checkpoint.
        """
        if is_stopping():
            raise StageStopped
        if self._process is None or self._process.poll() is not None:
            self._start()
        assert self._process
        output = _Output(self._process, log)
        try:
            with suppress(ConnectionError):  # The answer will show that the worker has died.
                self._connection.send(work)
            while self._connection not in wait([self._connection, *output.pipes], POLL_SECONDS):
                output.pass_on()
                if is_stopping():
                    self._process.terminate()
            output.pass_on(to_the_end=True)
            code, answer = self._connection.recv()
        except (EOFError, ConnectionError):
            code, answer = self._process.wait() or 1, None
        if code == 0:
            return answer
        # A failure may have left anything behind, such as a GPU in a bad state.
        self.close()
        if code > SIGNALLED and answer:
            log(answer)
        if is_stopping():
            raise StageStopped
        raise error_for(code, answer or output.reason() or f"It ended with exit code {code}.")

    def close(self) -> None:
        """End the process, and so free its memory."""
        self._process = None
        self._stack.close()

    def _start(self) -> None:
        self.close()
        self._connection, theirs = Pipe()
        self._stack.callback(self._connection.close)
        with theirs:
            started = guarded(
                module(__name__, str(theirs.fileno())),
                self._folder,
                output=self._output,
                errors=subprocess.STDOUT if self._output == subprocess.PIPE else None,
                changes=self._variables,
                inherited=[theirs.fileno()],
            )
            self._process = self._stack.enter_context(started)


class _Output:
    """Passes the lines that a worker prints during one call on to a log, if they come through a pipe."""

    def __init__(self, process: subprocess.Popen[str], log: Callable[[str], None]) -> None:
        self.pipes = [process.stdout.fileno()] if process.stdout else []
        self._log = log
        self._unfinished = b""
        self._last: deque[str] = deque(maxlen=10)

    def pass_on(self, *, to_the_end: bool = False) -> None:
        """Log the whole lines that have arrived. `to_the_end` takes one that lacks its line break too."""
        if wait(self.pipes, 0):
            arrived = os.read(self.pipes[0], PIPE_BYTES)
            *lines, self._unfinished = (self._unfinished + arrived).replace(b"\r", b"\n").split(b"\n")
            self._pass(lines)
        if to_the_end:
            self._pass([self._unfinished])

    def _pass(self, lines: list[bytes]) -> None:
        for line in lines:
            if text := line.decode(errors="replace").rstrip():
                self._log(text)
                self._last.append(text)

    def reason(self) -> str | None:
        """Return the last error message, which may have several lines, or else the very last line."""
        lines = list(self._last)
        for start in reversed(range(len(lines))):
            if lines[start].startswith("error: "):
                return " ".join(lines[start:]).removeprefix("error: ")
        return f"Its log ends with: {lines[-1]}" if lines else None


class Workers:
    """A worker for each set of environment variables. As a context manager, it ends them all."""

    def __init__(
        self, folder: Path, variables: Iterable[Mapping[str, str]], output: int | None = None
    ) -> None:
        self._all = [Worker(folder, own, output) for own in variables]
        self.count = len(self._all)
        # The last that was used comes first, so a worker starts only when all that have started are busy.
        self._free: queue.LifoQueue[Worker] = queue.LifoQueue()
        for worker in reversed(self._all):
            self._free.put(worker)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def taken(self) -> Iterator[Worker]:
        """Wait until a worker is free, and keep it for the length of the block."""
        worker = self._free.get()
        try:
            yield worker
        finally:
            self._free.put(worker)

    def close(self) -> None:
        """End the processes. Later calls start new ones."""
        for worker in self._all:
            worker.close()


def _serve(parent: Connection) -> None:
    """Be a worker: answer each piece of work with an exit code, and its result or why it failed."""
    startup.no_telemetry()
    startup.quicken()
    leave_reporting_to_the_caller()
    with suppress(EOFError, ConnectionError):
        while True:
            work = parent.recv()
            started = time.monotonic()
            answer = _attempt(work)
            if time.monotonic() - started > LONG_SECONDS:
                _free_memory()
            parent.send(answer)


def _attempt(work: Callable[[], object]) -> tuple[int, object]:
    """Return an exit code with the work's result or its reason for failing. An exception may not pickle."""
    try:
        with explained():
            return 0, work()
    except HeadToHeadError as error:
        return error.exit_code, str(error)
    except OSError as error:
        return 1, str(error)
    except KeyboardInterrupt:
        return SIGNALLED + signal.SIGINT, None
    except SystemExit as end:
        if isinstance(end.code, int) and end.code:
            return end.code, None
        return 1, repr(end)
    except Exception as error:
        traceback.print_exc()
        return 1, f"{type(error).__name__}: {error}"


def _free_memory() -> None:
    gc.collect()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
