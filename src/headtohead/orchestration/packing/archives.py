"""Write a pack in parts, and merge the results that come back."""

import gzip
import io
import shutil
import tarfile
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from headtohead.console import warn
from headtohead.errors import UserError
from headtohead.experiment.plan import make_step_plan
from headtohead.experiment.settings.wiring import all_steps
from headtohead.experiment.workspace import Workspace
from headtohead.files import replacing_folder, write_json
from headtohead.orchestration.packing import install, libraries, results
from headtohead.orchestration.packing.contents import Contents, gather
from headtohead.orchestration.packing.jobs import MANIFEST, PackJob, is_current
from headtohead.orchestration.packing.winner import refit_job

PART = "pack.tar.gz."
NOTEBOOK = Path(__file__).with_name("colab.ipynb")


@dataclass(frozen=True)
class Target:
    """What is known of the other machine, and so which libraries to bring."""

    pythons: Sequence[str] | None = None
    """Its versions of Python. With None they are unknown, and with none no library is fetched."""
    arch: str = "x86_64"
    wheels: Path | None = None
    """A folder of the user's own wheels and source archives."""


def write_pack(
    workspace: Workspace, jobs: list[PackJob], out: Path, part_bytes: int, target: Target
) -> list[str]:
    """Write a pack, and return the Pythons for which it has libraries.

    The parts, joined, are one archive of the folder `pack`, which holds a workspace, our code and `run.py`.
    """
    with replacing_folder(out) as folder, tempfile.TemporaryDirectory(dir=folder) as temporary:
        scratch = Path(temporary)
        contents, manifest = gather(workspace, jobs, scratch)
        fetched, no_wheels = scratch / install.FETCHED, scratch / install.OWN
        fetched.mkdir()
        no_wheels.mkdir()
        pythons = _fetch(manifest.requirements, target, fetched)
        write_json(scratch / MANIFEST, manifest.model_dump())
        # The manifest comes last, so a pack that has it was unpacked to the end.
        contents |= {
            install.FETCHED: fetched,
            install.OWN: target.wheels or no_wheels,
            MANIFEST: scratch / MANIFEST,
        }
        # Weights hardly shrink, so the quickest level will do.
        with (
            _Parts(folder / PART, part_bytes) as parts,
            gzip.GzipFile(fileobj=parts, mode="wb", compresslevel=1) as zipped,
            tarfile.open(fileobj=zipped, mode="w|", dereference=True) as archive,
        ):
            _add(archive, contents)
        shutil.copyfile(NOTEBOOK, folder / NOTEBOOK.name)
        (folder / ".gitignore").write_text("*\n")  # The parts hold the data.
    return pythons


def _fetch(requirements: list[str], target: Target, folder: Path) -> list[str]:
    """Fetch the libraries' wheels, and return the Pythons for which that worked.

    A failure stops the pack only if the user named that Python. The other machine may lack nothing.
    """
    served = []
    for python in libraries.PYTHONS if target.pythons is None else target.pythons:
        try:
            libraries.fetch_wheels(requirements, python, target.arch, folder)
            served.append(python)
        except UserError as error:
            failure = f"pip can't fetch the libraries for Python {python}: {error}"
            if target.pythons is not None:
                raise UserError(f"{failure} Or give --no-libraries, and your own --wheels.") from None
            warn(failure)
    return served


def _add(archive: tarfile.TarFile, contents: Contents) -> None:
    """Add every file. One that is there under two names, as an encoder's weights often are, travels once."""
    paths = {
        Path("pack", place, path.relative_to(top)).as_posix(): path
        for place, top in contents.items()
        for path in (top, *sorted(top.rglob("*")))
        if "__pycache__" not in path.parts
    }
    first_names: dict[tuple[int, int], str] = {}
    for name, path in paths.items():
        status = path.stat()
        first_name = first_names.setdefault((status.st_dev, status.st_ino), name)
        if path.is_file() and first_name != name:
            link = archive.gettarinfo(path, name)
            link.type, link.linkname, link.size = tarfile.LNKTYPE, first_name, 0
            archive.addfile(link)
        else:
            archive.add(path, name, recursive=False)


class _Parts(io.RawIOBase):
    """A file that is written as numbered parts of at most `size` bytes."""

    def __init__(self, prefix: Path, size: int) -> None:
        self.prefix, self.size, self.written = prefix, size, 0

    def write(self, data: bytes) -> int:  # type: ignore[override]
        rest = memoryview(data)
        while rest:
            full_parts, used = divmod(self.written, self.size)
            with Path(f"{self.prefix}{full_parts + 1:04}").open("ab") as part:
                count = part.write(rest[: self.size - used])
            self.written += count
            rest = rest[count:]
        return len(data)


def merge(workspace: Workspace, result: Path) -> None:
    """Put a result where its stage will take it up, unless it is damaged or isn't this workspace's."""
    with results.opened(workspace, result) as folder:
        if not _is_wanted(workspace, folder):
            raise UserError("it comes from other settings, data or code than this workspace has.")
        results.keep(workspace, folder)


def _is_wanted(workspace: Workspace, folder: Path) -> bool:
    """Say whether the workspace, as it is now, would make what is in a result's folder.

    A run's folder has the run's name. The folder of a step or a refit is named after all that it depends on.
    """
    if folder.name in workspace.experiment.params.runs:
        return is_current(workspace, folder)
    steps = (step for of_stage in all_steps(workspace.experiment).values() for step in of_stage.values())
    if any(make_step_plan(workspace, step).fingerprint == folder.name for step in steps):
        return True
    refit = refit_job(workspace)
    return refit is not None and refit.result_name == folder.name
