"""What every method in methods.yaml must do, through its real trainer, at a tiny size."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from inprocess import reproduce
from ruamel.yaml import YAML
from transformers import XLNetConfig, XLNetModel

import headtohead
from headtohead.data.prepared import Prepared
from headtohead.experiment.scaffold.create import add, init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.scaffold.template import TEMPLATE
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.settings.kind import Network
from headtohead.experiment.trained import Refit, read_outputs
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_jsonl
from headtohead.inference.card import read_model_card
from headtohead.nn.encoders.sample import build
from headtohead.nn.training.stepper import Stepper
from headtohead.papers.case_factors import sample
from headtohead.pipeline import prepare
from headtohead.pipeline.refit import refit

EXPERIMENT = Experiment.read(TEMPLATE)
RUNS = [
    f"{dataset}-{method}-s1"
    for dataset in EXPERIMENT.params.datasets
    for method in EXPERIMENT.methods
    if EXPERIMENT.task(dataset) in EXPERIMENT.recipe(method).tasks
]
TINY = {
    "max_length": 64,
    "batch_size": 4,
    "epochs": 1,
    "learning_rate": 2e-3,
    "dropout": 0.0,
    "precision": "fp32",
}
NEVER_USED = ("encoder.model.pooler.", "encoder.model.mask_emb", ".r_s_bias", ".seg_embed", ".key.bias")
"""The encoder's own pooler, what XLNet needs only in pretraining, and a bias that a softmax cancels."""


