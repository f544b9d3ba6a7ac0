"""methods.yaml: the encoders, and for each method how it trains and how it decides."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from headtohead.settings.base import Name, Strict

Fusion = Literal["none", "3Lattv", "4Lattv", "3Lconcat", "4Lconcat"]


def fused_layers(fusion: Fusion) -> int:
    """How many of the encoder's last layers a fusion reads."""
    return 1 if fusion == "none" else int(fusion[0])


class EncoderSource(Strict):
    source: str = Field(min_length=1)
    revision: str | None = None
    lowercase: bool | None = None


class Neural(Strict):
    model: Literal["neural"]
    encoder: Name
    fusion: Fusion = "none"
    decoder: Literal["thre", "lstm"]
    head_width: int = Field(default=256, ge=1)
    training: Name
    overrides: dict[str, Any] = Field(default_factory=dict)


class Linear(Strict):
    model: Literal["linear"]
    c: list[Annotated[float, Field(gt=0)]] = Field(min_length=1)
    class_weights: list[Literal["none", "balanced"]] = Field(min_length=1)
    max_features: int = Field(default=200_000, ge=1)


class Shared(Strict):
    """No training of its own: the method decides differently on another method's outputs."""

    model: Literal["shared"]
    method: Name


class Search(Strict):
    rule: Literal["search"]
    steps: int = Field(default=100, ge=2, le=10_000)
    window: int = Field(default=10, ge=1)

    @model_validator(mode="after")
    def _window_fits(self) -> Self:
        if self.window >= self.steps:
            raise ValueError(f"window ({self.window}) should be less than steps ({self.steps}).")
        return self


class Fixed(Strict):
    rule: Literal["fixed"]
    threshold: float = Field(default=0.5, ge=0, lt=1)


class Generated(Strict):
    rule: Literal["generated"]


Decide = Annotated[Search | Fixed | Generated, Field(discriminator="rule")]


class Method(Strict):
    title: str | None = None
    task: Literal["multilabel"]
    baseline: Name | None = None
    train: Neural | Linear | Shared = Field(discriminator="model")
    decide: Decide


class Methods(Strict):
    encoders: dict[Name, EncoderSource]
    methods: dict[Name, Method]
