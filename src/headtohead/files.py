"""Whole-or-nothing writes, versioned JSON and digests."""

import ctypes
import hashlib
import json
import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from headtohead.console import warn
from headtohead.errors import UserError

FORMAT = 1
"""The version of every file that a workspace stores. Raising it needs a migration."""

WRITTEN = ".written"
"""Lists the files that we put in a folder. The rest are the user's."""
EARLIER = "earlier"
PLACEHOLDERS = ("not-run.txt", "not-kept.txt")
AT_FDCWD = -100
EXCHANGE = 2
"""Linux's RENAME_EXCHANGE and macOS's RENAME_SWAP, which Python doesn't wrap."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to. It takes the place of `path` only if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        follow_umask(partial)
        _flush(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder to fill. It takes the place of `path` only if the block ends without an error."""
    with _swapping_folder(path) as new:
        yield new
        follow_umask(new)


@contextmanager
def updating_folder(path: Path) -> Iterator[Path]:
    """Replace a folder as `replacing_folder` does, but keep the files that the user has put there."""
    with _swapping_folder(path) as new:
        yield new
        follow_umask(new)
        ours = files_in(new) - {WRITTEN}
        write_json(new / WRITTEN, {"files": sorted(ours)})
        _keep_users_files(path, new, ours)


def _keep_users_files(old: Path, new: Path, ours: set[str]) -> None:
    """Link into `new` each file of `old` that we didn't write. `ours` are the files that `new` has."""
    has_list = (old / WRITTEN).exists()
    written_before = files_written(old) if has_list else {*ours, *PLACEHOLDERS}
    our_suffixes = {Path(name).suffix for name in ours}
    for name in sorted(files_in(old) - written_before - {WRITTEN}):
        # With no list, a file of our kind may be ours and out of date. It is kept, but not among ours.
        may_be_ours = not has_list and Path(name).suffix in our_suffixes
        if (new / name).exists() or may_be_ours:
            target = unused_name(new / EARLIER / name)
            warn(f"{old / name} is now {old / target.relative_to(new)}.")
        else:
            target = new / name
        link_file(old / name, target)


@contextmanager
def _swapping_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder, and then swap it with `path`, so that a reader never finds half of either."""
    recover_folder(path)
    new = path.with_name(f".{path.name}.partial")
    shutil.rmtree(new, ignore_errors=True)
    new.mkdir(parents=True)
    try:
        yield new
        for name in files_in(new):
            if not (new / name).is_symlink():
                _flush(new / name)
        if not path.exists():
            new.rename(path)
        elif not _exchange(new, path):
            path.rename(_aside(path))
            new.rename(path)
    finally:
        recover_folder(path)
        shutil.rmtree(new, ignore_errors=True)


def follow_umask(path: Path) -> None:
    """Give a file that we wrote, or each file in such a folder, the permissions that any new file gets.

    Some libraries, safetensors among them, write files that only their owner can read, and another account
    could then not serve the model. A linked file is left alone: its permissions are also those of its other
    names, such as the read-only one in DVC's cache.
    """
    folder = path if path.is_dir() else path.parent
    files = [path / name for name in files_in(path)] if path.is_dir() else [path]
    mode = _mode_of_new_file(folder)
    for file in files:
        status = file.lstat()
        is_linked = file.is_symlink() or status.st_nlink > 1
        if not is_linked and stat.S_IMODE(status.st_mode) != mode:
            file.chmod(mode)


def _mode_of_new_file(folder: Path) -> int:
    """Return a new file's permissions, by making one. Python can read the umask only by changing it."""
    probe = folder / f".{uuid.uuid4().hex}.partial"
    probe.touch()
    try:
        return stat.S_IMODE(probe.stat().st_mode)
    finally:
        probe.unlink()


def files_in(folder: Path) -> set[str]:
    """Return the relative paths of a folder's files, at any depth. A symbolic link counts as a file."""
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return {path.relative_to(folder).as_posix() for path in paths}


def files_written(folder: Path) -> set[str]:
    """Return the files that we wrote in a folder. If `updating_folder` didn't make it, all count as ours."""
    if (folder / WRITTEN).exists():
        return set(read_json(folder / WRITTEN)["files"])
    return files_in(folder)


def unused_name(path: Path) -> Path:
    """Return the path, with as many underscores before its name as it takes to name no existing file."""
    while os.path.lexists(path):
        path = path.with_name(f"_{path.name}")
    return path


def recover_folder(path: Path) -> None:
    """Put a folder back if a killed process left it aside.

    Where two folders can't be exchanged in one step, as on NFS, a swap takes two renames.
    """
    if _aside(path).exists() and not path.exists():
        _aside(path).rename(path)
    shutil.rmtree(_aside(path), ignore_errors=True)


def _aside(path: Path) -> Path:
    return path.with_name(f".{path.name}.old.partial")


def _exchange(one: Path, other: Path) -> bool:
    """Swap two folders in one step, and return whether the system could."""
    system, first, second = ctypes.CDLL(None), os.fsencode(one), os.fsencode(other)
    if hasattr(system, "renameat2"):
        return bool(system.renameat2(AT_FDCWD, first, AT_FDCWD, second, EXCHANGE) == 0)
    return hasattr(system, "renamex_np") and system.renamex_np(first, second, EXCHANGE) == 0


def _flush(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


def link_file(source: Path, target: Path) -> None:
    """Make a hard link, or a copy where the file system has none."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        shutil.copy2(source, target, follow_symlinks=False)


def link_tree(source: Path, target: Path) -> None:
    """Link a folder's files into another, following symbolic links and leaving out the user's own."""
    source = source.resolve(strict=True)
    target.mkdir(parents=True, exist_ok=True)
    for name in files_written(source):
        found = (source / name).resolve()
        if found.is_dir():
            link_tree(found, target / name)
        else:
            link_file(found, target / name)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, content: dict[str, Any]) -> None:
    """Write a JSON object, with the format version first."""
    write_text(path, json.dumps({"format": FORMAT, **content}, ensure_ascii=False, indent=1) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    """Read what `write_json` wrote, without the format version."""
    try:
        content: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
    except FileNotFoundError:
        raise UserError(f"{path} is missing. Run `dvc repro` to make it.") from None
    except ValueError as error:
        raise UserError(f"{path} is damaged ({error}). Delete it and run `dvc repro`.") from None
    check_format(path, content.pop("format", None))
    return content


def check_format(path: Path, found: object) -> None:
    if found is None:
        raise UserError(f"{path} names no format version. It should start with `format: {FORMAT}`.")
    if found != FORMAT:
        raise UserError(
            f"{path} has format {found!r}, but this release reads format {FORMAT}. Upgrade headtohead."
        )


def write_jsonl(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as out:
        out.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def read_jsonl(path: Path) -> Iterator[dict[str, Any]]:
    """Stream a JSON Lines file that we wrote. Users' files go through `intake`."""
    with path.open(encoding="utf-8", newline="\n") as lines:
        yield from map(json.loads, lines)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def md5_of(path: Path) -> str:
    """Return the digest by which DVC knows a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def digest(content: object) -> str:
    """Return a short digest of anything that JSON can hold, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
