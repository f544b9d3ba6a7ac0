"""A method's `decide` block: the rules by which scores can become answers."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from headtohead.strict import Strict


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


class Tuned(Strict):
    """The rule that does best by the metric on held-out rows. It is the only one for `classify` data too."""

    rule: Literal["tuned"]


class Generated(Strict):
    rule: Literal["generated"]
    beam: int = Field(default=1, ge=1)


Decide = Annotated[Search | Fixed | Tuned | Generated, Field(discriminator="rule")]
