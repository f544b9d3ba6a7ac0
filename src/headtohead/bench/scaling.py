"""How time and memory grow with the rows. The encoder is tiny, so that the loop's own costs can't hide."""

import random
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import numpy as np
import torch

from headtohead.bench import worker
from headtohead.bench.contenders import THRE, now
from headtohead.bench.workloads import LABELS
from headtohead.experiment.settings.training import Device, Precision, Training
from headtohead.nn.encoders import transformer
from headtohead.nn.encoders.sample import build
from headtohead.nn.encoders.tokens import Tokenized
from headtohead.nn.training.loop import Loop
from headtohead.nn.training.machine import Machine
from headtohead.papers.case_factors import sample
from headtohead.papers.case_factors.model import MultilabelModel
from headtohead.papers.case_factors.neural import job_for

ROWS = (2_000, 20_000)


def scaling(device: Device, precision: Precision, repeats: int) -> list[dict[str, float]]:
    """Medians of rounds in which each size takes its turn, after a warm-up."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        build(Path(folder), sample.alphabet())
        processes = {rows: stack.enter_context(worker.new_process()) for rows in ROWS}

        def once(process: int, rows: int) -> dict[str, float]:
            return processes[process].submit(_one_epoch, Path(folder), rows, device, precision).result()

        for rows in ROWS:
            once(rows, ROWS[0] // 10)
        rounds = [[once(rows, rows) for rows in ROWS] for _ in range(repeats)]
    return [{key: median(one[key] for one in size) for key in size[0]} for size in zip(*rounds, strict=True)]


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
