"""What this machine would train on, and how fast it multiplies.

It is asked in a process of its own, so that `compare` holds neither PyTorch nor a GPU's memory for hours.
"""

import subprocess
import time
from functools import cache
from typing import TYPE_CHECKING

from headtohead.errors import HeadToHeadError
from headtohead.experiment.costs import Speed
from headtohead.orchestration.processes import module

if TYPE_CHECKING:
    import torch

TOKENS, WIDTH = 1024, 768
"""A feed-forward layer of a base-size encoder, on an ordinary batch."""
SECONDS = 0.3


@cache
def measure() -> Speed:
    """Return this machine's speed, which is measured at the first call."""
    done = subprocess.run(module(__name__), capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
        raise HeadToHeadError(f"PyTorch doesn't work here ({cause}). Install it again.")
    return Speed.model_validate_json(done.stdout.splitlines()[-1])


def _measure_here() -> Speed:
    import torch

    from headtohead.nn.training.machine import DTYPES, Machine

    machine = Machine.start(deterministic=False)
    device = machine.device
    return Speed(
        device=device.type,
        description=f"{machine.describe()}, {machine.precision}",
        flops=_flops(device, DTYPES[machine.precision], training=True),
        fp32_flops=None if machine.precision == "fp32" else _flops(device, torch.float32, training=False),
        memory=torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else 0,
    )


def _flops(device: "torch.device", dtype: "torch.dtype", *, training: bool) -> float:
    """Return the operations a second in a feed-forward layer's matrix product, in training or prediction."""
    import torch

    from headtohead.nn.encoders.products import project

    layer = torch.nn.Linear(WIDTH, 4 * WIDTH, device=device, dtype=dtype)
    states = torch.randn((TOKENS, WIDTH), device=device, dtype=dtype)

    @torch.set_grad_enabled(training)
    def multiply(times: int) -> None:
        for _ in range(times):
            product = project(layer, states)
        product[0, 0].item()  # Waits for a GPU.

    multiply(2)
    if device.type == "cpu":
        # This counts processor time, so that what else runs at this moment changes no plan.
        clock, threads, at_once = time.process_time, torch.get_num_threads(), 1
    else:
        clock, threads, at_once = time.perf_counter, 1, 20
    started, products, seconds = clock(), 0, 0.0
    while seconds < SECONDS:
        multiply(at_once)
        products += at_once
        seconds = (clock() - started) / threads
    return products * 2 * TOKENS * WIDTH * 4 * WIDTH / seconds


if __name__ == "__main__":
    print(_measure_here().model_dump_json())
