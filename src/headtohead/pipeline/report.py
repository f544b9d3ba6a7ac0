"""The report stage."""

from headtohead.console import say
from headtohead.files import replacing_folder, write_text
from headtohead.report.exports import FORMATS
from headtohead.report.page import Page
from headtohead.report.score_files import score_files
from headtohead.report.summary import summarise
from headtohead.workspace import Workspace


def report(workspace: Workspace) -> None:
    # DVC wants every dependency to exist, even if the very first training failed.
    (workspace.root / "results").mkdir(exist_ok=True)
    summary = summarise(workspace)
    page = Page.of(workspace, summary)
    for name, text in (score_files(summary) | {"index.html": page.html()}).items():
        write_text(workspace.reports / name, text)
    # Replaced whole, so that no table outlives its runs.
    with replacing_folder(workspace.reports / "tables") as folder:
        for table in page.tables:
            for suffix, write in FORMATS.items():
                write_text(folder / f"{table.name}.{suffix}", write(table))
    say(f"The report is at {workspace.reports / 'index.html'}")
