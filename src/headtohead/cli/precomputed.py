"""`headtohead precomputed`."""

from pathlib import Path
from typing import Annotated

import typer


def precomputed(
    studies: Annotated[
        list[str] | None, typer.Argument(metavar="[STUDY]...", help="By default, all.")
    ] = None,
) -> None:
    """Show whether each paper's claims hold, by our own runs on its data. Nothing is trained.

    The reports go to reports/precomputed/ in this workspace, and the runs into its MLflow.
    """
    from headtohead.console import say
    from headtohead.errors import require
    from headtohead.experiment.settings.experiment import Experiment
    from headtohead.experiment.workspace import Workspace
    from headtohead.files import write_text
    from headtohead.pipeline.report import write_report
    from headtohead.pipeline.track import track_precomputed
    from headtohead.precomputed import store
    from headtohead.precomputed.reports import all_findings, write_claims
    from headtohead.report.claims import printed

    workspace = Workspace(Path.cwd())
    Experiment.read(workspace.root)  # This refuses a folder that is no workspace.
    wanted = list(dict.fromkeys(studies or store.names()))
    for name in wanted:
        require(name, store.names(), "The study")
    say(f"Loading our stored runs of {', '.join(wanted)}. Nothing is trained.")
    # The claims page always has every paper.
    summaries = {name: store.load(name, workspace.state / "precomputed") for name in store.names()}
    folder = workspace.reports / "precomputed"
    write_text(folder / ".gitignore", "*\n")
    for name in wanted:
        write_report(workspace, summaries[name], folder / name)
    found = all_findings(summaries)
    page = write_claims(folder, found)
    try:
        for name in wanted:
            for link in track_precomputed(workspace, summaries[name], name, folder / name):
                print(link)
    finally:
        # A tracking server that is down hides no finding.
        print("\nDoes each paper's claim hold? These are headtohead's own runs, with gains in points.\n")
        print(*printed([one for one in found if one.paper.name in wanted]), sep="\n")
        print(f"\nOpen {folder / wanted[0] / 'index.html' if len(wanted) == 1 else page}", flush=True)
