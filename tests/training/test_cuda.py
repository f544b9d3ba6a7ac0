"""The CUDA path against the CPU's. These skip without a GPU. With one, test_every_method.py uses it too."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch

from headtohead.errors import HeadToHeadError
from headtohead.experiment.settings.training import Training
from headtohead.nn.encoders.attention import attend, fits_flash
from headtohead.nn.encoders.tokens import Packed
from headtohead.nn.training.checkpoints import Checkpoints
from headtohead.nn.training.loop import Loop
from headtohead.nn.training.machine import Machine
from headtohead.papers.case_factors.neural import job_for, outputs_of

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
TEXTS, MARKS = tiny.data(40)
PRECISIONS = {"fp32": 1e-4, "bf16": 5e-2, "fp16": 1e-2}


def loss_and_gradient(model, device, machine=None):
    batch = TEXTS.pack(np.arange(16), device), torch.from_numpy(MARKS[:16]).to(device)
    with machine.autocast() if machine else torch.enable_grad():
        loss = model.to(device).train()(batch)
    loss.backward()
    return loss.item(), torch.cat(
        [one.grad.flatten().cpu() for one in model.parameters() if one.grad is not None]
    )


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(
    "options", [{}, {"decoder": "lstm", "fusion": "3Lattv"}, {"kind": "roberta"}, {"padded": True}], ids=str
)
def test_loss_and_gradients_are_the_cpus(options, precision):
    model, machine = tiny.model(**options), Machine.start("cuda", precision)
    loss, gradient = loss_and_gradient(copy.deepcopy(model), machine.device, machine)
    wanted_loss, wanted = loss_and_gradient(model, tiny.CPU)
    assert loss == pytest.approx(wanted_loss, rel=PRECISIONS[precision])
    assert (gradient - wanted).norm() / wanted.norm() < PRECISIONS[precision]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_backward_pass_drops_what_the_forward_pass_dropped(dtype):
    """The output is linear in the values, so <gradient, values> is the output's own weighted sum."""
    tokens = Packed(torch.zeros(300, device="cuda"), [130, 1, 169])
    torch.manual_seed(0)
    query, key, value = (
        torch.randn(300, 2, 64, device="cuda", dtype=dtype, requires_grad=True) for _ in range(3)
    )
    assert fits_flash(query) == (dtype != torch.float32 and torch.cuda.get_device_capability() >= (8, 0))
    output = attend(query, key, value, tokens, 0.5)
    assert not torch.allclose(output, attend(query, key, value, tokens, 0.0), atol=0.1)
    (gradient,) = torch.autograd.grad(output, value, output.detach())
    assert (gradient.float() * value).sum().item() == pytest.approx(
        output.float().square().sum().item(), rel=0.01
    )


def train(folder, precision, stop_at=None, **more):
    settings = Training(batch_size=4, epochs=3, learning_rate=3e-3, max_length=16, **more)
    machine, model = Machine.start("cuda", precision), tiny.model("lstm", "3Lattv", dropout=0.1)
    model.encoder.prepare_training(TEXTS, gradient_checkpointing=settings.gradient_checkpointing)
    job, seen = job_for("tiny", model.to(machine.device), TEXTS, MARKS, machine), []

    def batch(rows):
        seen.append(rows)
        if len(seen) == stop_at:
            raise KeyboardInterrupt
        return job.batch(rows)

    checkpoints = Checkpoints(folder, "a", machine, 0.0)
    losses = Loop(replace(job, batch=batch), settings, machine, 1, checkpoints).fit().losses
    return losses, outputs_of(model, TEXTS, settings, machine, [3])["scores"].tolist()


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_stopped_run_ends_exactly_as_an_unbroken_one(precision, tmp_path):
    losses, scores = train(tmp_path / "whole", precision)
    assert np.mean(losses[-10:]) < np.mean(losses[:10])
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", precision, stop_at=14)
    assert train(tmp_path / "broken", precision) == (losses, scores)


def test_gradient_checkpointing_replays_the_dropout(tmp_path):
    plain, again = train(tmp_path / "a", "bf16"), train(tmp_path / "b", "bf16", gradient_checkpointing=True)
    assert again[0] == pytest.approx(plain[0], rel=1e-2)


def test_running_out_of_memory_names_the_cure():
    machine, model = Machine.start("cuda", "bf16"), tiny.model()
    job = job_for("tiny", model.to(machine.device), TEXTS, MARKS, machine)
    greedy = replace(job, batch=lambda rows: torch.empty(2**42, device=machine.device))
    with pytest.raises(HeadToHeadError, match="batch_size"):
        Loop(greedy, Training(), machine, 1).fit()
