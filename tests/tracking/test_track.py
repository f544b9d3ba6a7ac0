import csv
import json
import shutil
import subprocess
import sys
from collections import Counter
from statistics import fmean

import pytest
from mlflow import MlflowClient
from mlflow.entities import ViewType

from headtohead.errors import HeadToHeadError, UserError
from headtohead.experiment.workspace import Workspace
from headtohead.orchestration.servers import free_port, mlflow_server
from headtohead.pipeline.evaluate import evaluate
from headtohead.pipeline.thresholds import write_decision
from headtohead.pipeline.track import track
from headtohead.report.origins import MADE_UP
from headtohead.report.tracking import entries
from headtohead.report.tracking.addresses import address, secret
from headtohead.report.tracking.store import tracking_uri

THRE = ["sample-cases-bert-thre-s1", "sample-cases-bert-thre-s2"]
LSTM = ["sample-cases-bert-lstm-s1", "sample-cases-bert-lstm-s2"]
EVERYTHING = {*THRE, *LSTM, "sample-cases-linear-s1", "bert-thre", "bert-lstm", "linear"}


def client_of(folder):
    return MlflowClient(tracking_uri(Workspace(folder)))


def stored(folder, view=ViewType.ALL):
    client = client_of(folder)
    return client.search_runs([client.get_experiment_by_name("sample-cases").experiment_id], "", view)


def current(folder):
    """Seeds by their run's name, and summaries by their method's."""
    runs = stored(folder, ViewType.ACTIVE_ONLY)
    named = {run.data.tags.get("run") or run.data.params["method"]: run for run in runs}
    assert len(named) == len(runs)
    assert {run.info.status for run in runs} <= {"FINISHED"}
    return named


def ids(folder):
    return {name: run.info.run_id for name, run in current(folder).items()}


def result_of(folder, run):
    return json.loads((folder / "results" / run / "result.json").read_text(encoding="utf-8"))


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as rows:
        return list(csv.DictReader(rows))


def score_again(folder, runs):
    for run in runs:
        write_decision(Workspace(folder), run)
        evaluate(Workspace(folder), run)


def test_a_seed_holds_its_scores_curves_and_origin(finished):
    assert current(finished).keys() == EVERYTHING
    run, result = current(finished)[LSTM[1]], result_of(finished, LSTM[1])
    trained, (metrics, params, tags) = result["trained"], (run.data.metrics, run.data.params, run.data.tags)
    assert result["scores"].items() <= metrics.items()
    per_label = {key.split("/")[1].split()[0]: f1 for key, f1 in metrics.items() if "per_label_f1/" in key}
    assert per_label == {code: score["f1"] for code, score in result["per_label"].items()}
    for name, key in (("train/loss", "losses"), ("train/dev_score", "dev_scores")):
        history = client_of(finished).get_metric_history(run.info.run_id, name)
        assert sorted((one.step, one.value) for one in history) == list(enumerate(trained["record"][key], 1))
    assert (params["seed"], params["train.fusion"], params["decide"]) == ("2", "3Lattv", "generated, beam 1")
    assert params["data.digest"] == trained["plan"]["data"]
    assert params["encoder.revision"] == trained["encoder_revision"]
    assert (params["code.version"], params["code.digest"]) == (trained["version"], trained["plan"]["code"])
    assert (tags["fingerprint"], tags["headtohead.format"]) == (result["fingerprint"], "1")


def test_a_summary_holds_its_seeds_and_agrees_with_the_report(finished):
    runs = current(finished)
    summary = runs["bert-lstm"]
    assert {runs[name].data.tags["mlflow.parentRunId"] for name in LSTM} == {summary.info.run_id}
    metrics = summary.data.metrics
    mean = fmean(result_of(finished, name)["scores"]["average"] for name in LSTM)
    assert metrics["stats/average/low"] < metrics["average"] == pytest.approx(mean)
    assert metrics["stats/average/high"] > mean
    verdicts = table(finished / "reports" / "verdicts.csv")
    assert len(verdicts) == 3
    for row in verdicts:
        data, versus = runs[row["candidate"]].data, f"versus/{row['baseline']}"
        assert data.tags[versus] == row["verdict"]
        for column in ("difference", "low", "high"):
            assert data.metrics[f"{versus}/{column}"] == pytest.approx(float(row[column]), abs=0.005)
    assert summary.data.tags["verdict"] == summary.data.tags["versus/bert-thre"]


def test_made_up_scores_are_marked(finished):
    for run in current(finished).values():
        assert run.info.run_name.startswith("(made-up data) ")
        assert MADE_UP in run.data.tags["mlflow.note.content"]
    client = client_of(finished)
    tables = client.search_runs([client.get_experiment_by_name("tables/case-factors").experiment_id])
    assert [run.info.run_name.startswith("(made-up data) Table") for run in tables] == [True] * 4
    assert all(name.startswith("made-up/") for run in tables for name in run.data.metrics)


