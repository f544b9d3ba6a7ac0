from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st

from headtohead.errors import UserError
from headtohead.nn.training import batches
from headtohead.nn.training.failures import Diverged, OutOfMemory
from headtohead.nn.training.machine import pick_device, pick_precision
from headtohead.nn.training.stepper import rate_factor


def trained(*, seed=1, decoder="lstm", dropout=0.1, padded=False, **settings):
    model = tiny.model(decoder, "3Lattv", dropout, padded=padded)
    return model, tiny.loop(model, seed=seed, **settings).fit()


def test_the_same_seed_gives_the_same_numbers_and_another_does_not():
    (one, history), (again, repeated), (_, other) = trained(), trained(), trained(seed=2)
    tiny.same_weights(one, again)
    assert history.losses == repeated.losses != other.losses


def test_accumulation_makes_the_same_steps_as_one_large_batch():
    _, whole = trained(dropout=0.0, batch_size=6)
    _, parts = trained(dropout=0.0, batch_size=2, accumulation=3)
    assert parts.losses == pytest.approx(whole.losses, rel=1e-4)


@pytest.mark.parametrize("padded", [False, True])
def test_gradient_checkpointing_changes_no_number_even_with_dropout(padded):
    tiny.same_weights(trained(padded=padded)[0], trained(padded=padded, gradient_checkpointing=True)[0], 1e-6)


def test_training_only_the_embeddings_that_occur_is_the_same_as_training_all():
    sparse, dense = tiny.model(), tiny.model()
    dense.encoder.prepare_training = lambda *_, **__: None
    for model in (sparse, dense):
        tiny.loop(model, weight_decay=0.1).fit()
    tables = [
        model.encoder.model.embeddings.word_embeddings.weight for model in (sparse, dense, tiny.model())
    ]
    torch.testing.assert_close(tables[0], tables[1], rtol=0, atol=1e-5)
    assert not torch.allclose(tables[0], tables[2], atol=1e-3)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.parametrize(("decoder", "padded"), [("thre", False), ("lstm", False), ("lstm", True)])
def test_half_precision_follows_full_precision(precision, decoder, padded):
    options = {"decoder": decoder, "padded": padded, "learning_rate": 1e-4}
    (_, full), (_, half) = trained(**options), trained(precision=precision, **options)
    assert half.losses != full.losses
    assert half.losses == pytest.approx(full.losses, rel=0.05)


def test_heads_have_their_own_learning_rate():
    model, before = tiny.model(), tiny.model()
    tiny.loop(model, epochs=1, batch_size=21, learning_rate=1e-4, head_learning_rate=1e-2, warmup=0.0).fit()
    # Adam's first step moves a weight by its learning rate.
    for name, rate in (("decoder.wp.bias", 1e-2), ("encoder.model.encoder.layer.0.output.dense.bias", 1e-4)):
        moved = model.get_parameter(name) - before.get_parameter(name)
        assert moved.abs().max().item() == pytest.approx(rate, rel=0.01)


def test_clipping_bounds_the_gradient_that_the_optimizer_sees():
    def record(*_):
        norms.append(
            torch.nn.utils.get_total_norm([w.grad for w in model.parameters() if w.grad is not None])
        )

    model, norms = tiny.model(), []
    loop = tiny.loop(model, clip_norm=1e-3)
    loop.stepper.optimizer.register_step_pre_hook(record)
    loop.fit()
    assert norms == pytest.approx([1e-3] * 12, rel=0.01)


def test_the_rate_rises_then_falls():
    assert [rate_factor(step, 6, 0.3) for step in range(6)] == [0.5, 1, 1, 0.75, 0.5, 0.25]


def test_the_best_epoch_is_kept_and_patience_stops_the_rest(tmp_path):
    def dev_score():
        biases.append(model.decoder.wp.bias.clone())
        return [10, 30, 20, 30, 99][len(biases) - 1]

    model, biases = tiny.model(), []
    history = tiny.loop(model, tmp_path, dev_score=dev_score, epochs=5, patience=2).fit()
    assert (history.dev_scores, history.best_epoch) == ([10, 30, 20, 30], 2)
    assert [torch.equal(model.decoder.wp.bias, bias) for bias in biases] == [False, True, False, False]


def test_training_goes_on_while_dev_is_zero_and_keeps_its_last_epoch(tmp_path):
    def dev_score():
        biases.append(model.decoder.wp.bias.clone())
        return 0.0

    model, biases = tiny.model(), []
    history = tiny.loop(model, tmp_path, dev_score=dev_score, epochs=3, patience=1).fit()
    assert history.best_epoch == 3
    assert [torch.equal(model.decoder.wp.bias, bias) for bias in biases] == [False, False, True]


def test_a_nan_loss_stops_with_its_step():
    with pytest.raises(Diverged, match=r"at step \d+ is not finite.*Lower `learning_rate`"):
        trained(learning_rate=1e30)


def test_running_out_of_memory_stops_with_its_step():
    loop = tiny.loop(tiny.model())
    loop.job = replace(loop.job, batch=lambda rows: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(OutOfMemory, match=r"at step 1\. Halve `batch_size`"):
        loop.fit()


@given(st.lists(st.integers(1, 99), min_size=1, max_size=300), st.integers(1, 9), st.booleans())
def test_batches_hold_each_row_once(lengths, size, group):
    lengths = np.array(lengths)
    epoch = batches.for_epoch(lengths, size, 1, 0, group_by_length=group)
    assert len(epoch) == -(-len(lengths) // size)
    for plan in (epoch, batches.for_prediction(lengths, 100)):
        assert sorted(np.concatenate(plan)) == list(range(len(lengths)))
    assert all(lengths[rows].max() * len(rows) <= 100 for rows in batches.for_prediction(lengths, 100))


def test_only_padded_batches_are_grouped_by_length():
    def padding(group):
        epoch = batches.for_epoch(lengths, 16, 1, 0, group_by_length=group)
        return sum(lengths[rows].max() * len(rows) for rows in epoch) / lengths.sum()

    lengths = np.random.default_rng(0).integers(5, 200, 1600)
    assert padding(True) < 1.05 < 1.5 < padding(False)
    assert [tiny.loop(tiny.model(padded=padded)).job.group_by_length for padded in (False, True)] == [
        False,
        True,
    ]


def test_precision_follows_what_the_hardware_does_natively(monkeypatch):
    for features, expected in (
        ({"avx2": True}, "fp32"),
        ({"avx512_bf16": True}, "bf16"),
        ({"amx_bf16": True}, "bf16"),
    ):
        monkeypatch.setattr(torch.cpu, "get_capabilities", features.copy)
        assert pick_precision("auto", "cpu") == expected
    assert (pick_precision("auto", "mps"), pick_precision("fp32", "cpu")) == ("fp32", "fp32")
    for major, expected in ((6, "fp32"), (7, "fp16"), (9, "bf16")):
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda major=major: (major, 0))
        assert pick_precision("auto", "cuda") == expected


def test_a_device_that_is_not_there_is_refused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(UserError, match="finds none"):
        pick_device("cuda")
