import json
import shutil
import subprocess
import sys
import time
from importlib.metadata import packages_distributions

import mlflow
import pandas as pd
import psutil
import pytest
import requests
import untrained
from cuts import with_cuts
from mlflow.exceptions import MlflowException
from mlflow.pyfunc.scoring_server import invocations

import headtohead
from headtohead.experiment.workspace import Workspace
from headtohead.files import write_json
from headtohead.inference.card import read_model_card
from headtohead.orchestration.servers import free_port
from headtohead.report.tracking import best_model
from headtohead.report.tracking.best_model import EXPERIMENT, log_best
from headtohead.report.tracking.purging import purge
from headtohead.report.tracking.store import opened, tracking_uri

ROWS = [{"id": f"0{number}", "text": text} for number, text in enumerate(untrained.TEXTS)]


def put_in_place(root, fingerprint, make=untrained.linear, **more):
    shutil.rmtree(root / "models/best", ignore_errors=True)
    make(root / "models/best", fingerprint=fingerprint, **more)
    best = {"run": "mine-linear-s1", "dataset": "mine", "method": "linear", "summary": "Linear is the best."}
    write_json(root / "models/best/best.json", best | {"fingerprint": fingerprint})


def sync(root):
    with opened(Workspace(root)) as store:
        return log_best(Workspace(root), store)


def logged(root):
    client = mlflow.MlflowClient(tracking_uri(Workspace(root)))
    return list(client.search_logged_models([client.get_experiment_by_name(EXPERIMENT).experiment_id]))


