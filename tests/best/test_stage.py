import json
import re
import shutil
from contextlib import chdir

import pytest
from inprocess import reproduce
from tickets import questions, save, tickets, workspace_for
from typer.testing import CliRunner

import headtohead
from headtohead import stages
from headtohead.cli.main import app
from headtohead.errors import UserError
from headtohead.experiment.best import require_released
from headtohead.experiment.scaffold.create import add, init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_jsonl, write_json
from headtohead.pipeline.best import stage
from headtohead.pipeline.track import track
from headtohead.scoring.tasks import get_task

OTHERS = """methods:
  searched:
    train: {model: shared, method: linear}
    decide: {rule: search}
  timid:
    train: {model: linear, c: [1], class_weights: [none]}
    decide: {rule: fixed, threshold: 0.7}
"""


def best_of(folder, last="best"):
    reproduce(folder, last)
    return json.loads((folder / "reports/best.json").read_bytes())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def file(tmp_path):
    return save(tmp_path / "tickets.csv", tickets(150, noise=0.8))


@pytest.fixture
def three_methods(tmp_path, edit):
    folder = workspace_for(save(tmp_path / "tickets.csv", tickets(200, several=True, noise=0.4)))
    edit(folder / "methods.yaml", "\nmethods:\n", f"\n{OTHERS}")
    add(folder, Request(methods=["searched", "timid"]))
    return folder


def test_the_pick_goes_by_a_dev_score_that_the_search_has_not_flattered(three_methods):
    results = reproduce(three_methods, "report")
    best = json.loads((three_methods / "reports/best.json").read_bytes())
    fair = {one["method"]: one["dev_score"] for one in best["candidates"]}
    plain = {one.run.method: one.result.dev_scores["average"] for one in results.values()}
    assert fair["timid"] == plain["timid"]
    assert fair["searched"] < plain["searched"]
    assert (best["method"], best["previous"]) == (max(fair, key=fair.get), None)
    assert best["summary"] in (three_methods / "reports/index.html").read_text("utf-8")

    gold = list(read_jsonl(three_methods / "data/prepared/tickets/test.jsonl"))
    moved = shutil.move(three_methods / "models" / best["run"], three_methods.parent / "moved")
    predicted = list(headtohead.load(moved).predict(gold))
    assert get_task("multilabel").score(gold, predicted)["average"] == best["test_score"]


def test_runs_without_a_result_leave_the_others_to_give_a_model(three_methods):
    reproduce(three_methods)
    for method in ("linear", "searched"):
        shutil.rmtree(three_methods / f"results/tickets-{method}-s1")
    with chdir(three_methods):
        stages.best()
        assert "leaving aside 2 runs" in (three_methods / "reports/best.json").read_text()
        before = contents(three_methods / "models/best")
        shutil.rmtree(three_methods / "results")
        stages.best()
    assert contents(three_methods / "models/best") == before
    assert "models/best is still tickets-timid-s1" in (three_methods / "reports/best.json").read_text()


def test_a_model_stays_while_its_own_run_has_no_result(three_methods):
    winner = best_of(three_methods)["run"]
    before = contents(three_methods / "models/best")
    shutil.rmtree(three_methods / "results" / winner)
    with chdir(three_methods):
        stages.best()
        assert contents(three_methods / "models/best") == before
        assert f"models/best is still {winner}" in (three_methods / "reports/best.json").read_text()
        shutil.rmtree(three_methods / "models/best")
        stages.best()
    assert json.loads((three_methods / "reports/best.json").read_bytes())["run"] not in (winner, None)


def test_a_grown_file_gives_a_verdict_on_the_previous_model(file):
    folder = workspace_for(file)
    first = best_of(folder)
    old = shutil.copytree(folder / "models" / first["run"], file.parent / "old")
    save(file, tickets(150, noise=0.8) + tickets(600, start=150))
    second = best_of(folder)
    previous = second["previous"]
    gold = list(read_jsonl(folder / "data/prepared/tickets/test.jsonl"))
    expected = get_task("classify").score(gold, list(headtohead.load(old).predict(gold)))["weighted_f1"]
    assert (previous["fingerprint"], previous["verdict"]) == (first["fingerprint"], "better")
    assert (previous["rows"], previous["rows_left_out"]) == (len(gold), 0)
    assert previous["difference"] == pytest.approx(second["test_score"] - expected)
    assert 0 < previous["low"] < previous["difference"] < previous["high"]

    inode = (folder / "models/best").stat().st_ino
    assert best_of(folder) == second
    assert (folder / "models/best").stat().st_ino == inode


def test_questions_have_a_best_model_too_and_those_with_no_answer_are_left_out(tmp_path):
    header = ("context", "question", "answer")
    folder = workspace_for(file := save(tmp_path / "a.csv", questions(40), header))
    best_of(folder)
    noted = (folder / "models/history/v1/held-out").glob("*.jsonl")
    assert not any(word in path.read_text() for path in noted for word in ("Ann", "lives", "number"))
    save(file, [*questions(60), *([text, "Why?", ""] for text, _, _ in questions(60))], header)
    best = best_of(folder, "report")
    test = list(read_jsonl(folder / "data/prepared/a/test.jsonl"))
    assert all(row["answers"] for row in test)
    assert (best["previous"]["rows"], best["previous"]["difference"]) == (len(test), 0)
    assert "No answer. 60 questions" in (folder / "reports/index.html").read_text("utf-8")


