"""methods.yaml: the parts that methods share, and for each method how it trains and how it decides."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, PositiveInt, model_validator

from headtohead.errors import suggest
from headtohead.settings.base import Name, Strict
from headtohead.settings.recipes import Parsing, Recipe, Shared, names_a_class

SAMPLE_ENCODER = "built-in:sample"
NETWORKS = {
    "built-in:cnn": "headtohead.encoders.cnn:CNN",
    "built-in:bilstm": "headtohead.encoders.bilstm:BiLSTM",
}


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


class Method(Strict):
    title: str | None = None
    baseline: Name | None = None
    train: Recipe | Shared = Field(discriminator="model")
    decide: Decide = Fixed(rule="fixed")
    """With one label a text, the highest score wins under any rule but `tuned`."""


class Methods(Strict):
    encoders: dict[Name, EncoderSource]
    phrases: dict[Name, Phrases] = Field(default_factory=dict)
    tokenizers: dict[Name, Vocabulary] = Field(default_factory=dict)
    parsers: dict[Name, Parsing] = Field(default_factory=dict)
    methods: dict[Name, Method]