def loaded(root, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (model,) = logged(root)
    return mlflow.pyfunc.load_model(model.artifact_location)


@pytest.fixture(scope="module")
def empty_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    assert sync(folder) is None
    return folder / "mlflow.db"


@pytest.fixture
def root(tmp_path, empty_store):
    (folder := tmp_path / "实验 1").mkdir()
    shutil.copy(empty_store, folder)
    put_in_place(folder, "a")
    return folder


@pytest.mark.parametrize(("task", "answer"), [("classify", "label"), ("multilabel", "labels")])
def test_the_logged_model_predicts_what_the_folder_does(root, monkeypatch, task, answer):
    put_in_place(root, "a", task=task)
    sync(root)
    wanted = list(headtohead.load(root / "models/best").predict(ROWS))
    shutil.rmtree(root / "models")
    model = loaded(root, monkeypatch)
    assert model.predict(pd.DataFrame(ROWS)).to_dict("records") == wanted
    assert model.predict([{"text": "a"}, {"text": "b", "id": "x"}])["id"].tolist() == ["1", "x"]
    assert model.metadata.signature.inputs.required_input_names() == ["text"]
    assert model.metadata.signature.outputs.input_names() == ["id", answer, "scores", "confidence"]
    with pytest.raises(MlflowException, match="text"):
        model.predict(pd.DataFrame({"body": ["a"]}))


def posted(model, body, content_type="application/json"):
    """Return the predictions for a request, through the code of MLflow's server."""
    schema = model.metadata.get_input_schema()
    body = body if isinstance(body, str) else json.dumps({"dataframe_records": body})
    return json.loads(invocations(body, content_type, model, schema).response)["predictions"]


def test_a_cell_that_mlflow_reads_as_missing_is_an_empty_text(root, monkeypatch):
    sync(root)
    model, direct = loaded(root, monkeypatch), headtohead.load(root / "models/best")
    wanted = list(direct.predict([{"id": "007", "text": "the box"}, {"id": "008", "text": ""}]))
    assert posted(model, "id,text\n007,the box\n008,N/A\n", "text/csv") == wanted
    assert posted(model, "id,text\n008,N/A\n", "text/csv") == wanted[1:]


def test_it_reads_all_the_columns_that_it_learnt_from(root, monkeypatch):
    wanted = list(headtohead.load(root / "models/best").predict(["late\nthe box", "\nthe box"]))
    put_in_place(root, "a", columns={"text": "Title,text"})
    sync(root)
    model = loaded(root, monkeypatch)
    assert posted(model, [{"text": "the box", "Title": "late"}]) == wanted[:1]
    assert posted(model, "Title,text\nlate,the box\n,the box\n", "text/csv") == wanted
    with pytest.raises(MlflowException, match=r"missing inputs \['Title'\]"):
        posted(model, [{"text": "the box"}])


def test_its_own_column_comes_before_one_named_text(root, monkeypatch):
    wanted = list(headtohead.load(root / "models/best").predict(["late"]))
    put_in_place(root, "a", columns={"text": "Body"})
    sync(root)
    model = loaded(root, monkeypatch)
    assert posted(model, [{"text": "the box", "Body": "late"}]) == wanted
    assert posted(model, [{"text": "late"}]) == wanted
    for row in ({"mail": "late"}, {"id": "7", "mail": "late"}):
        with pytest.raises(MlflowException, match="'Body'"):
            posted(model, [row])


@pytest.mark.parametrize("task", ["classify", "multilabel"])
def test_integer_labels_are_served_as_integers(root, monkeypatch, task):
    put_in_place(root, "a", task=task, labels=["-1", "0", "10", "2"], label_type="integer")
    sync(root)
    model = loaded(root, monkeypatch)
    wanted = list(headtohead.load(root / "models/best").predict(ROWS))
    assert json.dumps(posted(model, ROWS)) == json.dumps(wanted)
    assert "long" in str(model.metadata.signature.outputs.inputs[1])


@pytest.mark.parametrize(
    ("make", "more", "rows"),
    [
        (untrained.linear, {"labels": ["-1", "0", "10", "2"], "label_type": "integer"}, ROWS),
        (untrained.linear, {"task": "multilabel"}, ROWS),
        (untrained.reader, {}, untrained.QUESTIONS),
    ],
)
def test_a_request_may_ask_it_to_abstain(root, monkeypatch, make, more, rows):
    put_in_place(root, "a", make, **more)
    with_cuts(root / "models/best", rows)
    sync(root)
    model, direct = loaded(root, monkeypatch), headtohead.load(root / "models/best")
    wanted = list(direct.predict(rows, min_accuracy=90))
    assert {None in one.values() for one in wanted} == {True, False}
    given = posted(model, json.dumps({"dataframe_records": rows, "params": {"min_accuracy": 90}}))
    assert json.dumps(given) == json.dumps(wanted)
    with pytest.raises(MlflowException, match="in percent"):
        posted(model, json.dumps({"dataframe_records": rows, "params": {"min_accuracy": 0.9}}))


def test_a_reader_takes_contexts_and_questions(root, monkeypatch):
    put_in_place(root, "a", untrained.reader)
    sync(root)
    model, wanted = (
        loaded(root, monkeypatch),
        headtohead.load(root / "models/best").predict(untrained.QUESTIONS),
    )
    assert model.metadata.signature.inputs.required_input_names() == ["context", "question"]
    assert model.predict(pd.DataFrame(untrained.QUESTIONS)).to_dict("records") == list(wanted)


def test_it_holds_no_pickle_and_asks_no_index_for_headtohead(root):
    sync(root)
    (place,) = root.glob("mlartifacts/models/best/models/*/artifacts")
    assert {path.suffix for path in place.glob("data/model/*")} == {".json", ".safetensors"}
    assert not list(place.rglob("*.pkl"))
    assert (place / "code/headtohead/inference/pyfunc.py").exists()
    for name in ("requirements.txt", "conda.yaml", "python_env.yaml"):
        assert "headtohead" not in (place / name).read_text()
    assert "scipy==" in (place / "requirements.txt").read_text()
    assert "torch" not in (place / "requirements.txt").read_text()


def test_a_model_that_an_earlier_release_logged_loads_in_a_process_that_has_this_one(root, monkeypatch):
    sync(root)
    (place,) = root.glob("mlartifacts/models/best/models/*/artifacts")
    shutil.rmtree(place / "code/headtohead")  # Python would not look there anyway.
    model = loaded(root, monkeypatch)
    assert model.metadata.flavors["python_function"]["loader_module"] == "headtohead.models.pyfunc"
    assert posted(model, ROWS) == list(headtohead.load(root / "models/best").predict(ROWS))


def test_a_second_sync_adds_nothing_and_a_new_best_supersedes(root):
    first = sync(root)
    assert sync(root) == first
    assert [one.model_uri for one in logged(root)] == [first]
    put_in_place(root, "b", sample=True)
    second = sync(root)
    (model,) = logged(root)
    assert (model.model_uri, model.tags["fingerprint"]) == (second, "b")
    assert "made-up" in model.tags["mlflow.note.content"]


def test_the_model_is_linked_to_the_run_that_made_it(workspace):
    run = "sample-cases-bert-lstm-s1"
    shutil.rmtree(workspace / "models/best", ignore_errors=True)
    card = read_model_card(shutil.copytree(workspace / "models" / run, workspace / "models/best"))
    best = {"run": run, "dataset": "sample-cases", "method": "bert-lstm", "summary": "It is the best."}
    write_json(workspace / "models/best/best.json", best | {"fingerprint": card.fingerprint})
    sync(workspace)
    (model,) = logged(workspace)
    client = mlflow.MlflowClient(tracking_uri(Workspace(workspace)))
    assert client.get_run(model.source_run_id).data.tags["run"] == run


def test_a_sync_that_was_killed_keeps_the_old_model_until_the_next(root, monkeypatch):
    first = sync(root)
    put_in_place(root, "b")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(best_model, "link_tree", lambda *_: sys.exit())
        sync(root)
    assert [one.model_uri for one in logged(root) if one.status == "READY"] == [first]
    sync(root)
    assert [(one.tags["fingerprint"], one.status) for one in logged(root)] == [("b", "READY")]


def test_it_is_logged_again_after_a_move_or_the_loss_of_its_files(root, monkeypatch):
    sync(root)
    moved = root.rename(root.with_name("moved"))
    sync(moved)
    assert not root.exists()
    shutil.rmtree(moved / "mlartifacts")
    sync(moved)
    assert len(loaded(moved, monkeypatch).predict(pd.DataFrame(ROWS))) == len(ROWS)


def test_workspaces_that_share_a_store_supersede_only_their_own(root, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri(Workspace(root)))
    with opened(Workspace(root)) as store:
        store.client.create_experiment(EXPERIMENT, (tmp_path / "artifacts").as_uri())
    put_in_place(other := tmp_path / "other", "b")
    sync(root), sync(other)
    put_in_place(other, "c")
    sync(other)
    assert sorted(one.tags["fingerprint"] for one in logged(root)) == ["a", "c"]
    assert len(list(tmp_path.glob("artifacts/models/*/artifacts/data/model/model.json"))) == 3


@pytest.mark.trial
@pytest.mark.parametrize("make", [untrained.linear, untrained.tagger])
def test_mlflow_serves_the_same_predictions(root, make):
    put_in_place(root, "a", make)
    port, uri = free_port(), sync(root)
    command = [
        "mlflow",
        "models",
        "serve",
        "--env-manager",
        "local",
        "-m",
        uri,
        "-h",
        "127.0.0.1",
        "-p",
        str(port),
    ]
    server, address = psutil.Popen(command, cwd=root), f"http://127.0.0.1:{port}/invocations"
    try:
        while True:
            assert server.poll() is None
            try:
                answer = requests.post(address, json={"dataframe_records": ROWS})
                break
            except requests.ConnectionError:
                time.sleep(0.5)
        model = headtohead.load(root / "models/best")
        assert answer.json() == {"predictions": list(model.predict(ROWS))}
        answer = requests.post(address, json={"inputs": {"text": untrained.TEXTS}})
        assert answer.json() == {"predictions": list(model.predict(untrained.TEXTS))}
        assert requests.post(address, json={"dataframe_records": [{"body": "a"}]}).status_code == 400
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()


@pytest.mark.trial
@pytest.mark.parametrize("make", [untrained.linear, untrained.tagger, untrained.overlap, untrained.reader])
def test_it_runs_on_its_own_code_and_requirements(root, make):
    put_in_place(root, "a", make)
    sync(root)
    (place,) = root.glob("mlartifacts/models/best/models/*/artifacts")
    absent = {"conllu", "dvc", "gensim", "nltk", "opencc", "openpyxl", "prefect", "onnx", "onnxruntime"}
    absent |= {"accelerate", "jieba", "sentencepiece", "torch", "transformers"}
    absent -= {line.partition("=")[0] for line in (place / "requirements.txt").read_text().splitlines()}
    modules = [module for module, names in packages_distributions().items() if absent & set(names)]
    rows = untrained.QUESTIONS if make in (untrained.overlap, untrained.reader) else ROWS
    script = f"""
import sys
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *more: None if name in {modules} else find(name, *more)
import mlflow
print(mlflow.pyfunc.load_model(sys.argv[1]).predict({rows}).to_json(orient="records"))
assert sys.modules["headtohead"].__file__.startswith(sys.argv[1])
"""
    # With -I, as the tests' own start-up module would import headtohead from the checkout.
    done = subprocess.run([sys.executable, "-I", "-c", script, place], stdout=subprocess.PIPE, check=True)
    assert [row["id"] for row in json.loads(done.stdout)] == [row["id"] for row in rows]


def test_a_registered_model_outlives_its_successor_and_a_prune(root, monkeypatch):
    client = mlflow.MlflowClient(uri := tracking_uri(Workspace(root)), uri)
    first = sync(root)
    client.create_registered_model("tickets")
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", uri)
        client.create_model_version("tickets", first)
    put_in_place(root, "b")
    second = sync(root)
    put_in_place(root, "c")
    sync(root)
    removed = []
    purge(Workspace(root), removed.extend)
    assert [f"models:/{path.name}" for path in removed] == [second]
    assert first in [one.model_uri for one in logged(root)]


def test_with_a_database_named_artifacts_lie_beside_it(root, tmp_path, monkeypatch):
    (team := tmp_path / "team").mkdir()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{shutil.copy(root / 'mlflow.db', team)}")
    monkeypatch.chdir(root)
    sync(root)
    assert not list(tmp_path.rglob("mlruns"))
    assert list(team.glob("mlartifacts/models/best/models/*/artifacts/MLmodel"))
