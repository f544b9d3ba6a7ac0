"""methods.yaml: the parts that methods share, and for each method how it trains and how it decides."""

from functools import cache
from pkgutil import resolve_name
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, JsonValue, SerializeAsAny, create_model, model_validator

from headtohead.class_sources import names_a_class
from headtohead.errors import suggest
from headtohead.experiment.code import Part
from headtohead.experiment.registry import ENCODERS, SECTIONS, STEPS
from headtohead.experiment.settings.kind import Recipe
from headtohead.scoring.rules import Decide, Fixed
from headtohead.strict import Name, Strict

SAMPLE_ENCODER = "built-in:sample"


class EncoderOptions(Strict):
    """The `options` of one of our encoders over word vectors. They can be checked without PyTorch."""

    network: ClassVar[str]
    """The encoder's class, as plans and models store it. `class_sources.current_name` says where it lies."""
    part: ClassVar[Part]
    """The module that has that class, and the revision of its code."""


class EncoderSource(Strict):
    source: str = Field(min_length=1)
    revision: str | None = None
    lowercase: bool | None = None
    prompt: str | None = None
    """What goes before each text that it embeds, in place of the encoder's own prompt."""
    vectors: str | None = None
    options: dict[str, JsonValue] = Field(default_factory=dict)

    @property
    def built_in(self) -> type[EncoderOptions] | None:
        """For one of our own encoders over word vectors, the class of its `options`."""
        return resolve_name(ENCODERS[self.source]) if self.source in ENCODERS else None

    @property
    def network(self) -> str | None:
        """For an encoder over word vectors, its `package.module:Class`. None for a Transformer."""
        if self.built_in:
            return self.built_in.network
        return self.source if names_a_class(self.source) else None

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
        built_in = [SAMPLE_ENCODER, *ENCODERS]
        if self.source.startswith("built-in:") and self.source not in built_in:
            raise ValueError(f"{self.source!r} is not built in. {suggest(self.source, built_in)}")
        if not self.network and (self.vectors or self.options):
            raise ValueError("`vectors` and `options` are for an encoder over word vectors. Remove them.")
        if self.network and (self.revision or self.lowercase is not None or self.prompt is not None):
            raise ValueError("`revision`, `lowercase` and `prompt` are for a Transformer. Remove them.")
        return self


class StepSettings(Strict):
    """The settings of a step that trains no network, but makes what runs learn from, such as a vocabulary."""

    maker: ClassVar[Part]
    """The module that has the step's `make(plan, data, place, folder)`, and the revision of that code."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """The modules that the step imports, beyond those for its encoder. A pack brings them along."""
    is_for_one_encoder: ClassVar[bool] = False
    """Whether each encoder needs a step of its own."""


def _step_settings_from(given: Any) -> Any:
    """Return a step's settings. A stored plan doesn't name their class, so that is told by their keys."""
    if isinstance(given, dict):
        for settings in map(resolve_name, STEPS.values()):
            if given.keys() <= settings.model_fields.keys():
                return settings.model_validate(given)
    return given


AnyStepSettings = Annotated[SerializeAsAny[StepSettings], BeforeValidator(_step_settings_from)]


class Method(Strict):
    title: str | None = None
    baseline: Name | None = None
    train: Recipe
    decide: Decide = Fixed(rule="fixed")
    """With one label a text, the highest score wins under any rule but `tuned`."""


class Methods(Strict):
    encoders: dict[Name, EncoderSource]
    methods: dict[Name, Method]


@cache
def methods_file() -> type[Methods]:
    """Return the class of the whole file, which is `Methods` with a field for each of the `SECTIONS`."""
    fields: dict[str, Any] = {}
    for name, section in SECTIONS.items():
        entry = resolve_name(section.entry)
        fields[name] = (dict[Name, entry], Field(default_factory=dict))  # type: ignore[valid-type]
    return create_model("MethodsFile", __base__=Methods, **fields)
