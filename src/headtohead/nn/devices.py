"""Where a saved network runs, in what precision, and in what batches.

Training's `Machine` would fix one device for the whole of the caller's process, so it isn't used here.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self, cast

import torch

from headtohead.console import warn
from headtohead.errors import HeadToHeadError, UserError
from headtohead.experiment.saved import SavedModel
from headtohead.experiment.settings.training import Device, Precision
from headtohead.nn.training.batches import CPU_TOKENS, Rows, for_prediction
from headtohead.nn.training.failures import OutOfMemory, memory_explained
from headtohead.nn.training.machine import DTYPES, pick_device, pick_precision


def _device_type(device: str) -> str:
    try:
        return pick_device(cast(Device, device))
    except UserError:
        raise UserError(f"PyTorch finds no {device} device here. Choose cpu, or leave it at auto.") from None


def device_for(saved: SavedModel) -> torch.device:
    """Return the device that the caller wants a model on."""
    return torch.device(_device_type(saved.device))


@dataclass(frozen=True)
class Place:
    device: torch.device
    precision: str

    @classmethod
    def pick(cls, device: str, precision: str, scored_in: Precision) -> Self:
        kind = _device_type(device)
        if precision == "auto":
            precision = pick_precision(scored_in, kind)
            native = {"fp32", pick_precision("auto", kind)}
            if kind == "cuda":
                native.add("fp16")
            if precision not in native:
                warn(
                    f"The model was scored in {precision}, which this {kind} would only emulate. "
                    "It runs in fp32, so a close call may fall the other way."
                )
                precision = "fp32"
        return cls(torch.device(kind), precision)

    def batches(self, lengths: Rows, saved: SavedModel) -> list[Rows]:
        """Batch rows of these lengths as training does, in the order of each batch's earliest row."""
        room = saved.batch_size * saved.max_length
        plan = for_prediction(lengths, min(room, CPU_TOKENS) if self.device.type == "cpu" else room)
        return sorted(plan, key=lambda rows: int(rows.min()))

    @contextmanager
    def computing(self) -> Iterator[None]:
        half = None if self.precision == "fp32" else DTYPES[self.precision]
        try:
            with torch.no_grad(), torch.autocast(self.device.type, half, bool(half)), memory_explained(""):
                yield
        except OutOfMemory:
            raise HeadToHeadError(
                f"Out of memory on the {self.device.type}. Free some, or choose another device."
            ) from None
