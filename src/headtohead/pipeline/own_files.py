"""Copy a user's own files into the workspace, so that no later stage sees one change under it."""

import filecmp
import os
import shutil
import time
from pathlib import Path

from headtohead.console import warn
from headtohead.data.text import first_bytes
from headtohead.errors import HeadToHeadError, UserError
from headtohead.experiment.settings.params import OwnFile
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_json, replacing, sha256_of, unused_name, write_json

QUIET_SECONDS = 1.0
"""A file that changed more recently than this may be half written."""
ATTEMPTS = 5


class _Changed(Exception):
    pass


def copies(workspace: Workspace, dataset: str, entry: OwnFile) -> dict[str, Path]:
    """Return where the copies lie, by the entry's keys."""
    return {key: _copy_of(workspace, dataset, key, written) for key, written in entry.files.items()}


def _copy_of(workspace: Workspace, dataset: str, key: str, written: str) -> Path:
    """Return the path of the workspace's copy of a file. It keeps the suffix, which hints at the format."""
    suffix = Path(written).suffix.lower()
    return workspace.raw(dataset) / f"{'main' if key == 'path' else key}{suffix if suffix != '.dvc' else ''}"


def snapshot(workspace: Workspace, dataset: str, entry: OwnFile) -> None:
    """Copy the files as they are now. No file is replaced or removed but an earlier copy."""
    originals, wanted = sources(workspace, dataset, entry), copies(workspace, dataset, entry)
    earlier = _unedited_copies(workspace, dataset)
    noted = {}
    for key, source in originals.items():
        written, copy = entry.files[key], wanted[key]
        if source != _as_written(workspace, written):
            where = f"params.yaml: datasets.{dataset}.{key}"
            warn(f"{where}: {written} is gone, so {source} is read, where it last was. Correct the path.")
        if copy.exists() and copy not in earlier and not filecmp.cmp(source, copy, shallow=False):
            rescue(workspace, copy, "is not the copy that headtohead made")
        _copy_settled(source, copy)
        noted[key] = {"written": written, "found": os.path.normpath(source), "sha256": sha256_of(copy)}
    in_use = {path.resolve() for path in (*wanted.values(), *originals.values())}
    for copy in earlier:
        if copy.resolve() not in in_use:
            copy.unlink()
    write_json(_memory(workspace, dataset), {"files": noted})


def sources(workspace: Workspace, dataset: str, entry: OwnFile) -> dict[str, Path]:
    """Find the user's files, by the entry's keys, or fail. An old copy never stands in for one.

    A workspace that was moved away from its file still finds it where it last was.
    """
    before, found = _noted(workspace, dataset), {}
    for key, written in entry.files.items():
        source, where = _as_written(workspace, written), f"params.yaml: datasets.{dataset}.{key}"
        if not source.exists() and before.get(key, {}).get("written") == written:
            source = Path(before[key]["found"])
            if not source.exists():
                copy = _copy_of(workspace, dataset, key, written).relative_to(workspace.root)
                raise UserError(
                    f"{where}: {written} is gone. Put the file back, or correct the path. "
                    f"The workspace's last copy of it is {copy}."
                )
        try:
            first_bytes(source)
        except UserError as error:
            raise UserError(f"{where}: {error}") from None
        found[key] = source
    return found


def rescue(workspace: Workspace, path: Path, why: str) -> None:
    """Move a file of the user's out of the way of one of ours, and say so."""
    name = path.relative_to(workspace.root)
    target = unused_name(workspace.root / "rescued" / name)
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(path, target)
    warn(f"{name} {why}. It is now {target.relative_to(workspace.root)}.")


def _as_written(workspace: Workspace, written: str) -> Path:
    return workspace.root / Path(written).expanduser()


def _memory(workspace: Workspace, dataset: str) -> Path:
    return workspace.state / "files" / f"{dataset}.json"


def _noted(workspace: Workspace, dataset: str) -> dict[str, dict[str, str]]:
    """Return what the last snapshot noted of each file."""
    memory = _memory(workspace, dataset)
    return read_json(memory)["files"] if memory.exists() else {}


def _unedited_copies(workspace: Workspace, dataset: str) -> set[Path]:
    """Return the copies that the last snapshot made, if they are as it left them."""
    found = set()
    for key, noted in _noted(workspace, dataset).items():
        copy = _copy_of(workspace, dataset, key, noted["written"])
        is_the_original = copy == Path(noted["found"])
        # Earlier releases noted no digest.
        if copy.exists() and not is_the_original and noted.get("sha256") in (None, sha256_of(copy)):
            found.add(copy)
    return found


def _copy_settled(source: Path, target: Path) -> None:
    for _ in range(ATTEMPTS):
        state = _state(source)
        if target.exists() and filecmp.cmp(source, target, shallow=False):
            return
        time.sleep(min(max(source.stat().st_mtime + QUIET_SECONDS - time.time(), 0), QUIET_SECONDS))
        try:
            with replacing(target) as partial:
                shutil.copyfile(source, partial)
                if _state(source) != state:
                    raise _Changed
        except _Changed:
            continue
        return
    raise HeadToHeadError(f"{source} keeps changing while it is copied. Try again once it is written.")


def _state(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
