"""Running a flow from the command line."""

import argparse
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
import prefect.settings
from prefect import Flow, get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import get_current_settings, temporary_settings

from headtohead.console import say
from headtohead.errors import HeadToHeadError, UserError
from headtohead.experiment.workspace import Workspace
from headtohead.orchestration import servers
from headtohead.orchestration.access import queued
from headtohead.orchestration.processes import terminated_like_ctrl_c
from headtohead.report.tracking.addresses import address, running


def run(flow: Flow[..., Any], workspace: Workspace) -> None:
    """Run the flow once, with a Prefect server that is started for it if there is none."""
    form = _read_form(flow)
    os.environ.update(servers.without_proxy())
    with (
        terminated_like_ctrl_c(),
        _server(workspace) as settings,
        temporary_settings({getattr(prefect.settings, name): value for name, value in settings.items()}),
    ):
        _require_answer()
        try:
            flow(**form)
        except httpx.TransportError as error:
            say(f"error: Prefect stopped answering: {error}. The stages that finished are kept.")
            # On a normal exit, Prefect would try each log line and event that it still holds, for minutes.
            sys.stdout.flush()
            os._exit(1)
        finally:
            # Logs and task states are sent in the background, and the server may be about to stop.
            APILogWorker.drain_all(timeout=10)
            EventsWorker.drain_all(timeout=10)


def _read_form(flow: Flow[..., Any]) -> dict[str, Any]:
    """Return the fields of the flow's form that the command line fills in."""
    parser = argparse.ArgumentParser(description=(flow.description or "").partition("\n")[0])
    for name, field in flow.parameters.properties.items():
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            type={"integer": int, "number": float}.get(field.get("type"), str),
            default=argparse.SUPPRESS,
            required=name in flow.parameters.required,
            help=field.get("description", "").replace("%", "%%"),
        )
    return vars(parser.parse_args())


def _require_answer() -> None:
    """Raise an error that names the cure, unless the Prefect server answers and lets us in."""
    url = get_current_settings().api.url
    try:
        with get_client(sync_client=True) as client:
            client.hello()
    except httpx.TransportError as error:
        raise HeadToHeadError(
            f"No Prefect server answers at {url}: {error}. Start it, or unset PREFECT_API_URL."
        ) from None
    except httpx.HTTPStatusError as error:
        raise UserError(
            f"Prefect at {url} answers '{error.response.reason_phrase}'. "
            "Check PREFECT_API_URL, and the password in PREFECT_API_AUTH_STRING."
        ) from None


@contextmanager
def _server(workspace: Workspace) -> Iterator[dict[str, str]]:
    """Yield the settings that point at a server: the user's, that of `headtohead ui`, or one started here."""
    named, port = get_current_settings().api.url, _port_of_ui(workspace)
    if port and (not named or named.replace("//localhost:", "//127.0.0.1:") == f"{address(port)}/api"):
        yield servers.prefect_client(workspace, port)
    elif named:
        yield {}
    else:
        # Prefect's own temporary server would die of Ctrl-C before the flow, and outlive a `kill -9`.
        # Two servers that start on a new database collide.
        with queued(workspace.state / "prefect.lock", say):
            say("Starting a Prefect server for this run. `headtohead ui` shows the run afterwards.")
            port = servers.free_port()
            with servers.prefect_server(workspace, port) as server:
                server.wait()
                yield servers.prefect_client(workspace, port) | {"PREFECT_UI_URL": ""}


def _port_of_ui(workspace: Workspace) -> int | None:
    """Return the port of Prefect in a running `headtohead ui`, if any. If it is still starting, wait."""
    deadline = time.monotonic() + servers.START_SECONDS
    while (ports := running(workspace.state)) and ports.prefect:
        if servers.answers(ports.prefect) or time.monotonic() > deadline:
            return ports.prefect
        time.sleep(0.5)
    return None
