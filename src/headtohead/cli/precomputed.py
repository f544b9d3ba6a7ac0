"""`headtohead precomputed`."""

from pathlib import Path
from typing import Annotated

import typer


def precomputed(
    studies: Annotated[
        list[str] | None, typer.Argument(metavar="[STUDY]...", help="By default, all.")
    ] = None,
) -> None:
    """Load our runs on the papers' data into this workspace's reports and MLflow. Nothing is trained."""
    from headtohead.experiment.settings.experiment import Experiment
    from headtohead.experiment.workspace import Workspace
    from headtohead.files import write_text
    from headtohead.pipeline.report import write_report
    from headtohead.pipeline.track import track_precomputed
    from headtohead.precomputed import store
    from headtohead.report.tracking.overview import overview

    workspace = Workspace(Path.cwd())
    Experiment.read(workspace.root)  # This refuses a folder that is no workspace.
    # All are loaded first, so that a misspelt name is refused before anything is written.
    summaries = {name: store.load(name) for name in studies or store.names()}
    for name, summary in summaries.items():
        folder = workspace.reports / "precomputed" / name
        write_report(workspace, summary, folder)
        write_text(folder.parent / ".gitignore", "*\n")
        print(
            f"\n== {name} ==", *overview(summary), f"Report: {folder / 'index.html'}", sep="\n\n", flush=True
        )
        for link in track_precomputed(workspace, summary, name, folder):
            print(f"  {link}")
    print("\nThese are headtohead's own runs, not yours and not the papers'. Next: headtohead ui")
