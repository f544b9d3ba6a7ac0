"""A machine's cores and GPUs, shared out between the stages that run side by side."""

import os
import platform
import queue
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from joblib import cpu_count  # type: ignore[import-untyped, unused-ignore]

from headtohead.settings.training import Hardware

CORES_PER_RUN = 4
"""Without GPUs or a limit. A run that is alone, or last, can't use the other slots' cores."""
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")


def cores() -> int:
    """Physical ones, or fewer if a container or a batch system allows fewer."""
    return cpu_count(only_physical_cores=True)


def gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them. PyTorch would take seconds to say."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [one for one in map(str.strip, visible.split(",")) if one not in ("", "-1")]
    try:
        command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout.split()
    except (OSError, subprocess.SubprocessError):
        return []


def share_out(hardware: Hardware, limit: int) -> list[dict[str, str]]:
    """The environment of each slot. All have as many threads, so that a resumed run computes the same."""
    width, total = hardware.processes, cores()
    cards = gpus() if hardware.device in ("auto", "cuda") else []
    if cards:
        count = min(limit or len(cards), len(cards) // width)
    elif hardware.device != "cpu" and (platform.system(), platform.machine()) == ("Darwin", "arm64"):
        count = 1
    else:
        count = limit or total // (CORES_PER_RUN * width)
    count = max(1, min(count, total // width))

    threads = max(1, total // (count * width))
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked):
        threads = min(threads, int(asked))
    return [
        dict.fromkeys(THREAD_VARIABLES, str(threads))
        | ({"CUDA_VISIBLE_DEVICES": ",".join(cards[slot * width : (slot + 1) * width])} if cards else {})
        for slot in range(count)
    ]


class Slots:
    def __init__(self, hardware: Hardware, limit: int = 0) -> None:
        """With a `limit` of 0, the machine's size decides."""
        shares = share_out(hardware, limit)
        self.count, self.threads = len(shares), int(shares[0]["OMP_NUM_THREADS"])
        self._free: queue.SimpleQueue[dict[str, str]] = queue.SimpleQueue()
        for share in shares:
            self._free.put(share)

    @contextmanager
    def taken(self) -> Iterator[dict[str, str]]:
        """Waits for a free slot, and gives its environment."""
        share = self._free.get()
        try:
            yield share
        finally:
            self._free.put(share)
