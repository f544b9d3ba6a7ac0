"""Errors that are reported as one message, without a traceback."""

import difflib
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager


class HeadToHeadError(Exception):
    """A failure whose message names the cause and the cure."""

    exit_code = 1


class UserError(HeadToHeadError):
    """A mistake in a user's file, setting or command. Trying again won't help."""

    exit_code = 2


class Unavailable(HeadToHeadError):
    """Data or an encoder can't be had. The runs that need it are "not run", and the rest go on."""


class TrainingDiverged(HeadToHeadError):
    """A loss, a gradient or a prediction is not finite."""


def suggest(name: object, valid: Iterable[str]) -> str:
    """A sentence that names the nearest valid name, or all of them when none is near."""
    names = sorted(valid)
    if near := difflib.get_close_matches(str(name).lower(), names, n=1, cutoff=0.5):
        return f"Did you mean '{near[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There is none to choose from."


def require(name: str, valid: Collection[str], where: str) -> None:
    if name not in valid:
        raise UserError(f"{where}: '{name}' is unknown. {suggest(name, valid)}")


@contextmanager
def reported() -> Iterator[None]:
    """Turn our own errors, and the system's, into a message on standard error and an exit code."""
    try:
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
