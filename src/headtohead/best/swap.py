"""Replace a folder in one step, so that a reader finds the old one or the new one, and never none."""

import ctypes
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

AT_FDCWD = -100
EXCHANGE = 2
"""Linux's RENAME_EXCHANGE and macOS's RENAME_SWAP, which Python doesn't wrap."""


@contextmanager
def swapping_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder, which takes the place of `path` only if the block ends well."""
    recover(path)
    new, old = path.with_name(f".{path.name}.partial"), _aside(path)
    shutil.rmtree(new, ignore_errors=True)
    new.mkdir(parents=True)
    try:
        yield new
        _flush(new)
        if not path.exists():
            new.rename(path)
        elif not _exchange(new, path):
            path.rename(old)
            new.rename(path)
    finally:
        recover(path)
        shutil.rmtree(new, ignore_errors=True)


def recover(path: Path) -> None:
    """Where folders can't be exchanged, as on NFS, a kill between two renames leaves the old one aside."""
    if _aside(path).exists() and not path.exists():
        _aside(path).rename(path)
    shutil.rmtree(_aside(path), ignore_errors=True)


def _aside(path: Path) -> Path:
    return path.with_name(f".{path.name}.old.partial")


def _flush(folder: Path) -> None:
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.fsync(file.fileno())


def _exchange(one: Path, other: Path) -> bool:
    system, first, second = ctypes.CDLL(None), os.fsencode(one), os.fsencode(other)
    if hasattr(system, "renameat2"):
        return system.renameat2(AT_FDCWD, first, AT_FDCWD, second, EXCHANGE) == 0
    return hasattr(system, "renamex_np") and system.renamex_np(first, second, EXCHANGE) == 0
