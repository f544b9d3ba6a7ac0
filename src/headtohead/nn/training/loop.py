"""The training loop: epochs, the best epoch by dev score, early stopping, and resuming."""

import math
import signal
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from torch import nn

from headtohead.console import progress, say
from headtohead.experiment.settings.training import Training
from headtohead.nn.training import batches
from headtohead.nn.training.batches import Rows
from headtohead.nn.training.checkpoints import Checkpoints
from headtohead.nn.training.failures import Stopped, stop_requests
from headtohead.nn.training.machine import Machine
from headtohead.nn.training.stepper import Stepper


@dataclass(frozen=True)
class Job:
    """All that the loop knows of a task."""

    name: str
    model: nn.Module
    """`model(batch(rows))` is the loss, summed over the rows. Its `encoder` has its own learning rate."""
    batch: Callable[[Rows], Any]
    lengths: Rows
    """The number of tokens in each training row."""
    group_by_length: bool
    dev_score: Callable[[], float] | None = None
    """Scores the model as it is now, and higher is better. Without it, the last epoch is kept."""


@dataclass
class TrainingHistory:
    losses: list[float] = field(default_factory=list)
    """One per step."""
    dev_scores: list[float] = field(default_factory=list)
    """One per epoch."""
    seconds: float = 0.0

    @property
    def best_epoch(self) -> int | None:
        """The epoch with the highest dev score, counted from 1, or None before the first score.

        A tie goes to the earlier epoch. But while every score is 0 the last epoch is taken, because on a
        small file a model can learn for several epochs before any score passes its threshold.
        """
        if not self.dev_scores:
            return None
        if not any(self.dev_scores):
            return len(self.dev_scores)
        return self.dev_scores.index(max(self.dev_scores)) + 1


class Loop:
    def __init__(
        self,
        job: Job,
        settings: Training,
        machine: Machine,
        seed: int,
        checkpoints: Checkpoints | None = None,
        *,
        quiet: bool = False,
    ) -> None:
        if job.dev_score and not checkpoints:
            raise ValueError("Keeping the best epoch needs a place for checkpoints.")
        self.job, self.settings, self.machine, self.seed = job, settings, machine, seed
        self.checkpoints = checkpoints
        self.quiet = quiet or not machine.is_main
        self.rows_per_step = settings.batch_size * settings.accumulation
        self.steps_per_epoch = math.ceil(len(job.lengths) / self.rows_per_step)
        self.steps = self.steps_per_epoch * settings.epochs
        self.stepper = Stepper(job.model, settings, machine, seed, self.steps)
        self.history = TrainingHistory()
        self.clock = time.monotonic()

    def fit(self) -> TrainingHistory:
        """Train, and leave the model in evaluation mode with the weights of its best epoch."""
        self._resume()
        history = self.history
        with progress(self.job.name, self.steps, len(history.losses), quiet=self.quiet) as self.show:
            for epoch in range(len(history.dev_scores), self.settings.epochs):
                if self._out_of_patience():
                    break
                self._train_epoch(epoch)
                self._score_epoch(epoch)
        if self.checkpoints and history.best_epoch:
            self.job.model.load_state_dict(self.checkpoints.load_best(history.best_epoch), strict=False)
        self.job.model.eval()
        self._tick()
        return history

    def _train_epoch(self, epoch: int) -> None:
        job, losses = self.job, self.history.losses
        order = batches.for_epoch(
            job.lengths, self.rows_per_step, self.seed, epoch, group_by_length=job.group_by_length
        )
        steps_done = len(losses) - epoch * self.steps_per_epoch  # Above 0 only in a resumed epoch.
        job.model.train()
        with stop_requests() as signals:
            for rows in order[steps_done:]:
                losses.append(self.stepper.step(len(losses), rows, job.batch))
                recent = losses[-20:]
                self.show(len(losses), f"epoch {epoch + 1}, loss {sum(recent) / len(recent):.4f}")
                # A save ends each epoch, so a signal during the dev score can end the process at once.
                ends_epoch = rows is order[-1]
                is_due = self.checkpoints is not None and self.checkpoints.due()
                # The processes have their own clocks and signals, and must act together.
                if self.machine.in_any_process(ends_epoch or is_due or bool(signals)):
                    self._save()
                    if self.machine.in_any_process(bool(signals)):
                        raise Stopped(signals[0] if signals else signal.SIGTERM, len(losses))

    def _score_epoch(self, epoch: int) -> None:
        if not (self.job.dev_score and self.checkpoints):
            return
        self.job.model.eval()
        score = self.job.dev_score()
        self.history.dev_scores.append(score)
        if self.history.best_epoch == epoch + 1:
            self.checkpoints.save_best(self.job.model, epoch + 1)
        self._say(f"epoch {epoch + 1} of {self.settings.epochs} scores {score:.2f} on dev")

    def _out_of_patience(self) -> bool:
        patience, best = self.settings.patience, self.history.best_epoch
        if patience is None or best is None:
            return False
        epochs_since_best = len(self.history.dev_scores) - best
        return epochs_since_best >= patience

    def _resume(self) -> None:
        if self.checkpoints and (saved := self.checkpoints.load()):
            self.stepper.restore(saved["stepper"])
            self.history = TrainingHistory(**saved["history"])
            self._say(f"resuming at step {len(self.history.losses)} of {self.steps}")

    def _save(self) -> None:
        if self.checkpoints:
            self._tick()
            state = {"stepper": self.stepper.state(), "history": asdict(self.history)}
            self.checkpoints.save(state, self.history.best_epoch)

    def _tick(self) -> None:
        """Add the time since the last call to the seconds that the training has taken."""
        now = time.monotonic()
        self.history.seconds += now - self.clock
        self.clock = now

    def _say(self, message: str) -> None:
        if not self.quiet:
            say(f"{self.job.name}: {message}")
