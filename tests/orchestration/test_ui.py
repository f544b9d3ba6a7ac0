import re
import shutil
import socket
import subprocess

import psutil
import pytest
from prefect_api import until
from served import Served

from headtohead.orchestration.addresses import HOST, address
from headtohead.orchestration.servers import free_port


def refusal(*words):
    done = subprocess.run(["headtohead", "ui", *map(str, words)], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


def test_a_folder_that_is_no_workspace_is_explained(tmp_path):
    assert "is not a workspace" in refusal(tmp_path)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("busy", "free"), [("--mlflow-port", "--prefect-port"), ("--prefect-port", "--mlflow-port")]
)
def test_a_busy_port_is_explained(empty, busy, free):
    with socket.create_server((HOST, 0)) as taken:
        port = taken.getsockname()[1]
        message = refusal(empty, busy, port, free, free_port())
    assert f"Port {port}" in message
    assert busy in message


@pytest.fixture(scope="module")
def served(finished, tmp_path_factory):
    """One `headtohead ui` for the tests below, since it is slow to start. The last one stops it."""
    folder = shutil.copytree(finished, tmp_path_factory.mktemp("ui") / "我的 work? 100%20", symlinks=True)
    (folder / "mlflow.db").unlink()  # It syncs as it starts.
    with Served(free_port(), folder, free_port()) as served:
        yield served


def test_it_listens_on_loopback_only_with_telemetry_off(served):
    assert f"MLflow:  {address(served.mlflow)}\nPrefect: {address(served.port)}\n" in served.printed
    children = psutil.Process(served.process.pid).children(recursive=True)
    sockets = [one.laddr for child in children for one in child.net_connections() if one.status == "LISTEN"]
    assert {one.ip for one in sockets} == {HOST}
    assert {one.port for one in sockets} >= {served.mlflow, served.port}
    assert served.api("/admin/settings")["server"]["analytics_enabled"] is False
    assert (served.folder / ".headtohead" / "prefect" / "prefect.db").is_file()


def test_a_second_one_points_at_the_first(served):
    assert address(served.port) in refusal(served.folder)


def test_in_a_browser_the_comparison_opens(served, page):
    page.goto(re.search(r"All runs on sample-cases:\s+(\S+)", served.printed)[1])
    page.get_by_role("columnheader", name="verdict").first.wait_for(state="attached")
    page.goto(re.search(r"BERT-thre beside BERT-LSTM.*\s+(\S+)", served.printed)[1])
    page.get_by_text("Comparing 2 Runs").wait_for()
    for text in ("BERT-thre (made-up data)", "BERT-LSTM (made-up data)", "micro_f1"):
        page.get_by_text(text, exact=True).first.wait_for()


@pytest.mark.trial
def test_a_schedule_added_in_a_browser_runs_the_flow(served, page):
    page.goto(address(served.port))
    page.get_by_role("link", name="Deployments").click()
    page.get_by_role("link", name="workspace").first.click()
    page.get_by_role("button", name="Schedule").first.click()
    page.get_by_role("textbox", name="Value").fill("1")  # Minutes.
    page.get_by_role("button", name="Save").click()
    flow = until(lambda: [run["id"] for run in served.runs() if run["start_time"]])[0]
    deployment = served.deployment
    served.api(
        f"/deployments/{deployment['id']}/schedules/{deployment['schedules'][0]['id']}", method="DELETE"
    )
    assert served.ended(flow) == "Completed"
    tasks = served.tasks(flow)
    ran = {name for name, state in tasks.items() if state != "Unchanged"}
    assert ran == {"check", "download@sample-cases", "encoders", "plan", "track"}
    assert tasks["train@sample-cases-bert-lstm-s2"] == "Unchanged"
    link = f"{address(served.mlflow)}/#/compare-runs"
    until(lambda: any(link in log["message"] for log in served.api("/logs/filter", {})))

    page.goto(address(served.port))
    page.get_by_role("link", name="Runs", exact=True).click()
    page.get_by_role("link", name=served.api(f"/flow_runs/{flow}")["name"]).first.click()
    page.get_by_text("Completed", exact=True).first.wait_for()
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("verdicts", exact=True).first.click()
    page.get_by_role("row", name=re.compile("sample-cases BERT-LSTM BERT-thre average")).wait_for()
    page.goto(page.get_by_role("link", name="The report").get_attribute("href"))
    page.frame_locator("iframe").get_by_text("Made-up").first.wait_for()


def test_cancelling_lets_the_stage_save_and_ends_it(served, slow_stage, alive):
    started = slow_stage(served.folder)
    flow = served.start_flow()
    children = started()
    served.api(f"/flow_runs/{flow}/set_state", {"state": {"type": "CANCELLING"}})
    until(lambda: not alive(children))
    assert (served.folder / "saved").exists()
    until(lambda: served.api(f"/flow_runs/{flow}")["state_type"] == "CANCELLED")


def test_sigterm_ends_the_servers_and_a_running_stage(served, slow_stage, alive):
    started = slow_stage(served.folder)
    served.start_flow()
    children = started() + psutil.Process(served.process.pid).children(recursive=True)
    served.process.terminate()
    assert served.process.wait(timeout=120) == 0
    assert not alive(children)
    assert (served.folder / "saved").exists()
