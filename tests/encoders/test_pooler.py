"""`pooler: pretrained`, against the usual BERT classifier and through the pipeline."""

import copy

import numpy as np
import pytest
import tiny
import torch
from inprocess import reproduce
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer, BertForMaskedLM, BertForSequenceClassification

import headtohead
from headtohead.cli.models import export
from headtohead.experiment.scaffold.create import init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.settings.training import Training
from headtohead.experiment.trained import read_outputs
from headtohead.experiment.workspace import Workspace
from headtohead.inference.export.standalone import Predictor
from headtohead.nn.encoders.packed import PackedEncoder
from headtohead.nn.encoders.padded import PaddedEncoder
from headtohead.nn.encoders.words import WordEncoder
from headtohead.nn.training.stepper import parameter_groups
from headtohead.papers.case_factors.kinds import Neural
from headtohead.papers.case_factors.model import MultilabelModel
from headtohead.papers.stop_phrases.classifiers.model import Batch, ClassifyModel

TEXTS, MARKS = tiny.data(9)
TOKENS = TEXTS.pack(np.arange(9), tiny.CPU)
THRE = Neural(model="neural", encoder="x", decoder="thre", training="x")


def with_trained_pooler(model):
    """Give the pooler weights such as training leaves. Transformers starts every bias at 0."""
    with torch.no_grad():
        for weight in model.pooler.parameters():
            weight.normal_(std=0.3)
    return model


def pretrained(padded=False):
    model = with_trained_pooler(tiny.transformers_model())
    return PaddedEncoder(model, summary_last=False) if padded else PackedEncoder(model)


def ours(head, encoder, pooler):
    """Return our model, its last layer, a batch for it, and the same labels as Transformers takes them."""
    marks = torch.from_numpy(MARKS)
    if head == "thre":
        model = MultilabelModel(encoder, THRE, torch.full((tiny.LABELS,), 0.3), 0.0, pooler)
        return model, model.decoder.wp, (TOKENS, marks), marks.float()
    classes = marks.int().argmax(dim=1)
    model = ClassifyModel(encoder, torch.ones(tiny.LABELS), 0.0, pooler=pooler)
    return model, model.heads["classes"], Batch(TOKENS, classes, None), classes


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("head", ["thre", "classifier"])
def test_scores_loss_and_gradients_are_those_of_the_usual_bert_classifier(head, padded):
    encoder = pretrained(padded)
    config = copy.deepcopy(encoder.model.config)
    config.num_labels = tiny.LABELS
    theirs = BertForSequenceClassification(config)
    theirs.bert.load_state_dict(encoder.model.state_dict())
    model, last_layer, batch, labels = ours(head, encoder, encoder.pretrained_pooler())
    theirs.classifier.load_state_dict(last_layer.state_dict())

    wanted = theirs(input_ids=TOKENS.pad(TOKENS.ids), attention_mask=TOKENS.mask.long(), labels=labels)
    scores = wanted.logits.sigmoid() if head == "thre" else wanted.logits.softmax(dim=1)
    torch.testing.assert_close(model.predict(TOKENS)["scores"], scores)
    loss = model(batch) / len(MARKS)
    torch.testing.assert_close(loss, wanted.loss)
    loss.backward()
    wanted.loss.backward()
    for name, weight in theirs.bert.named_parameters():
        torch.testing.assert_close(encoder.model.get_parameter(name).grad, weight.grad, msg=name)


@pytest.mark.parametrize("head", ["thre", "classifier"])
def test_it_trains_at_the_encoders_rate_and_leaves_the_last_layers_start_as_it_is(head):
    last_layers = []
    for wanted_rate, is_pretrained in ((1e-3, False), (1e-5, True)):
        encoder = pretrained()
        model, last_layer, *_ = ours(head, encoder, encoder.pretrained_pooler() if is_pretrained else None)
        pooler = model.decoder.pooler if head == "thre" else model.heads["pooler"]
        groups = parameter_groups(model, Training(learning_rate=1e-5, head_learning_rate=1e-3))
        rates = [group["peak"] for group in groups for weight in group["params"] if weight is pooler.weight]
        assert rates == [wanted_rate]
        last_layers.append(last_layer.weight)
    assert torch.equal(*last_layers)


