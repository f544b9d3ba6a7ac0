"""Broken runs, and runs in two processes, end where a plain one does."""

import json
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from safetensors.torch import load_file

from headtohead.nn.training.checkpoints import learned_weights
from headtohead.nn.training.failures import Stopped, stop_requests
from headtohead.nn.training.launch import launch


def command(folder, **options):
    return [sys.executable, tiny.__file__, str(folder), json.dumps(options)]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return tiny.train_watched(tmp_path_factory.mktemp("unbroken"), dropout=0.1, epochs=3)


def resume(folder, unbroken):
    """Finish the run, check that it ends like the unbroken one, and return how many steps that took."""
    model, history, seen, _ = tiny.train_watched(folder, dropout=0.1, epochs=3)
    tiny.same_weights(model, unbroken[0])
    assert (history.losses, history.dev_scores) == (unbroken[1].losses, unbroken[1].dev_scores)
    return len(seen)


@pytest.mark.parametrize("step", [1, 6, 7, 15, 18])
def test_sigterm_saves_first(tmp_path, unbroken, step):
    with pytest.raises(Stopped, match=f"saved at step {step}") as stopped:
        tiny.train_watched(tmp_path, dropout=0.1, epochs=3, signal_at_batch=step, minutes=60)
    assert stopped.value.exit_code == 128 + signal.SIGTERM
    assert resume(tmp_path, unbroken) == 18 - step


@pytest.mark.parametrize(("handler", "heard"), [(lambda *_: None, [signal.SIGHUP]), (signal.SIG_IGN, [])])
def test_a_closed_terminal_asks_for_a_stop_but_not_under_nohup(handler, heard):
    before = signal.signal(signal.SIGHUP, handler)
    try:
        with stop_requests() as received:
            signal.raise_signal(signal.SIGHUP)
    finally:
        signal.signal(signal.SIGHUP, before)
    assert received == heard


# Six saves follow the steps of the first epoch, and the seventh is of its weights as the best so far.
@pytest.mark.parametrize(("save", "steps_kept"), [(7, 6), (10, 8)])
def test_a_kill_while_saving_loses_only_that_save(tmp_path, unbroken, save, steps_kept):
    killed = subprocess.run(command(tmp_path, dropout=0.1, epochs=3, kill_at_save=save))
    assert killed.returncode == -signal.SIGKILL
    assert resume(tmp_path / "checkpoints", unbroken) == 18 - steps_kept
    assert not list(tmp_path.rglob("*.partial"))


def test_a_damaged_checkpoint_means_starting_again(tmp_path, unbroken, capsys):
    tiny.train_watched(tmp_path, dropout=0.1, epochs=3)
    (latest,) = tmp_path.rglob("latest.pt")
    latest.write_bytes(latest.read_bytes()[:5000])
    assert resume(tmp_path, unbroken) == 18
    assert "is damaged" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "steps"), [({}, 0), ({"fingerprint": "b"}, 12), ({"precision": "bf16"}, 12)]
)
def test_a_checkpoint_serves_only_the_conditions_that_made_it(tmp_path, change, steps):
    tiny.loop(tiny.model(), tmp_path).fit()
    loop, seen = tiny.loop(tiny.model(), tmp_path, **change), []
    batch = loop.job.batch
    loop.job = replace(loop.job, batch=lambda rows: seen.append(rows) or batch(rows))
    loop.fit()
    assert len(seen) == steps


@pytest.mark.trial
def test_two_processes_see_each_row_once_and_match_one_even_across_a_stop(tmp_path):
    # 21 rows in steps of 10 end each epoch with a single row, which leaves one process without any.
    options = {"dropout": 0.0, "batch_size": 5, "accumulation": 2, "epochs": 3, "minutes": 60}
    model, history, _, scores = tiny.train_watched(tmp_path / "one", **options)
    # Only the second process gets the signal, in the first epoch's last step.
    assert launch(command(tmp_path, signal_at_batch=5, **options), 2) == 128 + signal.SIGTERM
    assert launch(command(tmp_path, **options), 2) == 0

    first, second = (json.loads((tmp_path / f"told-{rank}.json").read_text()) for rank in (0, 1))
    for epoch in (slice(0, 5), slice(5, 10)):
        *shared, stand_in = second["seen"][epoch]
        assert sorted(np.concatenate(first["seen"][epoch] + shared)) == list(range(21))
        assert stand_in == first["seen"][epoch][-1]
    assert first["losses"] == pytest.approx(history.losses, rel=1e-4)
    np.testing.assert_allclose(first["scores"], scores, atol=1e-4)
    weights = [load_file(tmp_path / f"weights-{rank}.safetensors") for rank in (0, 1)]
    torch.testing.assert_close(weights[0], weights[1], rtol=0, atol=0)
    # A key's bias has no true gradient, so Adam moves it by rounding noise alone.
    expected = {name: weight for name, weight in learned_weights(model).items() if "key.bias" not in name}
    torch.testing.assert_close({name: weights[0][name] for name in expected}, expected, rtol=0, atol=2e-4)
