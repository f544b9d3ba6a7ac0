"""Train any classifier: set up the loop's job, then predict dev and test."""

from collections.abc import Mapping
from pathlib import Path

import torch

from headtohead.experiment.settings.kind import Weighted
from headtohead.experiment.settings.labelling import Labelling
from headtohead.experiment.trained import Outputs, Trained
from headtohead.nn.encoders.tokens import Rows, Tokenized, Tokenizer
from headtohead.nn.fitting import Fitting
from headtohead.nn.own_loss import OwnLoss
from headtohead.nn.training.loop import Job
from headtohead.nn.training.predict import plan_batches, predict
from headtohead.nn.training.weights import class_weights
from headtohead.papers.stop_phrases.classifiers.model import Batch, ClassifyModel
from headtohead.scoring.epochs import epoch_score


def weights_for(fitting: Fitting) -> torch.Tensor:
    """Return each class's weight in the loss, as the recipe asks."""
    recipe = fitting.spec.plan.recipe
    assert isinstance(recipe, Weighted)
    shares = torch.from_numpy(fitting.spec.marks("train").mean(axis=0))
    return class_weights(shares, recipe.class_weights)


def fit(
    fitting: Fitting,
    model: ClassifyModel,
    tokenizer: Tokenizer,
    texts: Mapping[str, Tokenized],
    tags: Tokenized | None = None,
) -> Trained:
    """Train the model and predict. `tags` are those of the training texts, laid out as their tokens are."""
    spec, settings, machine = fitting.spec, fitting.settings, fitting.machine
    classes = torch.from_numpy(spec.marks("train").argmax(axis=1))
    dev_marks = spec.marks("dev")
    recipe = spec.plan.recipe
    assert isinstance(recipe, Labelling)
    if recipe.own_loss:
        model.own_loss = OwnLoss(recipe, torch.from_numpy(spec.marks("train").mean(axis=0)))

    def batch(rows: Rows) -> Batch:
        tagged = None if tags is None else tags.pack(rows, machine.device).ids
        return Batch(texts["train"].pack(rows, machine.device), classes[rows].to(machine.device), tagged)

    def outputs(split: str, tags_up_to: int = 0) -> Outputs:
        plan = plan_batches(texts[split].lengths, settings.batch_size * settings.max_length, machine)
        return predict(
            lambda rows: model.predict(texts[split].pack(rows, machine.device), tags_up_to), plan, machine
        )

    def save(folder: Path) -> None:
        model.encoder.save(folder / "encoder")
        tokenizer.save(folder / "encoder")
        model.save_heads(folder)

    def dev_score() -> float:
        return epoch_score(spec.task, outputs("dev"), dev_marks)

    def outputs_with_tags(split: str) -> Outputs:
        return outputs(split, tags_up_to=int(texts[split].lengths.max()))

    job = Job(spec.name, model, batch, texts["train"].lengths, model.encoder.pads, dev_score)
    record = fitting.fit(job, texts)
    return Trained.of(spec, record, outputs_with_tags, save)
