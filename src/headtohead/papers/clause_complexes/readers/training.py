"""Train any of the readers: they differ in where their encoders start, and in what else they learn."""

from pathlib import Path

import numpy as np
import torch

from headtohead.console import warn
from headtohead.errors import UserError
from headtohead.experiment.trained import Outputs, Trained, TrainingSpec
from headtohead.nn.encoders.spans import NOTHING
from headtohead.nn.encoders.tokens import Rows, Tokenized
from headtohead.nn.fitting import Fitting
from headtohead.nn.training.loop import Job
from headtohead.papers.clause_complexes.clauses.labels import training_passages
from headtohead.papers.clause_complexes.clauses.slots import Slots
from headtohead.papers.clause_complexes.kinds import Reading
from headtohead.papers.clause_complexes.readers.joint import with_clauses
from headtohead.papers.clause_complexes.readers.reader import Reader
from headtohead.papers.clause_complexes.readers.windows import Pairs, Windows
from headtohead.scoring.qa import scores_of


def train(spec: TrainingSpec) -> Trained | None:
    """Train a reader. Of several processes, only the first returns the result."""
    recipe, fitting = spec.plan.recipe, Fitting(spec)
    assert isinstance(recipe, Reading)
    settings, machine, parsed = fitting.settings, fitting.machine, spec.needs / "encoder"
    encoder, tokenizer = fitting.transformer(parsed if recipe.clauses == "first" else None)
    second = None
    if recipe.has_two_encoders:
        second, _ = fitting.transformer(parsed if recipe.clauses == "added" else None)
        second.requires_grad_(not recipe.freeze)
    reader = Reader(encoder, second, recipe.longest_answer)

    windows = {
        split: Windows(spec.records(split), tokenizer, settings.max_length, settings.stride)
        for split in spec.splits
    }
    train = windows["train"]
    usable, targets = _targets(spec.name, train)
    usable = sample_windows(usable, targets, settings.other_windows, spec.plan.seed)

    def batch(rows: Rows) -> tuple[Pairs, torch.Tensor]:
        chosen = usable[rows]
        return train.pack(chosen, machine.device), torch.from_numpy(targets[chosen]).to(machine.device)

    latest_dev: Outputs = {}

    def answer(split: str) -> Outputs:
        return reader.answer(windows[split], settings.batch_size * settings.max_length, machine)

    def dev_score() -> float:
        latest_dev.update(answer("dev"))
        return scores_of(windows["dev"].records, latest_dev)[spec.task.metric()]

    def outputs(split: str) -> Outputs:
        """Reading dev takes minutes, so the last epoch's answers are reused if that epoch was kept."""
        kept_the_last_epoch = record.chosen["epoch"] == len(record.dev_scores)
        if split == "dev" and latest_dev and kept_the_last_epoch:
            return latest_dev
        return answer(split)

    def save(folder: Path) -> None:
        reader.save(folder)
        tokenizer.save(folder / "encoder")

    job = Job(spec.name, reader, batch, train.tokens.lengths[usable], encoder.pads, dev_score)
    seen = train.tokens
    if recipe.clauses == "joint":
        slots = Slots(training_passages(spec.needs), tokenizer, settings.max_length, labelled=True)
        job = with_clauses(job, reader, slots, machine)
        seen = Tokenized.of([seen.ids, slots.tokens.ids])
    learners = [encoder, second] if second and not recipe.freeze else [encoder]
    for learner in learners:
        learner.prepare_training(seen, gradient_checkpointing=settings.gradient_checkpointing)
    record = fitting.fit(job, {split: one.tokens for split, one in windows.items()})
    trained = Trained.of(spec, record, outputs, save)
    return trained if machine.is_main else None


def sample_windows(usable: Rows, targets: Rows, share: float, seed: int) -> Rows:
    """Keep every window that holds its answer, and about this share of the others.

    The draw depends on the seed alone, so methods with the same seed train on the same windows.
    """
    holds_answer = targets[usable, 0] != NOTHING
    drawn = np.random.default_rng(seed).random(len(usable)) < share
    return usable[holds_answer | drawn]


def _targets(name: str, train: Windows) -> tuple[Rows, Rows]:
    usable, targets = train.targets()
    why = "is not in the passage, or too long for a window"
    if not len(usable):
        raise UserError(f"{name}: every training answer {why}. Check them, or raise `max_length`.")
    if lost := len(train.records) - len(set(train.owners[usable])):
        warn(
            f"{name}: {lost:,} of {len(train.records):,} training questions are left out. Their answer {why}."
        )
    return usable, targets
