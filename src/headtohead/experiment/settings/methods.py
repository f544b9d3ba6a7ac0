"""methods.yaml: the parts that methods share, and for each method how it trains and how it decides."""

from typing import ClassVar, Literal, Self

from pydantic import Field, JsonValue, PositiveInt, model_validator

from headtohead.class_sources import names_a_class
from headtohead.errors import suggest
from headtohead.experiment.code import Part
from headtohead.experiment.settings.kind import Recipe, Weighted
from headtohead.scoring.rules import Decide, Fixed
from headtohead.strict import Name, Strict

SAMPLE_ENCODER = "built-in:sample"
NETWORKS = {
    "built-in:cnn": "headtohead.encoders.cnn:CNN",
    "built-in:bilstm": "headtohead.encoders.bilstm:BiLSTM",
}
"""Their names as plans and models store them. `class_sources.current_name` says where the classes lie."""


class _CnnOptions(Strict):
    windows: list[PositiveInt] | None = Field(default=None, min_length=1)
    filters: PositiveInt | None = None


class _BiLstmOptions(Strict):
    hidden: PositiveInt | None = None


OPTIONS: dict[str, type[Strict]] = {"built-in:cnn": _CnnOptions, "built-in:bilstm": _BiLstmOptions}
"""So that a mistake is found before anything trains, and without PyTorch."""


class EncoderSource(Strict):
    source: str = Field(min_length=1)
    revision: str | None = None
    lowercase: bool | None = None
    prompt: str | None = None
    """What goes before each text that it embeds, in place of the encoder's own prompt."""
    vectors: str | None = None
    options: dict[str, JsonValue] = Field(default_factory=dict)

    @property
    def network(self) -> str | None:
        """For an encoder over word vectors, its `package.module:Class`. None for a Transformer."""
        return self.source if names_a_class(self.source) else NETWORKS.get(self.source)

    @property
    def title(self) -> str:
        """What a report calls it."""
        if self.source == SAMPLE_ENCODER:
            return "a tiny untrained encoder"
        if self.network:
            return f"a {self.network.rpartition(':')[2]} over word vectors"
        return self.source.rpartition("/")[2]

    @model_validator(mode="after")
    def _keys_fit_the_source(self) -> Self:
        built_in = [SAMPLE_ENCODER, *NETWORKS]
        if self.source.startswith("built-in:") and self.source not in built_in:
            raise ValueError(f"{self.source!r} is not built in. {suggest(self.source, built_in)}")
        if not self.network and (self.vectors or self.options):
            raise ValueError("`vectors` and `options` are for an encoder over word vectors. Remove them.")
        if self.network and (self.revision or self.lowercase is not None or self.prompt is not None):
            raise ValueError("`revision`, `lowercase` and `prompt` are for a Transformer. Remove them.")
        return self


class Phrases(Strict):
    pick: Literal["frequent", "random"] = "frequent"
    coverage: float = Field(default=0.05, gt=0, le=0.3)
    shortest: int = Field(default=1, ge=1)
    longest: int = Field(default=10, le=30)

    @model_validator(mode="after")
    def _range_fits(self) -> Self:
        if self.shortest > self.longest:
            raise ValueError(f"shortest ({self.shortest}) should be at most longest ({self.longest}).")
        return self


class Vocabulary(Strict):
    kind: Literal["unigram", "bpe"]
    size: int = Field(ge=260)
    """A piece for each of the 256 bytes comes first, and three special ones."""
    across_words: bool = False
    phrases: int = Field(default=0, ge=0)
    longest: int = Field(default=10, ge=2, le=30)


class ClauseLabels(Strict):
    """What a parser learns from."""

    silver: bool = True
    treebank: Literal["ud-gsdsimp"] | None = None
    corpus: str | None = None
    repeats: int = Field(default=1, ge=1, le=100)
    """How often an epoch shows the treebank and the corpus, which are small and better than silver."""


class Parsing(Weighted, ClauseLabels):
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


class Method(Strict):
    title: str | None = None
    baseline: Name | None = None
    train: Recipe
    decide: Decide = Fixed(rule="fixed")
    """With one label a text, the highest score wins under any rule but `tuned`."""


class Methods(Strict):
    encoders: dict[Name, EncoderSource]
    phrases: dict[Name, Phrases] = Field(default_factory=dict)
    tokenizers: dict[Name, Vocabulary] = Field(default_factory=dict)
    parsers: dict[Name, Parsing] = Field(default_factory=dict)
    methods: dict[Name, Method]
