"""Our own pages on MLflow's server: the start page, the report, and links that follow the current results."""

import html
import os
import subprocess
import threading
from collections.abc import Callable
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from headtohead.errors import HeadToHeadError
from headtohead.experiment.workspace import Workspace
from headtohead.orchestration import servers
from headtohead.pipeline.staleness import why_report_is_stale
from headtohead.report.tracking import links
from headtohead.report.tracking.addresses import PREFECT_PORT, UNCACHED, address, running
from headtohead.report.tracking.start import CLAIMS, OF_STORED_RUNS, loading_page, start_page
from headtohead.report.tracking.store import VARIABLE, opened_at

STALE = (
    '<p class="banner trouble" role="alert"><b>This report is out of date.</b> {} '
    "To renew it, run <code>dvc repro</code> or the flow.</p>"
)


class Pages:
    def __init__(self, workspace: Workspace) -> None:
        self._root, self._reports = workspace.root, workspace.reports.resolve()
        # Copied now, since MLflow's server will point the tracking variable at the workspace's own store.
        self._environment = dict(os.environ)
        self._loading = threading.Lock()

    @property
    def routes(self) -> list[Route]:
        return [
            Route(links.START, _explained(self._start)),
            Route(links.REPORT + "{file:path}", _explained(self._report)),
            Route("/go/{title:path}", _explained(self._go)),
        ]

    def _start(self, request: Request) -> Response:
        workspace = Workspace(self._root)
        with opened_at(workspace, self._environment.get(VARIABLE)) as store:
            own, stored = list(links.links(store)), list(links.precomputed_links(store))
        ports = running(workspace.state)
        prefect = servers.teams_prefect()
        if not prefect:
            prefect = f"{address(ports.prefect if ports else PREFECT_PORT)}/"
            # Only a key that came with the request is passed on, since the cookie must not open Prefect.
            if key := request.query_params.get("key"):
                prefect += f"?{urlencode({'key': key})}"
        page = start_page(self._root.name, own, stored, prefect, servers.deployment_name(workspace))
        return HTMLResponse(page, headers=UNCACHED)

    def _report(self, request: Request) -> Response:
        file = (self._reports / (request.path_params["file"] or "index.html")).resolve()
        if file == self._reports / CLAIMS and not file.exists():
            return self._load_stored_runs(request, file.exists)
        if not (file.is_relative_to(self._reports) and file.is_file()):
            return _missing("The report has no such page now.")
        is_own_page = file.suffix == ".html" and not file.is_relative_to(self._reports / "precomputed")
        if is_own_page and (reason := why_report_is_stale(Workspace(self._root))):
            mark = STALE.format(html.escape(reason))
            page = file.read_text(encoding="utf-8").replace("<body>", f"<body>{mark}", 1)
            return HTMLResponse(page, headers=UNCACHED)
        return FileResponse(file, headers=UNCACHED)

    def _go(self, request: Request) -> Response:
        path = request.scope["path"]
        # Runs that a release without the page of claims has loaded lack their table, and are loaded again.
        if path in OF_STORED_RUNS and not self._has_stored(path):
            return self._load_stored_runs(request, lambda: self._has_stored(path))
        if target := self._targets().get(path):
            return RedirectResponse(target, headers=UNCACHED)
        return _missing("These runs have no current result.")

    def _has_stored(self, path: str) -> bool:
        return (self._reports / CLAIMS).exists() and path in self._targets()

    def _targets(self) -> dict[str, str]:
        """Return the page to which each lasting path leads now."""
        with opened_at(Workspace(self._root), self._environment.get(VARIABLE)) as store:
            targets = {links.lasting_path(one.title): one.url for one in links.all_links(store)}
        first = next(iter(targets.values()), f"/#/experiments?{links.CLASSIC}")
        return targets | {links.lasting_path(""): first}

    def _load_stored_runs(self, request: Request, is_loaded: Callable[[], bool]) -> Response:
        """Run `headtohead precomputed` for a page that needs it, and then lead to that page.

        The first answer only says so, and has the browser ask again. It stays in view during the wait.
        """
        if "load" not in request.query_params:
            return HTMLResponse(loading_page(), headers=UNCACHED | {"Refresh": "0; url=?load"})
        with self._loading:
            if not is_loaded():
                command = ["headtohead", "precomputed"]
                done = subprocess.run(command, cwd=self._root, env=self._environment, capture_output=True)
                if done.returncode or not is_loaded():
                    words = done.stderr.decode(errors="replace")
                    raise HeadToHeadError(f"`headtohead precomputed` did not make this page.\n{words}")
        return RedirectResponse(request.url.path, headers=UNCACHED)


def _explained(page: Callable[[Request], Response]) -> Callable[[Request], Response]:
    """Wrap a page so that an error of ours is shown in its own words."""

    def answer(request: Request) -> Response:
        try:
            return page(request)
        except HeadToHeadError as error:
            return PlainTextResponse(str(error), 500, UNCACHED)

    return answer


def _missing(what: str) -> Response:
    return PlainTextResponse(f"{what} Run `dvc repro` or the flow, then reload.", 404, UNCACHED)
