"""Fetch a pinned file from its public address, or from a local mirror."""

import filecmp
import hashlib
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from headtohead.errors import Unavailable
from headtohead.files import replacing, sha256_of

MIRROR = "HEADTOHEAD_MIRROR"
GITHUB = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class RemoteFile:
    path: str
    """Its place in a mirror."""
    url: str | None = None
    """None for a file that only its holder can supply, which has no checksum either."""
    checksum: str = ""
    """`sha256:HEX`, or `git:HEX` for a git blob id. Several that are equally good are joined by ` or `."""

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    def matches(self, copy: Path) -> bool:
        if self.checksum.startswith("git:"):
            content = copy.read_bytes()
            return self.checksum == "git:" + hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
        return not self.checksum or f"sha256:{sha256_of(copy)}" in self.checksum.split(" or ")

    def check(self, copy: Path, origin: object) -> None:
        if not self.matches(copy):
            raise ValueError(f"{origin} doesn't have the checksum {self.checksum}")


def pinned(folder: str, address: str, checksums: dict[str, str]) -> tuple[RemoteFile, ...]:
    """Describe files that share a folder in a mirror, and an address. `checksums` has each one's SHA-256."""
    return tuple(
        RemoteFile(f"{folder}/{name}", f"{address}/{name}", f"sha256:{checksum}")
        for name, checksum in checksums.items()
    )


def fetch(file: RemoteFile, folder: Path, *, attempts: int = 4, timeout: float = 30) -> Path:
    """Put the file in `folder` unless it is there already. It appears whole and checked, or not at all."""
    target = folder / file.name
    mirror = os.environ.get(MIRROR)
    mirrored = Path(mirror).expanduser().absolute() / file.path if mirror else None
    is_current = target.is_file() and file.matches(target)
    if is_current and not file.checksum and mirrored and mirrored.is_file():
        # Without a checksum, only a comparison shows that the user has replaced their copy.
        is_current = filecmp.cmp(mirrored, target, shallow=False)
    if is_current:
        return target
    try:
        if mirrored:
            _copy(file, mirrored, target)
        elif file.url:
            _download(file, target, attempts, timeout)
        else:
            raise ValueError("it has no public address")
    except (OSError, ValueError) as failure:
        how = f"Fetch {file.url} and save it" if file.url else "Its publisher withdrew it. Save your own copy"
        raise Unavailable(
            f"{file.name} can't be had: {failure}. {how} as {file.path} "
            f"in the folder that {MIRROR} names, or as {target}."
        ) from None
    return target


def _copy(file: RemoteFile, source: Path, target: Path) -> None:
    if not source.is_file():
        raise ValueError(f"the mirror has no {source}")
    with replacing(target) as partial:
        shutil.copyfile(source, partial)
        file.check(partial, source)


def _download(file: RemoteFile, target: Path, attempts: int, timeout: float) -> None:
    import pooch

    def download(url: str, partial: str, keeper: Any) -> None:
        pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=timeout)(url, partial, keeper)
        file.check(Path(partial), "what the server sent")  # Pooch knows no git blob ids.

    target.unlink(missing_ok=True)
    keeper = pooch.Pooch(target.parent, "", {file.name: None}, {file.name: file.url}, attempts - 1)
    keeper.fetch(file.name, downloader=download)
