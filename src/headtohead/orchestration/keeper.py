"""Keeping a server up, so that one which dies at night stops neither the others nor the schedule."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack

from headtohead.console import warn
from headtohead.errors import HeadToHeadError
from headtohead.orchestration.servers import Server

PAUSE_SECONDS = 30
"""The least time between two starts, for a server that can't stay up."""


class Keeper(ExitStack):
    def __init__(self, start: Callable[[], AbstractContextManager[Server]]) -> None:
        super().__init__()
        self._start = start
        self._begin()

    def _begin(self) -> None:
        self._since = time.monotonic()
        self.server = self.enter_context(self._start())

    def tend(self) -> None:
        try:
            self.server.check()
        except HeadToHeadError as error:
            if time.monotonic() - self._since > PAUSE_SECONDS:
                warn(f"{error}\nStarting it again.")
                self.close()
                self._begin()
