"""What `headtohead ui` does."""

import time
from contextlib import ExitStack, suppress
from pathlib import Path

from headtohead.console import say, warn
from headtohead.errors import HeadToHeadError, UserError
from headtohead.orchestration import servers
from headtohead.orchestration.addresses import Ports, address, claimed
from headtohead.orchestration.processes import terminated_like_ctrl_c
from headtohead.report.summary import summarise
from headtohead.tracking.entries import entries
from headtohead.tracking.links import links
from headtohead.tracking.store import opened, own_server, tracking_uri
from headtohead.tracking.studies import studies
from headtohead.tracking.sync import sync
from headtohead.workspace import Workspace

NEEDED = ("params.yaml", "methods.yaml", "dvc.yaml", "flows/pipeline.py")


def serve(folder: Path, ports: Ports) -> None:
    if missing := next((name for name in NEEDED if not (folder / name).is_file()), None):
        raise UserError(
            f"{folder.resolve()} is not a workspace: it has no {missing}. "
            "Name one with `headtohead ui DIR`, or make one with `headtohead init DIR`."
        )
    if ports.mlflow == ports.prefect:
        raise UserError(f"MLflow and Prefect can't share port {ports.mlflow}. Give each its own.")
    workspace = Workspace(folder)
    workspace.experiment  # noqa: B018 (Refuses bad settings before anything starts.)

    # The servers end last to first, so a running flow can still tell Prefect that it was stopped.
    with suppress(KeyboardInterrupt), terminated_like_ctrl_c(), ExitStack() as stack:
        stack.enter_context(claimed(workspace.state, ports))
        started = _start(workspace, ports, stack)
        stack.callback(say, "Stopping.")
        while True:
            for server in started:
                server.check()
            time.sleep(0.5)


def _start(workspace: Workspace, ports: Ports, stack: ExitStack) -> list[servers.Server]:
    theirs = own_server()
    if not theirs:
        servers.require_free(ports.mlflow, "--mlflow-port")
    servers.require_free(ports.prefect, "--prefect-port")
    say(f"Starting the servers. Their logs are in {workspace.state / 'logs'}.")

    prefect = stack.enter_context(servers.prefect_server(workspace, ports.prefect))
    started, mlflow = [prefect], theirs or address(ports.mlflow)
    try:
        lines = _sync(workspace, mlflow)
    except HeadToHeadError as error:
        if not theirs:
            raise
        lines = []
        warn(str(error))
    if not theirs:
        uri = tracking_uri(workspace)
        started.append(stack.enter_context(servers.mlflow_server(workspace, uri, ports.mlflow)))
    prefect.wait()
    started.append(stack.enter_context(servers.flow_server(workspace, ports.prefect)))
    for server in started:
        server.wait()

    print(f"MLflow:  {mlflow}", f"Prefect: {address(ports.prefect)}", *lines, sep="\n")
    print(
        f"To run the pipeline, in Prefect choose Deployments, {servers.DEPLOYMENT}, Run, Quick run.\n"
        "Ctrl-C stops the servers.",
        flush=True,
    )
    return started


def _sync(workspace: Workspace, mlflow: str) -> list[str]:
    """Gives the links. After a `dvc repro` that stopped before `track`, stale runs would look current."""
    summary = summarise(workspace)
    runs = [one for method in summary.methods.values() for one in method.outcomes]
    if undone := sum(not one.result for one in runs):
        say(f"{undone} of {len(runs)} runs have no current result, so MLflow leaves them out.")
    with opened(workspace) as store:
        sync(store, list(entries(workspace, summary)), studies(workspace, summary))
        return list(links(store, workspace.experiment, mlflow))
