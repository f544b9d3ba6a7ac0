"""The report stage."""

from pathlib import Path

from headtohead.experiment.best import REPORT, Best
from headtohead.experiment.workspace import Workspace
from headtohead.files import updating_folder, write_json, write_text
from headtohead.pipeline.review_file import write_review
from headtohead.pipeline.staleness import note_report_inputs
from headtohead.report import looks
from headtohead.report.exports import csv_text, to_csv, to_markdown
from headtohead.report.latex import to_latex
from headtohead.report.page import Page, study_html
from headtohead.report.parts import Table
from headtohead.report.review import Suspect
from headtohead.report.score_files import score_files
from headtohead.report.summary import Summary, summarise
from headtohead.report.tracking.studies import write_index
from headtohead.report.write_up import paper_files


def report(workspace: Workspace) -> None:
    # DVC wants every dependency to exist, even if the very first training failed.
    (workspace.root / "results").mkdir(exist_ok=True)
    best = workspace.reports / REPORT
    if not best.exists():
        write_json(best, Best(summary="No model has been picked yet.").model_dump())
    summary = summarise(workspace)
    looks.note(workspace, summary.outcomes)
    write_report(workspace, summary, workspace.reports)
    note_report_inputs(workspace, summary.outcomes)


def write_report(workspace: Workspace, summary: Summary, folder: Path) -> None:
    """Write the page, its tables and the files for scripts. A precomputed summary needs no workspace file."""
    page = Page.of(workspace, summary)
    review_file = ""
    if not summary.precomputed:
        review = csv_text(Suspect._fields, page.reviewed.suspects if page.reviewed else ())
        # The mark at the start is how Excel knows that it is UTF-8.
        review_file = write_review(workspace, f"\ufeff{review}")
    files = score_files(summary, page.against_rivals) | paper_files(summary)
    files |= {"index.html": page.html(review_file)}
    for name, text in files.items():
        write_text(folder / name, text)
    # A stored study's folder has its name. In labels, that lets two studies' tables stand in one paper.
    study = folder.name if summary.precomputed else ""
    # Replaced whole, so that no table outlives its runs.
    with updating_folder(folder / "tables") as tables:
        _export(page.tables, summary, study, tables)
    with updating_folder(folder / "studies") as studies:
        for section in page.sections:
            write_text(studies / section.name / "index.html", study_html(section, summary))
            _export(section.tables, summary, study, studies / section.name / "tables")
        write_index(studies, summary, page.sections)


def _export(tables: list[Table], summary: Summary, study: str, folder: Path) -> None:
    for table in tables:
        write_text(folder / f"{table.name}.csv", to_csv(table))
        write_text(folder / f"{table.name}.md", to_markdown(table))
        write_text(folder / f"{table.name}.tex", to_latex(table, summary.verdicts, study))
