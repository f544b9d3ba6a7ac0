"""Fine-tune the upper layers of a sentence encoder, under a head that starts from the frozen solution.

A random head would spend a small file's few steps on its own weights, and meanwhile spoil the encoder's
(Kumar et al. 2022). The result is a linear model again: dev weighs the trained head against the SVMs on the
words and on the middle layer, which has not changed. One pass of the encoder serves them all.
"""

import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize

from headtohead.encoders.sentences import SentenceEncoder
from headtohead.encoders.tokens import Rows
from headtohead.experiment.trained import Trained, TrainingSpec
from headtohead.files import write_json
from headtohead.methods.fitting import Fitting
from headtohead.methods.linear import training as linear
from headtohead.methods.linear.frozen import Embeddings
from headtohead.methods.linear.model import ENCODER, Array
from headtohead.methods.linear.upper import Upper
from headtohead.settings.recipes import Finetuned
from headtohead.training.loop import Job

TUNED = linear.LAYERS[-1]
START = "start_"
"""Before the names of what dev chose for the frozen solution."""


class Probe(nn.Module):
    """`LinearModel` on the last layer alone, with gradients."""

    centre: Tensor

    def __init__(self, upper: Upper, start: linear.Learner, weights: Array, biases: Array) -> None:
        super().__init__()
        assert start.blank.centres is not None
        self.encoder, self.means, self.exclusive = upper.sentences.encoder, upper.means, start.blank.exclusive
        self.weights, self.biases = nn.Parameter(torch.tensor(weights)), nn.Parameter(torch.tensor(biases))
        self.register_buffer("centre", torch.tensor(start.blank.centres[-1]))

    def logits(self, vectors: Tensor) -> Tensor:
        return normalize(vectors - self.centre) @ self.weights + self.biases

    def forward(self, batch: tuple[Rows, Tensor]) -> Tensor:
        """The loss, summed over the texts."""
        rows, marks = batch
        loss = cross_entropy if self.exclusive else binary_cross_entropy_with_logits
        return loss(self.logits(self.means(rows)).float(), marks.float(), reduction="sum")


class Tuned:
    """Takes the place of the stored embeddings."""

    def __init__(self, frozen: Embeddings, upper: Upper) -> None:
        self.frozen, self.sentences, self.parameters = frozen, upper.sentences, frozen.parameters
        self.last_layer = cache(upper)  # Dev is both chosen on and predicted.

    def __call__(self, texts: Sequence[str]) -> tuple[Array, float]:
        """A new text costs what it did before the training."""
        vectors, seconds = self.frozen(texts)
        vectors[:, -1] = self.last_layer(tuple(texts)).cpu().numpy()
        return vectors, seconds

    def save(self, folder: Path) -> None:
        self.sentences.encoder.save(folder / ENCODER)
        self.sentences.tokenizer.save(folder / ENCODER)
        write_json(folder / f"{ENCODER}.json", self.frozen.reading)


def train(spec: TrainingSpec) -> Trained | None:
    """Returns nothing in all but the first of several processes."""
    started, fitting, frozen = time.monotonic(), Fitting(spec), Embeddings(spec)
    settings, device = fitting.settings, fitting.machine.device
    every_text = [text for split in spec.splits for text in spec.texts(split)]
    frozen(every_text)  # With one encoder loaded.
    learner = linear.Learner(spec, frozen)
    if spec.refit:
        folds = spec.refit.chosen
        starts = [{key.removeprefix(START): one[key] for key in one if START in key} for one in folds]
    else:
        starts = [learner.choose(frozen, [TUNED])]

    sentences = SentenceEncoder(frozen.place, device.type, **frozen.reading, dropout=settings.dropout)
    texts, marks = fitting.tokenize(sentences.tokenizer), torch.from_numpy(spec.marks("train"))
    sentences.encoder.prepare_training(texts["train"], gradient_checkpointing=settings.gradient_checkpointing)
    assert isinstance(spec.plan.recipe, Finetuned)
    layers = spec.plan.recipe.trained_of(sentences.layers)
    sentences.freeze_all_but(layers)
    upper = Upper(sentences, every_text, layers, frozen.store)
    probe, train_rows = Probe(upper, learner, *learner.head(starts)), upper.rows(spec.texts("train"))

    def batch(rows: Rows) -> tuple[Rows, Tensor]:
        return train_rows[rows], marks[rows].to(device)

    def dev_score() -> float:
        with fitting.machine.autocast():
            vectors = upper([*spec.texts("dev")])
        logits = probe.logits(vectors).numpy(force=True)
        return linear.dev_score(spec.plan.task, spec.marks("dev"), expit(logits.astype(np.float64)))

    job = Job(spec.name, probe, batch, texts["train"].lengths, sentences.encoder.pads, dev_score)
    record = fitting.fit(job, texts)
    if not fitting.machine.is_main:
        return None
    learner.heads[TUNED] = probe.weights.numpy(force=True), probe.biases.numpy(force=True)
    trained = learner.finish(Tuned(frozen, upper), started)
    start = {START + key: value for key, value in starts[0].items()}
    own = trained.record.model_dump(include={"seconds", "parameters", "texts_per_second"})
    own |= {"chosen": record.chosen | start | trained.record.chosen}
    return Trained(record.model_copy(update=own), trained.outputs, trained.save_model)
