"""Whole-or-nothing writes, versioned JSON and digests."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from headtohead.errors import UserError

FORMAT = 1
"""The version of every file that a workspace stores. Raising it needs a migration."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to. It takes the place of `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Like `replacing`, for a folder. It may be absent for a moment, but is never half-written."""
    partial = path.with_name(f".{path.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        yield partial
        shutil.rmtree(path, ignore_errors=True)
        partial.replace(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def link_tree(source: Path, target: Path) -> None:
    """Mirror a folder with hard links, or with copies where the file system has none."""

    def link(old: str, new: str) -> None:
        try:
            Path(new).hardlink_to(Path(old).resolve())
        except OSError:
            shutil.copyfile(old, new)

    shutil.copytree(source, target, copy_function=link, dirs_exist_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, content: dict[str, Any]) -> None:
    """Write a JSON object, with the format version first."""
    write_text(path, json.dumps({"format": FORMAT, **content}, ensure_ascii=False, indent=1) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    """Read what `write_json` wrote, less the format version."""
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
    """Stream a JSON Lines file that we wrote. Users' files go through `data.records`."""
    with path.open(encoding="utf-8", newline="\n") as lines:
        yield from map(json.loads, lines)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(content: object) -> str:
    """A short digest of anything that JSON can hold, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
