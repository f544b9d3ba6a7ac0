"""Train a linear model for a run.

It needs no rows to choose on, so it learns the dev rows too. Its dev outputs are still held out: each row is
predicted from evidence that had not learnt the row's group.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np

from headtohead.baselines.linear.features import Array
from headtohead.baselines.linear.kinds import LinearKind
from headtohead.baselines.linear.learning import Embedded, Learner, Learnt, labelled, spoken
from headtohead.baselines.linear.model import LinearModel, encoder_folder
from headtohead.data.prepared import Record
from headtohead.experiment.trained import Outputs, Trained, TrainingRecord, TrainingSpec

LAYERS = ("middle_layer", "last_layer")


class Embedder(Protocol):
    parameters: int
    hardware: str
    """What embedded the texts. Like `parameters`, it is known once some have been asked for."""

    def __call__(self, texts: Sequence[str]) -> tuple[list[Array], float]:
        """Return [texts, width] for the middle layer and for the last, and the seconds that they cost."""

    def save(self, folder: Path) -> None:
        """Put the encoder in this folder, and how it reads a text in a JSON file of the same name."""


def train(spec: TrainingSpec, embedders: Sequence[Embedder] = ()) -> Trained:
    started = time.monotonic()
    records = training_side(spec)
    learnt = learn(spec, records, embedded_layers(spec, records, embedders))
    record = record_of(learnt.model, embedders, started)
    record.chosen = learnt.chosen
    held_out = {} if spec.refit else held_out_outputs(spec, learnt)
    return finished(spec, learnt.model, embedders, record, held_out)


def training_side(spec: TrainingSpec) -> list[Record]:
    """Return the training rows and then the dev rows. A refit names its own rows."""
    return list(spec.refit.records) if spec.refit else [*spec.records("train"), *spec.records("dev")]


def label_names(spec: TrainingSpec) -> list[str]:
    return [spoken(name) for name in spec.data.card.labels.values()]


def embedded_layers(
    spec: TrainingSpec, records: Sequence[Record], embedders: Sequence[Embedder]
) -> list[Embedded]:
    """Return both layers of each encoder, for these rows and for the labels' names."""
    texts, names, found = [record["text"] for record in records], label_names(spec), []
    for number, embedder in enumerate(embedders):
        # All that the run needs is embedded in one call, so that the encoder is loaded once.
        to_predict = [text for split in spec.predicted for text in spec.texts(split)]
        embedder([*names, *texts, *to_predict])
        of_texts, _ = embedder(texts)
        of_names, _ = embedder(names)
        for layer, own_texts, own_names in zip(LAYERS, of_texts, of_names, strict=True):
            found.append(Embedded(f"{layer}_{number + 1}" if number else layer, own_texts, own_names))
    return found


def learner_for(spec: TrainingSpec, records: Sequence[Record]) -> Learner:
    recipe = spec.plan.recipe
    assert isinstance(recipe, LinearKind)
    rows = labelled(records, spec.data.labels, dev_ids={record["id"] for record in spec.records("dev")})
    rows = replace(rows, label_weights=spec.task.label_weights(rows.marks))
    return Learner(recipe, rows, exclusive=spec.task.one_label)


def learn(spec: TrainingSpec, records: Sequence[Record], layers: Sequence[Embedded]) -> Learnt:
    """Learn these rows, from their terms if the recipe reads words, and from these layers."""
    learner = learner_for(spec, records)
    if learner.recipe.reads_words:
        learner.read_terms([record["text"] for record in records], label_names(spec))
    for layer in layers:
        learner.read_layer(layer)
    return learner.finish()


def held_out_outputs(spec: TrainingSpec, learnt: Learnt) -> dict[str, Outputs]:
    """Return the held-out scores of a model that learnt the `training_side`, by split.

    Where the training rows have such scores too, the decision rule is chosen on both splits.
    """
    dev_rows = len(spec.records("dev"))
    of_train, of_dev = np.split(learnt.held_out_scores, [len(learnt.held_out_scores) - dev_rows])
    outputs = {"dev": {"scores": of_dev}}
    if len(of_train):
        outputs["train"] = {"scores": of_train}
    return outputs


def record_of(model: LinearModel, embedders: Sequence[Embedder], started: float) -> TrainingRecord:
    return TrainingRecord(
        seconds=time.monotonic() - started,
        parameters=model.weights.size + model.biases.size + sum(one.parameters for one in embedders),
        hardware=embedders[0].hardware if embedders else "CPU",
        chosen={},
    )


def embed(embedders: Sequence[Embedder], texts: Sequence[str]) -> tuple[list[Array], float]:
    """Return every layer's embeddings, as a model reads them, and the seconds that they cost."""
    layers, seconds = [], 0.0
    for embedder in embedders:
        own_layers, own_seconds = embedder(texts)
        layers += own_layers
        seconds += own_seconds
    return layers, seconds


def finished(
    spec: TrainingSpec,
    model: LinearModel,
    embedders: Sequence[Embedder],
    record: TrainingRecord,
    held_out: dict[str, Outputs],
) -> Trained:
    """Predict the splits that are wanted and not yet in `held_out`, and say how to save the model."""
    outputs = dict(held_out)
    for split in spec.predicted:
        if split not in outputs:
            texts = list(spec.texts(split))
            layers, seconds = embed(embedders, texts)
            begun = time.perf_counter()
            outputs[split] = {"scores": model.scores(texts, layers)}
            record.texts_per_second = len(texts) / (seconds + time.perf_counter() - begun)

    def save(folder: Path) -> None:
        model.save(folder)
        for number, embedder in enumerate(embedders):
            embedder.save(folder / encoder_folder(number))

    return Trained(record, outputs, save)
