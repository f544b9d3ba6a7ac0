"""Encoders from folders, and from a stand-in for the hub on loopback."""

import hashlib
import json
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from tickets import save, tickets

from headtohead.errors import UserError
from headtohead.experiment.scaffold.create import add, init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.settings.methods import EncoderSource
from headtohead.nn.encoders import sample
from headtohead.nn.encoders.fetch import fetch

COMMIT = "c0ffee" + "0" * 34
CONFIG = {"model_type": "roberta", "num_hidden_layers": 6, "max_position_embeddings": 514, "pad_token_id": 1}
FILES = {"config.json": json.dumps(CONFIG).encode(), "vocab.txt": b"a\n", "model.safetensors": b"weights"}


STATIC_MODULES = [{"path": "0_StaticEmbedding", "type": "sentence_transformers.models.StaticEmbedding"}]
MODULES = [
    {"path": "", "type": "sentence_transformers.models.Transformer"},
    {"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
]
POOLED = {"modules.json": json.dumps(MODULES).encode(), "1_Pooling/config.json": b'{"pooling_mode": "cls"}'}
MODELS = {
    "lab/e5-small": FILES | POOLED,
    "lab/tiny": FILES,
    "lab/gated": FILES,
    "lab/static": {"modules.json": json.dumps(STATIC_MODULES).encode()},
}
TOKEN = "hf_madeup"


class Hub(BaseHTTPRequestHandler):
    """As on the real hub, anyone may list a gated model's files, but only a token gets them."""

    def answer(self):
        path = self.path.partition("?")[0]
        model = next((name for name in MODELS if f"/{name}" in path), None)
        files = MODELS.get(model, {})
        if "/resolve/" in path:
            body = files[path.partition("/resolve/")[2].partition("/")[2]]
        elif "/tree/" in path:
            listing = [
                {"type": "file", "path": name, "size": len(body), "oid": hashlib.sha1(body).hexdigest()}
                for name, body in files.items()
            ]
            body = json.dumps(listing).encode()
        else:
            about = {"id": model, "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}
            body = json.dumps(about).encode()
        has_token = self.headers["Authorization"] == f"Bearer {TOKEN}"
        if model == "lab/gated" and "/resolve/" in path and not has_token:
            self.send_response(401)
            self.send_header("X-Error-Code", "GatedRepo")
        else:
            self.send_response(200 if model else 403)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        return body

    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        self.wfile.write(self.answer())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    """The environment in which a process asks the stand-in, with an empty cache and no token."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        yield {"HF_ENDPOINT": endpoint, "HF_HOME": str(tmp_path / "hf"), "HF_TOKEN": ""}
        server.shutdown()


def test_the_hub_is_asked_once_through_hf_endpoint_and_its_revision_recorded(tmp_path, run, edit, hub):
    def fetched():
        run(folder, sys.executable, "stages/encoders.py", env=hub)
        return json.loads((folder / "encoders/encoders.json").read_text())["encoders"]["bert"]

    init(folder := tmp_path / "w", "laptop", Request())
    refused = fetched()
    edit(folder / "methods.yaml", "google-bert/bert-base-chinese", "lab/tiny")
    found = fetched()
    next(tmp_path.glob("hf/**/snapshots/*")).joinpath("pytorch_model.bin").write_text("another program's")
    shutil.rmtree(folder / "encoders")
    assert fetched() == found
    assert "google-bert/bert-base-chinese can't be had" in refused["not_run"]
    assert "403 Forbidden" in refused["not_run"]
    assert (found["not_run"], found["revision"], found["layers"], found["longest"]) == (None, COMMIT, 6, 512)
    assert (folder / "encoders/bert/model.safetensors").read_bytes() == b"weights"
    shutil.rmtree(tmp_path / "hf")
    assert fetched() == found
    assert not (tmp_path / "hf").exists()


def test_a_gated_model_stops_the_pipeline_until_hf_token_is_set(tmp_path, run, edit, hub):
    init(folder := tmp_path / "w", "laptop", Request())
    edit(folder / "methods.yaml", "google-bert/bert-base-chinese", "lab/gated")
    said = run(folder, sys.executable, "stages/encoders.py", env=hub, ok=False)
    assert f"error: lab/gated is a gated model. Ask for access at {hub['HF_ENDPOINT']}/lab/gated" in said
    assert "set HF_TOKEN" in said
    run(folder, sys.executable, "stages/encoders.py", env=hub | {"HF_TOKEN": TOKEN})
    assert (folder / "encoders/bert/model.safetensors").exists()


def test_compare_refuses_a_static_encoder_from_the_hub_before_it_trains(tmp_path, run, hub):
    file = save(tmp_path / "tickets.csv", tickets(60))
    options = ["--methods", "frozen", "--encoder", "lab/static", "--out", "exp"]
    said = run(tmp_path, "headtohead", "compare", file, *options, env=hub, ok=False)
    assert "error: lab/static is a static encoder" in said
    assert not (tmp_path / "exp").exists()


@pytest.fixture
def local(tmp_path):
    (tmp_path / "mine").mkdir()
    for name, body in FILES.items():
        (tmp_path / "mine" / name).write_bytes(body)
    return lambda source="mine": fetch(EncoderSource(source=source), tmp_path, tmp_path / "encoders/x", None)


def test_a_folders_revision_follows_its_content(local, tmp_path):
    before = local()
    assert before.folder == "mine"
    assert local(str(tmp_path / "mine")).revision == before.revision
    (tmp_path / "mine/model.safetensors").write_bytes(b"other weights")
    assert local().revision != before.revision


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("config.json", "no readable config.json"),
        ("vocab.txt", "no tokenizer"),
        ("model.safetensors", "no weights"),
    ],
)
def test_an_incomplete_folder_says_what_it_lacks(local, tmp_path, name, reason):
    (tmp_path / "mine" / name).unlink()
    assert reason in local().not_run


def test_an_encoder_that_was_fetched_without_its_recipe_gets_it_and_keeps_its_digest(
    tmp_path, run, edit, hub
):
    def fetched(**environment):
        run(folder, sys.executable, "stages/encoders.py", env=hub | environment)
        return json.loads((folder / "encoders/encoders.json").read_text())["encoders"]["bert"]

    init(folder := tmp_path / "w", "laptop", Request(methods=["bert-thre"]))
    edit(folder / "methods.yaml", "google-bert/bert-base-chinese", "lab/e5-small")
    for_networks = fetched()
    assert not (folder / "encoders/bert/1_Pooling").exists()

    edit(folder / "methods.yaml", "model: frozen, encoder: sentences-en", "model: frozen, encoder: bert")
    add(folder, Request(methods=["frozen"]))
    offline = fetched(HF_HUB_OFFLINE="1")
    assert offline["not_run"] is None and "The pooling of the encoder lab/e5-small" in offline["not_embedded"]
    found = fetched()
    assert found["pooling"] and found == for_networks | {"prompt": "query: ", "pooling": found["pooling"]}
    shutil.rmtree(tmp_path / "hf")
    assert fetched(HF_HUB_OFFLINE="1") == found


def test_a_git_lfs_pointer_is_named(local, tmp_path):
    (tmp_path / "mine/model.safetensors").write_text("version https://git-lfs.github.com/spec/v1\nsize 5\n")
    assert "git lfs pull" in local().not_run


def test_a_static_encoder_in_a_folder_is_named(local, tmp_path):
    (tmp_path / "mine/config.json").write_text(json.dumps({"model_type": "model2vec"}))
    with pytest.raises(UserError, match="mine is a static encoder"):
        local()


def with_custom_code(folder, **settings):
    """Make a whole encoder, which names code that would fail if it ran."""
    sample.build(folder, ["a"])
    (folder / "own.py").write_text("raise SystemExit('The custom code ran.')")
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | settings))


OWN_MODEL = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}


@pytest.mark.parametrize(
    "settings",
    [{"model_type": "own"}, {"model_type": "bert", "num_hidden_layers": 5}],
    ids=["a type of its own", "a known type with other weights"],
)
def test_a_model_with_custom_code_is_refused_without_a_prompt(local, tmp_path, monkeypatch, settings):
    monkeypatch.setattr("builtins.input", lambda prompt: pytest.fail(f"It asked: {prompt}"))
    with_custom_code(tmp_path / "custom", auto_map=OWN_MODEL, **settings)
    with pytest.raises(UserError, match="custom needs the custom code"):
        local("custom")


def test_a_model_that_names_custom_code_but_needs_none_is_used(local, tmp_path):
    with_custom_code(tmp_path / "custom", auto_map=OWN_MODEL)
    assert local("custom").layers == 4


def test_a_missing_folder_is_not_looked_for_on_the_hub(local):
    assert "there is no folder" in local("./elsewhere").not_run
