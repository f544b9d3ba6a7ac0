"""A method's `train` block: one class for each kind of model."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, Field, JsonValue, model_validator

from headtohead.errors import suggest
from headtohead.strict import Name, Strict

Fusion = Literal["none", "3Lattv", "4Lattv", "3Lconcat", "4Lconcat"]
ClassWeights = Literal["none", "sqrt", "balanced"]
Saves = tuple[Literal["network", "linear"], ...]
"""What a kind's model folder holds. Loading and exporting go by this, and know no kind by name."""


def fused_layers(fusion: Fusion) -> int:
    """How many of the encoder's last layers a fusion reads."""
    return 1 if fusion == "none" else int(fusion[0])


def names_a_class(text: str) -> bool:
    return bool(re.fullmatch(r"[^\W\d]\w*(\.\w+)*:\w+", text))


def _check_decoder(name: str) -> str:
    if name not in ("thre", "lstm") and not names_a_class(name):
        raise ValueError(
            f"{name!r} is not a choice, nor your own package.module:Class. {suggest(name, ('thre', 'lstm'))}"
        )
    return name


SECTIONS = {"encoder": "encoders", "phrases": "phrases", "tokenizer": "tokenizers", "parser": "parsers"}
"""A recipe's key of such a name names an entry in this section of methods.yaml."""


class Kind(Strict):
    """What the settings and the plans ask of every recipe."""

    deterministic: ClassVar[bool] = False
    """Whether every seed gives the same model."""

    def named(self, key: str) -> str | None:
        """The value of one of `SECTIONS`' keys, if the recipe has it."""
        return getattr(self, key, None)

    @property
    def encoders(self) -> list[str]:
        """The names of all the encoders that it reads, the main one first."""
        name = self.named("encoder")
        return [name] if name else []

    @property
    def step(self) -> tuple[str, str] | None:
        """The stage that makes what it learns from, and the entry with that stage's settings."""
        return None

    @property
    def needs_transformer(self) -> str | None:
        """The part of it that word vectors can't serve."""
        return None


class Network(Kind):
    """What the training loop trains."""

    training: Name
    overrides: dict[str, Any] = Field(default_factory=dict)


class Weighted(Network):
    """A network that is saved with a head of its own, and whose loss may favour rare labels."""

    saves: ClassVar[Saves] = ("network",)
    class_weights: ClassWeights = "none"


class Neural(Weighted):
    tasks: ClassVar = ("multilabel",)
    model: Literal["neural"]
    encoder: Name
    fusion: Fusion = "none"
    decoder: Annotated[str, AfterValidator(_check_decoder)]
    head_width: int = Field(default=256, ge=1)
    loss: Literal["sequence", "binary"] = "sequence"
    beams: list[Annotated[int, Field(ge=2, le=100)]] = Field(default=[5])
    options: dict[str, JsonValue] = Field(default_factory=dict)

    @property
    def needs_transformer(self) -> str | None:
        return None if self.fusion == "none" else "`fusion`"

    @model_validator(mode="after")
    def _keys_fit_the_decoder(self) -> Self:
        if self.decoder != "lstm" and (self.loss != "sequence" or self.beams != [5]):
            raise ValueError("`loss` and `beams` are for the lstm decoder. Remove them.")
        if self.options and not names_a_class(self.decoder):
            raise ValueError("`options` go to a decoder of your own. Remove them.")
        if self.class_weights != "none" and names_a_class(self.decoder):
            raise ValueError("A decoder of your own computes its own loss. Remove `class_weights`.")
        return self


class Classifier(Weighted):
    """A pretrained encoder that classifies, and may also tag or restore stop phrases."""

    tasks: ClassVar = ("classify",)
    model: Literal["classifier"]
    encoder: Name
    phrases: Name | None = None
    tag_weight: float = Field(default=0.0, ge=0)
    mask_weight: float = Field(default=0.0, ge=0)
    mask_share: float = Field(default=0.15, gt=0, le=1)

    @property
    def step(self) -> tuple[str, str] | None:
        return ("phrases", self.phrases) if self.phrases else None

    @property
    def needs_transformer(self) -> str | None:
        return self.phrases and "`phrases`"

    @model_validator(mode="after")
    def _has_phrases(self) -> Self:
        if (self.tag_weight or self.mask_weight) and not self.phrases:
            raise ValueError("`tag_weight` and `mask_weight` need `phrases`.")
        return self


class Scratch(Weighted):
    """A Transformer that starts from random weights, over a vocabulary made from the training text."""

    tasks: ClassVar = ("classify",)
    model: Literal["scratch"]
    tokenizer: Name
    layers: int = Field(default=1, ge=1)
    width: int = Field(default=300, ge=1)
    heads: int = Field(default=6, ge=1)

    @property
    def step(self) -> tuple[str, str] | None:
        return "tokenizers", self.tokenizer

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) should be a multiple of heads ({self.heads}).")
        return self


class Reading(Weighted):
    """An encoder that points at the answer, and how the clause task helps it."""

    tasks: ClassVar = ("qa",)
    model: Literal["reader"]
    encoder: Name
    clauses: Literal["none", "first", "joint", "added", "control"] = "none"
    parser: Name | None = None
    freeze: bool = False
    longest_answer: int = Field(default=64, ge=1, le=512)

    @property
    def has_two_encoders(self) -> bool:
        return self.clauses in ("added", "control")

    @property
    def starts_from_parser(self) -> bool:
        return self.clauses in ("first", "added")

    @property
    def step(self) -> tuple[str, str] | None:
        return ("clauses", self.parser) if self.parser else None

    @property
    def needs_transformer(self) -> str | None:
        return "a reader"

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        if (self.clauses in ("none", "control")) != (self.parser is None):
            raise ValueError("`clauses` of first, joint or added need a `parser`, and the others take none.")
        if self.freeze and not self.has_two_encoders:
            raise ValueError("`freeze` is for a second encoder: `clauses` of added or control. Remove it.")
        if self.class_weights != "none":
            raise ValueError("A reader has no classes. Remove `class_weights`.")
        return self