def test_rows_that_the_old_model_learnt_from_are_left_out(file, edit):
    def test_texts():
        return {row["text"] for row in read_jsonl(folder / "data/prepared/tickets/test.jsonl")}

    best_of(folder := workspace_for(file))
    before = test_texts()
    edit(folder / "params.yaml", "split_seed: 0", "split_seed: 1")
    previous = best_of(folder)["previous"]
    assert previous["rows"] == len(test_texts() & before) > 0
    assert previous["rows_left_out"] == len(test_texts() - before) > 0


def test_a_failure_leaves_the_old_model_and_a_damaged_one_is_replaced(file, monkeypatch):
    def fill_the_disk(*_):
        raise OSError("No space left on device")

    first = best_of(folder := workspace_for(file))
    before = contents(folder / "models/best")
    save(file, tickets(200, noise=0.8))
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(stage, "ship", fill_the_disk)
        best_of(folder)
    assert contents(folder / "models/best") == before
    assert json.loads((folder / "reports/best.json").read_bytes()) == first

    (folder / "models/history/v1/model.json").unlink()
    second = best_of(folder)
    assert second["previous"] is None
    assert "the previous model wasn't compared, as it can't be loaded" in second["summary"]
    assert next(headtohead.load(folder / "models/best").predict(["my refund"]))["label"] == "billing"


def test_other_data_has_a_best_model_only_if_it_is_named(tmp_path, edit):
    init(tmp_path, "sample", Request(datasets=["sample-reviews"], methods=["linear"]))
    edit(tmp_path / "params.yaml", "split_seed: 0", "split_seed: 0, max_documents: 100")
    assert best_of(tmp_path)["run"] is None
    assert list(contents(tmp_path / "models/best")) == ["not-run.txt"]
    edit(tmp_path / "params.yaml", "comparisons: []", "best: sample-reviews")
    best = best_of(tmp_path)
    assert best["run"] == "sample-reviews-linear-s1"
    assert "made-up" in best["summary"]
    assert "not-run.txt" not in contents(tmp_path / "models/best")


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def installed(folder):
    return json.loads((folder / "models/best/best.json").read_bytes())["name"]


def test_a_worse_model_is_held_back_until_it_is_installed_by_hand(tmp_path, edit):
    folder = workspace_for(save(tmp_path / "tickets.csv", tickets(200, several=True)))
    best_of(folder)
    before = contents(folder / "models/best")
    edit(folder / "methods.yaml", "\nmethods:\n", f"\n{OTHERS.replace('0.7', '0.999')}")
    add(folder, Request(methods=["timid"]))
    params = folder / "params.yaml"
    params.write_text(re.sub(r"  tickets-linear-s\d+:.*\n", "", params.read_text()))
    held = best_of(folder, "report")
    assert contents(folder / "models/best") == before
    assert "v2 was not installed, as it is worse than v1" in (folder / "reports/index.html").read_text(
        "utf-8"
    )
    assert (held["name"], held["passed_over"]["name"]) == ("v1", "v2")
    assert json.loads((folder / "models/history/v2/best.json").read_bytes())["gate_used_test_rows"]
    with pytest.raises(UserError, match=f"anyway: headtohead install v2 {folder}\n"):
        track(Workspace(folder))
    assert re.match(r"v1 +installed .*\nv2 +held back ", command("models", folder))

    assert "To go back: headtohead install v1 " in command("install", "v2", folder)
    assert best_of(folder)["name"] == installed(folder) == "v2"
    require_released(Workspace(folder))
    command("install", "v1", folder)
    assert best_of(folder)["name"] == installed(folder) == "v1"
    require_released(Workspace(folder))
    assert contents(folder / "models/best") | {"best.json": 0} == before | {"best.json": 0}
    with pytest.raises(UserError, match="Choose from: v1, v2"):
        command("install", "v3", folder)


def test_a_worse_pick_from_the_same_rows_leaves_the_model_in_place_and_is_no_failure(
    tmp_path, edit, monkeypatch
):
    folder = workspace_for(save(tmp_path / "tickets.csv", tickets(200, several=True)))
    best_of(folder)
    edit(folder / "methods.yaml", "\nmethods:\n", f"\n{OTHERS.replace('0.7', '0.999')}")
    add(folder, Request(methods=["timid"]))
    monkeypatch.setattr(stage, "pick", lambda rivals: next(one for one in rivals if one.method == "timid"))
    best = best_of(folder, "report")
    require_released(Workspace(folder))
    assert (installed(folder), best["method"], best["kept_over"]) == ("v1", "linear", "v2")
    assert "It was not installed, as it is worse than v1" in best["summary"]
    assert "the pick on dev did worse" in (folder / "reports/index.html").read_text("utf-8")
    assert re.match(r"v1 +installed .*\nv2 +held back ", command("models", folder))

    command("install", "v2", folder)
    assert best_of(folder)["name"] == installed(folder) == "v2"


