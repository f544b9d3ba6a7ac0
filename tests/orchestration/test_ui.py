import re
import shutil
import socket
import subprocess
from base64 import b64encode
from datetime import UTC, datetime, timedelta

import psutil
import pytest
import requests
from inprocess import reproduce
from playwright.sync_api import expect
from prefect_api import until
from served import Served
from tickets import save, tickets, workspace_for
from watched import kill_tree

from headtohead.experiment.workspace import Workspace
from headtohead.orchestration.servers import free_port
from headtohead.orchestration.slots import cores
from headtohead.report.tracking.addresses import HOST, address
from headtohead.report.tracking.store import opened, our_runs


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
def served(folded, tmp_path_factory, edit):
    """One `headtohead ui` for the tests below, since it is slow to start. The last one stops it."""
    original = folded(tmp_path_factory.mktemp("ui") / "original")
    reproduce(original, "track")
    # A copy, as from a backup: the runs in its MLflow store were logged by another workspace.
    folder = shutil.copytree(original, original.with_name("我的 work? 100%20"))
    shutil.rmtree(original)
    late = "  late: {dataset: sample-cases, method: linear, seed: 5, needs: data/prepared/sample-cases}\n"
    edit(folder / "params.yaml", "\nruns:\n", f"\nruns:\n{late}")
    with Served(free_port(), folder, free_port()) as served:
        edit(folder / "params.yaml", late, "")
        yield served


def test_it_says_why_a_result_is_left_out_and_what_to_run(served):
    assert "leaves out 1 of 9 runs as missing. It has no result yet. Run `dvc repro`." in served.printed


def test_the_start_page_marks_what_is_made_up_and_saved_links_still_work(served, page):
    page.goto(served.start_page)
    for size in ({"width": 390, "height": 720}, {"width": 1366, "height": 768}):
        page.set_viewport_size(size)
        for name in ("claim hold", "BERT-thre beside BERT-LSTM", "The report", "Prefect"):
            box = page.get_by_role("link", name=name).bounding_box()
            assert box["y"] + box["height"] < size["height"]
    expect(page.get_by_role("link", name="tables", exact=True)).to_have_count(3)
    own = page.locator("section", has_text="This workspace").locator("a").all_text_contents()
    assert len(own) > 5 and all(title.endswith("made-up data") for title in own)

    saved = ("", "all-verdicts", "linear-beside-plain-on-sample-cases", "all-runs-on-sample-cases")
    for path in (*saved, "tables-and-figures-of-case-factors"):
        assert page.request.get(f"{address(served.mlflow)}/go/{path}?key=of-an-earlier-day").ok
    # Any server on this machine is sent the cookie, so it must not be enough to open Prefect.
    assert "key=" not in page.request.get(f"{address(served.mlflow)}/start").text()


def test_prefects_login_box_says_how_to_get_in_and_that_opens_mlflow_too(served, page):
    page.goto(f"http://localhost:{served.port}/runs")
    hint = page.locator("form").evaluate("form => getComputedStyle(form, '::before').content")
    assert "headtohead ui" in hint and ".headtohead/secret" in hint
    report = f"{address(served.mlflow)}/report/"
    for password, status in (("wrong", 401), (served.password, 200)):
        page.locator("input").fill(password)
        with page.expect_response("**/admin/version"):
            page.get_by_role("button", name="Login").click()
        assert page.request.get(report).status == status


def test_it_listens_on_loopback_only_with_telemetry_off(served):
    children = psutil.Process(served.process.pid).children(recursive=True)
    sockets = [one.laddr for child in children for one in child.net_connections() if one.status == "LISTEN"]
    assert {one.ip for one in sockets} == {HOST}
    assert {one.port for one in sockets} >= {served.mlflow, served.port}
    assert served.api("/admin/settings")["server"]["analytics_enabled"] is False
    assert (served.folder / ".headtohead" / "prefect" / "prefect.db").is_file()


