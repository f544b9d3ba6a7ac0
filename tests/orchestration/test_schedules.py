"""Schedules across a restart of `headtohead ui`, and on a team's Prefect server."""

from datetime import UTC, datetime, timedelta

import pytest
import requests
from prefect_api import until
from served import Served

from headtohead.orchestration.servers import free_port

pytestmark = pytest.mark.trial
COUNTING = "stages:\n  count: {cmd: echo >> count, always_changed: true}\n"


def test_schedules_outlast_a_restart_and_missed_runs_become_one(empty):
    (empty / "dvc.yaml").write_text(COUNTING)
    served = Served(free_port(), empty, free_port())

    def schedules():
        kept = ("schedule", "active", "parameters", "slug")
        return sorted(str([one[key] for key in kept]) for one in served.deployment["schedules"])

    with served:
        # Three runs that fall due while it is down.
        first = datetime.now(UTC) + timedelta(seconds=75)
        rule = f"DTSTART:{first:%Y%m%dT%H%M%SZ}\nRRULE:FREQ=SECONDLY;COUNT=3"
        added = [
            {"schedule": {"rrule": rule}, "parameters": {"parallel": 1}},
            {"schedule": {"cron": "0 3 * * *", "timezone": "Asia/Shanghai"}, "slug": "nightly"},
            {"schedule": {"interval": 3600}, "active": False},
        ]
        served.api(f"/deployments/{served.deployment['id']}/schedules", added)
        served.api(
            f"/deployments/{served.deployment['id']}",
            {"description": "Mine", "concurrency_limit": 2},
            "PATCH",
        )
        before = schedules()
        missed = until(lambda: [run["id"] for run in served.runs() if run["parameters"].get("parallel")])
    until(lambda: datetime.now(UTC) > first + timedelta(seconds=3))
    assert not (empty / "count").exists()
    with served:
        assert (schedules(), served.deployment["paused"]) == (before, False)
        assert served.deployment["description"] == "Mine"
        assert served.deployment["global_concurrency_limit"]["limit"] == 2
        assert sorted(map(served.ended, missed)) == ["Completed", "Merged", "Merged"]
    assert (empty / "count").read_text() == "\n"


def test_a_teams_server_takes_the_place_of_ours(empty, prefect, monkeypatch):
    (empty / "dvc.yaml").write_text(COUNTING)
    monkeypatch.setenv("PREFECT_API_URL", prefect.environment["PREFECT_API_URL"])
    monkeypatch.setenv("PREFECT_API_AUTH_STRING", prefect.password)
    # The port that it is given is the team's, so a server of its own couldn't start.
    with Served(prefect.port, empty, free_port()) as served:
        served.password = prefect.password
        (deployment,) = prefect.api("/deployments/filter", {})
        assert f"Deployments, {deployment['name']}, Run" in requests.get(served.start_page).text
        flow = prefect.api(f"/deployments/{deployment['id']}/create_flow_run", {})["id"]
        assert served.ended(flow) == "Completed"
    assert (empty / "count").exists()
