"""Both paths against the Transformers model itself."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.flop_counter import FlopCounterMode

from headtohead.nn.encoders import packed, products
from headtohead.nn.encoders.attention import attend_by_text, attend_flash, attend_from_summary, attend_padded
from headtohead.nn.encoders.dropout import dropout
from headtohead.nn.encoders.tokens import Packed

TEXTS, _ = tiny.data(7)
TOKENS = TEXTS.pack(np.arange(7), tiny.CPU)


def reference(model, layers):
    """The last layers' states of the real tokens, padded as the model's own tokenizer would."""
    side = "left" if model.config.model_type == "xlnet" else "right"
    rows = list(TOKENS.ids.split(TOKENS.lengths))
    inputs = {
        "input_ids": pad_sequence(rows, True, model.config.pad_token_id, side),
        "attention_mask": pad_sequence([torch.ones_like(row) for row in rows], True, 0, side),
    }
    if side == "left":
        inputs["token_type_ids"] = torch.zeros_like(inputs["input_ids"])
        inputs["token_type_ids"][:, -1] = 2
    hidden = model(**inputs, output_hidden_states=True).hidden_states[-layers:]
    return [x[:, -1 if side == "left" else 0] for x in hidden], [
        x[inputs["attention_mask"] == 1] for x in hidden
    ]


def gradients(outputs, model):
    torch.manual_seed(1)
    sum((x * torch.randn(x.shape)).sum() for x in outputs).backward()
    return {name: weight.grad for name, weight in model.named_parameters() if weight.grad is not None}


@pytest.mark.parametrize("summary_only", [False, True])
@pytest.mark.parametrize(
    ("kind", "padded"),
    [
        ("bert", False),
        ("roberta", False),
        ("xlm-roberta", False),
        ("bert", True),
        ("xlnet", True),
        ("distilbert", True),
    ],
)
def test_outputs_and_gradients_are_those_of_transformers(kind, padded, summary_only):
    encoder = tiny.encoder(kind, padded=padded).train()
    assert encoder.pads == padded
    for weight in encoder.parameters():  # Biases start at zero, where a missing one wouldn't show.
        weight.data += 0.1 * torch.randn_like(weight)
    twin = copy.deepcopy(encoder.model)
    summary, states = reference(twin, 3)
    expected = summary if summary_only else summary + states
    encoded = encoder(TOKENS, 3, summary_only)
    ours = encoded.summary + encoded.states
    torch.testing.assert_close(ours, expected, rtol=1e-4, atol=1e-5)
    torch.testing.assert_close(
        gradients(ours, encoder.model), gradients(expected, twin), rtol=1e-3, atol=2e-4
    )


def test_no_product_touches_padding():
    def flops(rows):
        with FlopCounterMode(display=False) as counter:
            encoder(TEXTS.pack(np.array(rows), tiny.CPU))
        return counter.get_total_flops()

    encoder = tiny.encoder(dropout=0.1).train()
    assert len(set(TOKENS.lengths)) > 1
    assert flops(range(7)) == sum(flops([row]) for row in range(7)) > 0


@pytest.mark.parametrize("summary_only", [False, True])
def test_half_precision_rounds_a_batch_up_and_gives_the_same(summary_only, monkeypatch):
    def run(rows):
        monkeypatch.setattr(packed, "ONEDNN_ROWS", rows)
        encoder = tiny.encoder("roberta").train()
        encoder.prepare_training(TEXTS, gradient_checkpointing=False)
        encoder.model.encoder.layer[0].intermediate.dense.register_forward_pre_hook(
            lambda _, inputs: shapes.append(len(inputs[0]))
        )
        with torch.autocast("cpu", torch.bfloat16):
            encoded = encoder(replace(TOKENS, segments=TOKENS.positions % 2), 2, summary_only)
        outputs = encoded.summary + encoded.states
        return outputs, gradients(outputs, encoder)

    shapes = []
    torch.testing.assert_close(run(32), run(1), rtol=0.02, atol=0.02)
    assert shapes[0] % 32 == 0 < shapes[0] - shapes[1] < 32


def test_no_filler_is_longer_than_a_real_text_which_may_have_all_the_positions():
    filled = Packed(torch.arange(7), [3, 4]).with_filler(25)
    assert (len(filled.ids), sum(filled.lengths), int(filled.positions.max())) == (32, 32, 3)


def test_the_padded_attention_that_cuda_may_take_agrees_with_the_cpus():
    torch.manual_seed(0)
    inputs = [torch.randn(len(TOKENS.ids), 3, 8, requires_grad=True) for _ in range(3)]
    ours, padded = (attend(*inputs, TOKENS, 0.0) for attend in (attend_by_text, attend_padded))
    torch.testing.assert_close(padded, ours)
    torch.testing.assert_close(*(torch.autograd.grad(x.square().sum(), inputs) for x in (padded, ours)))


def test_summary_attention_with_dropout_is_unbiased():
    torch.manual_seed(0)
    key, value = torch.nn.Linear(24, 24), torch.nn.Linear(24, 24)
    arguments = (torch.randn(7, 3, 8), torch.randn(len(TOKENS.ids), 24), key, value, TOKENS)
    with torch.no_grad():
        draws = torch.stack([attend_from_summary(*arguments, 0.2) for _ in range(500)])
        torch.testing.assert_close(draws.mean(dim=0), attend_from_summary(*arguments, 0.0), rtol=0, atol=0.04)
    assert draws.std(dim=0).min() > 0


def test_dropout_has_the_rate_asked_for_and_follows_the_seed():
    ones = torch.ones(999, 201)
    torch.manual_seed(3)
    first, second = dropout(ones, 0.1), dropout(ones, 0.1)
    torch.manual_seed(3)
    assert torch.equal(dropout(ones, 0.1), first)
    assert not torch.equal(first, second)
    assert (first == 0).float().mean().item() == pytest.approx(0.1, abs=0.003)
    assert first.mean().item() == pytest.approx(1, abs=0.003)


def test_the_flash_operator_takes_our_arguments_forward_and_backward():
    """Shapes alone, which need no GPU. tests/training/test_cuda.py checks the numbers."""
    tokens = Packed(TOKENS.ids.to("meta"), TOKENS.lengths)
    inputs = torch.empty(len(tokens.ids), 3, 2, 8, device="meta", dtype=torch.bfloat16, requires_grad=True)
    output = attend_flash(*inputs.unbind(1), tokens, 0.1)
    output.sum().backward()
    assert (output.shape, inputs.grad.shape) == (inputs[:, 0].shape, inputs.shape)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="This PyTorch has no oneDNN.")
@pytest.mark.parametrize("summary_only", [False, True])
def test_prediction_through_onednn_gives_the_states_of_transformers(summary_only, monkeypatch):
    monkeypatch.setattr(products, "_mkl_is_slow", lambda: True)
    monkeypatch.setattr(products, "WORTH_A_KERNEL", 0)
    encoder = tiny.encoder("bert").eval()
    for weight in encoder.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    with torch.no_grad():
        summary, states = reference(encoder.model, 3)
        with torch.profiler.profile() as profile:
            encoded = encoder(TOKENS, 3, summary_only)
    assert "mkldnn::_linear_pointwise" in {event.name for event in profile.events()}
    expected = summary if summary_only else summary + states
    torch.testing.assert_close(encoded.summary + encoded.states, expected, rtol=1e-4, atol=1e-5)
