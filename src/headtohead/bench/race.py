"""Time the contenders in turn, and set our speed against the machine's."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

import torch
import transformers

from headtohead.bench import worker, workloads
from headtohead.bench.contenders import Setup, now
from headtohead.bench.workloads import Workload
from headtohead.console import progress
from headtohead.errors import UserError
from headtohead.experiment.settings.training import Device, Precision
from headtohead.nn.training.machine import DTYPES, Machine

CONTENDERS = ("ours", "trainer_default", "trainer_tuned")
PHASES = ("predict", "train")
"""Prediction first, as a process's peak memory only rises."""


def bench(
    source: str | None,
    layers: int,
    batch_size: int,
    steps: int,
    repeats: int,
    device: Device,
    precision: Precision,
) -> dict[str, Any]:
    transformers.logging.disable_progress_bar()
    machine = Machine.start(device, precision)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        folder, tokenizer, encoder = workloads.get_encoder(source, layers, scratch)
        config = transformers.AutoConfig.from_pretrained(folder)
        if layers > config.num_hidden_layers:
            raise UserError(f"--layers is {layers}, but {encoder} has {config.num_hidden_layers}.")
        sentences, rows = workloads.get_sentences(tokenizer, scratch)
        setup = Setup(folder, layers, device, precision)
        short = workloads.short_sentences(sentences, batch_size, steps)
        # A passage is seven sentences long, so fewer and smaller batches make as much work.
        long = workloads.long_passages(sentences, max(1, batch_size // 4), max(1, steps // 4))
        rates = matmul_rates(machine)
        figures = race("short sentences", (*CONTENDERS, "ours_lstm"), setup, short, repeats)
        rates += matmul_rates(machine)
        figures["long"] = race("long passages", CONTENDERS, setup, long, repeats)
        rates += matmul_rates(machine)

    per_layer = figures["train"]["ours"] * flops_per_token(config, short) / median(rates)
    return figures | {
        "matmul": {
            "gflops": median(rates) / 1e9,
            # The last layer is computed for one token a text, which is next to nothing.
            "share_computed": per_layer * (layers - 1),
            "share_nominal": per_layer * layers,
        },
        "setup": {
            "hardware": machine.describe(),
            "precision": machine.precision,
            "encoder": encoder,
            "layers": layers,
            "rows": rows,
            "repeats": repeats,
            "torch": torch.__version__,
            "transformers": transformers.__version__,
        },
    }


def race(title: str, names: tuple[str, ...], setup: Setup, work: Workload, repeats: int) -> dict[str, Any]:
    """Measure real tokens a second, as the median of rounds in which each takes its turn, after a warm-up."""
    rounds: dict[str, dict[str, list[float]]] = {phase: {name: [] for name in names} for phase in PHASES}
    memory: dict[str, dict[str, float]] = {phase: {} for phase in PHASES}
    turns = [(phase, round_, name) for phase in PHASES for round_ in range(repeats + 1) for name in names]
    with ExitStack() as stack, progress(title, len(turns)) as update:
        processes = {name: stack.enter_context(worker.new_process()) for name in names}
        for loading in [processes[name].submit(worker.load, name, setup, work) for name in names]:
            loading.result()
        for done, (phase, round_, name) in enumerate(turns, start=1):
            seconds, memory[phase][name] = processes[name].submit(worker.once, phase).result()
            if round_ > 0:  # The first is the warm-up.
                rounds[phase][name].append(len(work.texts.ids) / seconds)
            update(done, f"{phase}, {name}")
    medians = {phase: {name: median(speeds) for name, speeds in rounds[phase].items()} for phase in PHASES}
    size = {"rows": len(work.texts), "tokens": len(work.texts.ids), "batch_size": work.batch_size}
    return {**medians, "peak_memory_mb": memory, "rounds": rounds, "size": size}


def matmul_rates(machine: Machine) -> list[float]:
    """Measure floating-point operations a second, on products of the shape of BERT's feed-forward."""
    rows, inner, columns = (2048 if machine.device.type == "cpu" else 16_384), 768, 3072
    left, right = (
        torch.randn(*shape, device=machine.device, dtype=DTYPES[machine.precision])
        for shape in ((rows, inner), (inner, columns))
    )
    product = left @ right
    rates = []
    for _ in range(10):
        started = now()
        torch.mm(left, right, out=product)
        rates.append(2 * rows * inner * columns / (now() - started))
    return rates


def flops_per_token(config: Any, work: Workload) -> float:
    """Return the operations that training one layer takes.

    Each weight costs a multiplication and an addition, once forward and twice backward.
    """
    width, lengths = config.hidden_size, work.texts.lengths
    weights = 4 * width**2 + 2 * width * getattr(config, "intermediate_size", 4 * width)
    attention = 2 * width * float((lengths**2).sum() / lengths.sum())
    return 6 * (weights + attention)
