"""Train a neural multi-label method: set up the loop's job, then predict dev and test."""

from dataclasses import replace
from functools import partial
from typing import Any

import torch
from numpy.typing import NDArray

from headtohead.encoders import transformer
from headtohead.encoders.tokens import Tokenized
from headtohead.multilabel.metrics import Marks, score
from headtohead.multilabel.model import MultilabelModel, save
from headtohead.pipeline.trained import Order, Trained, TrainingRecord
from headtohead.settings.methods import Neural
from headtohead.settings.training import Training
from headtohead.training.checkpoints import Checkpoints
from headtohead.training.failures import memory_explained
from headtohead.training.loop import Job, Loop
from headtohead.training.machine import Machine
from headtohead.training.predict import plan_batches, predict


def outputs_of(
    model: MultilabelModel, texts: Tokenized, settings: Training, machine: Machine
) -> dict[str, NDArray[Any]]:
    # What a training batch can hold, a prediction batch can too.
    plan = plan_batches(texts.lengths, settings.batch_size * settings.max_length, machine)
    return predict(lambda rows: model.predict(texts.pack(rows, machine.device)), plan, machine)


def job_for(name: str, model: MultilabelModel, texts: Tokenized, marks: Marks, machine: Machine) -> Job:
    with memory_explained("while loading the model"):
        model.to(machine.device)

    def batch(rows: Any) -> Any:
        return texts.pack(rows, machine.device), torch.from_numpy(marks[rows]).to(machine.device)

    return Job(name, model, batch, texts.lengths, group_by_length=model.encoder.pads)


def train(order: Order) -> Trained | None:
    """Returns nothing in all but the first of several processes."""
    plan, data, hardware = order.plan, order.data, order.hardware
    recipe, settings, size = plan.recipe, plan.training, plan.encoder
    assert isinstance(recipe, Neural) and settings and size and order.encoder_folder
    machine = Machine.start(hardware.device, settings.precision, deterministic=hardware.deterministic)
    torch.manual_seed(plan.seed)
    folder = order.encoder_folder
    encoder = transformer.load_encoder(folder, machine.device, layers=size.layers, dropout=settings.dropout)
    tokenizer = transformer.load_tokenizer(folder, size.lowercase)
    texts = {
        split: Tokenized.from_texts(data.texts(split), tokenizer, settings.max_length)
        for split in data.card.splits
    }
    marks, dev_marks = data.marks("train"), data.marks("dev")
    encoder.prepare_training(texts["train"], gradient_checkpointing=settings.gradient_checkpointing)
    model = MultilabelModel(encoder, recipe, torch.from_numpy(marks.mean(axis=0)), settings.dropout)

    def dev_score() -> float:
        # At 0.5 and not at searched thresholds, so that how a method decides has no bearing on its training.
        outputs = outputs_of(model, texts["dev"], settings, machine)
        return score(dev_marks, outputs.get("generated", outputs["scores"] > 0.5))["average"]

    job = replace(job_for(order.name, model, texts["train"], marks, machine), dev_score=dev_score)
    checkpoints = Checkpoints(order.checkpoints, plan.fingerprint, machine, hardware.checkpoint_minutes)
    history = Loop(job, settings, machine, plan.seed, checkpoints).fit()
    outputs = {split: outputs_of(model, texts[split], settings, machine) for split in ("dev", "test")}
    record = TrainingRecord(
        seconds=history.seconds,
        parameters=model.size(),
        hardware=f"{machine.describe()}, {machine.precision}",
        chosen={"epoch": history.best_epoch},
        losses=history.losses,
        dev_scores=history.dev_scores,
        texts_cut={split: tokenized.cut for split, tokenized in texts.items()},
    )
    return Trained(record, outputs, partial(save, model, tokenizer)) if machine.is_main else None
