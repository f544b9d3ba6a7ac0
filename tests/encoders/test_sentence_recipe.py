"""Each encoder's own recipe, against the vectors of Sentence Transformers."""

import json
import shutil

import numpy as np
import pytest
import torch
import untrained
from inprocess import reproduce
from safetensors.torch import load_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize, Pooling, Transformer
from tickets import save, tickets, workspace_for

import headtohead
from headtohead.cli.models import export
from headtohead.errors import UserError
from headtohead.experiment.settings.methods import EncoderSource
from headtohead.experiment.trained import read_outputs
from headtohead.experiment.workspace import Workspace
from headtohead.inference.export.standalone import Predictor
from headtohead.nn.encoders import sample
from headtohead.nn.encoders.fetch import fetch, with_recipe
from headtohead.nn.encoders.sentence_recipe import OLDER_KEYS, read_recipe
from headtohead.nn.encoders.sentences import SentenceEncoder
from headtohead.pipeline.fetch import fetch_encoders

TEXTS = ["the box came late", "", "盒子破了 the box", "late " * 20, "No box!", "came"]
PROMPTED = {"prompts": {"topic": "no late ", "other": "box "}, "default_prompt_name": "topic"}


def saved(folder, pooling="mean", steps=lambda width: [], kind="bert", include_prompt=True, **options):
    """Save a tiny model with Sentence Transformers, from the Transformer in `folder` if there is one."""
    if not folder.exists():
        untrained.encoder(kind).save(folder)
        untrained.tokenizer().save(folder)
    transformer = Transformer(str(folder))
    pools = Pooling(transformer.get_embedding_dimension(), pooling, include_prompt)
    modules = [transformer, pools, *steps(pools.get_embedding_dimension())]
    SentenceTransformer(modules=modules, device="cpu", **options).save(str(folder), create_model_card=False)
    return folder


def rewrite(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def assert_as_theirs(folder):
    recipe = read_recipe(folder).model_dump()
    _, ours = SentenceEncoder(folder, "cpu", layers=2, max_length=64, lowercase=None, recipe=recipe)(TEXTS)
    np.testing.assert_allclose(ours, SentenceTransformer(str(folder), device="cpu").encode(TEXTS), atol=1e-5)


@pytest.mark.parametrize("include_prompt", [True, False])
@pytest.mark.parametrize("kind", ["bert", "distilbert"])
def test_every_pooling_gives_their_vectors_with_the_default_prompt(tmp_path, kind, include_prompt):
    every_mode = list(OLDER_KEYS.values())[::-1]
    assert_as_theirs(saved(tmp_path / "m", every_mode, kind=kind, include_prompt=include_prompt, **PROMPTED))


def test_dense_modules_normalisation_and_truncation_give_their_vectors(tmp_path):
    def steps(width):
        return [Dense(width, 12), Normalize(), Dense(12, 8, False, torch.nn.Identity()), Normalize()]

    assert_as_theirs(saved(tmp_path / "m", "cls", steps, truncate_dim=6))


def test_the_files_of_earlier_versions_give_their_vectors(tmp_path):
    folder = saved(tmp_path / "m", ["cls", "max"], lambda width: [Dense(width, 8)])
    flags = {key: mode in ("cls", "max") for key, mode in reversed(OLDER_KEYS.items())}
    (folder / "1_Pooling/config.json").write_text(json.dumps({"word_embedding_dimension": 16, **flags}))
    torch.save(load_file(folder / "2_Dense/model.safetensors"), folder / "2_Dense/pytorch_model.bin")
    (folder / "2_Dense/model.safetensors").rename(tmp_path / "gone")
    rewrite(folder / "tokenizer_config.json", do_lower_case=False)
    rewrite(folder / "sentence_bert_config.json", do_lower_case=True)
    assert_as_theirs(folder)


def test_the_middle_layer_stays_a_mean_and_a_model_that_stores_no_recipe_takes_none(tmp_path):
    folder, sizes = saved(tmp_path / "m", "cls"), {"layers": 2, "max_length": 64, "lowercase": None}
    plain = SentenceEncoder(folder, "cpu", **sizes)(TEXTS)
    own = SentenceEncoder(folder, "cpu", **sizes, recipe=read_recipe(folder).model_dump())(TEXTS)
    np.testing.assert_array_equal(own[0], plain[0])
    means = SentenceTransformer(modules=[Transformer(str(folder)), Pooling(16)], device="cpu").encode(TEXTS)
    np.testing.assert_allclose(plain[1], means, atol=1e-5)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("whole") / "m", steps=lambda width: [Dense(width, 8)])


def fetched(folder):
    return with_recipe(fetch(EncoderSource(source=str(folder)), folder.parent, folder, None), folder.parent)


@pytest.mark.parametrize(
    ("file", "old", "new", "told"),
    [
        ("modules.json", "dense.Dense", "lstm.LSTM", "has a module LSTM, which headtohead doesn't follow"),
        ("modules.json", "sentence_transformers.base.modules.dense", "mine", "a module mine.Dense"),
        ("modules.json", "pooling.Pooling", "Normalize", r"modules \[Transformer, Normalize, Dense\]"),
        ("modules.json", '"2_Dense"', '"../2_Dense"', "the path '../2_Dense'"),
        ("modules.json", '"2_Dense"', '"3_Dense"', "names 3_Dense, whose files are missing"),
        ("1_Pooling/config.json", '"mean"', '"median"', "the pooling 'median'"),
        ("1_Pooling/config.json", "}", "", "config.json is damaged"),
        ("2_Dense/config.json", "torch.nn.modules.activation", "mine", "the activation 'mine.Tanh'"),
        ("2_Dense/config.json", '"bias"', '"use_residual"', "whose use_residual is True"),
        ("sentence_bert_config.json", "feature-extraction", "fill-mask", "transformer_task is 'fill-mask'"),
    ],
)
def test_what_is_not_followed_is_refused(whole, tmp_path, edit, file, old, new, told):
    edit(shutil.copytree(whole, tmp_path / "m") / file, old, new)
    with pytest.raises(UserError, match=told):
        fetched(tmp_path / "m")


