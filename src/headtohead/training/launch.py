"""Start one training process per device on this machine."""

import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from headtohead.signals import stop_signals

RENDEZVOUS = "HEADTOHEAD_RENDEZVOUS"
"""Names the file through which the processes find each other."""

GRACE_SECONDS = 10


def launched() -> bool:
    """Whether this process is already one of several, started by us or by `accelerate launch`."""
    return "LOCAL_RANK" in os.environ


def launch(command: list[str], processes: int) -> int:
    """Run `command` in that many processes, and return the first exit code that isn't 0.

    `accelerate launch` can't start CPU processes without MPI, and its rendezvous listens on every
    network interface. A file needs neither.
    """
    threads = max(1, (psutil.cpu_count(logical=False) or 1) // processes)
    loopback = "lo0" if psutil.MACOS else "lo"
    with tempfile.TemporaryDirectory() as folder:
        shared = {
            "OMP_NUM_THREADS": str(threads),
            "GLOO_SOCKET_IFNAME": loopback,
            "NCCL_SOCKET_IFNAME": loopback,
            **os.environ,
            RENDEZVOUS: str(Path(folder) / "rendezvous"),
            "MASTER_ADDR": "127.0.0.1",
            "WORLD_SIZE": str(processes),
            "LOCAL_WORLD_SIZE": str(processes),
        }
        children = [
            subprocess.Popen(command, env={**shared, "RANK": str(rank), "LOCAL_RANK": str(rank)})
            for rank in range(processes)
        ]

        def forward(number: int, _: object) -> None:
            for child in children:
                child.send_signal(number)

        before = {number: signal.signal(number, forward) for number in stop_signals()}
        try:
            return _wait(children)
        finally:
            for child in children:
                child.kill()
                child.wait()
            for number, handler in before.items():
                signal.signal(number, handler)


def _wait(children: list[subprocess.Popen[bytes]]) -> int:
    """Until all have ended, or a little after one has failed: the others would wait for it for ever."""
    failure, deadline = 0, float("inf")
    while True:
        codes = [child.poll() for child in children]
        if not failure and (failure := next(filter(None, codes), 0)):
            deadline = time.monotonic() + GRACE_SECONDS
        if None not in codes or time.monotonic() > deadline:
            return failure if failure >= 0 else 128 - failure
        time.sleep(0.1)
