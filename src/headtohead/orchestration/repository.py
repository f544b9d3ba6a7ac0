"""A workspace's DVC repository. The only module that uses DVC's internals, which is why DVC is pinned.

`dvc repro` runs one stage at a time, and reads and writes all of dvc.lock for each. Here DVC is loaded once
and keeps the books: it says what is stale, restores what it has cached and records what is made. The caller
runs the commands, wherever and as many at a time as it likes.
"""

import copy
import json
import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir, contextmanager
from functools import lru_cache, reduce
from operator import getitem
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import psutil
from dvc.config import Config
from dvc.dependency import ParamsDependency
from dvc.exceptions import DvcException
from dvc.fs import get_cloud_fs
from dvc.lock import LockError
from dvc.repo import Repo
from dvc.rwlock import rwlock
from dvc.stage import PipelineStage
from dvc.stage.cache import RunCacheNotFoundError
from dvc.stage.serialize import to_single_stage_lockfile
from ruamel.yaml import YAML, YAMLError

from headtohead.console import say, warn
from headtohead.errors import HeadToHeadError, UserError, explained
from headtohead.orchestration.graph import PLANS, Graph, Stage, in_order
from headtohead.orchestration.processes import Transient

T = TypeVar("T")
BUSY = "Another DVC command is using this workspace. Waiting for it."
_mutex = threading.RLock()
"""DVC isn't safe for threads, and its run cache needs the workspace to be the current folder."""


