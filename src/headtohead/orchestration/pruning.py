"""What `headtohead prune` does: remove what no stage of today's pipeline makes or needs."""

import json
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from filelock import FileLock, Timeout
from ruamel.yaml import YAML, YAMLError

from headtohead.baselines.linear import states
from headtohead.console import warn
from headtohead.errors import UserError
from headtohead.experiment.settings.wiring import FOLDERS
from headtohead.experiment.workspace import Workspace
from headtohead.files import replacing
from headtohead.orchestration.access import FLOW_LOCK, require_workspace
from headtohead.orchestration.repository import Repository
from headtohead.pipeline.best.history import History
from headtohead.report.tracking.purging import purge

DISPOSABLE = ("prepare", *FOLDERS, "train", "thresholds", "evaluate")
"""The stages whose outputs may go. That of `download` may be the user's only copy of their data."""


def prune(folder: Path, *, dry: bool, keep_models: int | None = None) -> Iterator[str]:
    """Yield lines that say what goes. With `keep_models`, models/history is cut to so many of the newest."""
    workspace = require_workspace(folder, "Name one with `headtohead prune DIR`")
    workspace.experiment  # noqa: B018 (A typing mistake mustn't pass for a dropped run.)
    verb = "Would remove" if dry else "Removed"
    files: list[os.stat_result] = []

    def remove(paths: list[Path]) -> None:
        for path in paths:
            files.extend(one.lstat() for one in (path, *path.rglob("*")) if one.is_file())
        if dry:
            return
        for path in paths:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()

    with _alone(workspace) as repo:
        # Outputs are known from dvc.lock, so a folder that DVC never recorded is taken to be the user's.
        lock = workspace.root / "dvc.lock"
        content = (YAML().load(lock) if lock.exists() else None) or {}
        recorded = content.get("stages", {})
        dropped = [one for one in recorded if one not in repo.stages and one.partition("@")[0] in DISPOSABLE]
        outputs = [workspace.root / out["path"] for one in dropped for out in recorded[one].get("outs", ())]
        unneeded = _unneeded(workspace, repo, [*outputs, *_checkpoints(workspace, repo)])
        unneeded += states.files_in(workspace.embeddings) + states.weights_in(workspace.embeddings)
        if keep_models:
            unneeded += _unneeded(workspace, repo, History(workspace).older_than(keep_models))
        cached = _unused_cache(workspace, repo, recorded.values())
        remove([*unneeded, *cached])
        if dropped and not dry:
            content["stages"] = {name: entry for name, entry in recorded.items() if name not in dropped}
            with replacing(lock) as partial:
                YAML().dump(content, partial)
    yield from (f"{verb} {path.relative_to(workspace.root)}" for path in unneeded)
    purge(workspace, remove)
    yield (
        f"{verb} {len(cached)} files from DVC's cache and the files of superseded MLflow runs. "
        f"In all, that frees {_size_freed(files) / 1e6:,.1f} MB."
    )


@contextmanager
def _alone(workspace: Workspace) -> Iterator[Repository]:
    """Keep flows and DVC's commands out of the workspace. If one is running, refuse rather than wait."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(workspace.state / FLOW_LOCK, timeout=0))
        except Timeout:
            _refuse()
        repo = stack.enter_context(Repository(workspace.root, pause=_refuse))
        if not stack.enter_context(repo.alone()):
            _refuse()
        yield repo


def _refuse() -> NoReturn:
    raise UserError("A flow or a stage is running in this workspace. Prune when it has ended.") from None


def _checkpoints(workspace: Workspace, repo: Repository) -> Iterator[Path]:
    """Yield the checkpoints and other leftovers of the runs and steps that have left the pipeline."""
    keys = {stage.key for stage in repo.stages.values()}
    for folder in (workspace.checkpoints(""), workspace.trials(""), workspace.finished("")):
        yield from (path for path in sorted(folder.glob("*")) if path.name not in keys)


def _unneeded(workspace: Workspace, repo: Repository, paths: Iterable[Path]) -> list[Path]:
    """Return those of the paths that lie in the workspace, and that no stage makes or reads."""
    stages = repo.stages.values()
    made = [workspace.model("best"), *(path for stage in stages for path in stage.outputs)]
    read = [path for stage in stages for path in stage.inputs]
    # Taking a part out of a folder that a training reads as a whole would make the training stale.
    whole = made + [path for stage in stages if stage.cached for path in stage.inputs]
    return [
        path
        for path in dict.fromkeys(paths)
        if path.exists()
        and workspace.root in path.resolve().parents
        and not any(one.is_relative_to(path) for one in (*made, *read))
        and not any(path.is_relative_to(one) for one in whole)
    ]


def _unused_cache(workspace: Workspace, repo: Repository, recorded: Iterable[Any]) -> list[Path]:
    """Return the files in DVC's cache that stages put there, and that no current output needs.

    Any other file stays. It may be a user's only copy of earlier data, from `dvc add`.
    """
    cache, runs = repo.caches
    if not cache.resolve().is_relative_to(workspace.root):
        warn("DVC's cache lies outside the workspace, where others may share it. It is left as it is.")
        return []
    entries = list(recorded)
    for path in runs.glob("*/*/*"):
        with suppress(YAMLError):
            entries.append(YAML(typ="safe").load(path) or {})
    made = {out.get("md5") for entry in entries for out in entry.get("outs", ())}
    return sorted(filter(Path.exists, _objects(cache, made) - _objects(cache, repo.output_hashes())))


def _objects(cache: Path, hashes: set[str]) -> set[Path]:
    """Return the cache's files for these hashes and, where a hash is a folder's, for all that it lists."""
    found = {cache / md5[:2] / md5[2:] for md5 in hashes if md5}
    for listing in [path for path in found if path.suffix == ".dir"]:
        with suppress(OSError, ValueError):
            found |= _objects(cache, {one["md5"] for one in json.loads(listing.read_bytes())})
    return found


def _size_freed(files: list[os.stat_result]) -> int:
    """Return the bytes that removing these files frees. A file counts only if all its hard links go."""
    links_removed = Counter(one.st_ino for one in files)
    sizes = {one.st_ino: one.st_size for one in files if links_removed[one.st_ino] >= one.st_nlink}
    return sum(sizes.values())
