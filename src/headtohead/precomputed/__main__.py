"""For maintainers: `keep WORKSPACE STUDY` stores runs, and `pages FILE...` brings figures up to date."""

from functools import cache
from pathlib import Path

import typer

from headtohead.errors import reported
from headtohead.experiment.workspace import Workspace
from headtohead.files import write_text
from headtohead.precomputed import store
from headtohead.precomputed.pages import refreshed

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def keep(workspace: Path, study: str) -> None:
    """Add a workspace's results to a study."""
    folder = store.folder_of(study)
    print(f"Kept {store.keep(Workspace(workspace.resolve()), folder)} runs in {folder}")


@app.command()
def pages(files: list[Path]) -> None:
    """Rewrite the marked figures of these pages."""
    load = cache(store.load)
    for file in files:
        write_text(file, refreshed(file.read_text(encoding="utf-8"), load))


with reported():
    app()
