"""What runs in a contender's own process, where its peak memory is its alone."""

import gc
import multiprocessing
import os
import re
import resource
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

from headtohead.bench import contenders
from headtohead.bench.workloads import Workload

START = "spawn"
"""So that a contender inherits no memory."""

_contender: contenders.Contender


def new_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, mp_context=multiprocessing.get_context(START))


def load(name: str, setup: contenders.Setup, work: Workload) -> None:
    global _contender
    # With several GPUs in sight, the Trainer would use them all, and multiply its batch.
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0]
    _contender = contenders.make(name, setup, work)


def once(phase: str) -> tuple[float, float]:
    """Run `train` or `predict`, and return its seconds and the peak memory so far in MB."""
    gc.collect()
    return getattr(_contender, phase)(), peak_megabytes()


def peak_megabytes() -> float:
    if torch.cuda.is_initialized() and torch.cuda.max_memory_allocated():
        return torch.cuda.max_memory_allocated() / 1e6
    # On Linux `ru_maxrss` starts at the parent's size. On macOS it is in bytes.
    status = Path("/proc/self/status")
    if status.exists() and (found := re.search(r"VmHWM:\s*(\d+)", status.read_text())):
        return int(found[1]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