def test_a_second_one_points_at_the_first(served):
    assert address(served.port) in refusal(served.folder)


def test_in_a_copy_the_links_still_work_once_mlflow_has_been_opened(served):
    search = f"{address(served.mlflow)}/api/2.0/mlflow/experiments/search"
    assert requests.post(
        search, json={"max_results": 1}, headers={"Authorization": f"Bearer {served.password}"}
    ).ok
    assert "/runs/" in requests.get(served.link("Linear beside Plain")).url


def test_in_a_browser_a_stale_report_is_marked(served, page, edit):
    page.goto(served.link("The report"))
    assert page.get_by_role("alert").count() == 0
    assert page.title().endswith("(made-up data)")
    edit(served.folder / "params.yaml", "split_seed: 0", "split_seed: 1")
    page.reload()
    edit(served.folder / "params.yaml", "split_seed: 1", "split_seed: 0")
    assert "out of date. params.yaml has changed" in page.get_by_role("alert").inner_text()


def test_only_the_owner_gets_in(served):
    basic = f"Basic {b64encode(served.password.encode()).decode()}"
    for url, right in {
        f"{address(served.port)}/api/flows/filter": basic,
        f"{address(served.mlflow)}/api/2.0/mlflow/experiments/search": f"Bearer {served.password}",
    }.items():

        def status(url=url, **headers):
            return requests.post(
                url, json={"max_results": 1} if "mlflow" in url else {}, headers=headers
            ).status_code

        assert status(Authorization=right) == 200
        assert [
            status(),
            status(Authorization=right[:-4]),
            status(f"{url}?key=é"),
            status(f"{url}?key="),
        ] == [401] * 4
        for foreign in ({"Host": "example.invalid"}, {"Origin": "null"}, {"Origin": address(1)}):
            assert status(Authorization=right, **foreign) == 403
    assert requests.get(f"{address(served.mlflow)}/report/").status_code == 401


def test_the_secret_is_in_one_private_file(served):
    file, key = served.folder / ".headtohead" / "secret", served.link("Prefect").partition("key=")[2]
    assert requests.get(served.link("The report")).ok
    assert file.stat().st_mode & 0o777 == 0o600
    assert served.password not in served.printed + str(served.api("/admin/settings"))
    for text, holders in ((served.password, [str(file)]), (key, [])):
        found = subprocess.run(["grep", "-rlF", text, served.folder], capture_output=True, text=True)
        assert found.stdout.splitlines() == holders
    subprocess.run(["git", "check-ignore", "-q", file], cwd=served.folder, check=True)


SOCKET = """([url, token]) => new Promise(done => {
    const socket = new WebSocket(url, "prefect");
    socket.onopen = () => socket.send(JSON.stringify({type: "auth", token}));
    socket.onmessage = message => done(JSON.parse(message.data).type);
    socket.onclose = () => done("closed");
    setTimeout(() => done("no answer"), 60000);
})"""


def test_in_a_browser_the_links_sign_in_and_another_sites_page_is_refused(served, page):
    assert page.goto(address(served.mlflow)).status == 401
    page.goto(served.link("Prefect"))
    page.get_by_role("link", name="Deployments").first.click()
    page.get_by_role("link", name="workspace").first.wait_for()
    events = f"ws://{HOST}:{served.port}/api/events/in"
    assert page.evaluate(SOCKET, [events, served.password]) == "auth_success"
    assert page.evaluate(SOCKET, [events, "wrong"]) == "closed"

    # Signed in to both, as Prefect's artifact needs. To Prefect, this page is another site's.
    assert page.goto(f"{address(served.mlflow)}/health").ok
    assert page.evaluate(SOCKET, [events, served.password]) == "closed"
    page.goto(f"{address(served.port)}/api/health")
    create = f"{address(served.mlflow)}/api/2.0/mlflow/experiments/create"
    with page.expect_response(create) as answer:
        page.evaluate("url => fetch(url, {method: 'POST', mode: 'no-cors', credentials: 'include'})", create)
    assert answer.value.status == 403


