"""What the neural trainers share: the machine, the encoder, and a run of the loop."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from statistics import median_high
from typing import TYPE_CHECKING

import torch
from torch import nn

from headtohead.console import say
from headtohead.experiment.trained import TrainingRecord, TrainingSpec
from headtohead.nn.encoders.base import Encoder
from headtohead.nn.encoders.tokens import Tokenized, Tokenizer
from headtohead.nn.encoders.words import WordEncoder
from headtohead.nn.training.checkpoints import Checkpoints
from headtohead.nn.training.failures import memory_explained
from headtohead.nn.training.loop import Job, Loop
from headtohead.nn.training.machine import Machine

if TYPE_CHECKING:
    from headtohead.nn.encoders.transformer import Subwords


class Fitting:
    def __init__(self, spec: TrainingSpec) -> None:
        assert spec.plan.training
        self.spec, self.settings = spec, spec.plan.training
        if spec.refit:
            epochs = median_high(one["epoch"] for one in spec.refit.chosen)
            self.settings = self.settings.model_copy(update={"epochs": epochs})
        hardware = spec.hardware
        self.machine = Machine.start(
            hardware.device, self.settings.precision, deterministic=hardware.deterministic
        )
        torch.manual_seed(spec.plan.seed)

    def encoder(self) -> tuple[Encoder, Tokenizer]:
        """Build the plan's encoder and its tokenizer.

        The libraries for word vectors and for Transformers each take seconds to import, so only the one that
        is needed is imported.
        """
        spec, dropout = self.spec, self.settings.dropout
        plan, place = spec.plan.encoder, spec.encoder_place
        assert plan
        if plan.network:
            from headtohead.nn.encoders.vectors import word_vectors

            words, vectors = word_vectors(
                spec.texts("train"), place, spec.plan.seed, shared_only=spec.plan.shared_terms_only
            )
            return WordEncoder(torch.from_numpy(vectors), plan.network, plan.options, dropout), words
        return self.transformer()

    def transformer(self, place: Path | None = None) -> tuple[Encoder, "Subwords"]:
        """Load the plan's Transformer and its tokenizer, or one that an earlier stage saved in `place`."""
        from headtohead.nn.encoders import transformer

        plan, place, dropout = (
            self.spec.plan.encoder,
            place or self.spec.encoder_place,
            self.settings.dropout,
        )
        assert plan and place
        encoder = transformer.load_encoder(place, self.machine.device, layers=plan.layers, dropout=dropout)
        tokenizer = transformer.load_tokenizer(place, plan.lowercase)
        if not self.spec.sample_encoder:
            tokenizer.check_knows(self.spec.texts("train"))
        return encoder, tokenizer

    def pooler(self, encoder: Encoder) -> nn.Linear | None:
        """Return the encoder's pooler if the settings ask for it. With None, the head starts a new one.

        The head shares the layer with the encoder, so it trains at the encoder's learning rate.
        """
        if self.settings.pooler == "new":
            return None
        pooler = encoder.pretrained_pooler()
        if pooler is None and self.machine.is_main:
            say(f"{self.spec.name}: its encoder has no pretrained pooler, so it starts a new one.")
        return pooler

    def tokenize(self, tokenizer: Tokenizer) -> dict[str, Tokenized]:
        settings, spec = self.settings, self.spec
        return {
            split: Tokenized.from_texts(spec.texts(split), tokenizer, settings.max_length, settings.keep)
            for split in self.spec.splits
        }

    def fit(self, job: Job, texts: Mapping[str, Tokenized]) -> TrainingRecord:
        spec, machine = self.spec, self.machine
        with memory_explained("while loading the model"):
            job.model.to(machine.device)
        minutes = spec.hardware.checkpoint_minutes
        checkpoints = Checkpoints(spec.checkpoints, spec.plan.fingerprint, machine, minutes)
        job = replace(job, dev_score=None) if spec.refit else job
        history = Loop(job, self.settings, machine, spec.plan.seed, checkpoints).fit()
        return TrainingRecord(
            seconds=history.seconds,
            parameters=_size(job.model),
            hardware=f"{machine.describe()}, {machine.precision}",
            precision=machine.precision,
            chosen={"epoch": history.best_epoch},
            losses=history.losses,
            dev_scores=history.dev_scores,
            texts_cut={split: tokenized.cut for split, tokenized in texts.items()},
        )


def _size(model: nn.Module) -> int:
    """Count the parameters, without the working copies that an encoder keeps beside its model."""
    return sum(one.numel() for name, one in model.named_parameters() if ".trained_rows." not in name)
