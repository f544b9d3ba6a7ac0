"""`headtohead pack` and `headtohead merge`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from headtohead.cli.reading import option
from headtohead.console import warn
from headtohead.errors import UserError, require


def pack(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, for the parts.")],
    part_size: Annotated[int, option("MB", "The size of a part, in millions of bytes.", min=1)] = 1000,
    python: Annotated[
        list[str] | None,
        option("3.N", "The other machine's Python. By default, libraries come for 3.11, 3.12 and 3.13."),
    ] = None,
    arch: Annotated[
        str, option("NAME", "Its processor: x86_64, which is the default, or aarch64.")
    ] = "x86_64",
    no_libraries: Annotated[bool, typer.Option("--no-libraries", help="Fetch no library for it.")] = False,
    wheels: Annotated[
        Path | None,
        option("DIR", "More wheels or source archives to use there.", exists=True, file_okay=False),
    ] = None,
) -> None:
    """Pack the outstanding runs, with their data, code, encoders and libraries, for another machine.

    Once every run is trained, it packs the winner's training on all rows.
    """
    from headtohead.experiment.workspace import Workspace
    from headtohead.orchestration.packing.archives import NOTEBOOK, PART, Target, write_pack
    from headtohead.orchestration.packing.preparing import jobs_to_pack

    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} is not an empty folder. Name a new one.")
    require(arch, ("x86_64", "aarch64"), "--arch")
    if python and no_libraries:
        raise UserError("--python is for fetching libraries, and --no-libraries fetches none. Keep one.")
    pythons = [_major_and_minor(version) for version in python] if python else None
    target = Target([] if no_libraries else pythons, arch, wheels)

    workspace = Workspace(Path.cwd())
    jobs = jobs_to_pack(workspace)
    served = write_pack(workspace, jobs, out.resolve(), part_size * 10**6, target)

    if jobs[0].stage == "refit":
        print(f"Every run is trained, so this pack trains the winner, {jobs[0].name}, again on all rows.")
    else:
        print(f"Runs: {len([job for job in jobs if job.stage == 'train'])}.")
    if served:
        print(f"Libraries: for Python {', '.join(served)}, on {arch} Linux.")
    else:
        print("Libraries: none were fetched, so the other machine must have them all.")
    sizes = [part.stat().st_size for part in out.glob(f"{PART}*")]
    print(f"Parts: {len(sizes)}, of {sum(sizes) / 1e6:,.0f} MB in all, in {out}.")
    print(f"On Colab, open {NOTEBOOK.name} from there. On any other machine, with the parts at hand:")
    print(f"\n    cat {PART}* | tar xz && python3 pack/run.py")


def _major_and_minor(version: str) -> str:
    """Turn a version as `python3 --version` prints it, such as Python 3.12.3, into 3.12."""
    found = re.fullmatch(r"(?:python ?)?3\.(\d+)(?:\.\d+)?", version.strip(), re.IGNORECASE)
    if not found or int(found[1]) < 11:
        raise UserError(f"--python: {version!r} is no Python from 3.11 on. Write it as --python 3.12.")
    return f"3.{found[1]}"


def merge(
    results: Annotated[
        list[Path],
        typer.Argument(metavar="RESULTS...", help="A pack's result files, or their folder.", exists=True),
    ],
) -> None:
    """Take a pack's results into this workspace. `dvc repro` then scores them, and trains none again."""
    from headtohead.experiment.workspace import Workspace, see_own_classes
    from headtohead.orchestration.packing import archives
    from headtohead.orchestration.packing.winner import refits

    workspace, merged = Workspace(Path.cwd()), 0
    see_own_classes(workspace)
    files: list[Path] = []
    for path in results:
        files += sorted(path.glob("*.tar.gz")) if path.is_dir() else [path]
    if not files:
        raise UserError(f"{results[0]} has no .tar.gz file. Name the folder pack/results.")
    for file in files:
        try:
            archives.merge(workspace, file)
            merged += 1
        except UserError as error:
            warn(f"{file} is left out: {error}")
    if not merged:
        raise UserError("There is no result among these for this workspace.")
    print(f"Merged {merged} of {len(files)}. Next: dvc repro")
    if refits(workspace) and not any(file.name.startswith("refit-") for file in files):
        print("That trains the winner again on all rows, here. To have that done away too, first pack again.")