def test_a_second_sync_adds_nothing_and_prints_the_results(workspace):
    count = len(stored(workspace))
    code = "import sys; from headtohead import stages; stages.track(); assert 'torch' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code], cwd=workspace, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "MLflow runs: up to date.\n")
    assert len(stored(workspace)) == count
    mean = fmean(result_of(workspace, name)["scores"]["average"] for name in LSTM)
    assert f"{mean:.2f} ±" in next(
        line for line in done.stdout.splitlines() if line.startswith("  BERT-LSTM")
    )
    for text in (MADE_UP, "points of average", str(workspace / "reports" / "index.html"), "headtohead ui"):
        assert done.stdout.count(text) == 1
    assert "The report has 2 exploratory verdicts." in done.stdout


def test_an_edit_supersedes_and_undoing_it_restores(workspace, edit, capsys):
    first = ids(workspace)
    edit(workspace / "methods.yaml", "window: 10", "window: 40")
    track(Workspace(workspace))
    assert current(workspace).keys() == EVERYTHING - {*THRE, "bert-thre"}
    assert "verdict" not in current(workspace)["bert-lstm"].data.tags
    printed = capsys.readouterr().out
    assert printed.count("have changed") == 1
    assert "beside" not in printed

    score_again(workspace, THRE)
    track(Workspace(workspace))
    second = ids(workspace)
    # The summary of bert-lstm changes too, unless its verdict against bert-thre stays the same.
    assert {name for name in EVERYTHING - {"bert-lstm"} if second[name] != first[name]} == {
        *THRE,
        "bert-thre",
    }
    assert current(workspace)[LSTM[0]].data.tags["mlflow.parentRunId"] == second["bert-lstm"]
    assert client_of(workspace).get_run(first[THRE[0]]).data.tags["superseded"] == "true"

    edit(workspace / "methods.yaml", "window: 40", "window: 10")
    score_again(workspace, THRE)
    track(Workspace(workspace))
    assert ids(workspace) == first
    assert not any("superseded" in run.data.tags for run in current(workspace).values())
    assert current(workspace)[LSTM[0]].data.tags["mlflow.parentRunId"] == first["bert-lstm"]


def test_a_method_edited_while_it_is_decided_is_not_taken_for_used(workspace, edit):
    started = Workspace(workspace)
    assert THRE[0] in started.experiment.params.runs
    edit(workspace / "methods.yaml", "window: 10", "window: 40")
    with pytest.raises(UserError, match="was edited while"):
        write_decision(started, THRE[0])


def test_a_dropped_run_is_not_current(workspace, edit):
    edit(workspace / "params.yaml", f"  {LSTM[1]}:", f"  # {LSTM[1]}:")
    track(Workspace(workspace))
    runs = current(workspace)
    assert runs.keys() == EVERYTHING - {LSTM[1]}
    assert runs["bert-lstm"].data.metrics["average"] == pytest.approx(runs[LSTM[0]].data.metrics["average"])
    assert runs["bert-lstm"].data.tags["verdict"] == "unclear"


def test_with_no_run_done_it_gives_the_reason_once_and_fails(workspace, edit, capsys):
    edit(workspace / "params.yaml", "split_seed: 0", "split_seed: 1")
    with pytest.raises(UserError, match="No run is done"):
        track(Workspace(workspace))
    assert capsys.readouterr().out.count("was prepared with other settings") == 1
    assert not current(workspace)


class Killed(BaseException):
    pass


def test_a_sync_that_dies_after_every_write_still_gets_there(workspace, edit, monkeypatch):
    edit(workspace / "methods.yaml", "window: 10", "window: 40")
    score_again(workspace, THRE)
    died = set()

    def die_once_after(name):
        write = getattr(MlflowClient, name)

        def dying(self, first, *more, **options):
            answer = write(self, first, *more, **options)
            if (name, first) not in died:
                died.add((name, first))
                raise Killed
            return answer

        monkeypatch.setattr(MlflowClient, name, dying)

    writes = {"create_run", "log_batch", "set_terminated", "delete_run"}
    for name in writes:
        die_once_after(name)
    for _ in range(50):
        try:
            track(Workspace(workspace))
            break
        except Killed:
            pass
    assert {name for name, _ in died} == writes
    assert current(workspace).keys() == EVERYTHING
    runs = stored(workspace)
    assert len({run.data.tags["headtohead.key"] for run in runs}) == len(runs)
    losses = client_of(workspace).get_metric_history(ids(workspace)[THRE[0]], "train/loss")
    assert len(losses) == len(result_of(workspace, THRE[0])["trained"]["record"]["losses"])


def test_a_half_written_run_that_is_no_longer_wanted_is_ended(workspace, edit):
    half = ids(workspace)[LSTM[1]]
    client_of(workspace).update_run(half, status="RUNNING")
    edit(workspace / "params.yaml", f"  {LSTM[1]}:", f"  # {LSTM[1]}:")
    track(Workspace(workspace))
    info = client_of(workspace).get_run(half).info
    assert (info.status, info.lifecycle_stage) == ("KILLED", "deleted")


