"""What a process sets before it loads its libraries: speed, a fair share of the cores, and no telemetry."""

import atexit
import ctypes
import gc
import os
import sys

BRIEF_WAITS = {"GOMP_SPINCOUNT": "2000", "KMP_BLOCKTIME": "0", "OPENBLAS_THREAD_TIMEOUT": "16"}
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")
NO_TELEMETRY = {
    "DVC_NO_ANALYTICS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
"""The numbers of two options of glibc's `mallopt`."""


def share_the_cores() -> None:
    """Have idle threads sleep after microseconds. The libraries read this once, as they are loaded.

    By default they spin for milliseconds, and on a busy machine hold up the very thread that they wait for.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        for name, value in BRIEF_WAITS.items():
            os.environ.setdefault(name, value)


def quicken() -> None:
    """Tune the garbage collector and the memory allocator for a process that may train.

    Importing PyTorch makes a million lasting objects, which each full garbage collection walks again. So full
    collections become rare, and the last one is skipped. Young garbage goes as soon as ever.
    """
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 1000)
    atexit.register(gc.freeze)
    _reuse_freed_memory()


def _reuse_freed_memory() -> None:
    """Have glibc keep freed blocks of up to 256 MB for the next training step, unless the user has tuned it.

    By default it hands large blocks back to the system, which must then clear every page again.
    """
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
    if mallopt is None or any(name.startswith("MALLOC_") and "THRESHOLD" in name for name in os.environ):
        return
    # An old glibc refuses the first. The second alone would then make it hand back even small blocks.
    if mallopt(M_MMAP_THRESHOLD, 2**28):
        mallopt(M_TRIM_THRESHOLD, 2**30)


def no_telemetry() -> None:
    """Call before the libraries are imported. Child processes inherit the switches."""
    for name, value in NO_TELEMETRY.items():
        os.environ.setdefault(name, value)


def hush_the_hub() -> None:
    """Keep Hugging Face's client from printing its own notices, and from drawing its bars into a log."""
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if not (sys.stderr and sys.stderr.isatty()):
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
