"""The settings of a parser and of its labels, which methods.yaml has under `parsers`."""

from typing import ClassVar, Literal

from pydantic import Field

from headtohead.experiment.code import Part
from headtohead.experiment.settings.kind import Weighted
from headtohead.experiment.settings.methods import StepSettings
from headtohead.strict import Strict


class LabelSources(Strict):
    """What a parser learns from."""

    silver: bool = True
    treebank: Literal["ud-gsdsimp"] | None = None
    corpus: str | None = None
    repeats: int = Field(default=1, ge=1, le=100)
    """How often an epoch shows the treebank and the corpus, which are small and better than silver."""


class ClauseLabels(LabelSources, StepSettings):
    """The settings of the clauses stage, which gathers those labels."""

    maker: ClassVar = Part("headtohead.papers.clause_complexes.clauses.stage", "4a333559dff87678")
    libraries: ClassVar = ("conllu", "jieba", "opencc", "pandas")


class Parsing(Weighted, LabelSources):
    """An entry of `parsers`. Its encoder is that of the reader which names it."""

    trainer: ClassVar = Part("headtohead.papers.clause_complexes.clauses.training", "781da90f1b1864fc")
    stage: ClassVar = "parser stage"
    section: ClassVar = "parsers.{}"

    model: Literal["parser"] = "parser"
    seed: int | None = Field(default=None, ge=1, lt=2**32)
    """If set, one parser with this seed serves every seed of the readers. Folds still get one each."""

    @property
    def labels(self) -> ClauseLabels:
        return ClauseLabels.model_validate(self.model_dump(include=set(ClauseLabels.model_fields)))