def same_few_rows(rows, test, settings):
    """The shortest text for each of the commonest answers, repeated so that one epoch is enough."""
    if "question" in rows:
        few = rows.drop_duplicates("group").head(4)
        return {"train": pd.concat([few] * 60), "dev": few, "test": few}
    rows = rows.sort_values("text", key=lambda texts: texts.str.len())
    answers = rows["labels"].map(tuple) if "labels" in rows else rows["label"]
    common = answers.isin(answers.value_counts().index[:4])
    few = rows[common & ~answers.duplicated()]
    # A head on embeddings learns no label that only one text has, so each label gets a second text.
    second_texts = few.assign(text=few["text"] + " too")
    train = pd.concat([few, second_texts] * 60)
    # A linear model weighs its evidence by holding out each group, so a text's copies must not share one.
    return {"train": train.assign(group=list(map(str, range(len(train))))), "dev": few, "test": few}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The workspace, its outcomes, and by method the weights that never had a gradient."""
    folder, yaml = tmp_path_factory.mktemp("every") / "w", YAML()
    init(folder, "sample", Request(methods=list(EXPERIMENT.methods), seeds=1))
    params, catalogue = yaml.load(folder / "params.yaml"), yaml.load(folder / "methods.yaml")
    params["training"] = {name: dict(TINY) for name in params["training"]}
    params["training"]["word-vectors"]["learning_rate"] = 1e-2
    params["encoders"]["instead"] = {"xlnet": "tiny-xlnet"}
    catalogue["encoders"]["tiny-xlnet"] = {"source": "./xlnet"}
    catalogue["encoders"]["bilstm"]["options"]["hidden"] = 32
    for method in catalogue["methods"].values():
        method["train"] |= {"scratch": {"width": 48}, "neural": {"head_width": 32}}.get(
            method["train"]["model"], {}
        )
    catalogue["methods"]["xlnet-lstm"]["train"]["overrides"] = {"epochs": 3}  # Untrained, it starts slowly.
    build(folder / "xlnet", sample.alphabet())
    torch.manual_seed(0)
    XLNetModel(XLNetConfig(vocab_size=200, d_model=32, n_layer=3, n_head=2, d_inner=64)).save_pretrained(
        folder / "xlnet"
    )
    yaml.dump(params, folder / "params.yaml")
    yaml.dump(catalogue, folder / "methods.yaml")
    add(folder, Request())

    idle, update = {}, Stepper._update

    def watched(self, step):
        if self not in idle:
            idle[self] = {name: one for name, one in self.model.named_parameters() if one.requires_grad}
        idle[self] = {name: one for name, one in idle[self].items() if one.grad is None or not one.grad.any()}
        update(self, step)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prepare, "_split", same_few_rows)
        patch.setattr(Stepper, "_update", watched)
        outcomes = reproduce(folder, "report")
    networks = [
        *Experiment.read(folder).params.steps["parser"],
        *(
            name
            for name, one in outcomes.items()
            if isinstance(EXPERIMENT.methods[one.run.method].train, Network)
        ),
    ]
    return folder, outcomes, dict(zip(networks, idle.values(), strict=True))


@pytest.mark.parametrize("run", [run for run in RUNS if run != "sample-questions-linear-s1"])
def test_it_overfits_a_few_rows(trained, run):
    scores = trained[1][run].result.scores
    right = next(scores[key] for key in ("micro_f1", "accuracy", "em") if key in scores)
    assert right == 100


def test_every_weight_that_should_learn_gets_a_gradient(trained):
    idle = {
        run: [name for name in names if not any(part in name for part in NEVER_USED)]
        for run, names in trained[2].items()
    }
    assert len(idle) > 20
    assert not any(idle.values()), idle


@pytest.mark.parametrize("run", [run for run in RUNS if run.startswith("sample-questions")])
def test_a_moved_reader_answers_what_was_scored_in_any_batch(trained, run, tmp_path):
    model = headtohead.load(shutil.copytree(trained[0] / "models" / run, tmp_path / "model"))
    questions = list(Prepared(trained[0] / "data/prepared/sample-questions").records("test"))
    scored = read_jsonl(trained[0] / "results" / run / "predictions.jsonl")
    for question, together, wanted in zip(questions, model.predict(questions), scored, strict=True):
        assert together == pytest.approx(wanted, abs=1e-4)
        assert list(model.predict([question])) == [pytest.approx(together, abs=1e-4)]


@pytest.mark.parametrize("run", [run for run in RUNS if not run.startswith("sample-questions")])
def test_a_moved_model_predicts_what_was_scored_in_any_batch(trained, run, tmp_path):
    folder, outcomes, _ = trained
    model = headtohead.load(shutil.copytree(folder / "models" / run, tmp_path / "model"))
    records = list(Prepared(folder / "data/prepared" / outcomes[run].run.dataset).records("test"))
    scored = list(read_jsonl(folder / "results" / run / "predictions.jsonl"))
    saved = read_outputs(folder / "trained" / run, "test")["scores"]
    for window in (len(records), 1):
        predictions = list(model.predict(records, window=window))
        np.testing.assert_allclose(
            [list(one.pop("scores").values()) for one in predictions], saved, atol=1e-4
        )
        assert predictions == scored


@pytest.mark.parametrize(
    "run",
    [
        *(f"sample-cases-{method}-s1" for method in ("frozen-blend", "finetuned", "blend")),
        *(f"sample-reviews-{method}-s1" for method in ("linear", "multi-task", "single-task-blend")),
    ],
)
def test_a_refit_learns_the_rows_that_it_is_given_and_not_those_of_its_run(trained, run, tmp_path):
    workspace, key = Workspace(trained[0]), "labels" if "cases" in run else "label"
    few = list(workspace.data(run).records("test"))
    relabelled = [row | {key: other[key]} for row, other in zip(few, few[1:] + few[:1], strict=True)]
    chosen = trained[1][run].result.trained.record.chosen
    # As in `same_few_rows`: with all of a text's copies held out together, no evidence would earn a weight.
    copies = [row | {"group": str(number)} for number, row in enumerate(relabelled * 120)]
    refit(workspace, run, Refit(copies, [chosen]), tmp_path)
    shutil.copy(workspace.model(run) / "model.json", tmp_path)
    for row, found in zip(relabelled, headtohead.load(tmp_path).predict(few), strict=True):
        assert not row[key] or max(found["scores"], key=found["scores"].get) in np.atleast_1d(row[key])


@pytest.mark.parametrize("method", ["bert-thre", "blend"])
def test_a_model_knows_the_batches_and_the_precision_of_its_scores(trained, method):
    card = read_model_card(trained[0] / f"models/sample-cases-{method}-s1")
    assert (card.batch_size, card.precision) == (4, "fp32")


def test_the_report_has_a_place_for_each(trained):
    tables = "".join(path.read_text("utf-8") for path in trained[0].glob("reports/studies/*/tables/*.md"))
    # The paper names no checkpoint for its plain RoBERTa, and hasn't released its corrected data.
    assert set(re.findall("not run.*", tables.replace("\\", "").lower())) == {
        "not run: ‘roberta’, ‘roberta_ntc_add_mrc’.",
        "not run: ‘bert, corrected data’.",
    }
    for title in ("XLNet", "4Lconcat", "BERT-LSTM with a beam", "Unigram + 6,400 phrases", "Random phrases"):
        assert title in tables.replace("\\", "")
