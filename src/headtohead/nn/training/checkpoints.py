"""Saved training state. Every file is written whole or not at all, so a kill can come at any moment."""

import pickle
import time
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from headtohead.console import warn
from headtohead.files import digest, replacing
from headtohead.nn.training.machine import Machine


def learned_weights(model: nn.Module) -> dict[str, Tensor]:
    """Return the model's state without its frozen weights, which come back when it is built again."""
    frozen = {name for name, weight in model.named_parameters() if not weight.requires_grad}
    return {name: tensor for name, tensor in model.state_dict().items() if name not in frozen}


class Checkpoints:
    """The latest state of one run, and the weights of its best epoch.

    `fingerprint` stands for the run's settings, data and code. It names the folder, together with all
    else that changes the arithmetic, so a checkpoint made under other conditions is never even seen.
    """

    def __init__(self, root: Path, fingerprint: str, machine: Machine, minutes: float) -> None:
        key = [fingerprint, machine.device.type, machine.precision, machine.processes, torch.__version__]
        self.folder = root / digest(key)
        self.machine = machine
        self.seconds = 60 * minutes
        self.saved_at = time.monotonic()

    def due(self) -> bool:
        """Say whether enough time has passed since the last save."""
        return time.monotonic() - self.saved_at >= self.seconds

    def save(self, state: dict[str, Any], best_epoch: int | None) -> None:
        self._write("latest.pt", {"state": state, "best_epoch": best_epoch})
        if self.machine.is_main:
            # Only now can an older best epoch go. This also clears what a kill left half-written.
            for path in self.folder.iterdir():
                if path.name not in ("latest.pt", f"epoch-{best_epoch}.pt"):
                    path.unlink()
        self.machine.accelerator.wait_for_everyone()
        self.saved_at = time.monotonic()

    def load(self) -> dict[str, Any] | None:
        """Return the latest state, or None if there is none or it is damaged."""
        if not (self.folder / "latest.pt").exists():
            return None
        try:
            saved = self._read("latest.pt")
            if saved["best_epoch"] is not None:
                self.load_best(saved["best_epoch"])  # Only to find out now whether it can be read.
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
            warn(f"The checkpoint in {self.folder} is damaged. Training starts again.")
            return None
        return saved["state"]

    def save_best(self, model: nn.Module, epoch: int) -> None:
        self._write(f"epoch-{epoch}.pt", learned_weights(model))
        self.machine.accelerator.wait_for_everyone()

    def load_best(self, epoch: int) -> dict[str, Tensor]:
        return self._read(f"epoch-{epoch}.pt")

    def _write(self, name: str, content: dict[str, Any]) -> None:
        if self.machine.is_main:
            with replacing(self.folder / name) as partial, partial.open("wb") as file:
                torch.save(content, file)

    def _read(self, name: str) -> dict[str, Any]:
        return torch.load(self.folder / name, map_location="cpu", weights_only=True)
