"""Mix a network's scores with a linear model's, by a logistic regression on dev.

The network learns the frequent labels better. A rare label has too few examples for it, and often a telltale
phrase, which suits the linear model. So where a text may have several labels, the rarer a label is, the more
it is left to the linear model. Both learn the same training rows, and neither learns dev.
"""

import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headtohead.baselines.linear import training as linear
from headtohead.baselines.linear.calibration import weigh
from headtohead.baselines.linear.embeddings import frozen_embedders
from headtohead.baselines.linear.model import Weights, evidence_of, mix
from headtohead.data.prepared import Marks
from headtohead.experiment.trained import Trained, TrainingSpec, read_card, read_outputs
from headtohead.files import link_tree, write_json
from headtohead.scoring.tasks import get_task

HALF_TRUSTED = 50
"""A label with this many training rows gets weights halfway between the fitted ones and `LINEAR_ALONE`."""
LINEAR_ALONE = [0.0, 1.0, 0.0]
"""The weights that give the linear model's own scores."""


def fit_weights(
    neural: NDArray[Any], linear: NDArray[Any], gold: Marks, exclusive: bool = False
) -> list[float]:
    """Return the two sides' weights and a bias. One fit serves all labels, as a rare one has few rows."""
    if gold.all() or not gold.any():
        return [0.5, 0.5, 0.0]
    sides = np.moveaxis(evidence_of(neural, linear, exclusive), -1, 0)
    found = weigh(list(sides), gold, exclusive=exclusive, least=0.02)
    return [*found.weights, found.bias]


def weights_by_label(fitted: list[float], training_marks: Marks) -> list[list[float]]:
    """Return each label's own weights, [3, labels].

    The fitted weights suit the frequent labels, which have most of the dev rows. A network that has seen
    a label only a few times is sure that no text has it, and with those weights it would overrule the words.
    """
    rows = training_marks.sum(axis=0)
    trust = rows / (rows + HALF_TRUSTED)
    return (np.outer(fitted, trust) + np.outer(LINEAR_ALONE, 1 - trust)).tolist()


def train(spec: TrainingSpec) -> Trained:
    """Fit a linear model, and mix its scores with those of a network that is already trained.

    `spec.needs` is the folder of the network's training, with its weights in `model`.
    """
    parent, exclusive = spec.needs, get_task(spec.plan.task).one_label
    own, network = _train_linear_side(spec), read_card(parent)
    assert network.record
    sides = {
        split: (read_outputs(parent, split)["scores"], one["scores"]) for split, one in own.outputs.items()
    }
    if spec.refit:
        fitted = np.mean([one["weights"] for one in spec.refit.chosen], axis=0).tolist()
    else:
        fitted = fit_weights(*sides["dev"], spec.marks("dev"), exclusive)
    # With one label a text, the labels compete, so their scores must stay on one scale.
    weights: Weights = fitted if exclusive else weights_by_label(fitted, spec.marks("train"))

    def save(folder: Path) -> None:
        link_tree(parent / "model", folder)
        own.save_model(folder)
        write_json(folder / "blend.json", {"weights": weights, "recipe": network.plan.recipe.model_dump()})

    record = network.record.model_copy(update={"losses": [], "dev_scores": [], "texts_per_second": None})
    record.seconds += own.record.seconds
    record.parameters += own.record.parameters
    # A refit starts from the fitted weights, and derives each label's from its own rows.
    record.chosen = record.chosen | own.record.chosen | {"weights": [round(one, 2) for one in fitted]}
    if network.record.texts_per_second and own.record.texts_per_second:
        record.texts_per_second = 1 / (1 / network.record.texts_per_second + 1 / own.record.texts_per_second)
    outputs = {split: {"scores": mix(*pair, weights, exclusive)} for split, pair in sides.items()}
    return Trained(record, outputs, save)


def _train_linear_side(spec: TrainingSpec) -> Trained:
    started, embedders, records = time.monotonic(), frozen_embedders(spec), spec.records("train")
    learnt = linear.learn(spec, records, linear.embedded_layers(spec, records, embedders))
    record = linear.record_of(learnt.model, embedders, started)
    record.chosen = learnt.chosen
    return linear.finished(spec, learnt.model, embedders, record, held_out={})
