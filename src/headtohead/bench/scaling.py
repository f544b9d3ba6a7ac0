"""How time and memory grow with the rows. The encoder is tiny, so that the loop's own costs can't hide."""

import random
import tempfile
from pathlib import Path

import numpy as np
import torch

from headtohead.bench import worker
from headtohead.bench.contenders import THRE, now
from headtohead.bench.workloads import LABELS
from headtohead.data import sample
from headtohead.encoders import transformer
from headtohead.encoders.sample import build
from headtohead.encoders.tokens import Tokenized
from headtohead.multilabel.model import MultilabelModel
from headtohead.multilabel.neural import job_for
from headtohead.settings.training import Device, Precision, Training
from headtohead.training.loop import Loop
from headtohead.training.machine import Machine

ROWS = (5_000, 50_000)


def scaling(device: Device, precision: Precision) -> list[dict[str, float]]:
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        build(Path(folder), sample.alphabet())
        for rows in ROWS:
            with worker.new_process() as process:
                figures.append(process.submit(_one_epoch, Path(folder), rows, device, precision).result())
    return figures


def _one_epoch(folder: Path, rows: int, device: Device, precision: Precision) -> dict[str, float]:
    machine, settings, draw = Machine.start(device, precision), Training(epochs=1), random.Random(0)
    encoder = transformer.load_encoder(folder, machine.device, layers=2)
    tokenizer = transformer.load_tokenizer(folder)
    model = MultilabelModel(encoder, THRE, torch.full((LABELS,), 0.04), None).to(machine.device)
    started = now()
    sentences = (str(sample.sentence(draw)["sentence"]) for _ in range(rows))
    texts = Tokenized.from_texts(sentences, tokenizer, settings.max_length)
    encoder.prepare_training(texts, gradient_checkpointing=False)
    job = job_for("bench", model, texts, np.zeros((rows, LABELS), dtype=bool), machine)
    Loop(job, settings, machine, seed=0, quiet=True).fit()
    return {
        "rows": rows,
        "seconds": now() - started,
        "peak_memory_mb": worker.peak_megabytes(),
        "tokenized_mb": (texts.ids.nbytes + texts.offsets.nbytes) / 1e6,
    }
