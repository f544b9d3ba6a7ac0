"""The loops that are timed. All but `ours_lstm` train BERT with a pooler and a sigmoid per label."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from headtohead.bench.workloads import LABELS, Workload
from headtohead.experiment.settings.training import Device, Precision, Training
from headtohead.nn.encoders import transformer
from headtohead.nn.training.loop import Loop, TrainingHistory
from headtohead.nn.training.machine import Machine, pick_device, pick_precision
from headtohead.nn.training.predict import predict
from headtohead.papers.case_factors.kinds import Neural
from headtohead.papers.case_factors.model import MultilabelModel
from headtohead.papers.case_factors.neural import job_for

THRE = Neural(model="neural", encoder="any", decoder="thre", training="any")
LSTM = Neural(model="neural", encoder="any", decoder="lstm", fusion="3Lattv", training="any")


@dataclass(frozen=True)
class Setup:
    encoder: Path
    layers: int
    device: Device
    precision: Precision


class Contender(Protocol):
    def train(self) -> float:
        """Seconds for one pass over the workload."""

    def predict(self) -> float: ...


def now() -> float:
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter()


class OurTraining:
    def __init__(self, setup: Setup, work: Workload, recipe: Neural) -> None:
        self.work = work
        # The Trainer doesn't ask CUDA for deterministic kernels either.
        self.machine = Machine.start(setup.device, setup.precision, deterministic=False)
        encoder = transformer.load_encoder(setup.encoder, self.machine.device, layers=setup.layers)
        self.model = MultilabelModel(encoder, recipe, torch.full((LABELS,), 0.04), None).to(
            self.machine.device
        )

    @cached_property
    def loop(self) -> Loop:
        """Made at the first training, as the Trainer's optimizer is."""
        work = self.work
        # For the whole data set, so that the optimizer has as many embeddings to visit as in a real run.
        self.model.encoder.prepare_training(work.corpus, gradient_checkpointing=False)
        job = job_for("bench", self.model, work.texts, work.marks, self.machine)
        return Loop(job, Training(epochs=1, batch_size=work.batch_size), self.machine, seed=0, quiet=True)

    def train(self) -> float:
        self.loop.history = TrainingHistory()
        started = now()
        self.loop.fit()
        return now() - started

    def predict(self) -> float:
        texts, model = self.work.texts, self.model.eval()
        plan = list(np.arange(len(texts)).reshape(-1, self.work.batch_size))
        started = now()
        predict(lambda rows: model.predict(texts.pack(rows, self.machine.device)), plan, self.machine)
        return now() - started


class Theirs:
    """`Trainer` as it comes, or with our precision, length grouping and the fused optimizer.

    Both get rows that are tokenized already and padded only to the longest of their batch.
    """

    def __init__(self, setup: Setup, work: Workload, *, tuned: bool) -> None:
        from transformers import (
            AutoModelForSequenceClassification,
            PrinterCallback,
            Trainer,
            TrainingArguments,
        )
        from transformers.utils import logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        self.model = AutoModelForSequenceClassification.from_pretrained(
            setup.encoder,
            num_hidden_layers=setup.layers,
            num_labels=LABELS,
            problem_type="multi_label_classification",
            dtype=torch.float32,
        )
        marks = torch.from_numpy(work.marks).float()
        order = range(len(marks)) if tuned else np.random.default_rng(0).permutation(len(marks))
        self.rows = [(torch.from_numpy(work.texts[row]).long(), marks[row]) for row in order]
        device = pick_device(setup.device)
        precision = pick_precision(setup.precision, device)
        # The workload is in the order of the Trainer's own length grouping, so "sequential" keeps that.
        tuning: dict[str, Any] = {
            "train_sampling_strategy": "sequential",
            "optim": "adamw_torch_fused",
            "bf16": precision == "bf16",
            "fp16": precision == "fp16",
        }
        self.scratch = tempfile.TemporaryDirectory()
        arguments = TrainingArguments(
            self.scratch.name,
            per_device_train_batch_size=work.batch_size,
            per_device_eval_batch_size=work.batch_size,
            num_train_epochs=1,
            use_cpu=device == "cpu",
            dataloader_pin_memory=device == "cuda",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            **(tuning if tuned else {}),
        )
        # One for all rounds, so that only the warm-up pays for the optimizer's memory.
        self.trainer = Trainer(self.model, arguments, data_collator=self._collate, train_dataset=self.rows)
        self.trainer.remove_callback(PrinterCallback)
        self.started: float | None = None

    def train(self) -> float:
        return self._time(self.trainer.train)

    def predict(self) -> float:
        return self._time(lambda: self.trainer.predict(self.rows))  # type: ignore[arg-type]

    def _time(self, action: Callable[[], object]) -> float:
        self.started = None
        action()
        assert self.started is not None
        return now() - self.started

    def _collate(self, rows: list[Any]) -> dict[str, torch.Tensor]:
        # The clock starts at the first batch, so that the Trainer's set-up doesn't count against it.
        self.started = self.started or now()
        ids, marks = zip(*rows, strict=True)
        return {
            "input_ids": pad_sequence(list(ids), True, self.model.config.pad_token_id),
            "attention_mask": pad_sequence([torch.ones_like(row) for row in ids], True),
            "labels": torch.stack(marks),
        }


def make(name: str, setup: Setup, work: Workload) -> Contender:
    if name.startswith("trainer"):
        return Theirs(setup, work, tuned=name == "trainer_tuned")
    return OurTraining(setup, work, LSTM if name == "ours_lstm" else THRE)
