"""`python -m headtohead.orchestration.webapp mlflow|prefect PORT ROOT`: a server for a workspace's owner.

Prefect checks the secret itself. MLflow's own login needs a database of users, so `Gate` does it there.
"""

import base64
import hmac
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from headtohead import startup
from headtohead.experiment.workspace import Workspace
from headtohead.files import write_text
from headtohead.report.tracking.addresses import HOST, KEY_VARIABLE, UNCACHED, secret

COOKIE_SECONDS = 90 * 24 * 3600

NO_ASSISTANT = (
    "<script>localStorage.setItem('mlflow.assistant.fab.autoOpenedOnFirstLoad_v1', 'true')</script>"
)
"""MLflow would open its assistant unasked."""
STYLE = Path(__file__).with_name("mlflow.css")

LOGIN_HINT = (
    "<style>form:has(input[placeholder='admin:pass'])::before { font-size: 14px; content: "
    "'Open the address that “headtohead ui” printed, and choose Prefect there. "
    "Or paste the text of your workspace’s file .headtohead/secret here.' }"
    "input[placeholder='admin:pass']::placeholder { color: transparent !important }</style>"
)
"""Prefect's login box would ask for a user and a password, and has no setting for other words."""


@dataclass
class Gate:
    """Refuses other sites' pages, and signs in a browser that has the key or Prefect's password."""

    app: ASGIApp
    secret: str
    key: str
    """Stands for the secret in the printed address, and ends with the `headtohead ui` that printed it."""
    is_prefect: bool

    def __post_init__(self) -> None:
        # Browsers send a cookie to every port of a host, so it is no password for Prefect.
        proof = hmac.new(self.secret.encode(), b"cookie", "sha256").hexdigest()
        self._cookie, self._proof = f"headtohead-{proof[:8]}", proof[8:]
        self._password = base64.b64encode(self.secret.encode()).decode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        answer = self._answer(request)
        if scope["type"] == "websocket":
            return await (self.app if answer is None else WebSocketClose())(scope, receive, send)
        if self._earns_cookie(request):
            send = self._with_cookie(send)
        await (self.app if answer is None else answer)(scope, receive, send)

    def _answer(self, request: HTTPConnection) -> Response | None:
        """Return a refusal or a page that signs the browser in, or None to let the request through."""
        if _is_foreign(request):
            return PlainTextResponse(f"This server answers only its own pages, at {HOST}.", 403)
        if self.is_prefect:
            return self._before_prefect(request)
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self._has_key(request) or self._has_cookie(request) or _same(token, self.secret):
            return None
        return PlainTextResponse(
            "To sign in, open the address that the running `headtohead ui` printed. "
            "A program sets MLFLOW_TRACKING_TOKEN to the text of .headtohead/secret.",
            401,
        )

    def _before_prefect(self, request: HTTPConnection) -> Response | None:
        if request.url.hostname != HOST and request.headers.get("sec-fetch-dest") == "document":
            # A cookie for `localhost` would not open the artifact's links, which name the other host.
            return RedirectResponse(request.url.replace(hostname=HOST), headers=UNCACHED)
        if self._has_key(request):
            # What Prefect's own form does with a password.
            script = f"localStorage.setItem('prefect-password', '{self._password}'); location.search = ''"
            return HTMLResponse(f"<script>{script}</script>", headers=UNCACHED)
        return None

    def _has_key(self, request: HTTPConnection) -> bool:
        return bool(self.key) and _same(request.query_params.get("key"), self.key)

    def _has_cookie(self, request: HTTPConnection) -> bool:
        return _same(request.cookies.get(self._cookie), self._proof)

    def _earns_cookie(self, request: HTTPConnection) -> bool:
        if _is_foreign(request):
            return False
        has_password = _same(request.headers.get("authorization"), f"Basic {self._password}")
        return self._has_key(request) or (has_password and not self._has_cookie(request))

    def _with_cookie(self, send: Send) -> Send:
        cookie = f"{self._cookie}={self._proof}; Max-Age={COOKIE_SECONDS}; Path=/; HttpOnly; SameSite=lax"

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("set-cookie", cookie)
            await send(message)

        return sending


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

    app = create_app(final=True)
    # Prefect has just copied its pages into the workspace, and serves that copy.
    for page in Path(os.environ["PREFECT_SERVER_UI_STATIC_DIRECTORY"]).glob("*/index.html"):
        own, end, _ = page.read_text(encoding="utf-8").partition("</html>")
        write_text(page, own + end + LOGIN_HINT)
    return app


def mlflow_app(root: Path) -> ASGIApp:
    """Return MLflow's app, with our own pages beside its own."""
    from mlflow import server
    from mlflow.server import constants

    from headtohead.orchestration.pages import Pages
    from headtohead.report.tracking.store import tracking_uri

    pages = Pages(Workspace(root))
    # As `mlflow server` tells its workers. It has no option to wrap their app.
    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = tracking_uri(Workspace(root))
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = "mlflow-artifacts:/"
    os.environ[constants.ARTIFACTS_DESTINATION_ENV_VAR] = "mlartifacts"
    os.environ[constants.SERVE_ARTIFACTS_ENV_VAR] = "true"
    from mlflow.server.fastapi_app import app

    def home(request: Request) -> Response:
        page = Path(server.app.static_folder or "", "index.html").read_text(encoding="utf-8")
        ours = f"{NO_ASSISTANT}<style>{STYLE.read_text(encoding='utf-8')}</style>"
        return HTMLResponse(page.replace("</head>", f"{ours}</head>"))

    app.router.routes[:0] = [Route("/", home), *pages.routes]
    return app


if __name__ == "__main__":
    startup.quicken()
    is_prefect, port, root = sys.argv[1] == "prefect", int(sys.argv[2]), Path(sys.argv[3])
    inner = prefect_app() if is_prefect else mlflow_app(root)
    gate = Gate(inner, secret(Workspace(root).state), os.environ.pop(KEY_VARIABLE, ""), is_prefect)
    # A log of the requests would hold the links' key.
    uvicorn.run(gate, host=HOST, port=port, access_log=False, proxy_headers=False)