class Repository:
    """DVC's books on a workspace. Any thread may call it. As a context manager, it writes dvc.lock last."""

    def __init__(self, root: Path, pause: Callable[[], object] = lambda: time.sleep(1)) -> None:
        """Load the pipeline. While another DVC command is in the way, `pause` is called between tries."""
        logging.getLogger("dvc").setLevel(logging.WARNING)
        logging.getLogger("dvc").propagate = False  # Or Prefect would repeat each warning.
        self.root, self._pause = root, pause
        self._recorded: dict[str, Any] = {}
        """The entries of dvc.lock."""
        self._begun: dict[str, tuple[bool, list[object]]] = {}
        """For each stage that has begun and not finished: whether it is forced, and its inputs' hashes."""
        self._claims: dict[str, ExitStack] = {}
        """For each running stage, the hold on its files that keeps other DVC commands off them."""
        self._unwritten: set[str] = set()
        """The stages whose new entries are not in dvc.lock yet."""
        try:
            self._repo = Repo(str(root))
        except DvcException as error:
            raise UserError(f"DVC can't open {root}: {error}") from None
        self._stages, edges = self._patiently(self._load)
        self.stages = {name: self._describe(one, edges[one]) for name, one in self._stages.items()}
        """All stages, even those of other files than dvc.yaml, such as `dvc add` writes."""
        own = (name for name, one in self._stages.items() if one.path_in_repo == "dvc.yaml")
        self.graph: Graph = in_order(self.stages, own)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._repo:
            for name in list(self._claims):
                self.release(name)
            self.write_lock()

    def is_stale(self, name: str) -> bool:
        return self._patiently(lambda: name in self._begun or _is_stale(self._stages[name]))

    def begin(self, name: str, force: bool = False) -> Literal["unchanged", "restored", "begun"]:
        """Say whether a stage must run, and if so remove its outputs. Restore them instead if DVC has them.

        After "begun", the caller runs its commands and then calls `finish`, or `release` after a failure.
        With `force`, the stage runs even if it is up to date or lacks some inputs.
        """
        if not (force or self.is_stale(name)):
            return "unchanged"
        if self._patiently(lambda: self._begin(name, force)):
            return "begun"
        self.finish(name)
        return "restored"

    def _begin(self, name: str, force: bool) -> bool:
        """Claim the stage's files, note its inputs, and say whether its commands must run."""
        stage, is_retry = self._stages[name], name in self._begun
        self._claim(name)
        # From here on it holds new inputs' hashes beside old outputs', which DVC would take for a pair.
        self._begun[name] = force, []
        self._unwritten.discard(name)
        must_run = bool(self.stages[name].commands)
        if not must_run:
            stage.reproduce(no_commit=True)
        else:
            stage.remove_outs()
            must_run = force or is_retry or not self._restore(stage)
        if not stage.frozen:
            stage.save_deps(allow_missing=force)
        self._begun[name] = force, [dep.hash_info.value for dep in stage.deps]
        return must_run

    def finish(self, name: str) -> None:
        """Record a stage whose commands have run, and put its outputs in DVC's cache."""
        try:
            self._patiently(lambda: self._finish(name))
        finally:
            self.release(name)

    def _finish(self, name: str) -> None:
        stage, (force, inputs) = self._stages[name], self._begun[name]
        # This looks at the inputs anew, so DVC alone would take an edit for used.
        stage.save(allow_missing=force, run_cache=False)
        for dep, before in zip(stage.deps, inputs, strict=True):
            if dep.hash_info.value != before and not stage.frozen:
                raise Transient(f"{dep.def_path} changed while the stage ran, so its output doesn't count.")
        stage.commit(allow_missing=force)
        del self._begun[name]
        if not isinstance(stage, PipelineStage):
            return stage.dump()
        if not force and all(out.use_cache or out.is_metric or out.is_plot for out in stage.outs):
            self._repo.stage_cache.save(stage)
        stage.cmd_changed = False
        if to_single_stage_lockfile(stage) != self._recorded.get(name):
            self._unwritten.add(name)

    def release(self, name: str) -> None:
        """Let other DVC commands have the stage's files again."""
        with _mutex:
            self._claims.pop(name, ExitStack()).close()

    def write_lock(self) -> None:
        """Write the new entries to dvc.lock.

        That takes seconds, so it is done once for many stages. Until then, DVC's run cache knows of them.
        """

        def write() -> None:
            stages = {name: one for name, one in self._stages.items() if name in self._unwritten}
            for path in {one.path for one in stages.values()}:
                together = [one for one in stages.values() if one.path == path]
                together[0].dvcfile.dump_stages(together, update_pipeline=False)
            self._recorded |= {name: to_single_stage_lockfile(one) for name, one in stages.items()}
            self._unwritten.clear()

        def write_unbroken() -> None:
            """Write in another thread, which no signal interrupts, so that Ctrl-C leaves no half a file."""
            with ThreadPoolExecutor(1) as pool:
                pool.submit(write).result()

        if self._unwritten:
            self._patiently(write_unbroken)

    @contextmanager
    def alone(self) -> Iterator[bool]:
        """Keep DVC's commands out. Yield False if one is running a stage, which it does without the lock."""
        with _mutex, self._repo.lock:
            yield not _has_live_claims(Path(self._repo.tmp_dir) / "rwlock")

    @property
    def caches(self) -> tuple[Path, Path]:
        """The folders of the cached files, by their MD5, and of the run cache."""
        return Path(self._repo.cache.local.path), Path(self._repo.stage_cache.cache_dir)

    def output_hashes(self) -> set[str]:
        """Return the outputs' hashes, both as recorded and as they are now. After a kill those may differ."""
        outs = [out for stage in self._stages.values() for out in stage.outs if out.use_cache]
        return {out.hash_info.value for out in outs} | {out.get_hash().value for out in outs if out.exists}

    def _patiently(self, action: Callable[[], T]) -> T:
        """Call `action` under DVC's lock, waiting for that if need be, and turn DVC's errors into ours."""
        repo, told = self._repo, False
        claims = Path(repo.tmp_dir) / "rwlock"
        while True:
            try:
                with explained(), _mutex, chdir(self.root), repo.lock, repo.scm_context(quiet=True):
                    if not _has_live_claims(claims):
                        claims.unlink(missing_ok=True)
                    return action()
            except LockError:
                if not told:
                    say(BUSY)
                told = True
                self._pause()
            except (DvcException, OSError) as error:
                missing = type(error).__name__.startswith(("FileNotFound", "Dependency", "MissingParams"))
                kind = UserError if missing else HeadToHeadError
                raise kind(f"DVC says: {error}") from error

    def _load(self) -> tuple[dict[str, PipelineStage], Any]:
        """Return DVC's stages by name, and its graph of them.

        DVC writes dvc.lock in place, so a kill or a full disk can cut it short. Then it is put aside.
        """
        try:
            index = self._repo.index
            stages, edges = index.stages, index.graph
        except DvcException as error:
            if str(getattr(error, "path", "")).rpartition(os.sep)[2] != "dvc.lock":
                mark = getattr(error.__cause__, "problem_mark", None)
                where = f", at line {mark.line + 1}" if mark else ""
                raise UserError(f"DVC can't read the pipeline in {self.root}: {error}{where}") from None
            aside = self.root / ".headtohead" / "dvc.lock.damaged"
            aside.parent.mkdir(exist_ok=True)
            Path(error.path).replace(aside)
            warn(f"dvc.lock was damaged, and is now {aside}. Finished stages come back from DVC's cache.")
            return self._load()
        for stage in stages:
            stage.deps = [_Params.like(dep) if dep.def_path in _Params.FILES else dep for dep in stage.deps]
            # Not from `stage.dvcfile`, which would parse all of dvc.lock again for each stage.
            if isinstance(stage, PipelineStage) and not stage.cmd_changed:
                self._recorded[_name(stage)] = to_single_stage_lockfile(stage)
        return {_name(stage): stage for stage in stages}, edges

    def _describe(self, stage: PipelineStage, before: list[PipelineStage]) -> Stage:
        always = bool(stage.always_changed or stage.is_callback) and not stage.frozen
        inputs = tuple(Path(dep.fs_path) for dep in stage.deps)
        commands = stage.cmd if isinstance(stage.cmd, list) else (stage.cmd or "").splitlines()
        restorable = all(out.use_cache and not out.persist for out in stage.outs)
        has_plan = any(self.root / PLANS in path.parents for path in inputs)
        return Stage(
            name=_name(stage),
            before=() if stage.frozen else tuple(map(_name, before)),
            inputs=inputs,
            outputs=tuple(Path(out.fs_path) for out in stage.outs),
            commands=() if stage.frozen else tuple(commands),
            folder=Path(stage.wdir),
            always=always,
            cached=any(out.use_cache for out in stage.outs),
            planned=has_plan and restorable and not (always or stage.frozen),
        )

    def _claim(self, name: str) -> None:
        """Mark the stage's files as in use, in the way that DVC does, so that its commands keep off them."""
        if name not in self._claims:
            repo, stage, claim = self._repo, self.stages[name], ExitStack()
            read, write = (list(map(str, paths)) for paths in (stage.inputs, stage.outputs))
            hardlink = repo.config["core"].get("hardlink_lock", False)
            claim.enter_context(rwlock(repo.tmp_dir, repo.fs, " ".join(sys.argv), read, write, hardlink))
            self._claims[name] = claim

    def _restore(self, stage: PipelineStage) -> bool:
        """Restore the stage's outputs from DVC's run cache, and say whether it had them."""
        try:
            self._repo.stage_cache.restore(stage)
        except RunCacheNotFoundError:
            return False
        return True


