"""Asking a Prefect server what happened. It learns of tasks and logs a moment late, hence `until`."""

import os
import time
from base64 import b64encode
from dataclasses import dataclass

import requests
from requests.adapters import HTTPAdapter, Retry

from headtohead.report.tracking.addresses import address

# The server answers 503 when a request meets another writer in SQLite, and rolls the request back.
# Prefect's own client then asks again, and so must we.
WHEN_BUSY = Retry(
    total=8, connect=0, read=0, status_forcelist=[503], allowed_methods=None, backoff_factor=0.2
)


def until(condition, seconds=300):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.3)
    return value


@dataclass
class PrefectApi:
    port: int
    password: str

    @property
    def environment(self):
        return os.environ | {
            "PREFECT_API_URL": f"{address(self.port)}/api",
            "PREFECT_API_AUTH_STRING": self.password,
        }

    def api(self, path, body=None, method=None):
        method = method or ("GET" if body is None else "POST")
        signed = {"Authorization": f"Basic {b64encode(self.password.encode()).decode()}"}
        with requests.Session() as session:
            session.mount("http://", HTTPAdapter(max_retries=WHEN_BUSY))
            answer = session.request(method, f"{address(self.port)}/api{path}", json=body, headers=signed)
        answer.raise_for_status()
        return answer.json() if answer.content else None

    def last_run(self):
        return self.api("/flow_runs/filter", {"sort": "START_TIME_DESC", "limit": 1})[0]

    def task_runs(self, run):
        return self.api("/task_runs/filter", {"flow_runs": {"id": {"any_": [run]}}})

    def tasks(self, run, last="track"):
        """Each task's state, once the one named `last` has ended."""

        def states():
            found = self.task_runs(run)
            ended = all(one["end_time"] for one in found) and any(one["name"] == last for one in found)
            return ended and {one["name"]: one["state_name"] for one in found}

        return until(states)

    def artifact(self, run):
        wanted = {"flow_run_id": {"any_": [run]}, "key": {"any_": ["verdicts"]}}
        (found,) = self.api("/artifacts/filter", {"artifacts": wanted})
        return found["data"]
