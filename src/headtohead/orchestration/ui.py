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
from headtohead.experiment.workspace import Workspace
from headtohead.orchestration import servers
from headtohead.orchestration.access import require_workspace, see_own_classes
from headtohead.orchestration.processes import terminated_like_ctrl_c
from headtohead.pipeline.unprepared import unreadable
from headtohead.report.summary import summarise
from headtohead.report.tracking.addresses import Ports, address, claimed
from headtohead.report.tracking.entries import entries
from headtohead.report.tracking.links import lasting_path, printed_links
from headtohead.report.tracking.status import Link
from headtohead.report.tracking.store import identity, opened, own_server, printable
from headtohead.report.tracking.studies import studies
from headtohead.report.tracking.sync import sync


def serve(folder: Path, ports: Ports) -> None:
    """Run MLflow, Prefect and the flow's server until Ctrl-C, and start any that dies again."""
    workspace = require_workspace(folder, "Name one with `headtohead ui DIR`", "flows/pipeline.py")
    if ports.mlflow == ports.prefect:
        raise UserError(f"MLflow and Prefect can't share port {ports.mlflow}. Give each its own.")
    workspace.experiment  # noqa: B018 (Refuses bad settings before anything starts.)
    if os.environ.get("PREFECT_API_URL"):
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
    """Start the servers that the user has none of, print their links, and return them."""
    their_mlflow, key = own_server(), secrets.token_hex(12)
    if not their_mlflow:
        servers.free_port(ports.mlflow, "--mlflow-port")
    servers.free_port(ports.prefect, "--prefect-port")
    say(f"Starting the servers. Their logs are in {workspace.state / 'logs'}.")

    started: list[servers.Server] = []
    if ports.prefect:
        started.append(stack.enter_context(servers.prefect_server(workspace, ports.prefect, key)))
        client, deployment = servers.prefect_client(workspace, ports.prefect), "workspace"
        prefect = f"{address(ports.prefect)}/?key={key}"
    else:
        # Others may serve their workspaces there too.
        client, deployment = {}, f"workspace-{identity(workspace)[:8]}"
        prefect = printable(os.environ["PREFECT_API_URL"]).rstrip("/").removesuffix("/api")
    if their_mlflow:
        found = []
        try:
            found = _sync(workspace, 0)
        except HeadToHeadError as error:
            warn(str(error))
        mlflow = found[0].url if found else their_mlflow
        report = str(workspace.reports / "index.html")
    else:
        found = [Link(title=one.title, url=f"{one.url}?key={key}") for one in _sync(workspace, ports.mlflow)]
        mlflow = f"{address(ports.mlflow)}{lasting_path('')}?key={key}"
        report = found.pop().url
        started.append(stack.enter_context(servers.mlflow_server(workspace, ports.mlflow, key)))
    for server in started:
        server.wait()
    started.append(stack.enter_context(servers.flow_server(workspace, client, deployment)))
    started[-1].wait()

    # The links sign in whoever reads them, as from a file that the output goes to.
    with suppress(OSError):
        if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
            os.fchmod(sys.stdout.fileno(), 0o600)
    print(*found, "", f"Report:  {report}", f"MLflow:  {mlflow}", f"Prefect: {prefect}", sep="\n")
    print(f"To run the pipeline, in Prefect choose Deployments, {deployment}, Run, Quick run.")
    print("Ctrl-C stops the servers.", flush=True)
    return started


def _sync(workspace: Workspace, port: int) -> list[Link]:
    """Bring MLflow up to date, and return its links.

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
        return printed_links(store, port)
