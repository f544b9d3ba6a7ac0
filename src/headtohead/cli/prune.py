"""`headtohead prune`."""

from pathlib import Path
from typing import Annotated

import typer


def prune(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A workspace; by default, this one.")
    ] = Path(),
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would go, and keep it.")] = False,
    keep_models: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Cut models/history to the N newest, and the one in place."),
    ] = None,
) -> None:
    """Free the disk of dropped runs and replaced results. Current results and models/best stay."""
    from headtohead.orchestration.pruning import prune

    for line in prune(folder, dry=dry_run, keep_models=keep_models):
        print(line)
