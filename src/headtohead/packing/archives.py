"""Write a pack in parts, and merge the results that come back."""

import gzip
import io
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from headtohead.errors import UserError
from headtohead.experiment.plan import Plan, encoder_place, make_plan, make_step_plan
from headtohead.files import replacing_folder, write_json
from headtohead.packing.jobs import Job, is_current
from headtohead.settings.wiring import all_steps
from headtohead.workspace import Workspace

PACKAGE = Path(__file__).parents[1]
PART = "pack.tar.gz."


def write_pack(
    workspace: Workspace, jobs: list[Job], out: Path, part_bytes: int, wheels: Path | None
) -> None:
    """The parts, joined, are one archive of the folder `pack`: a workspace, our code, and `run.py`."""
    with replacing_folder(out) as folder:
        write_json(listed := folder / "jobs.json", {"jobs": [job.model_dump() for job in jobs]})
        contents = {"run.py": PACKAGE / "packing" / "run.py", "jobs.json": listed, "site/headtohead": PACKAGE}
        contents |= {"wheels": wheels} if wheels else {}
        for path in sorted(set(_inputs(workspace, jobs))):
            if not path.is_relative_to(workspace.root):
                raise UserError(f"{path} lies outside the workspace. Copy it in, and name it by that path.")
            contents[f"workspace/{path.relative_to(workspace.root)}"] = path
        # Weights hardly shrink, so the quickest level will do.
        with (
            _Parts(folder / PART, part_bytes) as parts,
            gzip.GzipFile(fileobj=parts, mode="wb", compresslevel=1) as zipped,
            tarfile.open(fileobj=zipped, mode="w|", dereference=True) as archive,
        ):
            _add(archive, contents)
        listed.unlink()
        (folder / ".gitignore").write_text("*\n")  # The parts hold the data.


def _add(archive: tarfile.TarFile, contents: dict[str, Path]) -> None:
    """A file that is there under two names, as one encoder's weights often are, travels once."""
    first_names: dict[tuple[int, int], str] = {}
    for place, top in contents.items():
        for path in (top, *sorted(top.rglob("*"))):
            name, found = Path("pack", place, path.relative_to(top)).as_posix(), path.stat()
            if "__pycache__" in name:
                continue
            entry = archive.gettarinfo(path, name)
            if (
                first := first_names.setdefault((found.st_dev, found.st_ino), name)
            ) != name and entry.isfile():
                entry.type, entry.linkname, entry.size = tarfile.LNKTYPE, first, 0
                archive.addfile(entry)
            else:
                archive.add(path, name, recursive=False)


def _inputs(workspace: Workspace, jobs: list[Job]) -> Iterator[Path]:
    root, experiment = workspace.root, workspace.experiment
    yield from (root / "params.yaml", root / "methods.yaml", workspace.encoders / "encoders.json")
    yield from (workspace.state / "plan", *root.glob("*.py"))
    for job in jobs:
        step = None if job.stage == "train" else all_steps(experiment)[job.stage][job.name]
        plan = make_step_plan(workspace, step) if step else make_plan(workspace, job.name)
        yield workspace.prepared((step.run if step else experiment.params.runs[job.name]).dataset)
        if not any(map(job.waits_for, jobs)):
            yield root / job.needs
        if place := encoder_place(workspace, plan.encoder):
            yield place
        if not isinstance(plan, Plan):
            yield from (root / file.path for file in plan.files.values())


class _Parts(io.RawIOBase):
    """A file that is written as numbered parts of at most `size` bytes."""

    def __init__(self, prefix: Path, size: int) -> None:
        self.prefix, self.size, self.written = prefix, size, 0

    def write(self, data: bytes) -> int:  # type: ignore[override]
        rest = memoryview(data)
        while rest:
            number, used = divmod(self.written, self.size)
            with Path(f"{self.prefix}{number + 1:04}").open("ab") as part:
                count = part.write(rest[: self.size - used])
            self.written, rest = self.written + count, rest[count:]
        return len(data)


def merge(workspace: Workspace, result: Path) -> None:
    """Put a result where its stage will take it up, unless it is damaged or isn't this workspace's."""
    with tempfile.TemporaryDirectory(dir=workspace.state) as scratch:
        try:
            with gzip.open(result) as zipped, tarfile.open(fileobj=zipped, mode="r|") as archive:
                archive.extractall(scratch, filter="data")
                zipped.read()  # The checksum lies past the last file.
            (folder,) = Path(scratch).iterdir()
        except (tarfile.TarError, EOFError, ValueError, gzip.BadGzipFile, zlib.error):
            raise UserError("it is not a whole result of a pack. Copy it again.") from None
        if not _is_wanted(workspace, folder):
            raise UserError("it comes from other settings, data or code than this workspace has.")
        with replacing_folder(workspace.finished(folder.name)) as target:
            shutil.copytree(folder, target, dirs_exist_ok=True)


def _is_wanted(workspace: Workspace, folder: Path) -> bool:
    """A run's result has the run's name, and a step's its fingerprint."""
    if folder.name in workspace.experiment.params.runs:
        return is_current(workspace, folder)
    steps = (step for of_stage in all_steps(workspace.experiment).values() for step in of_stage.values())
    return any(make_step_plan(workspace, step).fingerprint == folder.name for step in steps)
