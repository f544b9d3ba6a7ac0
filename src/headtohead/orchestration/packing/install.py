"""On the other machine: make up for the libraries that it lacks, from the wheels in the pack.

Each wheel is unpacked inside the pack, so the machine's own environment is never changed. This runs before
headtohead can be imported, and so imports none of it. `packaging` travels in every pack.
"""

import shutil
import subprocess
import sys
import zipfile
from collections.abc import Collection
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.tags import sys_tags
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import Version

OWN = "wheels"
"""The pack's folder of the user's own wheels and source archives, which are always used."""
FETCHED = "libraries"
"""The pack's folder of the wheels that `headtohead pack` fetched, which are used only if needed."""
UNPACKED = "site-packages"


class Lacking(Exception):
    """A library can't be had. The message names the cause and the cure."""


class Wheel(NamedTuple):
    path: Path
    version: Version


def install(pack: Path, requirements: list[str]) -> list[str]:
    """Unpack the wheels that this Python needs, and return the folders that must lead `sys.path`.

    It is worked out anew each time, so a wheel may be added at any time, or the Python be changed.
    """
    archives = [path for pattern in ("*.tar.gz", "*.zip") for path in sorted((pack / OWN).glob(pattern))]
    own = _fitting([*(pack / OWN).glob("*.whl"), *(_built(archive, pack) for archive in archives)])
    fetched = _fitting(list((pack / FETCHED).glob("*.whl")))
    waiting = [Requirement(line) for line in requirements]
    taken: dict[str, Wheel] = {}
    folders: list[Path] = []

    def take(name: str, wheel: Wheel, extras: Collection[str] = ()) -> None:
        taken[name] = wheel
        folder = _unpacked(wheel.path, pack)
        folders.extend([folder, *folder.glob("*.data/purelib"), *folder.glob("*.data/platlib")])
        waiting.extend(requirements_of(metadata.Distribution.at(next(folder.glob("*.dist-info"))), extras))

    for name, wheel in own.items():
        take(name, wheel)
    lacking: dict[str, str] = {}
    while waiting:
        wanted = waiting.pop(0)  # The pack's own requirements come first, so a message names those.
        name = canonicalize_name(wanted.name)
        present = taken[name].version if name in taken else _installed_version(name)
        if present and _suffices(present, wanted):
            continue
        if name in fetched and name not in taken and _suffices(fetched[name].version, wanted):
            take(name, fetched[name], wanted.extras)
        else:
            has = f" (it has {present})" if present else ""
            lacking.setdefault(name, f"{wanted.name}{wanted.specifier}{has}")
    if lacking:
        raise Lacking(_message([lacking[name] for name in sorted(lacking)], pack))
    return [str(folder) for folder in folders]


def requirements_of(
    distribution: metadata.Distribution, extras: Collection[str], target: dict[str, str] | None = None
) -> list[Requirement]:
    """Return what a library needs with these extras: on this machine, or on one that `target` describes."""
    environments = [{**(target or {}), "extra": extra} for extra in ("", *extras)]
    declared = [Requirement(line) for line in distribution.requires or []]
    return [one for one in declared if one.marker is None or any(map(one.marker.evaluate, environments))]


def _installed_version(name: str) -> Version | None:
    try:
        return Version(metadata.version(name))
    except metadata.PackageNotFoundError:
        return None


def _suffices(version: Version, wanted: Requirement) -> bool:
    # NVIDIA's containers number PyTorch 2.11 as 2.11.0a0, which would count as an earlier release.
    return any(wanted.specifier.contains(one, prereleases=True) for one in (version, version.base_version))


def _fitting(paths: list[Path]) -> dict[str, Wheel]:
    """Return each library's newest wheel, among those that this Python can load."""
    loadable = set(sys_tags())
    found: dict[str, Wheel] = {}
    for path in sorted(paths):
        if path.name.startswith("."):  # macOS writes ._NAME beside each file that it copies.
            continue
        try:
            name, version, _, tags = parse_wheel_filename(path.name)
        except InvalidWheelFilename:
            raise Lacking(
                f"{path} isn't named as a wheel is. Give it back the name that it came with."
            ) from None
        if tags & loadable and (name not in found or version > found[name].version):
            found[name] = Wheel(path, version)
    return found


def _unpacked(wheel: Path, pack: Path) -> Path:
    """Unpack a wheel unless that was done before, and return its folder."""
    folder = pack / UNPACKED / wheel.stem
    if folder.exists() and folder.stat().st_mtime >= wheel.stat().st_mtime:
        return folder
    partial = folder.with_name(f".{folder.name}.partial")
    for stale in (folder, partial):
        shutil.rmtree(stale, ignore_errors=True)
    try:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(partial)
    except zipfile.BadZipFile:
        raise Lacking(f"{wheel} is damaged. Copy it again.") from None
    return partial.rename(folder)


def _built(archive: Path, pack: Path) -> Path:
    """Build a source archive's wheel unless that was done before, and return it."""
    folder = pack / UNPACKED / f".built-{archive.name}"
    if not any(folder.glob("*.whl")):
        offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--quiet"]
        command = [sys.executable, "-m", "pip", "wheel", *offline, "--wheel-dir", str(folder), str(archive)]
        if subprocess.run(command).returncode:
            raise Lacking(
                f"{archive} can't be built here. On a machine with a network, run `pip wheel --no-deps "
                f"{archive.name}`, and put the wheel in the archive's place."
            )
    return next(folder.glob("*.whl"))


def _message(lacking: list[str], pack: Path) -> str:
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    listed = "".join(f"\n    {library}" for library in lacking)
    return (
        f"Nothing was trained, because {sys.executable} lacks these libraries, and the pack has no wheels of "
        f"them for Python {python} on this machine:\n{listed}\n\n"
        f"Install them, or put their wheels in {pack / OWN}, and run this again. At home, "
        f"`headtohead pack DIR --python {python}` brings all but PyTorch, NumPy, SciPy, scikit-learn, pandas "
        "and PyArrow."
    )
