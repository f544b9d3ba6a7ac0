"""One optimizer step: accumulation, mixed precision, clipping and the learning-rate schedule."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import nn

from headtohead.settings.training import Training
from headtohead.training.batches import Rows
from headtohead.training.checkpoints import learned_weights
from headtohead.training.failures import Diverged, memory_explained
from headtohead.training.machine import Machine


def rate_factor(step: int, steps: int, warmup: float) -> float:
    """A straight rise to 1, then a straight fall. No step, counted from 0, is wasted at a rate of zero."""
    rising = math.ceil(warmup * steps)
    return (step + 1) / rising if step < rising else (steps - step) / (steps - rising)


def parameter_groups(model: nn.Module, settings: Training) -> list[dict[str, Any]]:
    """What lies outside `model.*encoder` is a head. Biases, norms and embeddings don't decay."""
    tables = {id(module.weight) for module in model.modules() if isinstance(module, nn.Embedding)}
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, weight in model.named_parameters():
        if weight.requires_grad:
            head_rate = None if name.partition(".")[0].endswith("encoder") else settings.head_learning_rate
            decay = settings.weight_decay if weight.ndim > 1 and id(weight) not in tables else 0.0
            groups.setdefault((head_rate or settings.learning_rate, decay), []).append(weight)
    return [
        {"params": weights, "peak": rate, "weight_decay": decay} for (rate, decay), weights in groups.items()
    ]


class Stepper:
    def __init__(self, model: nn.Module, settings: Training, machine: Machine, seed: int, steps: int) -> None:
        self.model, self.settings, self.machine, self.seed, self.steps = model, settings, machine, seed, steps
        self.shared = machine.accelerator.prepare_model(model) if machine.processes > 1 else model
        self.optimizer = torch.optim.AdamW(parameter_groups(model, settings), fused=True)
        self.scaler = torch.amp.GradScaler(machine.device.type, enabled=machine.precision == "fp16")

    def step(self, step: int, rows: Rows, batch: Callable[[Rows], Any]) -> float:
        """Learn from `rows`, which all processes split between them. Returns their mean loss."""
        # Seeding each step leaves no random state to save, and gives each process its own dropout.
        seeds = np.random.SeedSequence([self.seed, step, self.machine.rank])
        torch.manual_seed(int(seeds.generate_state(1, np.uint64)[0]))
        with memory_explained(f"at step {step + 1}"):
            (loss,) = self.machine.total(self._backward(rows, batch))
            if not math.isfinite(loss):
                raise Diverged(f"The loss at step {step + 1}", self.machine.precision)
            self._update(step)
        return loss

    def _backward(self, rows: Rows, batch: Callable[[Rows], Any]) -> float:
        machine = self.machine
        mine = rows[machine.rank :: machine.processes]
        # A process left without a row must still join the exchange of gradients, and adds zeros to it.
        weight = 1 / len(rows) if len(mine) else 0.0
        mine = mine if len(mine) else rows[:1]
        parts = np.array_split(mine, min(self.settings.accumulation, len(mine)))
        total = torch.zeros((), device=machine.device)
        for part in parts:
            with nullcontext() if part is parts[-1] else machine.accelerator.no_sync(self.shared):
                with machine.autocast():
                    loss = self.shared(batch(part)) * weight
                # The exchange averages over the processes, and we want their sum.
                self.scaler.scale(loss * machine.processes).backward()
            total += loss.detach()
        return total.item()

    def _update(self, step: int) -> None:
        self.scaler.unscale_(self.optimizer)
        weights = [weight for weight in self.model.parameters() if weight.grad is not None]
        norm = nn.utils.get_total_norm([weight.grad for weight in weights if weight.grad is not None])
        # With fp16 an overflow is routine: the scaler skips the step and lowers its scale.
        if not self.scaler.is_enabled() and not norm.isfinite():
            raise Diverged(f"The gradient at step {step + 1}", self.machine.precision)
        if self.settings.clip_norm is not None and norm > self.settings.clip_norm:
            nn.utils.clip_grads_with_norm_(weights, self.settings.clip_norm, norm)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * rate_factor(step, self.steps, self.settings.warmup)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()

    def state(self) -> dict[str, Any]:
        return {
            "weights": learned_weights(self.model),
            "optimizer": self.optimizer.state_dict(),
            "scaler": self.scaler.state_dict(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state["weights"], strict=False)
        self.optimizer.load_state_dict(state["optimizer"])
        self.scaler.load_state_dict(state["scaler"])
