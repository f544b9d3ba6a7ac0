"""The linear and frozen methods, through the stages, on the sample encoder."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from inprocess import reproduce
from threadpoolctl import threadpool_info, threadpool_limits

import headtohead
from headtohead import stages
from headtohead.baselines.linear.learning import spoken
from headtohead.cli.models import _held_out
from headtohead.experiment.scaffold.create import init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.trained import read_outputs
from headtohead.experiment.workspace import Workspace
from headtohead.files import write_jsonl
from headtohead.inference.card import read_model_card
from headtohead.nn.encoders.sentences import SentenceEncoder

METHODS = ["linear", "frozen", "frozen-blend"]
DATASETS = ["sample-cases", "sample-reviews"]
RUNS = [f"{dataset}-{method}-s1" for dataset in DATASETS for method in METHODS]


@pytest.fixture(scope="module")
def folded(tmp_path_factory):
    """The workspace, its outcomes, and the texts that went through the encoder."""
    folder, embedded, embed = tmp_path_factory.mktemp("cheap"), [], SentenceEncoder.__call__
    init(folder, "sample", Request(datasets=DATASETS, methods=METHODS, folds=2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            SentenceEncoder, "__call__", lambda self, texts: embedded.extend(texts) or embed(self, texts)
        )
        return Workspace(folder), reproduce(folder), embedded


def test_each_text_is_embedded_once_for_all_folds_and_methods(folded):
    workspace, _, embedded = folded
    texts = {text for run in RUNS for text in workspace.data(run).texts("all")}
    names = {spoken(name) for run in RUNS for name in workspace.data(run).card.labels.values()}
    assert sorted(embedded) == sorted(texts | names)


def test_the_batches_are_the_same_whichever_fold_embeds_first(folded, tmp_path, monkeypatch):
    monkeypatch.chdir(root := shutil.copytree(folded[0].root, tmp_path / "copy"))
    store, orders, embed = Workspace(root).embeddings, [], SentenceEncoder.__call__
    monkeypatch.setattr(
        SentenceEncoder, "__call__", lambda self, texts: orders.append(texts) or embed(self, texts)
    )
    for seed in (1, 2):
        shutil.rmtree(store)
        stages.train(f"sample-reviews-frozen-s{seed}")
    assert len(orders) == 2 and orders[0] == orders[1]


def test_a_models_size_counts_its_encoder_in_every_fold(folded):
    sizes = {folded[1][f"sample-reviews-frozen-s{seed}"].result.trained.record.parameters for seed in (1, 2)}
    assert len(sizes) == 1 and sizes.pop() > 100_000


def test_a_workspace_holds_an_encoders_weights_once(folded):
    weights = [
        *folded[0].root.glob("models/*/frozen/model.safetensors"),
        *folded[0].encoders.glob("*/model.*"),
    ]
    assert len(weights) == 5
    assert len({path.stat().st_ino for path in weights}) == 1


def test_predicting_in_several_threads_leaves_numpy_its_own_threads(folded):
    model = headtohead.load(folded[0].model("sample-reviews-linear-s1"))
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: list(model.predict(["a good film"] * 200)), range(40)))
        assert {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"} == {2}


def test_int8_is_measured_on_a_runs_own_test_rows_unless_the_model_has_moved(folded, tmp_path):
    workspace, run = folded[0], "sample-reviews-frozen-s1"
    card = read_model_card(model := workspace.model(run))
    assert _held_out(model, card, None) == (model, list(workspace.data(run).records("test")))
    assert _held_out(shutil.copytree(model, tmp_path / run), card, None) is None


def test_a_later_fold_needs_no_pytorch(folded):
    script = (
        "import sys; from headtohead import stages; stages.train('sample-reviews-frozen-blend-s2');"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=folded[0].root, check=True)


@pytest.mark.parametrize("run", RUNS)
def test_a_saved_model_gives_the_probabilities_that_were_scored(folded, run):
    workspace = folded[0]
    data, scored = workspace.data(run), read_outputs(workspace.trained(run), "test")["scores"]
    predictions = headtohead.load(workspace.model(run)).predict(data.texts("test"))
    np.testing.assert_allclose([list(one["scores"].values()) for one in predictions], scored, atol=1e-3)
    assert scored.sum() == pytest.approx(data.marks("test").sum(), rel=0.2)


def test_words_and_runs_of_characters_are_weighed_apart(folded):
    chosen = folded[1]["sample-reviews-linear-s1"].result.trained.record.chosen
    assert {"words", "runs", "words_c", "runs_c"} <= chosen.keys()


@pytest.mark.parametrize("run", ["sample-cases-frozen-blend-s1", "sample-reviews-linear-s1"])
def test_the_test_rows_have_no_say_in_a_folds_model(folded, run, tmp_path, monkeypatch):
    monkeypatch.chdir(root := shutil.copytree(folded[0].root, tmp_path / "copy"))
    data, before = Workspace(root).data(run), folded[0].trained(run)
    rows = list(data.records("all"))
    for row, split in zip(rows, data.splits, strict=True):
        if split == "test":
            row |= {key: value for key, value in rows[0].items() if key in ("text", "label", "labels")}
    write_jsonl(data.folder / "all.jsonl", rows)
    stages.train(run)
    for name in ("model/linear.safetensors", "model/terms.json", "dev.safetensors"):
        assert (Workspace(root).trained(run) / name).read_bytes() == (before / name).read_bytes()
    assert (Workspace(root).trained(run) / "test.safetensors").read_bytes() != (
        before / "test.safetensors"
    ).read_bytes()