@pytest.mark.trial
def test_two_first_syncs_at_once_in_an_awkward_folder(workspace):
    folder = workspace.rename(workspace.with_name("我的 work?mode=ro 100%20"))
    (folder / "mlflow.db").unlink()
    syncs = [subprocess.Popen([sys.executable, "stages/track.py"], cwd=folder) for _ in range(2)]
    assert [sync.wait() for sync in syncs] == [0, 0]
    assert (folder / "mlflow.db").is_file()
    assert list(folder.parent.iterdir()) == [folder]
    assert current(folder).keys() == EVERYTHING
    assert len(stored(folder)) == len(EVERYTHING)


@pytest.mark.trial
@pytest.mark.parametrize("workspaces", [1, 4])
def test_four_writers_to_a_new_store_lose_no_metric(finished, tmp_path, monkeypatch, workspaces):
    def metrics(folder):
        client = client_of(folder)
        return Counter(
            (run.info.run_name, run.info.status, name, point.step, point.value)
            for run in stored(folder, ViewType.ACTIVE_ONLY)
            for name in run.data.metrics
            for point in client.get_metric_history(run.info.run_id, name)
        )

    expected = metrics(finished)
    folders = [shutil.copytree(finished, tmp_path / str(n), symlinks=True) for n in range(workspaces)]
    (folders[0] / "mlflow.db").unlink()
    if workspaces > 1:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/team.db")
        monkeypatch.chdir(tmp_path)
    syncs = [subprocess.Popen([sys.executable, "stages/track.py"], cwd=one) for one in (folders * 4)[:4]]
    assert [sync.wait() for sync in syncs] == [0] * 4
    assert metrics(folders[0]) == {point: count * workspaces for point, count in expected.items()}


def test_what_the_user_changed_in_mlflow_survives_a_sync(workspace, edit):
    client, first = client_of(workspace), current(workspace)["bert-thre"]
    note = first.data.tags["mlflow.note.content"]
    client.set_tag(first.info.run_id, "owner", "support team")
    client.set_tag(first.info.run_id, "mlflow.note.content", f"{note}\n\nAsk before shipping.")
    client.rename_experiment(first.info.experiment_id, "mine")
    edit(workspace / "methods.yaml", "window: 10", "window: 40")
    track(Workspace(workspace))
    assert client.get_run(first.info.run_id).info.run_name.startswith("Superseded: ")
    score_again(workspace, THRE)
    track(Workspace(workspace))
    assert client.get_experiment_by_name("sample-cases") is None
    (second,) = client.search_runs([first.info.experiment_id], "tags.owner = 'support team'")
    assert second.data.params["decide"] != first.data.params["decide"]
    assert second.data.tags["mlflow.note.content"].count("BERT-thre scores") == 1
    assert second.data.tags["mlflow.note.content"].endswith("Ask before shipping.")


@pytest.mark.trial
def test_a_copy_and_its_original_share_a_server_in_peace(workspace, tmp_path, edit, monkeypatch, capsys):
    copy = shutil.copytree(workspace, tmp_path / "copy", symlinks=True)
    team, port = Workspace(tmp_path / "team"), free_port()
    team.root.mkdir()
    shutil.copy(workspace / "mlflow.db", team.root)
    with mlflow_server(team, port) as server:
        server.wait()
        monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", secret(team.state))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address(port))

        def active():
            return {run.info.run_id for run in stored(workspace, ViewType.ACTIVE_ONLY)}

        strangers = active()
        track(Workspace(workspace))
        assert (
            f"BERT-LSTM, on sample-cases (made-up data):\n  {address(port)}/#/experiments/"
            in capsys.readouterr().out
        )
        before = active()
        assert len(before - strangers) == len(EVERYTHING)
        edit(copy / "methods.yaml", "window: 10", "window: 40")
        track(Workspace(copy))
        assert active() > before > strangers
        both = active()
        track(Workspace(workspace.rename(tmp_path / "moved")))
        assert active() == both


def test_a_server_that_is_down_hides_no_result(workspace, monkeypatch, capsys):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address(free_port()).replace("//", "//me:secret@"))
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with pytest.raises(HeadToHeadError, match="Check MLFLOW_TRACKING_URI") as raised:
        track(Workspace(workspace))
    assert "secret" not in str(raised.value)
    assert "BERT-LSTM" in capsys.readouterr().out


def test_a_damaged_store_is_explained(workspace):
    (workspace / "mlflow.db").write_text("not a database" * 100)
    with pytest.raises(HeadToHeadError, match=r"(?s)mlflow\.db can't be used.*delete it"):
        track(Workspace(workspace))


def test_a_newer_format_is_left_alone(workspace):
    client_of(workspace).set_tag(ids(workspace)["linear"], "headtohead.format", "2")
    with pytest.raises(UserError, match="Upgrade headtohead"):
        track(Workspace(workspace))


def test_a_long_loss_curve_is_stored_as_means(workspace, monkeypatch):
    monkeypatch.setattr(entries, "CURVE_POINTS", 5)
    track(Workspace(workspace))
    losses = result_of(workspace, THRE[0])["trained"]["record"]["losses"]
    history = client_of(workspace).get_metric_history(ids(workspace)[THRE[0]], "train/loss")
    first, *_, last = sorted(history, key=lambda point: point.step)
    assert (len(history), last.step) == (5, len(losses))
    assert first.value == pytest.approx(fmean(losses[: first.step]))
