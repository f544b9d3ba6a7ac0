"""Settings of the training loop."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from headtohead.strict import Strict

Precision = Literal["auto", "fp32", "bf16", "fp16"]
Device = Literal["auto", "cpu", "cuda", "mps"]
Keep = Literal["head", "head-tail"]


PAIR_TOKENS = 4
"""The most special tokens that an encoder puts around a passage and its question."""


def question_room(max_length: int) -> int:
    """Return how many tokens a question is cut to, so that most of a window is the passage's."""
    return max_length // 4


class _AllButTheRate(Strict):
    max_length: int = Field(default=512, ge=4)
    keep: Keep = "head"
    stride: int | None = Field(default=None, ge=1)
    other_windows: float = Field(default=1.0, ge=0, le=1)
    """For a reader: the share of the windows without the answer that it trains on."""
    batch_size: int = Field(default=16, ge=1)
    accumulation: int = Field(default=1, ge=1)
    epochs: int = Field(default=3, ge=1)
    patience: int | None = Field(default=None, ge=1)
    head_learning_rate: float | None = Field(default=None, gt=0)
    weight_decay: float = Field(default=0.01, ge=0)
    warmup: float = Field(default=0.1, ge=0, lt=1)
    clip_norm: float | None = Field(default=1.0, gt=0)
    dropout: float | None = Field(default=None, ge=0, lt=1)
    pooler: Literal["new", "pretrained"] = "new"
    """For the `thre` decoder and the classifier: whether the layer over the summary is the encoder's own."""
    gradient_checkpointing: bool = False
    precision: Precision = "auto"

    def passage_room(self) -> int:
        return self.max_length - question_room(self.max_length) - PAIR_TOKENS

    @model_validator(mode="after")
    def _windows_cover_a_passage(self) -> Self:
        if self.stride and self.stride > (room := self.passage_room()):
            raise ValueError(
                f"a stride of {self.stride} would skip text: beside a long question, a window of "
                f"{self.max_length} tokens holds {max(room, 0)} of the passage. Lower it, or remove it."
            )
        return self


class Training(_AllButTheRate):
    """How a neural model is trained. Changing any of these trains it again."""

    learning_rate: float = Field(default=4e-5, gt=0)


class Block(_AllButTheRate):
    """`Training` as params.yaml has it, where several learning rates ask for a choice on dev."""

    learning_rate: Annotated[
        list[Annotated[float, Field(gt=0)]],
        Field(min_length=1),
        BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
    ] = Field(default=[4e-5])

    @property
    def rates(self) -> list[float]:
        return sorted(set(self.learning_rate))

    def at(self, rate: float) -> Training:
        return Training.model_validate(self.model_dump() | {"learning_rate": rate})


class Hardware(Strict):
    """Where training runs. Changing these leaves finished runs as they are."""

    device: Device = "auto"
    processes: int = Field(default=1, ge=1)
    deterministic: bool = True
    checkpoint_minutes: float = Field(default=3.0, ge=0)
