"""Running a flow from the command line."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
from prefect import Flow, get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, PREFECT_UI_URL, get_current_settings, temporary_settings

from headtohead.console import say
from headtohead.errors import HeadToHeadError
from headtohead.orchestration import servers
from headtohead.orchestration.addresses import address, running
from headtohead.orchestration.form import read_form
from headtohead.orchestration.places import queued
from headtohead.orchestration.processes import terminated_like_ctrl_c
from headtohead.workspace import Workspace


def run(flow: Flow[..., Any], workspace: Workspace) -> None:
    form = read_form(flow)
    os.environ.update(servers.without_proxy())
    with terminated_like_ctrl_c(), _server(workspace) as settings, temporary_settings(settings):
        _require_answer()
        try:
            flow(**form)
        except httpx.TransportError as error:
            raise HeadToHeadError(
                f"Prefect stopped answering: {error}. The stages that finished are kept."
            ) from None
        finally:
            # Logs and task states are sent in the background, and the server may be about to stop.
            APILogWorker.drain_all(timeout=10)
            EventsWorker.drain_all(timeout=10)


def _require_answer() -> None:
    with get_client(sync_client=True) as client:
        error = client.api_healthcheck()
    if isinstance(error, httpx.TransportError):
        raise HeadToHeadError(
            f"No Prefect server answers at {get_current_settings().api.url}: {error}. "
            "Start it, or unset PREFECT_API_URL."
        )


@contextmanager
def _server(workspace: Workspace) -> Iterator[dict[Any, str]]:
    """The settings that point at a server: the user's, that of `headtohead ui`, or one started here."""
    if get_current_settings().api.url:
        yield {}
    elif port := _port_of_ui(workspace):
        yield {PREFECT_API_URL: f"{address(port)}/api"}
    else:
        with _brief_server(workspace) as port:
            yield {PREFECT_API_URL: f"{address(port)}/api", PREFECT_UI_URL: ""}


def _port_of_ui(workspace: Workspace) -> int | None:
    """`headtohead ui` names its port before its server answers there."""
    deadline = time.monotonic() + servers.START_SECONDS
    while (ports := running(workspace.state)) and ports.prefect:
        if servers.health(ports.prefect, "api/health")() or time.monotonic() > deadline:
            return ports.prefect
        time.sleep(0.5)
    return None


@contextmanager
def _brief_server(workspace: Workspace) -> Iterator[int]:
    """Prefect's own temporary server would die of Ctrl-C before the flow, and outlive a `kill -9`."""
    # Two servers that start on a new database collide.
    with queued(workspace.state / "prefect.lock", say):
        say("Starting a Prefect server for this run. `headtohead ui` shows the run afterwards.")
        port = servers.free_port()
        with servers.prefect_server(workspace, port, brief=True) as server:
            server.wait()
            yield port
