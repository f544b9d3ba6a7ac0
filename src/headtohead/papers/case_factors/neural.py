"""Train a neural multi-label method: set up the loop's job, then predict dev and test."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from headtohead.data.prepared import Marks
from headtohead.experiment.settings.training import Training
from headtohead.experiment.trained import Outputs, Trained, TrainingSpec
from headtohead.nn.encoders.tokens import Tokenized
from headtohead.nn.fitting import Fitting
from headtohead.nn.own_loss import OwnLoss
from headtohead.nn.training.loop import Job
from headtohead.nn.training.machine import Machine
from headtohead.nn.training.predict import plan_batches, predict
from headtohead.papers.case_factors.kinds import Neural
from headtohead.papers.case_factors.model import MultilabelModel, save
from headtohead.scoring.epochs import epoch_score


def outputs_of(
    model: MultilabelModel, texts: Tokenized, settings: Training, machine: Machine, beams: Sequence[int] = ()
) -> Outputs:
    # What a training batch can hold, a prediction batch can too.
    plan = plan_batches(texts.lengths, settings.batch_size * settings.max_length, machine)
    return predict(lambda rows: model.predict(texts.pack(rows, machine.device), beams), plan, machine)


def job_for(name: str, model: MultilabelModel, texts: Tokenized, marks: Marks, machine: Machine) -> Job:
    def batch(rows: Any) -> Any:
        return texts.pack(rows, machine.device), torch.from_numpy(marks[rows]).to(machine.device)

    return Job(name, model, batch, texts.lengths, group_by_length=model.encoder.pads)


def train(spec: TrainingSpec) -> Trained | None:
    """Train the run. Of several processes, only the first returns the result."""
    recipe, fitting = spec.plan.recipe, Fitting(spec)
    assert isinstance(recipe, Neural)
    settings, machine = fitting.settings, fitting.machine
    encoder, tokenizer = fitting.encoder()
    texts = fitting.tokenize(tokenizer)
    marks, dev_marks = spec.marks("train"), spec.marks("dev")
    encoder.prepare_training(texts["train"], gradient_checkpointing=settings.gradient_checkpointing)
    label_shares = torch.from_numpy(marks.mean(axis=0))
    pooler = fitting.pooler(encoder) if recipe.decoder == "thre" else None
    model = MultilabelModel(encoder, recipe, label_shares, settings.dropout, pooler)
    if recipe.own_loss:
        model.own_loss = OwnLoss(recipe, label_shares)

    def dev_score() -> float:
        return epoch_score(spec.task, outputs_of(model, texts["dev"], settings, machine), dev_marks)

    job = replace(job_for(spec.name, model, texts["train"], marks, machine), dev_score=dev_score)
    record = fitting.fit(job, texts)
    beams = recipe.beams if recipe.decoder == "lstm" else ()
    trained = Trained.of(
        spec,
        record,
        lambda split: outputs_of(model, texts[split], settings, machine, beams),
        partial(save, model, tokenizer),
    )
    return trained if machine.is_main else None
