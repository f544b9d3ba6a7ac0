"""Tiny models and data. As a script, it trains one, for the tests that need a process of their own."""

import json
import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModel

from headtohead.errors import reported
from headtohead.experiment.settings.training import Training
from headtohead.nn.encoders.packed import PackedEncoder, can_pack
from headtohead.nn.encoders.padded import PaddedEncoder
from headtohead.nn.encoders.tokens import Tokenized
from headtohead.nn.training.checkpoints import Checkpoints, learned_weights
from headtohead.nn.training.loop import Loop
from headtohead.nn.training.machine import Machine
from headtohead.papers.case_factors.kinds import Neural
from headtohead.papers.case_factors.model import MultilabelModel
from headtohead.papers.case_factors.neural import job_for, outputs_of

CPU = torch.device("cpu")
VOCABULARY, LABELS = 60, 4


def transformers_model(kind="bert", dropout=0.0, layers=4):
    sizes = {"hidden_size": 24, "num_attention_heads": 3, "num_hidden_layers": layers}
    sizes |= {
        "xlnet": {"d_head": 8, "d_inner": 40, "dropout": dropout},
        "distilbert": {"hidden_dim": 40, "dropout": dropout, "attention_dropout": dropout},
    }.get(
        kind,
        {"intermediate_size": 40, "hidden_dropout_prob": dropout, "attention_probs_dropout_prob": dropout},
    )
    if kind == "xlnet":
        sizes |= {"d_model": sizes.pop("hidden_size"), "n_head": sizes.pop("num_attention_heads")}
    torch.manual_seed(0)
    return AutoModel.from_config(AutoConfig.for_model(kind, vocab_size=VOCABULARY, **sizes))


def encoder(kind="bert", dropout=0.0, padded=False):
    model = transformers_model(kind, dropout)
    if can_pack(model.config) and not padded:
        return PackedEncoder(model)
    return PaddedEncoder(model, summary_last=kind == "xlnet")


def model(decoder="thre", fusion="none", dropout=0.0, **options):
    recipe = Neural(model="neural", encoder="x", decoder=decoder, fusion=fusion, head_width=16, training="x")
    shares = torch.tensor([0.2, 0.4, 0.1, 0.3])
    return MultilabelModel(encoder(dropout=dropout, **options), recipe, shares, dropout)


def data(rows=21):
    """Texts of 3 to 12 tokens, which have label k exactly if they have the token 10 + k."""
    random = np.random.default_rng(0)
    marks = random.random((rows, LABELS)) < 0.3
    texts = [
        [6, *(10 + np.flatnonzero(row)), *random.integers(20, 40, random.integers(2, 8))] for row in marks
    ]
    return Tokenized(np.concatenate(texts, dtype=np.int32), np.cumsum([0, *map(len, texts)])), marks


def loop(network, folder=None, *, seed=1, rows=21, fingerprint="a", dev_score=None, minutes=0.0, **settings):
    settings = Training(
        **{"batch_size": 4, "epochs": 2, "learning_rate": 3e-3, "precision": "fp32"} | settings
    )
    machine = Machine.start("cpu", settings.precision)
    texts, marks = data(rows)
    network.encoder.prepare_training(texts, gradient_checkpointing=settings.gradient_checkpointing)
    job = replace(job_for("tiny", network, texts, marks, machine), dev_score=dev_score)
    return Loop(job, settings, machine, seed, folder and Checkpoints(folder, fingerprint, machine, minutes))


def same_weights(one, other, tolerance=0.0):
    torch.testing.assert_close(learned_weights(one), learned_weights(other), rtol=0, atol=tolerance)


def train_watched(folder, *, dropout, signal_at_batch=None, kill_at_save=None, minutes=0.0, **settings):
    """Train with a real dev score. Returns the model, its history, the rows that it saw and its outputs."""
    network, (texts, _) = model("lstm", "3Lattv", dropout), data()

    def outputs():
        return outputs_of(network, texts, Training(max_length=8, batch_size=4), training.machine)["scores"]

    training = loop(network, folder, dev_score=lambda: -float(outputs().mean()), minutes=minutes, **settings)
    seen, saves, batch, save = [], [], training.job.batch, torch.save

    def watched_batch(rows):
        seen.append(rows.tolist())
        if len(seen) == signal_at_batch and training.machine.rank == training.machine.processes - 1:
            os.kill(os.getpid(), signal.SIGTERM)
        return batch(rows)

    def fatal_save(content, file):
        saves.append(file)
        if len(saves) == kill_at_save:
            file.write(b"half a checkpoint")
            file.flush()
            os.kill(os.getpid(), signal.SIGKILL)
        save(content, file)

    if kill_at_save:
        torch.save = fatal_save
    training.job = replace(training.job, batch=watched_batch)
    return network, training.fit(), seen, outputs()


if __name__ == "__main__":
    folder, rank = Path(sys.argv[1]), os.environ.get("RANK", "0")
    with reported():
        network, history, seen, scores = train_watched(folder / "checkpoints", **json.loads(sys.argv[2]))
    save_file(learned_weights(network), folder / f"weights-{rank}.safetensors")
    told = {"losses": history.losses, "seen": seen, "scores": scores.tolist()}
    (folder / f"told-{rank}.json").write_text(json.dumps(told))
