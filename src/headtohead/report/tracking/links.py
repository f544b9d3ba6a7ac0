"""Links to the results: the report, MLflow's tables of runs, and the verdict on a method and its baseline."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from urllib.parse import quote

from headtohead.experiment.workspace import Workspace
from headtohead.report.pairing import Pairing
from headtohead.report.summary import Summary
from headtohead.report.tracking.addresses import MLFLOW_PORT, address, running
from headtohead.report.tracking.overview import MADE_UP_MARK
from headtohead.report.tracking.store import LINK_TAG, Store, our_runs, own_server, precomputed_studies

if TYPE_CHECKING:
    from mlflow.entities import Run

VIEW = "scores"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
CLASSIC = "workflowType=machine_learning"
"""Without it, MLflow's menu is the one for traces of language models."""
START, REPORT = "/start", "/report/"
"""Where `headtohead ui` serves its start page and the workspace's `reports/`."""
ANY_MADE_UP_MARK = f"(?:partly )?{MADE_UP_MARK}"
"""A pattern for what `made_up_mark` returns."""


@dataclass(frozen=True)
class Link:
    title: str
    url: str
    mark: str = ""
    """Says so if the results are made up. It is no part of the title, from which a lasting path is made."""
    is_main: bool = False
    """Whether it leads to a main verdict."""

    @property
    def label(self) -> str:
        return f"{self.title} ({self.mark})" if self.mark else self.title

    def __str__(self) -> str:
        return f"{self.label}:\n  {self.url}"


def made_up_mark(are_made_up: Iterable[bool]) -> str:
    """Return the mark for a page that shows several results, given whether each is made up."""
    flags = list(are_made_up)
    if not any(flags):
        return ""
    return MADE_UP_MARK if all(flags) else f"partly {MADE_UP_MARK}"


def verdict_title(pairing: Pairing) -> str:
    baseline, candidate = pairing.titles
    return f"{baseline} beside {candidate}, on {pairing.dataset}"


def tables_title(study: str) -> str:
    return f"Tables and figures of {study}"


def metrics_title(study: str) -> str:
    return f"Tables of {study}, as metrics"


def lasting_path(title: str) -> str:
    """Return the path at which `headtohead ui` leads to the current page with this title.

    The empty title leads to the first page. Users save these paths, so a title must stay as it is.
    """
    return "/go/" + re.sub(r"[^\w+.]+", "-", title.lower()).strip("-")


def links_to_results(workspace: Workspace, summary: Summary) -> list[Link]:
    """Return lasting links to the report and the main verdicts, without opening MLflow's store."""
    mark = made_up_mark(method.sample for method in summary.methods.values() if method.results)
    if server := own_server():
        return [Link("MLflow", server, mark)]
    ports = running(workspace.state)
    server = address(ports.mlflow if ports else MLFLOW_PORT)
    found = [Link("The report", server + REPORT, mark)]
    for pairing in summary.verdicts:
        if pairing.role == "main" and pairing.comparison:
            title, mark = verdict_title(pairing), made_up_mark(one.sample for one in summary.sides(pairing))
            found.append(Link(f"In MLflow: {title}", server + lasting_path(title), mark))
    return [*found, Link("The start page", server + START)]


def side_by_side(runs: list["Run"]) -> str:
    """Return a link to MLflow's own comparison of these runs, for use on another of its pages."""
    ids, experiments = [run.info.run_id for run in runs], sorted({run.info.experiment_id for run in runs})
    return f"#/compare-runs?runs={_listed(ids)}&experiments={_listed(experiments)}&{CLASSIC}"


def links(store: Store, server: str = "") -> Iterator[Link]:
    """Yield the links to the experiments that the store has in view.

    With no server they are paths of `headtohead ui`, and a study's tables open in the report, at full size.
    """
    runs = our_runs(store, "tags.kind != 'seed' AND attributes.status = 'FINISHED'")
    verdicts, summaries, studies, tables = (
        [run for run in runs if run.data.tags["kind"] == kind]
        for kind in ("verdict", "summary", "tables", "table")
    )

    def url(run: "Run", page: str) -> str:
        return f"{server}/#/experiments/{run.info.experiment_id}/runs{page}{CLASSIC}"

    def mark(runs: list["Run"]) -> str:
        return made_up_mark("made_up_data" in run.data.tags for run in runs)

    table = f"?viewStateShareKey={VIEW}&"
    if verdicts:
        yield Link("All verdicts", url(verdicts[0], table), mark(verdicts))
    for run in sorted(verdicts, key=lambda run: (run.data.tags["role"] != "main", -run.info.start_time)):
        if title := run.data.tags.get(LINK_TAG):
            yield Link(title, url(run, f"/{run.info.run_id}?"), mark([run]), run.data.tags["role"] == "main")
    if not store.precomputed:
        one_for_each_dataset = {run.info.experiment_id: run for run in summaries}
        for run in one_for_each_dataset.values():
            yield Link(f"All runs on {run.data.params['dataset']}", url(run, table), mark([run]))
    reports = f"{REPORT}precomputed/{store.precomputed}/" if store.precomputed else REPORT
    for run in studies:
        title = re.sub(r"\(.*?\)", "", run.info.run_name).strip()
        marked = re.search(ANY_MADE_UP_MARK, run.info.run_name)
        in_report = f"{reports}studies/{title.split()[-1]}/index.html"
        in_mlflow = url(run, f"/{run.info.run_id}/artifacts/index.html?")
        yield Link(title, in_mlflow if server else in_report, marked[0] if marked else "")
    one_for_each_study = {run.data.params["study"]: run for run in tables}
    for study, run in one_for_each_study.items():
        of_the_study = [one for one in tables if one.data.params["study"] == study]
        yield Link(metrics_title(study), url(run, table), mark(of_the_study))
    if summaries and not server:
        yield Link("The report", f"{reports}index.html", mark(summaries))


def precomputed_links(store: Store, server: str = "") -> Iterator[Link]:
    """Yield the links of each precomputed study that the store holds."""
    for study in precomputed_studies(store):
        for one in links(study, server):
            yield replace(one, title=precomputed_title(study.precomputed, one.title))


def all_links(store: Store, server: str = "") -> list[Link]:
    return [*links(store, server), *precomputed_links(store, server)]


def precomputed_title(study: str, title: str) -> str:
    return f"Precomputed {study}: {title}"


def _listed(ids: list[str]) -> str:
    """Return the ids as an escaped JSON list, so that a terminal takes the whole address for one link."""
    return quote(json.dumps(ids, separators=(",", ":")))
