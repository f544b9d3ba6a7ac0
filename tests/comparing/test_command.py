"""The whole command, with the real DVC and a network."""

import csv
import json
import signal
import subprocess

import pytest
from tickets import save, tickets

import headtohead

COMMAND = ["headtohead", "compare", "tickets.csv", "--out", "exp", "--encoder", "sample"]
ALWAYS = {"check", "download@tickets", "encoders", "plan", "track"}
"""The stages that DVC runs every time."""


def started(folder, *words):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*COMMAND, *words], cwd=folder, **pipes)


def verdict_of(folder, baseline, candidate):
    with (folder / "exp/reports/verdicts.csv").open(encoding="utf-8-sig") as file:
        pair = (baseline, candidate)
        return next(row for row in csv.DictReader(file) if (row["baseline"], row["candidate"]) == pair)


def test_two_commands_at_once_climb_the_ladder_once(tmp_path, run):
    save(tmp_path / "tickets.csv", tickets(200, several=True))
    both = [started(tmp_path, "--seeds", "1", "--epochs", "1") for _ in range(2)]
    outputs = sorted((one.communicate() for one in both), key=lambda output: "Waiting for it" in output[1])
    assert [one.returncode for one in both] == [0, 0], outputs
    (first, progress), (second, waited) = outputs
    assert "Waiting for it" in waited
    assert "finetuned-s1: epoch 1" in progress
    assert "epoch" not in waited
    cheap, tuned, _ = first.split("Best model: exp/models/best\n")
    assert "Frozen + words" in cheap
    assert "Fine-tuned + words  1 " not in cheap
    assert "Fine-tuned + words  1 " in tuned
    assert second.startswith(tuned)

    row = verdict_of(tmp_path, "frozen-blend", "finetuned")
    assert (row["role"], row["verdict"]) == ("main", "unclear")  # One seed decides nothing.
    assert json.loads(run(tmp_path / "exp", "dvc", "status", "--json")).keys() == ALWAYS
    (prediction,) = headtohead.load(tmp_path / "exp/models/best").predict(["Help with the refund in case 7"])
    assert prediction["labels"] == ["billing"]

    # The frozen layers' weights are there once, and their output is gone.
    frozen = list(tmp_path.glob("exp/models/*/frozen/model-frozen.safetensors"))
    assert len({path.stat().st_ino for path in frozen}) == 1
    assert not list(tmp_path.glob("exp/.headtohead/embeddings/*/*.states"))


@pytest.mark.trial
def test_the_minutes_end_the_fine_tuning_and_leave_a_model(tmp_path):
    save(tmp_path / "tickets.csv", tickets(200))
    command = started(
        tmp_path, "--methods", "single-task", "--seeds", "1", "--epochs", "5000", "--minutes", "0.5"
    )
    _, told = command.communicate()
    assert command.returncode == 0, told
    assert "The minutes are spent" in told
    assert json.loads((tmp_path / "exp/reports/best.json").read_bytes())["method"] == "linear"


@pytest.mark.trial
def test_a_comparison_is_stopped_resumed_and_fails_in_part(tmp_path, edit):
    options = ["--methods", "bert-thre,bert-lstm,blend", "--seeds", "1", "--epochs", "20"]

    def compare():
        printed, told = (command := started(tmp_path, *options)).communicate()
        assert "Traceback" not in told
        return (
            command.returncode,
            printed + told,
            json.loads((tmp_path / "exp/reports/best.json").read_bytes()),
        )

    save(tmp_path / "tickets.csv", tickets(200, several=True, noise=0.3))
    with started(tmp_path, *options) as first:
        assert any("-s1: epoch 1 " in line for line in first.stderr)
        first.send_signal(signal.SIGINT)
        assert "The same command goes on from here" in first.communicate()[1]
    assert first.returncode == 130
    assert (tmp_path / "exp/reports/index.html").exists()
    assert headtohead.load(tmp_path / "exp/models/best").predict(["Help with the refund in case 7"])

    code, output, best = compare()
    assert code == 0, output
    assert "resuming at step" in output
    row = verdict_of(tmp_path, "bert-thre", "bert-lstm")
    assert (row["role"], row["verdict"]) == ("main", "unclear")
    assert f"BERT-LSTM beats BERT-thre: {float(row['difference']):+.2f} points" in output
    assert {one["method"] for one in best["candidates"]} == {"linear", "bert-thre", "bert-lstm", "blend"}

    save(tmp_path / "tickets.csv", tickets(300, several=True, noise=0.3))
    edit(tmp_path / "exp/methods.yaml", "decoder: lstm", "decoder: lstm, overrides: {learning_rate: 1e30}")
    code, output, after = compare()
    assert code == 1
    assert "Failed: tickets-bert-lstm-s1" in output

    save(tmp_path / "tickets.csv", tickets(300), header=("body", "kind"))
    code, _, last = compare()
    assert (code, last) == (2, after)
    installed = json.loads((tmp_path / "exp/models/best/model.json").read_bytes())
    assert installed["fingerprint"] == last["fingerprint"]