class _Params(ParamsDependency):  # type: ignore[misc]
    """A dependency on settings that parses their file once. DVC's own does so at each look at a stage."""

    FILES = ("params.yaml", "methods.yaml")

    @classmethod
    def like(cls, dep: Any) -> Any:
        if not isinstance(dep, ParamsDependency):
            return dep
        quick = cls(dep.stage, dep.def_path, dep.params)
        quick.hash_info = dep.hash_info
        return quick

    def read_params(self, flatten: bool = True, **more: Any) -> dict[str, Any]:
        try:
            content = _parsed(Path(self.fs_path).read_bytes())
            values = {key: reduce(getitem, key.split("."), content) for key in self.params}
        except (OSError, YAMLError, LookupError, TypeError):
            # DVC has its own words for what is missing, and also finds the items of lists.
            return super().read_params(flatten, **more)
        return copy.deepcopy(values if self.params else content)


@lru_cache(maxsize=4)
def _parsed(text: bytes) -> Any:
    return YAML(typ="safe").load(text) or {}


def _name(stage: PipelineStage) -> str:
    """Return what `dvc repro` calls the stage in the workspace. DVC's own name depends on the folder."""
    if not isinstance(stage, PipelineStage):
        return stage.path_in_repo
    return stage.name if stage.path_in_repo == "dvc.yaml" else f"{stage.path_in_repo}:{stage.name}"


def _is_stale(stage: PipelineStage) -> bool:
    """Say whether a stage must run. Intact outputs that the cache has lost are first put back into it."""
    if not stage.changed():
        return False
    lost = [out for out in stage.outs if out.use_cache and out.hash_info and out.changed_cache()]
    if not lost or any(out.workspace_status() for out in lost):
        return True
    stage.commit()
    return stage.changed()


def _has_live_claims(path: Path) -> bool:
    """Say whether a living process holds any of DVC's claims on files.

    A kill may have cut their file short, and after a restart another process may have a holder's id.
    """
    try:
        claims, written = json.loads(path.read_bytes()), path.stat().st_mtime
    except (FileNotFoundError, ValueError):
        return False
    readers = [one for several in claims.get("read", {}).values() for one in several]
    return any(_ran_at(one["pid"], written) for one in (*readers, *claims.get("write", {}).values()))


def _ran_at(pid: int, moment: float) -> bool:
    """Say whether the process with this id is alive, and had started by that moment."""
    try:
        process = psutil.Process(pid)
        # A start time is only known to about a second.
        return process.create_time() < moment + 2 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def default_remote(root: Path) -> tuple[str, dict[str, Any]] | None:
    """Return the default remote's name, and its options from `.dvc/config`, which holds no secret."""
    config = Config(str(root / ".dvc"))
    name = config["core"].get("remote")
    if name not in config["remote"]:
        return None
    shared = config.read("repo").get("remote", {}).get(name, {})
    return name, shared | {"url": config["remote"][name]["url"]}


def remote_file_system(name: str, settings: Path | dict[str, Any]) -> tuple[Any, str]:
    """Return a remote's file system, and its path in that.

    `settings` is a workspace, or else options to lay over this machine's own DVC settings.
    """
    at_home = isinstance(settings, Path)
    config = Config(f"{settings}/.dvc") if at_home else Config(config={"remote": {name: settings}})
    kind, options, path = get_cloud_fs(config, name=name)
    return kind(**options), path
