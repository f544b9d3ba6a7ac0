"""`headtohead pack` and `headtohead merge`."""

from pathlib import Path
from typing import Annotated

import typer

from headtohead.cli.reading import option
from headtohead.console import warn
from headtohead.errors import UserError


def pack(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, for the parts.")],
    part_size: Annotated[int, option("MB", "The size of a part, in millions of bytes.", min=1)] = 1000,
    wheels: Annotated[
        Path | None, option("DIR", "Wheels of what the other machine lacks.", exists=True)
    ] = None,
) -> None:
    """Pack this workspace's outstanding runs, with their data, code and encoders, for another machine."""
    from headtohead import stages
    from headtohead.packing.archives import PART, write_pack
    from headtohead.packing.jobs import outstanding, unscored
    from headtohead.workspace import Workspace

    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} is not an empty folder. Name a new one.")
    workspace = Workspace(Path.cwd())
    if workspace.experiment.params.hardware.processes > 1:
        raise UserError(
            "A pack trains each run in one process. Set `hardware.processes` to 1 in params.yaml."
        )
    stages.check()
    for dataset in workspace.experiment.params.datasets:
        stages.download(dataset)
        stages.prepare(dataset)
    stages.encoders()
    stages.plan()
    for name in unscored(workspace):
        stages.train(name)  # It only moves into place, where a blend that is packed looks for it.
    if not (jobs := outstanding(workspace)):
        raise UserError("Every run is trained, so there is nothing to pack.")
    write_pack(workspace, jobs, out.resolve(), part_size * 10**6, wheels)
    runs = sum(job.stage == "train" for job in jobs)
    sizes = [part.stat().st_size for part in out.glob(f"{PART}*")]
    print(
        f"Runs: {runs}. Parts: {len(sizes)}, of {sum(sizes) / 1e6:,.0f} MB in all, in {out}. With them there:"
    )
    print(f"\n    cat {PART}* | tar xz && python3 pack/run.py")


def merge(
    results: Annotated[
        list[Path],
        typer.Argument(metavar="RESULTS...", help="A pack's result files, or their folder.", exists=True),
    ],
) -> None:
    """Take a pack's results into this workspace. `dvc repro` then scores them, and trains none again."""
    from headtohead.packing import archives
    from headtohead.workspace import Workspace

    workspace, merged = Workspace(Path.cwd()), 0
    files = [
        file for path in results for file in (sorted(path.glob("*.tar.gz")) if path.is_dir() else [path])
    ]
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
