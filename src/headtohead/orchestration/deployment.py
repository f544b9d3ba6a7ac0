"""`python -m headtohead.orchestration.deployment NAME`: serve the flow of the workspace in this folder."""

import asyncio
import re
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import httpx
from prefect import Flow, get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.objects import ConcurrencyLimitConfig
from prefect.exceptions import ObjectNotFound, TerminationSignal
from prefect.runner import Runner

from headtohead.experiment.workspace import Workspace
from headtohead.orchestration.flow_runs import close_killed
from headtohead.orchestration.servers import SERVING

DESCRIPTION = "Does what `dvc repro` does in"
CHECK_SECONDS = 15


def serve(root: Path, name: str) -> None:
    """Serve the workspace's flow as the deployment `name`, until a signal comes."""
    # Imported by name, since Prefect pickles the flow for the process that runs it.
    sys.path.append(str(root / "flows"))
    flow = import_module("pipeline").pipeline
    runner = Runner(name, limit=1, pause_on_shutdown=False)
    runner.add_flow(flow, name, **{"description": f"{DESCRIPTION} `{root}`.", **_kept(flow, name)})
    workspace = Workspace(root)
    close_killed(workspace)
    threading.Thread(target=_keep_closing_killed, args=[workspace], daemon=True).start()
    print(SERVING, flush=True)
    with suppress(KeyboardInterrupt, TerminationSignal):
        asyncio.run(runner.start())


def _keep_closing_killed(workspace: Workspace) -> None:
    """Look for killed flows now and then. One may outlive the last server, or die while this one runs."""
    while True:
        time.sleep(CHECK_SECONDS)
        with suppress(httpx.HTTPError):  # A server that has died is started again.
            close_killed(workspace)


def _kept(flow: Flow[..., Any], name: str) -> dict[str, Any]:
    """Return what the user has set in Prefect's pages. Serving a flow wipes whatever it isn't given."""
    with get_client(sync_client=True) as client:
        try:
            known = client.read_deployment_by_name(f"{flow.name}/{name}")
        except ObjectNotFound:
            return {}

    def still_asked(form: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in form.items() if key in flow.parameters.properties}

    schedules = [
        DeploymentScheduleCreate(
            schedule=one.schedule, active=one.active, slug=one.slug, parameters=still_asked(one.parameters)
        )
        for one in known.schedules
    ]
    kept = known.model_dump(include={"paused", "tags", "enforce_parameter_schema"})
    # Our own description is written anew, because it names the folder, which may have moved.
    if not re.fullmatch(rf"{DESCRIPTION} `[^`]*`\.", known.description or ""):
        kept["description"] = known.description
    if limit := known.global_concurrency_limit:
        options = known.concurrency_options.model_dump() if known.concurrency_options else {}
        kept["concurrency_limit"] = ConcurrencyLimitConfig(limit=limit.limit, **options)
    return kept | {"schedules": schedules, "parameters": still_asked(known.parameters)}


if __name__ == "__main__":
    serve(Path.cwd(), sys.argv[1])
