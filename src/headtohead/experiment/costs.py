"""The terms in which a kind of model estimates its time: the texts, the machine, and a network's work."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from pydantic import BaseModel

from headtohead.experiment.settings.training import Block

if TYPE_CHECKING:
    from headtohead.experiment.settings.experiment import Experiment

TRAINING_EFFICIENCY = 0.6
"""The share of the matrix speed that training reaches: 0.4 on a fast CPU, and more on a slow one."""
EMBEDDING_EFFICIENCY = 0.8
"""The same with no dropout and no gradients, in fp32: from 0.6 to nearly all, by processor."""
SECONDS_A_LAYER = 0.005
"""What a step costs a layer beside its arithmetic. On a GPU with short texts, this is most of it."""
SECONDS_A_UNIT_IN_BF16 = 4e-5
"""What a CPU in bf16 adds to that, for each unit of the layer's width."""
SECONDS_TO_SET_UP = 2.0


class Speed(BaseModel):
    """What this machine trains on, and how fast it multiplies."""

    device: str
    description: str
    flops: float
    fp32_flops: float | None = None
    """The speed in fp32, where training is in half precision. Texts are embedded in fp32 all the same."""
    memory: float = 0
    """The bytes of memory on a CUDA device."""


@dataclass(frozen=True)
class TextSizes:
    """What an estimate needs to know of a data set."""

    lengths: list[int]
    """The tokens in each of a sample of the texts."""
    train: int
    held_out: int
    """The rows of dev and test together."""
    passages: int
    """How many different passages the training questions have."""

    @property
    def rows(self) -> int:
        return self.train + self.held_out

    @property
    def dev(self) -> float:
        return self.held_out / 2

    def training_passes(self, epochs: int) -> float:
        """Count the passes of a training. Going back takes two more, and dev is read in each epoch."""
        return epochs * (3 * self.train + self.dev)


class EncoderShape(NamedTuple):
    layers: int
    width: int


@dataclass(frozen=True)
class Work:
    """What one training of a network has to do."""

    shape: EncoderShape
    lengths: Sequence[float]
    """The tokens that it reads of each of a sample of the texts."""
    passes: float
    """How often a text goes forward through the network, or as much work is done."""
    other_seconds: float = 0


@dataclass(frozen=True)
class Costs:
    """Turns work on these texts into seconds on this machine."""

    experiment: "Experiment"
    texts: TextSizes
    machine: Callable[[], Speed]
    """It is measured only if a kind asks, since that takes seconds."""
    shape_of: Callable[[str], EncoderShape]
    """Gives the size of an encoder by its name."""

    def of_embedding(self, limit: int, shape: EncoderShape) -> float:
        """Return the seconds for one text, cut at `limit` tokens, to go through these layers in fp32."""
        lengths, machine = [min(one, limit) for one in self.texts.lengths], self.machine()
        return _forward(lengths, limit, shape, EMBEDDING_EFFICIENCY * (machine.fp32_flops or machine.flops))

    def of_training(self, work: Work, block: Block) -> float:
        """Return the seconds for one training of a network."""
        machine = self.machine()
        layers, width = work.shape
        steps = block.epochs * math.ceil(self.texts.train / block.batch_size)
        overhead = layers * SECONDS_A_LAYER
        if machine.device == "cpu" and machine.fp32_flops is not None:
            overhead += layers * SECONDS_A_UNIT_IN_BF16 * width
        forward = _forward(work.lengths, block.max_length, work.shape, TRAINING_EFFICIENCY * machine.flops)
        return SECONDS_TO_SET_UP + work.passes * forward + steps * overhead + work.other_seconds


def _forward(lengths: Sequence[float], limit: int, shape: EncoderShape, flops: float) -> float:
    """Return the seconds for an average text to go forward.

    Each token costs a multiplication and an addition for each of a layer's 12 × width² weights, and more for
    its attention to the other tokens.
    """
    layers, width = shape
    work = fmean(2 * n * layers * (12 * width**2 + 2 * min(n, limit) * width) for n in lengths)
    return work / flops
