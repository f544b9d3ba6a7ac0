"""A workspace's DVC repository, through DVC's Python interface."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from dvc.dvcfile import Lockfile
from dvc.exceptions import DvcException
from dvc.repo import Repo, lock_repo
from dvc.stage import PipelineStage

from headtohead.console import warn
from headtohead.errors import UserError
from headtohead.workspace import Workspace


@contextmanager
def locked(root: Path) -> Iterator[Repo]:
    """Waits for DVC's lock, and mends the two files that DVC writes in place: a kill can cut them short."""
    try:
        repo = Repo(str(root), _wait_for_lock=True)
    except DvcException as error:
        raise UserError(f"DVC can't open {root}: {error}") from None
    with repo, lock_repo(repo):
        _forget_dead_claims(Path(repo.tmp_dir) / "rwlock")
        try:
            _load(repo)
        except DvcException as error:
            raise UserError(f"DVC can't read the pipeline in {root}: {error}") from None
        yield repo


def _load(repo: Repo) -> None:
    try:
        repo.index.stages  # noqa: B018 (Loads them.)
    except DvcException:
        workspace = Workspace(Path(repo.root_dir))
        lock, aside = workspace.root / "dvc.lock", workspace.state / "dvc.lock.damaged"
        if _readable(repo, lock):
            raise
        workspace.state.mkdir(exist_ok=True)
        lock.replace(aside)
        warn(f"dvc.lock was damaged, and is now {aside}. Finished stages come back from DVC's cache.")
        repo.index.stages  # noqa: B018


def _readable(repo: Repo, lock: Path) -> bool:
    try:
        Lockfile(repo, str(lock), verify=False).load()
    except DvcException:
        return False
    return True


def _forget_dead_claims(path: Path) -> None:
    """DVC takes any process with a claim's id for its holder, even one that got the id after a restart."""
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


def find(repo: Repo, name: str) -> PipelineStage:
    for stage in repo.index.stages:
        if name_of(stage) == name:
            return stage
    raise UserError(f"The stage {name} has left the pipeline since the flow started. Run the flow again.")


def is_stale(stage: PipelineStage) -> bool:
    """Intact outputs first go back into the cache, if it has lost them. DVC would make them again."""
    if not stage.changed():
        return False
    lost = [out for out in stage.outs if out.use_cache and out.hash_info and out.changed_cache()]
    if not lost or any(out.workspace_status() for out in lost):
        return True
    stage.commit()
    return stage.changed()
