"""Links to MLflow's pages: the tables of runs, and the verdict on a method beside its baseline."""

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import quote

from headtohead.report.tracking.addresses import address
from headtohead.report.tracking.status import Link
from headtohead.report.tracking.store import LINK_TAG, Store, our_runs, own_server, precomputed_studies

if TYPE_CHECKING:
    from mlflow.entities import Run

VIEW = "scores"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
CLASSIC = "workflowType=machine_learning"
"""Without it, MLflow's menu is the one for traces of language models."""


def side_by_side(runs: list["Run"]) -> str:
    """Return a link to MLflow's own comparison of these runs, for use on another of its pages."""
    ids, experiments = [run.info.run_id for run in runs], sorted({run.info.experiment_id for run in runs})
    return f"#/compare-runs?runs={_listed(ids)}&experiments={_listed(experiments)}&{CLASSIC}"


def links(store: Store, server: str, reports: str | None = None) -> Iterator[Link]:
    """Yield the links to the experiments that the store has in view.

    If `reports` is the path that serves the report, a study's tables open there, at full size.
    """
    runs = our_runs(store, "tags.kind != 'seed' AND attributes.status = 'FINISHED'")
    verdicts, summaries, studies = (
        [run for run in runs if run.data.tags["kind"] == kind] for kind in ("verdict", "summary", "tables")
    )

    def link(title: str, run: "Run", page: str) -> Link:
        return Link(title=title, url=f"{server}/#/experiments/{run.info.experiment_id}/runs{page}{CLASSIC}")

    table = f"?viewStateShareKey={VIEW}&"
    if verdicts:
        yield link("All verdicts", verdicts[0], table)
    for run in sorted(verdicts, key=lambda run: (run.data.tags["role"] != "main", -run.info.start_time)):
        if title := run.data.tags.get(LINK_TAG):
            yield link(title, run, f"/{run.info.run_id}?")
    if not store.precomputed:
        one_for_each_dataset = {run.info.experiment_id: run for run in summaries}
        for run in one_for_each_dataset.values():
            yield link(f"All runs on {run.data.params['dataset']}", run, table)
    for run in studies:
        title = run.info.run_name.removesuffix(" (precomputed)")
        if reports:
            study = title.split()[-1]
            yield Link(title=title, url=f"{reports}studies/{study}/index.html")
        else:
            yield link(title, run, f"/{run.info.run_id}/artifacts/index.html?")


def all_links(store: Store, server: str = "") -> Iterator[Link]:
    """Yield the workspace's links, then each precomputed study's. With no server, they are paths."""
    yield from links(store, server, None if server else "/report/")
    for study in precomputed_studies(store):
        reports = None if server else f"/report/precomputed/{study.precomputed}/"
        report = [Link(title="The report", url=f"{reports}index.html")] if reports else []
        for one in (*links(study, server, reports), *report):
            yield Link(title=f"{precomputed_mark(study.precomputed)}{one.title}", url=one.url)


def precomputed_mark(study: str) -> str:
    return f"Precomputed {study}: "


def lasting_path(title: str) -> str:
    """Return the path at which `headtohead ui` leads to the current page with this title.

    The empty title leads to the first page.
    """
    return "/go/" + re.sub(r"[^\w+.]+", "-", title.lower()).strip("-")


def printed_links(store: Store, port: int) -> list[Link]:
    """Return the links to a team's server, or else the lasting ones of `headtohead ui`."""
    if server := own_server():
        return list(all_links(store, server))
    paths = {one.title: lasting_path(one.title) for one in all_links(store)} | {"The report": "/report/"}
    return [Link(title=title, url=address(port) + path) for title, path in paths.items()]


def _listed(ids: list[str]) -> str:
    """Return the ids as an escaped JSON list, so that a terminal takes the whole address for one link."""
    return quote(json.dumps(ids, separators=(",", ":")))
