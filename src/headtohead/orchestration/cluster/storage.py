"""Files in a DVC remote, under their MD5 as DVC keeps them. So `dvc push` finds them there already."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from headtohead.errors import UserError, disk_is_full
from headtohead.files import md5_of, replacing
from headtohead.orchestration.processes import Transient
from headtohead.orchestration.repository import default_remote, remote_file_system

Files = dict[str, str]
"""The MD5 of each file, by its path within a workspace."""


class Remote(BaseModel):
    """What a worker is told of the DVC remote. Passwords come from its own DVC settings."""

    name: str
    options: dict[str, Any]

    @classmethod
    def of(cls, root: Path) -> Self:
        found = default_remote(root)
        if not found:
            raise UserError(
                "Results travel from the workers through a DVC remote, and this workspace has no default "
                "one. Add one that every machine can reach: dvc remote add -d NAME URL"
            )
        name, options = found
        return cls(name=name, options=options)


class Storage:
    def __init__(self, name: str, settings: Path | dict[str, Any]) -> None:
        """Open the remote. `settings` is the workspace at home, and the remote's options on a worker."""
        self.name = name
        with self._reached():
            self._fs, self._path = remote_file_system(name, settings)

    def put(self, root: Path, paths: Iterable[Path]) -> Files:
        """Upload the files that the remote lacks, and list them all. A folder stands for its files."""
        found = {one for path in paths for one in (path, *path.rglob("*")) if one.is_file()}
        files = {path.relative_to(root).as_posix(): md5_of(path) for path in sorted(found)}
        with self._reached():
            for name, md5 in files.items():
                place, size = self._place(md5), (root / name).stat().st_size
                if not (self._fs.exists(place) and self._fs.size(place) == size):
                    self._fs.makedirs(self._fs.parent(place), exist_ok=True)
                    self._fs.put_file(str(root / name), place)
        return files

    def get(self, files: Files, root: Path, kept: Path) -> None:
        """Download the files into `root`. The folder `kept` holds each, so that it is fetched only once."""
        for name, md5 in files.items():
            if not (kept / md5).exists():
                self._fetch(md5, kept / md5)
            target = root / name
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            try:
                target.hardlink_to(kept / md5)
            except OSError:
                shutil.copyfile(kept / md5, target)

    def _fetch(self, md5: str, target: Path) -> None:
        with replacing(target) as partial:
            with self._reached():
                self._fs.get_file(self._place(md5), str(partial))
            if md5_of(partial) != md5:
                raise Transient(f"{self._place(md5)} in the DVC remote {self.name} is damaged. Delete it.")

    def _place(self, md5: str) -> str:
        return self._fs.join(self._path, "files", "md5", md5[:2], md5[2:])

    @contextmanager
    def _reached(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each kind of storage has a client with errors of its own.
            if disk_is_full(error):
                raise
            raise Transient(
                f"The DVC remote {self.name} can't be used ({str(error) or type(error).__name__}). "
                "Check that home and every worker can read it and write to it."
            ) from None
