"""What `headtohead ui` does."""

import os
import secrets
import stat
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from headtohead.console import say, warn
from headtohead.errors import HeadToHeadError, UserError
from headtohead.experiment.workspace import Workspace, see_own_classes
from headtohead.orchestration import servers
from headtohead.orchestration.access import require_workspace
from headtohead.orchestration.processes import terminated_like_ctrl_c
from headtohead.pipeline.unprepared import unreadable
from headtohead.report.summary import summarise
from headtohead.report.tracking.addresses import Ports, address, claimed
from headtohead.report.tracking.entries import entries
from headtohead.report.tracking.links import START, links, precomputed_links
from headtohead.report.tracking.start import CLAIMS, FIRST_CLAIM
from headtohead.report.tracking.store import opened, own_server
from headtohead.report.tracking.studies import studies
from headtohead.report.tracking.sync import sync


def serve(folder: Path, ports: Ports) -> None:
    """Run MLflow, Prefect and the flow's server until Ctrl-C, and start any that dies again."""
    workspace = require_workspace(folder, "Name one with `headtohead ui DIR`", "flows/pipeline.py")
    if ports.mlflow == ports.prefect:
        raise UserError(f"MLflow and Prefect can't share port {ports.mlflow}. Give each its own.")
    workspace.experiment  # noqa: B018 (Refuses bad settings before anything starts.)
    if servers.teams_prefect():
        ports = replace(ports, prefect=0)

    # The servers end last to first, so a running flow can still tell Prefect that it was stopped.
    with suppress(KeyboardInterrupt), terminated_like_ctrl_c(), ExitStack() as stack:
        stack.enter_context(claimed(workspace.state, ports))
        started = _start(workspace, ports, stack)
        stack.callback(say, "Stopping.")
        while True:
            for server in started:
                server.restart_if_dead()
            time.sleep(0.5)


def _start(workspace: Workspace, ports: Ports, stack: ExitStack) -> list[servers.Server]:
    """Start the servers that the user has none of, print the way in, and return them."""
    their_mlflow, key = own_server(), secrets.token_hex(12)
    if not their_mlflow:
        servers.free_port(ports.mlflow, "--mlflow-port")
    servers.free_port(ports.prefect, "--prefect-port")
    say(f"Starting the servers. Their logs are in {workspace.state / 'logs'}.")

    started: list[servers.Server] = []
    client = {}
    if ports.prefect:
        started.append(stack.enter_context(servers.prefect_server(workspace, ports.prefect, key)))
        client = servers.prefect_client(workspace, ports.prefect)
    if their_mlflow:
        prefect = servers.teams_prefect() or f"{address(ports.prefect)}/?key={key}"
        way_in = _without_start_page(workspace, their_mlflow, prefect)
    else:
        _sync(workspace)
        way_in = [f"Start here: {address(ports.mlflow)}{START}?key={key}"]
        started.append(stack.enter_context(servers.mlflow_server(workspace, ports.mlflow, key)))
    for server in started:
        server.wait()
    started.append(stack.enter_context(servers.flow_server(workspace, client)))
    started[-1].wait()

    # The address signs in whoever reads it, as from a file that the output goes to.
    with suppress(OSError):
        if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
            os.fchmod(sys.stdout.fileno(), 0o600)
    print("", *way_in, "", "Ctrl-C stops the servers.", sep="\n", flush=True)
    return started


def _without_start_page(workspace: Workspace, mlflow: str, prefect: str) -> list[str]:
    """Sync a team's MLflow, and return lines that stand in for the start page, which only our own serves."""
    lines: list[str] = []
    try:
        _sync(workspace)
        with opened(workspace) as store:
            found = [one for one in links(store, mlflow) if one.is_main]
            found += [one for one in precomputed_links(store, mlflow) if one.title == FIRST_CLAIM]
        lines += map(str, found)
    except HeadToHeadError as error:
        warn(str(error))
    claims = workspace.reports / CLAIMS
    return [
        *lines,
        f"Claims:  {claims if claims.exists() else '`headtohead precomputed` writes their page.'}",
        f"Report:  {workspace.reports / 'index.html'}",
        f"MLflow:  {mlflow}",
        f"Prefect: {prefect}",
        f"To run the pipeline, in Prefect choose Deployments, {servers.deployment_name(workspace)}, Run.",
    ]


def _sync(workspace: Workspace) -> None:
    """Bring MLflow up to date.

    After a `dvc repro` that stopped before `track`, stale runs would otherwise look current.
    """
    see_own_classes(workspace)
    summary = summarise(workspace)
    runs = summary.outcomes
    spared = unreadable(workspace, runs)
    lacking = Counter((one.status, one.reason) for one in runs if not one.result and one not in spared)
    for (status, reason), count in lacking.items():
        warn(f"MLflow leaves out {count} of {len(runs)} runs as {status}. {reason}")
    for reason, count in Counter(one.reason for one in spared).items():
        warn(f"MLflow keeps what it has of {count} runs that have no current result. {reason}")
    if any(one.status == "stale" for one in runs):
        warn("The report shows the earlier results until you run `dvc repro` or the flow.")
    with opened(workspace) as store:
        sync(store, entries(summary), studies(workspace.reports, summary), spared)
