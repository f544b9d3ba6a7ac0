"""The settings by which a network that labels texts names its loss."""

from typing import ClassVar, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from headtohead.class_sources import names_a_class
from headtohead.errors import suggest
from headtohead.experiment.settings.kind import Weighted


class Labelling(Weighted):
    """A network that gives a text its labels, and may learn them under a loss of the user's own."""

    loss: str | None = None
    loss_options: dict[str, JsonValue] = Field(default_factory=dict)

    losses: ClassVar[tuple[str, ...]] = ()
    """Our own losses that `loss` may name."""

    @field_validator("loss")
    @classmethod
    def _is_a_loss(cls, name: str | None) -> str | None:
        if name is None or name in cls.losses or names_a_class(name):
            return name
        if cls.losses:
            raise ValueError(
                f"{name!r} is not a choice, nor your own package.module:Class. {suggest(name, cls.losses)}"
            )
        raise ValueError(f"{name!r} should name your own loss, as package.module:Class.")

    @model_validator(mode="after")
    def _keys_fit_the_loss(self) -> Self:
        if self.loss_options and not self.own_loss:
            raise ValueError("`loss_options` go to a `loss` of your own. Name one, or remove them.")
        if self.own_loss and self.class_weights != "none":
            raise ValueError("A loss of your own weighs the labels itself. Remove `class_weights`.")
        return self

    @property
    def own_loss(self) -> str | None:
        """The user's class, if `loss` names one."""
        return self.loss if self.loss and names_a_class(self.loss) else None

    @property
    def classes(self) -> list[str]:
        return [*super().classes, self.own_loss] if self.own_loss else super().classes

    def with_its_loss(self, phrase: str) -> str:
        """Add a loss of the user's own to the phrase that describes the model."""
        if not self.own_loss:
            return phrase
        options = ", ".join(f"{key} {value}" for key, value in self.loss_options.items())
        return f"{phrase}; the loss {self.own_loss}" + (f" with {options}" if options else "")
