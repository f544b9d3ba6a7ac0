"""The whole command with the real DVC and networks: stopped, resumed, and on a night that goes wrong."""

import json
import signal
import subprocess

import pytest
from tickets import save, tickets

COMMAND = ["headtohead", "compare", "tickets.csv", "--out", "exp", "--encoder", "sample"]
COMMAND += ["--methods", "bert-thre,blend", "--seeds", "1", "--epochs", "2"]


@pytest.mark.trial
def test_a_comparison_is_stopped_resumed_and_fails_in_part(tmp_path, edit):
    def compare():
        done = subprocess.run(COMMAND, cwd=tmp_path, capture_output=True, text=True)
        assert "Traceback" not in done.stderr
        return done, json.loads((tmp_path / "exp/reports/best.json").read_bytes())

    save(tmp_path / "tickets.csv", tickets(200, several=True, noise=0.3))
    with subprocess.Popen(COMMAND, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as first:
        assert any("bert-thre-s1: epoch 1" in line for line in first.stderr)
        first.send_signal(signal.SIGINT)
        assert "The same command goes on from here" in first.communicate()[1]
    assert first.returncode == 130

    done, best = compare()
    assert done.returncode == 0, done.stderr
    assert "BERT-LSTM beats BERT-thre" in done.stdout
    fitted = {one["method"]: one["cross_fitted"] for one in best["candidates"]}
    assert fitted == {"linear": False, "bert-thre": True, "bert-lstm": False, "blend": True}

    save(tmp_path / "tickets.csv", tickets(300, several=True, noise=0.3))
    edit(tmp_path / "exp/methods.yaml", "decoder: lstm", "decoder: lstm, overrides: {learning_rate: 1e30}")
    done, after = compare()
    assert done.returncode == 1
    assert "Failed: tickets-bert-lstm-s1" in done.stdout
    assert after["without_result"] == ["tickets-bert-lstm-s1", "tickets-blend-s1"]
    assert after["previous"]["fingerprint"] == best["fingerprint"]

    save(tmp_path / "tickets.csv", tickets(300), header=("body", "kind"))
    done, last = compare()
    assert (done.returncode, last) == (2, after)
    assert (
        json.loads((tmp_path / "exp/models/best/model.json").read_bytes())["fingerprint"]
        == last["fingerprint"]
    )
