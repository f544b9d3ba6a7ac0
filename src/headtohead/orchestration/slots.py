"""A machine's cores and GPUs, shared out between the stages that run side by side."""

import os
import platform
import subprocess

from joblib import cpu_count  # type: ignore[import-untyped, unused-ignore]

from headtohead.experiment.settings.training import Hardware
from headtohead.startup import THREAD_VARIABLES

CORES_PER_RUN = 4
"""Where there is no GPU and no limit. It is small, as a run that is alone can't use the others' cores."""


def cores() -> int:
    """Return the number of physical cores, or fewer if a container or a batch system allows fewer."""
    return cpu_count(only_physical_cores=True)


def gpus() -> list[str]:
    """Return the GPUs, as CUDA_VISIBLE_DEVICES names them. PyTorch would take seconds to say."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is not None:
        return [one for one in map(str.strip, visible.split(",")) if one not in ("", "-1")]
    try:
        command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout.split()
    except (OSError, subprocess.SubprocessError):
        return []


def cards_for(hardware: Hardware) -> list[str]:
    """Return the NVIDIA GPUs that these settings would train on."""
    return gpus() if hardware.device in ("auto", "cuda") else []


def has_apples_gpu(hardware: Hardware) -> bool:
    """Say whether these settings would train on the GPU of a Mac."""
    return hardware.device != "cpu" and (platform.system(), platform.machine()) == ("Darwin", "arm64")


def share_out(hardware: Hardware, limit: int) -> list[dict[str, str]]:
    """Return the environment variables for each of the stages that may run at a time.

    With a `limit` of 0, the machine's size decides how many those are. All have the same number of threads,
    so that a run computes the same wherever it is resumed.
    """
    processes, cards = hardware.processes, cards_for(hardware)
    if cards:
        count = min(limit or len(cards), len(cards) // processes)
    elif has_apples_gpu(hardware):
        count = 1
    else:
        count = limit or cores() // (CORES_PER_RUN * processes)
    count = max(1, min(count, cores() // processes))

    threads = max(1, cores() // (count * processes))
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked) > 0:
        threads = min(threads, int(asked))

    shares = []
    for slot in range(count):
        share = dict.fromkeys(THREAD_VARIABLES, str(threads))
        if cards:
            share["CUDA_VISIBLE_DEVICES"] = ",".join(cards[slot * processes : (slot + 1) * processes])
        shares.append(share)
    return shares
