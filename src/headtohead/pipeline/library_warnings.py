"""Keep other libraries' warnings off the terminal, and in a log."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from headtohead.console import warn

FOR_PROGRAMMERS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)
"""These speak of a library's later releases, and say nothing about a result."""


@contextmanager
def logged_to(log: Path) -> Iterator[None]:
    """Add the block's warnings to the log. If one may bear on a result, end with a line that says so."""
    kinds: set[str] = set()

    def note(message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: object) -> None:
        if not issubclass(category, FOR_PROGRAMMERS):
            kinds.add(category.__name__)
        with suppress(OSError):  # A warning must not be what fails a stage.
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("a", encoding="utf-8") as file:
                file.write(warnings.formatwarning(message, category, filename, lineno))

    # `catch_warnings` would also undo the filters that a library sets when it is imported in the block.
    before = warnings.showwarning
    warnings.showwarning = note  # type: ignore[assignment]
    try:
        yield
    finally:
        warnings.showwarning = before
        if kinds:
            warn(f"A library has warned of something ({', '.join(sorted(kinds))}). Its words are in {log}.")