@pytest.mark.parametrize("kind", ["bert", "roberta", "albert"])
def test_the_layer_is_the_one_behind_the_models_own_pooled_output(kind):
    model = with_trained_pooler(tiny.transformers_model(kind)).eval()
    pooler = PaddedEncoder(model, summary_last=False).pretrained_pooler()
    output = model(torch.tensor([[5, 6, 7]]))
    torch.testing.assert_close(pooler(output.last_hidden_state[:, 0]).tanh(), output.pooler_output)


def test_other_encoders_and_checkpoints_without_its_weights_have_none(tmp_path):
    BertForMaskedLM(tiny.transformers_model().config).save_pretrained(tmp_path)
    encoders = [
        PackedEncoder(AutoModel.from_pretrained(tmp_path)),
        tiny.encoder("xlnet"),
        tiny.encoder("distilbert"),
        WordEncoder(torch.zeros(5, 4), "headtohead.encoders.cnn:CNN", {}),
    ]
    assert [encoder.pretrained_pooler() for encoder in encoders] == [None] * 4


def test_only_the_paper_profile_turns_it_on(tmp_path):
    for profile, pooler in (("paper", "pretrained"), ("laptop", "new"), ("sample", "new")):
        init(tmp_path / profile, profile, Request(methods=["bert-thre", "single-task"], seeds=1))
        experiment = Experiment.read(tmp_path / profile)
        for method in ("bert-thre", "single-task"):
            assert experiment.training(method, experiment.recipe(method)).pooler == pooler
    assert "pooler" not in Training().model_dump()  # Or every stored run would be stale.


@pytest.mark.parametrize(
    ("dataset", "method"), [("sample-cases", "bert-thre"), ("sample-reviews", "single-task")]
)
def test_it_is_trained_saved_loaded_and_exported(tmp_path, edit, capsys, dataset, method):
    folder, name = tmp_path / "w", f"{dataset}-{method}-s1"
    init(folder, "sample", Request(datasets=[dataset], methods=[method], seeds=1))
    edit(folder / "params.yaml", "split_seed: 0", "split_seed: 0, max_documents: 20")
    for epochs in ("epochs: 4", "epochs: 6"):
        edit(folder / "params.yaml", epochs, "epochs: 1\n    pooler: pretrained")
    reproduce(folder, "train")
    assert "its encoder has no pretrained pooler" in capsys.readouterr().err

    start = with_trained_pooler(AutoModel.from_pretrained(folder / "encoders/sample"))
    start.save_pretrained(folder / "mine")
    AutoTokenizer.from_pretrained(folder / "encoders/sample").save_pretrained(folder / "mine")
    edit(folder / "methods.yaml", '"built-in:sample"', "mine")
    reproduce(folder)
    assert "no pretrained pooler" not in capsys.readouterr().err

    model = folder / "models" / name
    saved = next(one for key, one in load_file(model / "head.safetensors").items() if "pooler.weight" in key)
    assert 0 < (saved - start.pooler.dense.weight).abs().max() < 0.05
    assert torch.equal(saved, AutoModel.from_pretrained(model / "encoder").pooler.dense.weight)

    texts = list(Workspace(folder).data(name).texts("test"))
    wanted = read_outputs(folder / "trained" / name, "test")["scores"]
    export(model, tmp_path / "onnx")
    loaded = headtohead.load(model)
    for predictions in (loaded.predict(texts), Predictor(tmp_path / "onnx").predict(texts)):
        scores = [[one["scores"][label] for label in loaded.labels] for one in predictions]
        np.testing.assert_allclose(scores, wanted, atol=0.02)  # The training may have computed in bf16.
