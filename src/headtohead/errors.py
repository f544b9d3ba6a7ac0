"""Errors that are reported as one message, without a traceback."""

import difflib
import errno
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

FULL = ("No space left on device", "Disk quota exceeded", "database or disk is full")

_is_reported_elsewhere = False


class HeadToHeadError(Exception):
    """A failure whose message names the cause and the cure."""

    exit_code = 1


class UserError(HeadToHeadError):
    """A mistake in a user's file, setting or command. Trying again won't help."""

    exit_code = 2


class HeldBack(UserError):
    """The release gate keeps a new model out of models/best.

    The last stage ends with this exit code, by which a scheduler tells it from a failure of that stage.
    """

    exit_code = 77
    """As `EX_NOPERM` in sysexits.h."""


class Unavailable(HeadToHeadError):
    """Data or an encoder can't be had. The runs that need it are "not run", and the rest go on."""


class TrainingDiverged(HeadToHeadError):
    """A loss, a gradient or a prediction is not finite."""


def suggest(name: object, valid: Iterable[str]) -> str:
    """Return a sentence that names the nearest valid name, or all of them when none is near."""
    names = sorted(valid)
    if near := difflib.get_close_matches(str(name).lower(), names, n=1, cutoff=0.5):
        return f"Did you mean '{near[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There is none to choose from."


def require(name: str, valid: Collection[str], where: str) -> None:
    if name not in valid:
        raise UserError(f"{where}: '{name}' is unknown. {suggest(name, valid)}")


def disk_is_full(error: BaseException | None) -> bool:
    """PyTorch, safetensors, SQLite and DVC each wrap the system's error, or keep only its words."""
    while error:
        words = str(error)
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or any(one in words for one in FULL):
            return True
        error = error.__cause__ or error.__context__
    return False


@contextmanager
def explained() -> Iterator[None]:
    """Turn a full disk, whichever library met it, into an error of our own."""
    try:
        yield
    except Exception as error:
        if not disk_is_full(error):
            raise
        raise HeadToHeadError(
            "The disk is full. Free some space, for example with `headtohead prune`, and run again. "
            "What was finished is kept."
        ) from None


def leave_reporting_to_the_caller() -> None:
    """Make `reported` let all errors through. A worker process sends them to the process that started it."""
    global _is_reported_elsewhere
    _is_reported_elsewhere = True


@contextmanager
def reported() -> Iterator[None]:
    """Turn our own errors, and the system's, into a message on standard error and an exit code."""
    if _is_reported_elsewhere:
        yield
        return
    try:
        with explained():
            yield
    except HeadToHeadError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(error.exit_code) from None
    except BrokenPipeError:
        raise SystemExit(1) from None
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(1) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