def test_in_a_browser_the_links_land_on_our_runs(served, page):
    page.set_viewport_size({"width": 1366, "height": 768})
    page.goto(served.link("All verdicts"))
    page.get_by_role("columnheader", name="role").first.wait_for(state="attached")
    page.goto(served.link("Linear beside Plain"))
    verdict = re.compile(r"\w: Plain [\d.]+ against Linear [\d.]+ on .* interval [-+][\d.]+ to [-+][\d.]+")
    for size in ({"width": 390, "height": 720}, {"width": 1366, "height": 768}):
        page.set_viewport_size(size)
        box = page.get_by_role("heading", name=verdict).bounding_box()
        assert box["y"] + box["height"] < size["height"] and box["width"] > 200
        expect(page.get_by_role("columnheader", name="Macro F1")).to_be_in_viewport(ratio=1)
        last_score = page.get_by_role("row", name=re.compile("^sample-cases Plain")).get_by_role("cell").last
        expect(last_score).to_be_in_viewport(ratio=0.9)
    assert "key=" not in page.url
    with page.expect_popup() as popup:
        page.get_by_text("side by side").click()
    popup.value.get_by_text("Comparing 2 Runs").wait_for(timeout=90_000)


def test_in_a_browser_a_flow_runs_folds_side_by_side_and_the_printed_links_follow(served, page, edit):
    def runs():
        return requests.get(served.link("Linear beside Plain")).url

    before = runs()
    edit(served.folder / "methods.yaml", "{model: linear}}", "{model: linear, characters: true}}")
    flow = served.start_flow(parameters={"parallel": 2})
    assert served.ended(flow) == "Completed"
    assert served.tasks(flow)["train@sample-cases-plain-s4"] == "Completed"
    folds = [one for one in served.task_runs(flow) if one["name"].startswith("train@")]
    assert cores() < 2 or any(
        one["start_time"] < other["start_time"] < one["end_time"] for one in folds for other in folds
    )
    assert "/runs/" in runs() and runs() != before
    assert (
        requests.get(served.link("The report")).content == (served.folder / "reports/index.html").read_bytes()
    )
    outside = requests.get(served.link("The report").replace("/report/", "/report/..%2Fparams.yaml"))
    assert outside.status_code == 404

    page.goto(served.link("Prefect"))
    page.get_by_role("link", name="Runs", exact=True).click()
    page.get_by_role("link", name=served.api(f"/flow_runs/{flow}")["name"]).first.click()
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("verdicts", exact=True).first.click()
    page.get_by_role("heading", name="The results were renewed").wait_for()
    page.get_by_role("row", name=re.compile(r"Plain 4 \d")).wait_for()
    page.goto(page.get_by_role("link", name="The report").get_attribute("href"))
    page.get_by_text("Made-up").first.wait_for()
    with page.expect_download() as download:
        page.locator("a[href$='.csv'], a[download]").first.dispatch_event("click")
    assert download.value.path().stat().st_size


@pytest.mark.trial
def test_the_start_page_loads_the_stored_runs_on_the_first_visit(served, page):
    page.set_default_timeout(300_000)
    page.goto(served.start_page)
    page.get_by_role("link", name="claim hold").click(no_wait_after=True)
    page.get_by_text("at this size").first.wait_for()
    page.goto(served.start_page)
    page.get_by_role("link", name="BERT-thre beside BERT-LSTM, in MLflow").click()
    page.get_by_role("heading", name=re.compile(r"labor\+divorce\+loan.*precomputed")).wait_for()
    last_score = page.get_by_role("row", name=re.compile("^loan BERT-LSTM")).get_by_role("cell").last
    for size in ({"width": 390, "height": 720}, {"width": 1366, "height": 768}):
        page.set_viewport_size(size)
        expect(last_score).to_be_in_viewport(ratio=0.9)


