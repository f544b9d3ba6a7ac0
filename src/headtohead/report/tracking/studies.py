"""Each study's tables and figures, as artifacts and as metrics, in an experiment of its own."""

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from headtohead.files import digest, files_written, read_json, sha256_of, write_json
from headtohead.report.exports import to_markdown
from headtohead.report.parts import Section, Table
from headtohead.report.summary import Summary
from headtohead.report.tracking.entries import Entry, legal
from headtohead.report.tracking.links import made_up_mark, tables_title
from headtohead.report.tracking.overview import MADE_UP_MARK
from headtohead.report.tracking.store import Store

if TYPE_CHECKING:
    from mlflow.entities import Run

SERVED = "mlflow-artifacts:/"
"""The server looks such a place up in the workspace's `mlartifacts/`, so the workspace can move."""
STUDY_NOTE = "Open index.html under Artifacts. A study's tables are also there as CSV, Markdown and LaTeX."
EXPERIMENT_NOTE = "A run for each of the paper's main tables, and one that holds all its tables and figures."
WIDE_NAMES = {"selectedColumns": ["params.`table`"], "columnWidths": {"attributes.`Run Name`": 560}}
INDEX = "studies.json"
OF_RESULTS = re.compile(r"Table [345]\. ")
"""The titles of the tables that get a run of their own. In each paper, they hold its main results."""
SOURCES = {"ours": "ours", "sample": "made-up", "published": "published"}
"""The first part of a metric's name, by its cell's kind."""


@dataclass(frozen=True)
class StudyPage:
    """A study's folder in the report, and the MLflow run that holds a copy of it."""

    name: str
    folder: Path
    entry: Entry
    tables: list[Entry]
    """A run for each of the paper's main tables."""


def write_index(folder: Path, summary: Summary, sections: Sequence[Section]) -> None:
    """Note in the report's `studies/` what MLflow needs of them, so that a sync draws nothing again."""
    found = {
        section.name: {
            "mark": made_up_mark(table.sample for table in section.tables),
            "tables": [_noted(table) for table in section.tables if OF_RESULTS.match(table.title)],
        }
        for section in sections
    }
    write_json(folder / INDEX, {"results": summary.fingerprint, "studies": found})


def _noted(table: Table) -> dict[str, Any]:
    return {
        "name": table.name,
        "title": table.title,
        "made_up": table.sample,
        "markdown": to_markdown(table),
        "metrics": dict(_metrics(table)),
    }


def _metrics(table: Table) -> Iterator[tuple[str, float]]:
    """Yield each score of the table, under a name such as `ours/BERT-LSTM/loan/ma-F`."""
    for row in table.rows:
        place = 0
        for cell in row:
            column = table.columns[place]
            place += cell.span
            if cell.kind in SOURCES and cell.value is not None:
                headings = filter(None, (row[0].text, column.group, column.title))
                parts = (legal(re.sub(r"[(),:]", "", heading)) for heading in headings)
                yield "/".join([SOURCES[cell.kind], *parts]), cell.value


def studies(reports: Path, summary: Summary) -> list[StudyPage]:
    """Return the report's studies. While it lags behind the results there are none, so no old score shows."""
    root = reports / "studies"
    index = read_json(root / INDEX) if (root / INDEX).exists() else {}
    if index.get("results") != summary.fingerprint:
        return []
    if not any(method.results for method in summary.methods.values()):
        return []
    pages = sorted(name for name in files_written(root) if name.partition("/")[2] == "index.html")
    # The index of an earlier release has only the digest of the results.
    return [_study(root / page, index.get("studies", {}), summary) for page in pages]


def _study(page: Path, index: dict[str, Any], summary: Summary) -> StudyPage:
    name = page.parent.name
    of_all_runs = made_up_mark(method.sample for method in summary.methods.values() if method.results)
    noted = index.get(name, {"mark": of_all_runs, "tables": []})
    title = _marked(tables_title(name), noted["mark"], summary)
    tags = {"kind": "tables", "fingerprint": digest(sha256_of(page))}
    entry = Entry(title, params={}, metrics={}, curves={}, tags=tags, description=STUDY_NOTE, seconds=0)
    tables = [_table(name, table, summary) for table in noted["tables"]]
    return StudyPage(f"tables/{name}", page.parent, entry, tables)


def _table(study: str, noted: dict[str, Any], summary: Summary) -> Entry:
    tags = {"kind": "table"}
    if noted["made_up"]:
        tags["made_up_data"] = "true"
    return Entry(
        name=_marked(noted["title"], MADE_UP_MARK if noted["made_up"] else "", summary),
        params={"study": study, "table": noted["name"]},
        metrics=noted["metrics"],
        curves={},
        tags=tags,
        description=noted["markdown"],
        seconds=0,
    )


def _marked(title: str, mark: str, summary: Summary) -> str:
    if summary.precomputed:
        return f"{title} (precomputed)"
    return f"{title} ({mark})" if mark else title


def upload(store: Store, run: "Run", study: StudyPage) -> None:
    if place := local_place(store, run):
        shutil.copytree(study.folder, place, dirs_exist_ok=True)
    else:
        store.client.log_artifacts(run.info.run_id, str(study.folder))
    store.client.set_terminated(run.info.run_id, "FINISHED")


def local_place(store: Store, run: "Run") -> Path | None:
    """Return the folder of a run's artifacts, if they lie in the workspace."""
    if store.artifacts and not store.shared and run.info.artifact_uri.startswith(SERVED):
        return store.artifacts / run.info.artifact_uri.removeprefix(SERVED)
    return None
