"""Fetch a pinned file from its public address, or from a local mirror."""

import filecmp
import hashlib
import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from headtohead.console import progress, warn
from headtohead.errors import Unavailable
from headtohead.files import replacing, sha256_of

if TYPE_CHECKING:
    import requests

MIRROR = "HEADTOHEAD_MIRROR"

LARGEST_FILE = 4 * 2**30
CHUNK = 2**16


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


class _Failed(Exception):
    def __init__(self, reason: str, *, passing: bool = True) -> None:
        super().__init__(reason)
        self.passing = passing


def fetch(
    file: RemoteFile, folder: Path, *, attempts: int = 4, timeout: float = 30, pause: float = 1
) -> Path:
    """Put the file in `folder` unless it is there already. It appears whole and checked, or not at all."""
    target = folder / file.name
    mirror = os.environ.get(MIRROR)
    mirrored = Path(mirror).expanduser().absolute() / file.path if mirror else None
    # Without a checksum, only a comparison shows that the user has replaced their copy.
    replaced = not file.checksum and mirrored and mirrored.is_file() and not _same(mirrored, target)
    if target.is_file() and file.matches(target) and not replaced:
        return target
    try:
        if mirrored:
            _copy(file, mirrored, target)
        elif file.url:
            _download_with_retries(file, target, attempts, timeout, pause)
        else:
            raise _Failed("it has no public address")
    except _Failed as failure:
        how = f"Fetch {file.url} and save it" if file.url else "Its publisher withdrew it. Save your own copy"
        raise Unavailable(
            f"{file.name} can't be had: {failure}. {how} as {file.path} "
            f"in the folder that {MIRROR} names, or as {target}."
        ) from None
    return target


def _same(one: Path, other: Path) -> bool:
    return other.is_file() and filecmp.cmp(one, other, shallow=False)


def _copy(file: RemoteFile, source: Path, target: Path) -> None:
    if not source.is_file():
        raise _Failed(f"the mirror has no {source}")
    with replacing(target) as partial:
        shutil.copyfile(source, partial)
        if not file.matches(partial):
            raise _Failed(f"{source} doesn't have the checksum {file.checksum}")


def _download_with_retries(
    file: RemoteFile, target: Path, attempts: int, timeout: float, pause: float
) -> None:
    for attempt in range(1, attempts + 1):
        try:
            return _download(file, target, timeout)
        except _Failed as failure:
            if attempt == attempts or not failure.passing:
                raise
            warn(f"{file.name}: {failure}. Trying again ({attempt + 1} of {attempts}).")
            time.sleep(pause * 2 ** (attempt - 1))


def _download(file: RemoteFile, target: Path, timeout: float) -> None:
    import requests

    assert file.url
    try:
        # Uncompressed, so that the announced length is the one that the bar counts to.
        headers = {"Accept-Encoding": "identity"}
        with requests.get(file.url, headers=headers, stream=True, timeout=timeout) as response:
            if (status := response.status_code) != 200:
                raise _Failed(f"the server answered {status}", passing=status >= 500 or status in (408, 429))
            with replacing(target) as partial:
                _receive(response, partial, file.name)
                if not file.matches(partial):
                    raise _Failed(f"what the server sent doesn't have the checksum {file.checksum}")
    except requests.exceptions.SSLError:
        raise _Failed("the server's certificate isn't trusted", passing=False) from None
    except requests.RequestException as error:
        stalled = isinstance(error, requests.Timeout) or "timed out" in str(error)
        raise _Failed("the server stalled" if stalled else "the connection failed") from None


def _receive(response: "requests.Response", path: Path, title: str) -> None:
    length = response.headers.get("Content-Length", "")
    with path.open("wb") as out, progress(title, int(length) if length.isdecimal() else None) as update:
        for chunk in response.iter_content(CHUNK):
            out.write(chunk)
            update(out.tell(), f"{out.tell() / 1e6:.1f} MB")
            if out.tell() > LARGEST_FILE:
                raise _Failed("the server sent more than any of our data sets holds", passing=False)
