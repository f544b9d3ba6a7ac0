"""The settings of the paper's two steps, which methods.yaml has under `phrases` and `tokenizers`."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from headtohead.experiment.code import Part
from headtohead.experiment.settings.methods import StepSettings


class Phrases(StepSettings):
    """Which sequences of an encoder's subwords count as stop phrases."""

    maker: ClassVar = Part("headtohead.papers.stop_phrases.phrases.stage", "22f6573d1fb499e8")
    is_for_one_encoder = True

    pick: Literal["frequent", "random"] = "frequent"
    coverage: float = Field(default=0.05, gt=0, le=0.3)
    shortest: int = Field(default=1, ge=1)
    longest: int = Field(default=10, le=30)

    @model_validator(mode="after")
    def _range_fits(self) -> Self:
        if self.shortest > self.longest:
            raise ValueError(f"shortest ({self.shortest}) should be at most longest ({self.longest}).")
        return self


class Vocabulary(StepSettings):
    """A SentencePiece vocabulary that is made from the training text."""

    maker: ClassVar = Part("headtohead.papers.stop_phrases.vocabularies.stage", "5d39f3788f800fb9")
    libraries: ClassVar = ("torch", "accelerate", "transformers", "sentencepiece")

    kind: Literal["unigram", "bpe"]
    size: int = Field(ge=260)
    """A piece for each of the 256 bytes comes first, and three special ones."""
    across_words: bool = False
    phrases: int = Field(default=0, ge=0)
    longest: int = Field(default=10, ge=2, le=30)
