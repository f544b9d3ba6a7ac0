"""The ways in which training ends early."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from headtohead.errors import HeadToHeadError, TrainingDiverged
from headtohead.signals import stop_signals


class Diverged(TrainingDiverged):
    def __init__(self, what: str, precision: str) -> None:
        cure = "Lower `learning_rate` and `head_learning_rate`, or raise `warmup`"
        if precision != "fp32":
            cure += f", or set `precision` to fp32 in place of {precision}"
        super().__init__(f"{what} is not finite (NaN or infinite). {cure}. No model was saved.")


class OutOfMemory(HeadToHeadError):
    def __init__(self, when: str) -> None:
        super().__init__(
            f"Out of memory {when}. Halve `batch_size` and double `accumulation`, which keeps the step the "
            "same size, or turn `gradient_checkpointing` on, or lower `max_length`. No model was saved."
        )


class Stopped(HeadToHeadError):
    def __init__(self, signal_number: int, step: int) -> None:
        super().__init__(f"Stopped and saved at step {step}. The same command goes on from there.")
        self.exit_code = 128 + signal_number


@contextmanager
def memory_explained(when: str) -> Iterator[None]:
    """Turn a failure to allocate memory, on any device, into an error that names the cure."""
    try:
        yield
    except (MemoryError, torch.OutOfMemoryError):
        raise OutOfMemory(when) from None
    except RuntimeError as error:
        # The CPU and MPS allocators raise no class of their own.
        if any(sign in str(error) for sign in ("can't allocate memory", "out of memory", "bad_alloc")):
            raise OutOfMemory(when) from None
        raise


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Collect the stop signals in a list, so that the step can end and be saved first."""
    received: list[int] = []
    before = {}
    # Only the main thread may handle signals.
    if threading.current_thread() is threading.main_thread():
        for number in stop_signals():
            before[number] = signal.signal(number, lambda got, _: received.append(got))
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if received:
        # The signal came after the block's last look at the list, so the usual handler must deal with it.
        signal.raise_signal(received[0])
