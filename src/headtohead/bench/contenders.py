"""The loops that are timed. All but `ours_lstm` train BERT with a pooler and a sigmoid per label."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from headtohead.bench.workloads import LABELS, LONG_LIMIT, Workload
from headtohead.encoders import transformer
from headtohead.multilabel.model import MultilabelModel
from headtohead.multilabel.neural import job_for, outputs_of
from headtohead.settings.methods import Neural
from headtohead.settings.training import Device, Precision, Training
from headtohead.training.loop import Loop
from headtohead.training.machine import Machine, pick_device, pick_precision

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


class Ours:
    def __init__(self, setup: Setup, work: Workload, recipe: Neural) -> None:
        self.work = work
        self.machine = Machine.start(setup.device, setup.precision)
        self.settings = Training(epochs=1, batch_size=work.batch_size, max_length=LONG_LIMIT)
        encoder = transformer.load_encoder(setup.encoder, self.machine.device, layers=setup.layers)
        self.model = MultilabelModel(encoder, recipe, torch.full((LABELS,), 0.04), None)
        self.job = job_for("bench", self.model, work.texts, work.marks, self.settings, self.machine)

    def train(self) -> float:
        loop = Loop(self.job, self.settings, self.machine, seed=0, quiet=True)
        started = now()
        loop.fit()
        return now() - started

    def predict(self) -> float:
        started = now()
        outputs_of(self.model.eval(), self.work.texts, self.settings, self.machine)
        return now() - started


class Theirs:
    """`Trainer` as it comes, or with our precision, length grouping and the fused optimizer.

    Both get rows that are tokenized already and padded only to the longest of their batch.
    """

    def __init__(self, setup: Setup, work: Workload, *, tuned: bool) -> None:
        from transformers import AutoModelForSequenceClassification, TrainingArguments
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
        self.arguments = TrainingArguments(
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

    def train(self) -> float:
        return self._time(lambda trainer: trainer.train())

    def predict(self) -> float:
        return self._time(lambda trainer: trainer.predict(self.rows))

    def _time(self, action: Any) -> float:
        from transformers import PrinterCallback, Trainer

        started: list[float] = []

        def collate(rows: list[Any]) -> dict[str, torch.Tensor]:
            # The clock starts at the first batch, so that the Trainer's set-up doesn't count against it.
            started.append(time.perf_counter())
            ids, marks = zip(*rows, strict=True)
            return {
                "input_ids": pad_sequence(
                    list(ids), batch_first=True, padding_value=self.model.config.pad_token_id
                ),
                "attention_mask": pad_sequence([torch.ones_like(row) for row in ids], batch_first=True),
                "labels": torch.stack(marks),
            }

        trainer = Trainer(self.model, self.arguments, data_collator=collate, train_dataset=self.rows)
        trainer.remove_callback(PrinterCallback)
        action(trainer)
        seconds = now() - started[0]
        # Or its optimizer would outlive it, and count twice in the next round's memory.
        trainer.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False)
        trainer.accelerator.free_memory()
        return seconds


def make(name: str, setup: Setup, work: Workload) -> Contender:
    if name.startswith("trainer"):
        return Theirs(setup, work, tuned=name == "trainer_tuned")
    return Ours(setup, work, LSTM if name == "ours_lstm" else THRE)