def test_such_a_module_stops_embedding_at_once_but_no_network(whole, tmp_path, edit):
    edit(shutil.copytree(whole, tmp_path / "m") / "modules.json", "dense.Dense", "lstm.LSTM")
    file, options = save(tmp_path / "a.csv", tickets(40)), {"encoder": [str(tmp_path / "m")], "seeds": 1}
    with pytest.raises(UserError, match="a module LSTM"):
        fetch_encoders(Workspace(workspace_for(file, tmp_path / "embeds", methods=["frozen"], **options)))
    assert reproduce(workspace_for(file, methods=["single-task"], **options), "plan")


@pytest.mark.parametrize(
    ("place", "saved_from", "card", "prompt"),
    [
        ("e5-small-v2", "", "", "query: "),
        ("my_multilingual-E5-large", "", "", "query: "),
        ("models--intfloat--e5-base/snapshots/abc", "", "", "query: "),
        ("mine", "intfloat/e5-base-v2", "", "query: "),
        ("mine", "", '# Each input text should start with "query: " or "passage: ".', "query: "),
        ("multilingual-e5-large-instruct", "", "", ""),
        ("e5-small-trials/bge5-base", "tmp/", "It beats e5-small.", ""),
    ],
)
def test_e5_gets_its_prefix_wherever_it_can_be_told(whole, tmp_path, place, saved_from, card, prompt):
    folder = shutil.copytree(whole, tmp_path / place)
    rewrite(folder / "config.json", _name_or_path=saved_from)
    (folder / "README.md").write_text(card)
    assert fetched(folder).prompt == prompt


METHODS = ["frozen-blend", "finetuned", "single-task-blend"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A workspace whose encoder has a prompt that it doesn't pool, two poolings, and a narrower Dense."""
    root, rows = tmp_path_factory.mktemp("recipe"), tickets(60, noise=0.2)
    words = {word.lower() for text, _ in rows for word in text.split()}
    sample.build(root / "m", sorted({*words, "no", "late"}))
    options = {"include_prompt": False, **PROMPTED}
    saved(root / "m", ["max", "lasttoken"], lambda width: [Dense(width, 24), Normalize()], **options)
    folder = workspace_for(
        save(root / "a.csv", rows), methods=METHODS, encoder=[str(root / "m")], epochs=1, seeds=1
    )
    reproduce(folder)
    return Workspace(folder)


def scores_in(predictions):
    return [list(one["scores"].values()) for one in predictions]


@pytest.mark.parametrize("method", METHODS)
def test_a_model_carries_the_recipe_and_predicts_what_was_scored(trained, method, tmp_path):
    run = f"a-{method}-s1"
    model = shutil.copytree(trained.model(run), tmp_path / "model")
    assert load_file(model / "linear.safetensors")["centre_1"].shape == (24,)
    assert json.loads((model / "frozen.json").read_text())["recipe"]["prompt"] == "no late "
    given = headtohead.load(model).predict(trained.data(run).texts("test"))
    np.testing.assert_allclose(
        scores_in(given), read_outputs(trained.trained(run), "test")["scores"], atol=1e-4
    )


def test_an_export_follows_the_recipe(tmp_path):
    model = untrained.frozen(tmp_path / "model")
    shutil.rmtree(model / "frozen")
    options = {"include_prompt": False, "truncate_dim": 16, **PROMPTED}
    saved(
        model / "frozen", list(OLDER_KEYS.values()), lambda width: [Dense(width, 20), Normalize()], **options
    )
    rewrite(model / "frozen.json", layers=2, recipe=read_recipe(model / "frozen").model_dump())
    export(model, tmp_path / "onnx")
    wanted = scores_in(headtohead.load(model).predict(TEXTS))
    np.testing.assert_allclose(scores_in(Predictor(tmp_path / "onnx").predict(TEXTS)), wanted, atol=1e-5)


@pytest.mark.parametrize("change", ["prompt", "pooling", "weights"])
def test_another_recipe_embeds_anew_and_leaves_the_networks_alone(trained, tmp_path, edit, change):
    encoder = shutil.copytree(trained.root.parent / "m", tmp_path / "m")
    folder = shutil.copytree(trained.root, tmp_path / "exp")
    shutil.copy2(trained.root.parent / "a.csv", tmp_path)
    own = ", prompt: ''" if change == "prompt" else ""
    edit(folder / "methods.yaml", str(trained.root.parent / "m"), f"{encoder}{own}")
    if change == "pooling":
        edit(encoder / "1_Pooling/config.json", '"max"', '"mean"')
    if change == "weights":
        Dense(128, 24).save(str(encoder / "2_Dense"))
    statuses = {one.run.method: one.status for one in reproduce(folder, "plan").values()}
    assert statuses == {"linear": "done", "single-task": "done"} | dict.fromkeys(METHODS, "stale")

    reproduce(folder, "train")
    assert len(list(Workspace(folder).embeddings.iterdir())) == 2 * len(list(trained.embeddings.iterdir()))
