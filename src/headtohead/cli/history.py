"""`headtohead models` and `headtohead install`."""

from pathlib import Path
from typing import Annotated

import typer

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A workspace; by default, this one.")]


def models(folder: Folder = Path()) -> None:
    """List every model that was ever the best, or that the release gate held back."""
    from headtohead.orchestration.access import require_workspace
    from headtohead.pipeline.best.history import opened

    with opened(require_workspace(folder, "Name one with `headtohead models DIR`")) as history:
        versions, installed = history.versions, history.installed
    for one in versions:
        state = ""
        if installed and installed.name == one.name:
            state = "installed"
        elif one.held:
            state = "held back"
        score = f"{one.metric} {one.expected_score or one.test_score:.2f}"
        if one.rows:
            score += f" of {one.rows:,} rows"
        print(f"{one.name:4} {state:9}  {one.made}  {one.method} on {one.dataset}, {score}")
    if not versions:
        print("No model has been picked in this workspace yet.")


def install(
    name: Annotated[str, typer.Argument(metavar="NAME", help="As `headtohead models` lists it, such as v2.")],
    folder: Folder = Path(),
) -> None:
    """Make an earlier model, or one that the release gate held back, models/best."""
    from headtohead.experiment.best import install_command
    from headtohead.orchestration.access import require_workspace
    from headtohead.pipeline.best.history import install_by_hand

    workspace = require_workspace(folder, "Name one with `headtohead install NAME DIR`")
    best, before = install_by_hand(workspace, name)
    print(f"{best.summary}\nIt stays until the pipeline picks a new model. MLflow gets it at the next run.")
    if before and before.name and before.name != name:
        print(f"To go back: {install_command(before.name, workspace)}")
