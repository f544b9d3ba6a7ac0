"""Fine-tune the upper layers of a sentence encoder, under a head that starts from the frozen solution.

A random head would spend a small file's few steps on its own weights, and meanwhile spoil the encoder's
(Kumar et al. 2022). The result is a linear model again: dev weighs the trained head against the frozen model
of all the other views, among them the middle layer, which has not changed. So a prediction still takes only
one pass of the encoder.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize

from headtohead.baselines.linear import states
from headtohead.baselines.linear import training as linear
from headtohead.baselines.linear.blend import fit_weights
from headtohead.baselines.linear.embeddings import StoredEmbeddings, frozen_embedders
from headtohead.baselines.linear.features import Array
from headtohead.baselines.linear.kinds import Finetuned
from headtohead.baselines.linear.model import LinearModel, mix
from headtohead.baselines.linear.shards import save_in_shards
from headtohead.baselines.linear.upper import Upper
from headtohead.experiment.trained import Trained, TrainingSpec
from headtohead.nn.encoders.sentences import SentenceEncoder
from headtohead.nn.encoders.tokens import Rows
from headtohead.nn.fitting import Fitting
from headtohead.nn.training.loop import Job
from headtohead.scoring.epochs import epoch_score

TUNED = 1
"""The place of the trained layer among a model's layers: it is the first encoder's last."""
EVEN = [0.5, 0.5, 0.0]


class Head(nn.Module):
    """A `LinearModel` on the last layer's directions alone, with gradients."""

    centre: Tensor

    def __init__(self, upper: Upper, start: LinearModel) -> None:
        super().__init__()
        self.encoder, self.embeddings, self.start = upper.sentences.encoder, upper.embeddings, start
        self.weights = nn.Parameter(torch.tensor(start.weights))
        self.biases = nn.Parameter(torch.tensor(start.biases))
        self.register_buffer("centre", torch.tensor(start.layers[0].centre))

    def forward(self, batch: tuple[Rows, Tensor]) -> Tensor:
        """Return the loss, summed over the texts."""
        rows, marks = batch
        logits = normalize(self.embeddings(rows) - self.centre) @ self.weights + self.biases
        loss = cross_entropy if self.start.exclusive else binary_cross_entropy_with_logits
        return loss(logits.float(), marks.float(), reduction="sum")

    def as_model(self) -> LinearModel:
        return replace(
            self.start, weights=self.weights.numpy(force=True), biases=self.biases.numpy(force=True)
        )


class TunedEmbeddings:
    """An `Embedder` whose last layer has been trained. The middle one still comes from the stored vectors."""

    def __init__(self, frozen: StoredEmbeddings, upper: Upper) -> None:
        self.frozen, self.sentences = frozen, upper.sentences
        self.parameters, self.hardware = frozen.parameters, frozen.hardware
        self.last_layer = cache(upper)
        self.frozen_weights = states.weights_file(frozen.store, upper.first)

    def __call__(self, texts: Sequence[str]) -> tuple[list[Array], float]:
        """Return the embeddings from the middle and the last layer, and the seconds that they cost.

        The seconds are the frozen encoder's, since a new text costs what it did before the training.
        """
        (middle, _), seconds = self.frozen(texts)
        return [middle, self.last_layer(tuple(texts)).cpu().numpy()], seconds

    def save(self, folder: Path) -> None:
        save_in_shards(self.sentences.encoder, folder, self.frozen_weights)
        self.sentences.tokenizer.save(folder)
        self.frozen.save_reading(folder)


def train(spec: TrainingSpec) -> Trained | None:
    """Fine-tune the encoder's upper layers, and fit a linear model on its embeddings.

    Of several processes, only the first returns the result.
    """
    recipe = spec.plan.recipe
    assert isinstance(recipe, Finetuned)
    started, fitting, frozen = time.monotonic(), Fitting(spec), frozen_embedders(spec)
    settings, device = fitting.settings, fitting.machine.device

    # The head starts from the training rows alone, so that dev can still judge each epoch.
    records = spec.records("train")
    learner = linear.learner_for(spec, records)
    learner.read_layer(linear.embedded_layers(spec, records, frozen)[TUNED], waves=0)
    start = learner.finish().model.unmixed()

    sentences = SentenceEncoder(frozen[0].place, device.type, **frozen[0].reading, dropout=settings.dropout)
    texts = {split: sentences.tokenize(spec.texts(split)) for split in spec.splits}
    marks = torch.from_numpy(spec.marks("train"))
    sentences.encoder.prepare_training(texts["train"], gradient_checkpointing=settings.gradient_checkpointing)
    layers = recipe.trained_of(sentences.layers)
    sentences.freeze_all_but(layers)
    every_text = [text for split in spec.splits for text in spec.texts(split)]
    upper = Upper(sentences, every_text, layers, frozen[0].store)
    head, train_rows, dev_texts = Head(upper, start), upper.rows(spec.texts("train")), list(spec.texts("dev"))

    def batch(rows: Rows) -> tuple[Rows, Tensor]:
        return train_rows[rows], marks[rows].to(device)

    def dev_score() -> float:
        with fitting.machine.autocast():
            vectors = upper(dev_texts).numpy(force=True)
        scores = head.as_model().scores(dev_texts, [vectors])
        return epoch_score(spec.task, {"scores": scores}, spec.marks("dev"))

    job = Job(spec.name, head, batch, texts["train"].lengths, sentences.encoder.pads, dev_score)
    record = fitting.fit(job, texts)
    if not fitting.machine.is_main:
        return None

    records = linear.training_side(spec)
    other_layers = linear.embedded_layers(spec, records, frozen)
    del other_layers[TUNED]
    rest = linear.learn(spec, records, other_layers)
    embedders: list[linear.Embedder] = [TunedEmbeddings(frozen[0], upper), *frozen[1:]]
    held_out = {}
    if spec.refit:
        weights = np.mean([one.get("weights", EVEN) for one in spec.refit.chosen], axis=0).tolist()
    else:
        tuned = head.as_model().scores(dev_texts, [embedders[0](dev_texts)[0][TUNED]])
        others = linear.held_out_outputs(spec, rest)["dev"]["scores"]
        weights = fit_weights(tuned, others, spec.marks("dev"), start.exclusive)
        held_out["dev"] = {"scores": mix(tuned, others, weights, start.exclusive)}
    model = _joined(head.as_model(), rest.model.unmixed(), weights)

    whole = linear.record_of(model, embedders, started)
    record.seconds, record.parameters = whole.seconds, whole.parameters
    record.chosen |= rest.chosen | {"weights": [round(weight, 4) for weight in weights]}
    return linear.finished(spec, model, embedders, record, held_out)


def _joined(head: LinearModel, rest: LinearModel, weights: list[float]) -> LinearModel:
    """Return the model whose logits are the weighted sum of the two. The head's layer goes to its place."""
    of_head, of_rest, bias = np.array(weights, np.float32)
    earlier, later = rest.layers[:TUNED], rest.layers[TUNED:]
    cut = len(rest.weights) - sum(layer.features for layer in later)
    blocks = [of_rest * rest.weights[:cut], of_head * head.weights, of_rest * rest.weights[cut:]]
    return replace(
        rest,
        layers=[*earlier, *head.layers, *later],
        weights=np.concatenate(blocks),
        biases=of_head * head.biases + of_rest * rest.biases + bias,
    )