class ClauseLabels(Strict):
    """What a parser learns from."""

    silver: bool = True
    treebank: Literal["ud-gsdsimp"] | None = None
    corpus: str | None = None
    repeats: int = Field(default=1, ge=1, le=100)
    """How often an epoch shows the treebank and the corpus, which are small and better than silver."""


class Parsing(Weighted, ClauseLabels):
    """An entry of `parsers`. Its encoder is that of the reader which names it."""

    tasks: ClassVar = ()
    model: Literal["parser"] = "parser"
    seed: int | None = Field(default=None, ge=1, lt=2**32)
    """If set, one parser with this seed serves every seed of the readers. Folds still get one each."""

    @property
    def labels(self) -> ClauseLabels:
        return ClauseLabels.model_validate(self.model_dump(include=set(ClauseLabels.model_fields)))


GRID = [0.00001, 0.0001, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 100.0, 1000.0]
"""The values of `c` to choose from. The ridge penalty is 1 / (2c)."""


class LinearKind(Kind):
    """What is, or has, a linear model that is fitted in closed form."""

    saves: ClassVar[Saves] = ("linear",)
    c: list[Annotated[float, Field(gt=0)]] = Field(default=GRID, min_length=1)
    class_weights: list[Literal["none", "balanced"]] = Field(default=["balanced"], min_length=1)
    """With `balanced`, every label's evidence is put on one scale. With both, both forms are weighed."""
    max_features: int = Field(default=200_000, ge=1)
    characters: bool = False
    """Whether runs of characters join the words."""
    calibrated: bool = False
    """Whether each kind of evidence gets a weight of its own. If not, only the regressions count."""

    @property
    def reads_words(self) -> bool:
        return True


class Linear(LinearKind):
    """On questions it is the word-overlap baseline, which has no settings."""

    tasks: ClassVar = ("multilabel", "classify", "qa")
    deterministic = True
    model: Literal["linear"]


class Embedding(LinearKind):
    """May read a frozen encoder's embeddings."""

    encoder: Name | None = None
    more_encoders: list[Name] = Field(default_factory=list)
    """Their embeddings are read too. They stay frozen."""
    layers: int | None = Field(default=None, ge=1)
    max_length: int = Field(default=256, ge=4)

    @property
    def encoders(self) -> list[str]:
        return [*super().encoders, *self.more_encoders]

    @property
    def needs_transformer(self) -> str | None:
        return "an embedding"

    @model_validator(mode="after")
    def _views_can_be_weighed(self) -> Self:
        if self.encoder and not self.calibrated:
            raise ValueError("Embeddings need weights of their own. Set `calibrated: true`.")
        if not self.encoder and (self.more_encoders or self.layers or self.max_length != 256):
            raise ValueError(
                "`more_encoders`, `layers` and `max_length` go with an `encoder`. Name one, or remove them."
            )
        return self


class Frozen(Embedding):
    """A linear model on embeddings, and with `words` on the terms as well."""

    tasks: ClassVar = ("multilabel", "classify")
    deterministic = True
    model: Literal["frozen"]
    encoder: Name
    words: bool = False
    characters: bool = True
    calibrated: bool = True

    @property
    def reads_words(self) -> bool:
        return self.words


class Finetuned(Embedding, Network):
    """`Frozen`, after which the upper half of the encoder is trained, or its top `trained_layers`."""

    tasks: ClassVar = ("multilabel", "classify")
    model: Literal["finetuned"]
    encoder: Name
    words: bool = True
    characters: bool = True
    calibrated: bool = True
    trained_layers: int | None = Field(default=None, ge=1)

    @property
    def reads_words(self) -> bool:
        return self.words

    def trained_of(self, layers: int) -> int:
        return min(self.trained_layers or layers, layers // 2)

    @model_validator(mode="after")
    def _has_one_length(self) -> Self:
        if self.max_length != 256:
            raise ValueError("`max_length` is a setting of the training. Move it to `overrides`.")
        return self


class Blend(Embedding):
    """A network's scores, mixed with a linear model's."""

    saves: ClassVar[Saves] = ("network", "linear")
    model: Literal["blend"]
    method: Name
    task: Literal["multilabel", "classify"] = "multilabel"

    @property
    def tasks(self) -> tuple[str, ...]:
        return (self.task,)


class Outside(Kind):
    """What the user already has. It is scored beside the rest, and leaves no model."""

    deterministic = True


class Answers(Outside):
    """A file of predictions for the data set's rows."""

    tasks: ClassVar = ("multilabel", "classify", "qa")
    model: Literal["answers"]
    path: str = Field(min_length=1)
    column: str | None = None


class Estimator(Outside):
    """A scikit-learn estimator, as `module:object`. The module is installed, or lies in `folder`."""

    tasks: ClassVar = ("multilabel", "classify")
    model: Literal["estimator"]
    estimator: str = Field(pattern=r"^[\w.]+:\w+$")
    folder: str = "."


class Shared(Kind):
    """No training of its own: the method decides differently on another method's outputs."""

    model: Literal["shared"]
    method: Name


Pretrained = Neural | Classifier | Reading | Frozen | Finetuned
"""Those that name an encoder."""
Recipe = Neural | Classifier | Scratch | Reading | Linear | Frozen | Finetuned | Blend | Answers | Estimator
KINDS = {get_args(kind.model_fields["model"].annotation)[0]: kind for kind in get_args(Recipe)}
"""Each recipe's class, by its `model`."""