@pytest.mark.parametrize(
    ("rows", "shift", "signs"),
    [(90, 1, "has fallen"), (90, 0, "only 90 rows, where it had 300"), (300, 1, "fallen")],
)
def test_a_model_from_a_spoilt_file_is_held_back(tmp_path, rows, shift, signs):
    whole = tickets(301)
    best_of(folder := workspace_for(file := save(tmp_path / "tickets.csv", whole[:300])))
    save(file, [[whole[n][0], whole[n + shift][1]] for n in range(rows)])
    best_of(folder)
    assert installed(folder) == "v1"
    with pytest.raises(UserError, match=f"changed too much.*{signs}|worse" if shift else signs):
        require_released(Workspace(folder))
    save(file, whole)
    assert best_of(folder)["name"] == installed(folder) == "v3"


@pytest.mark.parametrize("noted", ["at once", "at the next run", "never"])
def test_the_gate_compares_the_file_with_the_one_that_the_model_learnt(tmp_path, noted):
    """An earlier release noted no labels. They can be noted later only while its rows are still prepared."""
    whole = sorted(tickets(150), key=lambda row: row[1])
    best_of(folder := workspace_for(file := save(tmp_path / "tickets.csv", whole)))
    gold = folder / "models/history/v1/held-out/gold.jsonl"
    assert "Please" not in gold.read_text()
    if noted != "at once":
        gold.unlink()
    if noted == "never":
        shutil.rmtree(folder / "data/prepared")
    all_swapped = [
        [text, {"billing": "login", "login": "shipping"}.get(label, "billing")] for text, label in whole
    ]
    for rows, signs in [
        ([row for row in whole if row[1] != "shipping"], r"lost 1 of its 3 labels \('shipping'\)"),
        (all_swapped, "as if they were swapped" if noted == "never" else "150 of the 150 rows"),
    ]:
        save(file, rows)
        best_of(folder)
        assert installed(folder) == "v1"
        with pytest.raises(UserError, match=signs):
            require_released(Workspace(folder))


def test_prune_trims_the_history_but_keeps_the_model_in_place_and_the_latest_pick(file):
    def names():
        return sorted(path.name for path in (folder / "models/history").iterdir())

    folder = workspace_for(file)
    for count in (150, 160, 170, 180):
        save(file, tickets(count, noise=0.8))
        best_of(folder)
    command("install", "v1", folder)
    command("prune", folder)
    assert "Would remove models/history/v3" in command("prune", folder, "--keep-models", 1, "--dry-run")
    assert names() == ["v1", "v2", "v3", "v4"]
    command("prune", folder, "--keep-models", 1)
    assert names() == ["v1", "v4"]
    assert best_of(folder)["name"] == "v1"


def test_a_model_of_the_first_release_joins_the_history_and_a_users_file_stays(file, edit):
    edit((folder := workspace_for(file)) / "params.yaml", "refit: true", "")
    first = best_of(folder)
    assert first["refitted_on"] is None
    shutil.rmtree(folder / "models/history")
    (folder / "models/best/.written").unlink()
    (folder / "models/best/curve.json").unlink()
    old = {key: value for key, value in first.items() if key not in ("name", "key", "made", "rows")}
    write_json(folder / "models/best/best.json", old)
    (folder / "models/best/notes.json").write_text("mine")
    model = (folder / "models/best/model.json").stat().st_ino
    assert best_of(folder)["name"] == "v1"
    assert (folder / "models/best/model.json").stat().st_ino == model
    assert headtohead.load(folder / "models/best").curve
    save(file, tickets(150, noise=0.8) + tickets(300, start=150))
    assert best_of(folder)["name"] == "v2"
    assert (folder / "models/history/v1/model.json").stat().st_ino == model
    assert [path.parent.name for path in folder.rglob("notes.json")] == ["best"]


def test_dvc_deletes_none_of_the_users_files(file, run):
    run(folder := workspace_for(file), "dvc", "repro", "report")
    name = "tickets-linear-s1"
    staying = ["models/best", f"models/{name}", f"results/{name}", "reports/tables", "reports/plots"]
    moving = [f"trained/{name}/model", "data/prepared/tickets"]
    with (folder / "reports/review.csv").open("a", encoding="utf-8") as review:
        review.write("checked up to here\n")
    for place in staying + moving:
        (folder / place / "mine.json").write_text(place)
    save(file, tickets(150, noise=0.8) + tickets(300, start=150))
    assert "now in rescued/data/prepared/tickets" in run(folder, "dvc", "repro", "report")
    assert installed(folder) == "v2"
    assert (folder / "reports/review.csv").read_text("utf-8").endswith("checked up to here\n")
    assert 'href="review-2.csv"' in (folder / "reports/index.html").read_text("utf-8")
    run(folder, "git", "check-ignore", "reports/review-2.csv")
    for place in staying + [f"rescued/{place}" for place in moving]:
        assert (folder / place / "mine.json").read_text() == place.removeprefix("rescued/")
