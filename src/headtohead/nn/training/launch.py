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
"""The environment variable that names the file through which the processes find each other."""

GRACE_SECONDS = 10


def launched() -> bool:
    """Say whether this process is already one of several, started by us or by `accelerate launch`."""
    return "LOCAL_RANK" in os.environ


def launch(command: list[str], processes: int) -> int:
    """Run `command` in that many processes, and return the first exit code that isn't 0.

    `accelerate launch` can't start CPU processes without MPI, and its rendezvous listens on every
    network interface. A file needs neither.
    """
    # Every stage imports this module, and few of them start processes.
    from joblib import cpu_count  # type: ignore[import-untyped, unused-ignore]

    # Unlike the system's count, joblib's allows for the limit of a container or a batch system.
    threads = max(1, cpu_count(only_physical_cores=True) // processes)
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
    """Wait for the processes, and return the exit code of the first that fails, as a shell would give it.

    After a failure the others get only a few seconds, since they would wait for that process for ever.
    """
    failure, deadline = 0, float("inf")
    while True:
        codes = [child.poll() for child in children]
        failures = [code for code in codes if code]
        if failures and not failure:
            failure = failures[0]
            deadline = time.monotonic() + GRACE_SECONDS
        if None not in codes or time.monotonic() > deadline:
            break
        time.sleep(0.1)
    if failure < 0:  # A signal ended the process.
        return 128 + abs(failure)
    return failure
