import random

import numpy as np
import onnxruntime
import pytest
import torch
import untrained
from torch import nn

from headtohead.cli.models import export
from headtohead.inference.export.conversion import quiet
from headtohead.inference.export.int8 import InputStatistics, Int8Linear
from headtohead.inference.export.standalone import Predictor
from headtohead.nn.encoders import products


def exported(int8, example, path):
    """Return a function that runs the layer in ONNX Runtime."""
    with quiet():
        torch.onnx.export(int8.eval(), (example,), input_names=["x"], verbose=False).save(path)
    session = onnxruntime.InferenceSession(path)
    return lambda inputs: torch.from_numpy(session.run(None, {"x": inputs.numpy()})[0])


@pytest.mark.parametrize(
    ("widths", "huge", "size"), [((32, 32), np.s_[..., 0], 60), ((128, 32), np.s_[0, 0], -60)]
)
@torch.no_grad()
def test_one_huge_feature_or_token_costs_far_less_than_by_rounding_alone(tmp_path, widths, huge, size):
    torch.manual_seed(0)
    layer, (seen, new) = nn.Linear(*widths), torch.randn(2, 4, 50, widths[0])
    seen[huge] += size
    new[huge] += size
    wanted = layer(new)
    step = new.abs().max() / 127
    rounding_alone = layer((new / step).round() * step)

    statistics = InputStatistics(layer)
    layer(seen)
    run = exported(Int8Linear(layer, statistics), new, tmp_path / "layer.onnx")
    assert (run(new) - wanted).abs().median() < (rounding_alone - wanted).abs().median() / 3

    beside_other_texts = torch.cat([new[:1], 100 * seen[1:]])
    assert torch.equal(run(beside_other_texts)[0], run(new)[0])


@torch.no_grad()
def test_the_bias_makes_up_for_rounded_weights_on_the_mean_input(tmp_path):
    torch.manual_seed(0)
    layer, inputs = nn.Linear(128, 32), torch.ones(1, 1, 128)
    statistics = InputStatistics(layer)
    wanted = layer(inputs)
    run = exported(Int8Linear(layer, statistics), inputs, tmp_path / "layer.onnx")
    torch.testing.assert_close(run(inputs), wanted, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(untrained.classifier, id="bert"),
        pytest.param(lambda at: untrained.blend(at, "classify"), id="blend", marks=pytest.mark.trial),
        pytest.param(
            lambda at: untrained.classifier(at, "distilbert"), id="distilbert", marks=pytest.mark.trial
        ),
        pytest.param(
            lambda at: untrained.tagger(at, "lstm", "3Lattv", kind="xlnet"),
            id="xlnet",
            marks=pytest.mark.trial,
        ),
    ],
)
def test_a_text_gets_one_answer_whatever_its_batch(tmp_path, make):
    export(make(tmp_path / "model"), tmp_path / "onnx", int8=True)
    draw = random.Random(0)
    texts = [" ".join(draw.choices(untrained.WORDS[5:], k=draw.randint(0, 25))) for _ in range(300)]
    together, predictor = Predictor(tmp_path / "onnx", threads=2).predict(texts), Predictor(tmp_path / "onnx")
    for text, one in zip(texts, together, strict=True):
        (alone,) = predictor.predict([text])
        assert one == alone | {"scores": pytest.approx(alone["scores"], abs=1e-6)}


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="This PyTorch has no oneDNN.")
@torch.no_grad()
def test_a_layer_is_watched_even_where_onednn_would_multiply(monkeypatch):
    monkeypatch.setattr(products, "_mkl_is_slow", lambda: True)
    layer = nn.Linear(384, 384)
    statistics = InputStatistics(layer)
    products.project(layer, torch.ones(1000, 384))
    assert statistics.rows == 1000
