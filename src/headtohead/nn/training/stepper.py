"""One optimizer step: accumulation, mixed precision, clipping and the learning-rate schedule."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from headtohead.experiment.settings.training import Training
from headtohead.nn.training.batches import Rows
from headtohead.nn.training.checkpoints import learned_weights
from headtohead.nn.training.failures import Diverged, memory_explained
from headtohead.nn.training.machine import Machine


def rate_factor(step: int, steps: int, warmup: float) -> float:
    """Return the share of the peak learning rate for a step, which is counted from 0.

    It rises to 1 in a straight line, and falls in another. No step is wasted at a rate of zero.
    """
    rising = math.ceil(warmup * steps)
    if step < rising:
        return (step + 1) / rising
    return (steps - step) / (steps - rising)


def parameter_groups(model: nn.Module, settings: Training) -> list[dict[str, Any]]:
    """Group the trained weights by their peak learning rate and their weight decay.

    The model's attributes whose names end in `encoder` train at `learning_rate`, and the rest at
    `head_learning_rate`. Biases, norms and embeddings don't decay.
    """
    embeddings = {id(module.weight) for module in model.modules() if isinstance(module, nn.Embedding)}
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, weight in model.named_parameters():
        if not weight.requires_grad:
            continue
        in_encoder = name.partition(".")[0].endswith("encoder")
        if in_encoder or settings.head_learning_rate is None:
            rate = settings.learning_rate
        else:
            rate = settings.head_learning_rate
        decays = weight.ndim > 1 and id(weight) not in embeddings
        decay = settings.weight_decay if decays else 0.0
        groups.setdefault((rate, decay), []).append(weight)
    return [
        {"params": weights, "peak": rate, "weight_decay": decay} for (rate, decay), weights in groups.items()
    ]


class Stepper:
    """A model with its optimizer."""

    def __init__(self, model: nn.Module, settings: Training, machine: Machine, seed: int, steps: int) -> None:
        self.model, self.settings, self.machine, self.seed, self.steps = model, settings, machine, seed, steps
        self.shared = machine.accelerator.prepare_model(model) if machine.processes > 1 else model
        self.optimizer = torch.optim.AdamW(parameter_groups(model, settings), fused=True)
        self.scaler = torch.amp.GradScaler(machine.device.type, enabled=machine.precision == "fp16")

    def step(self, step: int, rows: Rows, batch: Callable[[Rows], Any]) -> float:
        """Learn from `rows`, which the processes split between them, and return their mean loss."""
        # Seeding each step leaves no random state to save, and gives each process its own dropout.
        seeds = np.random.SeedSequence([self.seed, step, self.machine.rank])
        torch.manual_seed(int(seeds.generate_state(1, np.uint64)[0]))
        with memory_explained(f"at step {step + 1}"):
            own_loss = self._backward(rows, batch)
            self.scaler.unscale_(self.optimizer)
            weights = [weight for weight in self.model.parameters() if weight.grad is not None]
            norm = nn.utils.get_total_norm([weight.grad for weight in weights if weight.grad is not None])
            # Each read from a GPU waits for all its work to end, so both numbers are read at once.
            loss, norm_value = torch.stack([own_loss, norm]).tolist()
            loss = self.machine.total(loss)
            self._check_finite(step, loss, norm_value)
            if self.settings.clip_norm is not None and norm_value > self.settings.clip_norm:
                nn.utils.clip_grads_with_norm_(weights, self.settings.clip_norm, norm)
            self._update(step)
        return loss

    def _backward(self, rows: Rows, batch: Callable[[Rows], Any]) -> Tensor:
        """Compute the gradients, and return this process's share of the mean loss."""
        machine = self.machine
        own_rows = rows[machine.rank :: machine.processes]
        weight = 1 / len(rows)
        if len(own_rows) == 0:
            # A process left without a row must still join the exchange of gradients, and adds zeros to it.
            own_rows, weight = rows[:1], 0.0
        parts = np.array_split(own_rows, min(self.settings.accumulation, len(own_rows)))
        total = torch.zeros((), device=machine.device)
        for part in parts:
            # The processes exchange their gradients once, after the last part.
            exchange = nullcontext() if part is parts[-1] else machine.accelerator.no_sync(self.shared)
            with exchange:
                with machine.autocast():
                    loss = self.shared(batch(part)) * weight
                # The exchange averages over the processes, and we want their sum.
                self.scaler.scale(loss * machine.processes).backward()
            total += loss.detach()
        return total

    def _check_finite(self, step: int, loss: float, gradient_norm: float) -> None:
        if not math.isfinite(loss):
            raise Diverged(f"The loss at step {step + 1}", self.machine.precision)
        # With fp16 an overflow is routine: the scaler skips the step and lowers its scale.
        if not self.scaler.is_enabled() and not math.isfinite(gradient_norm):
            raise Diverged(f"The gradient at step {step + 1}", self.machine.precision)

    def _update(self, step: int) -> None:
        """Move the weights by their gradients, at this step's learning rate."""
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
