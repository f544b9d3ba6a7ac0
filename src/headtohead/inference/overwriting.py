"""Keep `predict --out` from overwriting a file that can't be made again.

A file's columns don't show that it is ours, since people correct predictions and label files in the same
form. So each output's digest is noted in the user's cache, and only a file that still has it is replaced.
"""

from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from headtohead.errors import UserError
from headtohead.files import digest, sha256_of, write_text


def check_nothing_is_lost(out: Path) -> None:
    """Refuse to replace any file but an empty one, or one that is just as `predict` wrote it."""
    if not out.is_file() or out.stat().st_size == 0:
        return
    note = _note_on(out)
    if not note.is_file() or note.read_text(encoding="utf-8") != sha256_of(out):
        raise UserError(
            f"{out} exists, and is not an earlier output of `predict`, or has been edited since. "
            "Name a new file, or delete it first."
        )


def note_output(out: Path) -> None:
    """Note that `predict` has written this file. If the cache can't be written, it won't be replaced."""
    with suppress(OSError):
        write_text(_note_on(out), sha256_of(out))


def _note_on(out: Path) -> Path:
    return user_cache_path("headtohead") / "outputs" / digest(str(out.resolve()))