@pytest.mark.trial
def test_a_schedule_added_in_a_browser_runs_the_flow(served, page):
    assert served.ended(served.start_flow()) == "Completed"  # The fixture's runs were made without DVC.
    earlier = {run["id"] for run in served.runs()}
    page.goto(served.link("Prefect"))
    page.get_by_role("link", name="Deployments").click()
    page.get_by_role("link", name="workspace").first.click()
    page.get_by_role("button", name="Schedule").first.click()
    page.get_by_role("textbox", name="Value").fill("1")  # Minutes.
    page.get_by_role("button", name="Save").click()
    flow = until(lambda: {run["id"] for run in served.runs() if run["start_time"]} - earlier).pop()
    deployment = served.deployment
    served.api(
        f"/deployments/{deployment['id']}/schedules/{deployment['schedules'][0]['id']}", method="DELETE"
    )
    assert served.ended(flow) == "Completed"
    tasks = served.tasks(flow)
    ran = {name for name, state in tasks.items() if state != "Unchanged"}
    assert ran == {"check", "download@sample-cases", "encoders", "plan", "track"}
    link = f"{address(served.mlflow)}/start"
    assert served.artifact(flow).startswith("### Nothing changed")
    until(
        lambda: any(link in log["message"] for log in served.api("/logs/filter", {"sort": "TIMESTAMP_DESC"}))
    )


def test_a_scheduled_run_whose_file_has_moved_fails_and_leaves_the_last_good_runs(served, tmp_path):
    folder = workspace_for(file := save(tmp_path / "tickets.csv", tickets(60)))
    reproduce(folder, "track")
    good = runs_in_mlflow(folder)
    file.rename(tmp_path / "moved.csv")

    in_a_moment = {"scheduled_time": (datetime.now(UTC) + timedelta(seconds=2)).isoformat()}
    flow = served.start_flow(
        parameters={"workspace": str(folder)}, state={"type": "SCHEDULED", "state_details": in_a_moment}
    )
    assert served.ended(flow) == "Failed"
    artifact = served.artifact(flow).replace("\\", "")
    assert artifact.startswith("### Failed; v1 is still in place\n") and "tickets.csv" in artifact
    assert runs_in_mlflow(folder) == good and len(good) == 2


def runs_in_mlflow(folder):
    with opened(Workspace(folder)) as store:
        return {run.info.run_id for run in our_runs(store)}


def test_cancelling_lets_the_stage_save_and_ends_it(served, slow_stage, alive):
    started = slow_stage(served.folder)
    flow = served.start_flow()
    children = started()
    served.api(f"/flow_runs/{flow}/set_state", {"state": {"type": "CANCELLING"}})
    until(lambda: not alive(children))
    assert (served.folder / "saved").exists()
    until(lambda: served.api(f"/flow_runs/{flow}")["state_type"] == "CANCELLED")


def test_a_run_that_was_killed_with_the_servers_has_crashed_after_a_restart(served, slow_stage):
    started = slow_stage(served.folder)
    flow = served.start_flow()
    started()
    until(lambda: [one for one in served.task_runs(flow) if one["state_type"] == "RUNNING"])
    kill_tree(served.process.pid)
    served.process.communicate()
    served.start()
    assert served.api(f"/flow_runs/{flow}")["state_type"] == "CRASHED"
    assert {one["state_type"] for one in served.task_runs(flow)} == {"CRASHED"}


def test_sigterm_ends_the_servers_and_a_running_stage(served, slow_stage, alive):
    started = slow_stage(served.folder)
    served.start_flow()
    children = started() + psutil.Process(served.process.pid).children(recursive=True)
    served.process.terminate()
    assert served.process.wait(timeout=120) == 0
    assert not alive(children)
    assert (served.folder / "saved").exists()
