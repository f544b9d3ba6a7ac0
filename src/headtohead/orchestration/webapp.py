"""`python -m headtohead.orchestration.webapp mlflow|prefect PORT ROOT`: a server for a workspace's owner.

Prefect checks the secret itself. MLflow's own login needs a database of users, so `Gate` does it there.
"""

import base64
import hmac
import html
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from starlette.requests import HTTPConnection, Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from headtohead import startup
from headtohead.errors import HeadToHeadError
from headtohead.experiment.workspace import Workspace
from headtohead.report.tracking.addresses import HOST, KEY_VARIABLE, secret

COOKIE_SECONDS = 90 * 24 * 3600
UNCACHED = {"Cache-Control": "no-store"}

MORE_ROOM = (
    "<script>localStorage.setItem('mlflow.assistant.fab.autoOpenedOnFirstLoad_v1', 'true')</script>"
    "<style>@media (max-width: 700px) { aside:has(+ main) { display: none !important } }</style>"
)
"""MLflow opens its assistant unasked, and with its menu that leaves a narrow window 78 pixels for a run."""

STALE = (
    '<p class="banner trouble" role="alert"><b>This report is out of date.</b> {} '
    "To renew it, run <code>dvc repro</code> or the flow.</p>"
)


@dataclass
class Gate:
    """Refuses other sites' pages, and signs in a browser that comes by a link with `?key=`."""

    app: ASGIApp
    secret: str
    key: str
    """Stands for the secret in printed links, and ends with the `headtohead ui` that printed them."""
    is_prefect: bool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = None if scope["type"] == "lifespan" else self._answer(HTTPConnection(scope))
        if answer is None:
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await answer(scope, receive, send)

    def _answer(self, request: HTTPConnection) -> Response | None:
        """Return a refusal or a page that signs the browser in, or None to let the request through."""
        if _is_foreign(request):
            return PlainTextResponse(f"This server answers only its own pages, at {HOST}.", 403)
        # Browsers send a cookie to every port of a host, so it is no password for Prefect.
        proof = hmac.new(self.secret.encode(), b"cookie", "sha256").hexdigest()
        cookie, value = f"headtohead-{proof[:8]}", proof[8:]
        if self.key and _same(request.query_params.get("key"), self.key):
            answer = self._signing_in(request)
            answer.set_cookie(cookie, value, COOKIE_SECONDS, httponly=True)
            return answer
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self.is_prefect or _same(request.cookies.get(cookie), value) or _same(token, self.secret):
            return None
        return PlainTextResponse(
            "To sign in, open a link that the running `headtohead ui` printed. "
            "A program sets MLFLOW_TRACKING_TOKEN to the text of .headtohead/secret.",
            401,
        )

    def _signing_in(self, request: HTTPConnection) -> Response:
        if not self.is_prefect:
            return RedirectResponse(request.url.remove_query_params("key"), headers=UNCACHED)
        # What Prefect's own form does with a password.
        password = base64.b64encode(self.secret.encode()).decode()
        script = f"localStorage.setItem('prefect-password', '{password}'); location.search = ''"
        return HTMLResponse(f"<script>{script}</script>", headers=UNCACHED)


def _is_foreign(request: HTTPConnection) -> bool:
    """Say whether a request names another host than ours, or comes from another site's page.

    Any port will do for the host, since a tunnel may change it.
    """
    host, header = request.headers.get("host", ""), request.headers.get
    embedded = header("sec-fetch-site", "").endswith("-site") and header("sec-fetch-dest") != "document"
    name, _, port = host.partition(":")
    known = name in (HOST, "localhost") and (port or "80").isdecimal()
    return not known or header("origin") not in (None, f"http://{host}") or embedded


def _same(given: str | None, right: str) -> bool:
    return hmac.compare_digest((given or "").encode(), right.encode())


def prefect_app() -> ASGIApp:
    from prefect.server.api.server import create_app

    return create_app(final=True)


def mlflow_app(root: Path) -> ASGIApp:
    """Return MLflow's app, with the report at /report/ and links at /go/ that follow the current results."""
    from mlflow import server
    from mlflow.server import constants

    from headtohead.pipeline.staleness import why_report_is_stale
    from headtohead.report.tracking.links import CLASSIC, all_links, lasting_path
    from headtohead.report.tracking.store import VARIABLE, opened_at, tracking_uri

    # Read now, since MLflow's server will set the variable itself, to the workspace's own store.
    users_store = os.environ.get(VARIABLE)
    # As `mlflow server` tells its workers. It has no option to wrap their app.
    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = tracking_uri(Workspace(root))
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = "mlflow-artifacts:/"
    os.environ[constants.ARTIFACTS_DESTINATION_ENV_VAR] = "mlartifacts"
    os.environ[constants.SERVE_ARTIFACTS_ENV_VAR] = "true"
    from mlflow.server.fastapi_app import app

    def missing(what: str) -> Response:
        return PlainTextResponse(f"{what} Run `dvc repro` or the flow, then reload.", 404, UNCACHED)

    def home(request: Request) -> Response:
        page = Path(server.app.static_folder or "", "index.html").read_text(encoding="utf-8")
        return HTMLResponse(page.replace("</head>", f"{MORE_ROOM}</head>"))

    def report(request: Request) -> Response:
        folder = Workspace(root).reports.resolve()
        file = (folder / (request.path_params["file"] or "index.html")).resolve()
        if not (file.is_relative_to(folder) and file.is_file()):
            return missing("The report has no such page now.")
        is_own_page = file.suffix == ".html" and not file.is_relative_to(folder / "precomputed")
        if is_own_page and (reason := why_report_is_stale(Workspace(root))):
            mark = STALE.format(html.escape(reason))
            page = file.read_text(encoding="utf-8").replace("<body>", f"<body>{mark}", 1)
            return HTMLResponse(page, headers=UNCACHED)
        return FileResponse(file, headers=UNCACHED)

    def go(request: Request) -> Response:
        try:
            with opened_at(Workspace(root), users_store) as store:
                current = {lasting_path(one.title): one.url for one in all_links(store)}
        except HeadToHeadError as error:
            return PlainTextResponse(str(error), 500)
        current[lasting_path("")] = next(iter(current.values()), f"/#/experiments?{CLASSIC}")
        if target := current.get(request.scope["path"]):
            return RedirectResponse(target, headers=UNCACHED)
        return missing("These runs have no current result.")

    app.router.routes[:0] = [
        Route("/", home),
        Route("/report/{file:path}", report),
        Route("/go/{title:path}", go),
    ]
    return app


if __name__ == "__main__":
    startup.quicken()
    is_prefect, port, root = sys.argv[1] == "prefect", int(sys.argv[2]), Path(sys.argv[3])
    inner = prefect_app() if is_prefect else mlflow_app(root)
    gate = Gate(inner, secret(Workspace(root).state), os.environ.pop(KEY_VARIABLE, ""), is_prefect)
    # A log of the requests would hold the links' key.
    uvicorn.run(gate, host=HOST, port=port, access_log=False, proxy_headers=False)
