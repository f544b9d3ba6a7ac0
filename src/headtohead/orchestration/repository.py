"""A workspace's DVC repository, through DVC's Python interface."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import psutil
from dvc.dvcfile import Lockfile
from dvc.exceptions import DvcException
from dvc.repo import Repo, lock_repo
from dvc.stage import PipelineStage

from headtohead.console import warn
from headtohead.errors import UserError
from headtohead.orchestration import parsed
from headtohead.workspace import Workspace

T = TypeVar("T")


@contextmanager
def locked(root: Path) -> Iterator[Repo]:
    """Waits for DVC's lock."""
    parsed.use_in_dvc()
    try:
        repo = Repo(str(root), _wait_for_lock=True)
    except DvcException as error:
        raise UserError(f"DVC can't open {root}: {error}") from None
    with repo, lock_repo(repo):
        _forget_dead_claims(Path(repo.tmp_dir) / "rwlock")
        yield repo


def all_stages(repo: Repo) -> list[PipelineStage]:
    return _loaded(repo, lambda: repo.index.stages)


def find(repo: Repo, name: str) -> PipelineStage:
    """Quicker than loading them all. The current folder must be the workspace."""
    return _loaded(repo, lambda: repo.stage.get_target(name))


def _loaded(repo: Repo, load: Callable[[], T]) -> T:
    """DVC writes dvc.lock in place, so a kill or a full disk can cut it short."""
    workspace = Workspace(Path(repo.root_dir))
    lock, aside = workspace.root / "dvc.lock", workspace.state / "dvc.lock.damaged"
    try:
        return load()
    except DvcException as error:
        if _readable(repo, lock):
            mark = getattr(error.__cause__, "problem_mark", None)
            where = f", at line {mark.line + 1}" if mark else ""
            raise UserError(f"DVC can't read the pipeline in {workspace.root}: {error}{where}") from None
    workspace.state.mkdir(exist_ok=True)
    lock.replace(aside)
    warn(f"dvc.lock was damaged, and is now {aside}. Finished stages come back from DVC's cache.")
    return _loaded(repo, load)


def _readable(repo: Repo, lock: Path) -> bool:
    try:
        Lockfile(repo, str(lock), verify=False).load()
    except DvcException:
        return False
    return True


def _forget_dead_claims(path: Path) -> None:
    """DVC's claims on files may have been cut short by a kill, or name an id that another process now has."""
    if not path.exists():
        return
    try:
        claims = json.loads(path.read_bytes())
    except ValueError:
        claims = {}
    readers = [one for several in claims.get("read", {}).values() for one in several]
    pids = {holder["pid"] for holder in (*readers, *claims.get("write", {}).values())}
    if not any(_ran_at(pid, path.stat().st_mtime) for pid in pids):
        path.unlink()


def _ran_at(pid: int, moment: float) -> bool:
    try:
        process = psutil.Process(pid)
        # A start time is only known to about a second.
        return process.create_time() < moment + 2 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def name_of(stage: PipelineStage) -> str:
    """What `dvc repro` calls it in the workspace's root. DVC's own name depends on the current folder."""
    if not isinstance(stage, PipelineStage):
        return stage.path_in_repo
    return stage.name if stage.path_in_repo == "dvc.yaml" else f"{stage.path_in_repo}:{stage.name}"


def is_stale(stage: PipelineStage) -> bool:
    """Intact outputs first go back into the cache, if it has lost them. DVC would make them again."""
    if not stage.changed():
        return False
    lost = [out for out in stage.outs if out.use_cache and out.hash_info and out.changed_cache()]
    if not lost or any(out.workspace_status() for out in lost):
        return True
    stage.commit()
    return stage.changed()
