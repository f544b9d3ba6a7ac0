"""The kinds that are, or have, a linear model that is fitted in closed form."""

from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from headtohead.baselines.linear import states
from headtohead.data.folds import DEV_PARTS
from headtohead.errors import require
from headtohead.experiment.code import Part
from headtohead.experiment.costs import Costs, EncoderShape, Work
from headtohead.experiment.settings.kind import Kind, Network, recipe_from
from headtohead.experiment.settings.training import Block
from headtohead.files import read_json
from headtohead.strict import Name

if TYPE_CHECKING:
    from headtohead.experiment.saved import LoadedModel, SavedModel
    from headtohead.experiment.settings.experiment import Experiment
    from headtohead.nn.graphs import Graph

GRID = [0.00001, 0.0001, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 100.0, 1000.0]
"""The values of `c` to choose from. The ridge penalty is 1 / (2c)."""
FEWER_LAYERS = (4, 3, 2)
"""How many layers `finetuned` trains, in turn, where the upper half would take too long."""

SECONDS_A_TOKEN = 4e-6
"""To cut a text into its terms."""
SECONDS_A_VIEW, ROWS_OF_A_FOLD, GROWTH = 0.4, 1600, 2.4
"""On one core, a linear model fits one view of so many rows in this time, whatever the labels.

A view is a kind of term or an embedded layer. Up to `FEW_ROWS`, the time grows with this power of the rows.
"""
SECONDS_A_ROW = 4e-4
"""What a view costs for each row beyond that."""


class LinearKind(Kind):
    """The settings of the linear model itself."""

    gives_probabilities = True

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

    def load(self, saved: "SavedModel") -> "LoadedModel":
        from headtohead.baselines.linear.loading import LoadedLinear

        return LoadedLinear(saved)

    def graph(self, loaded: Any) -> "Graph":
        from headtohead.baselines.linear.twin import LinearGraph

        return LinearGraph(loaded)

    def seconds(self, costs: Costs, method: str) -> float:
        return self.seconds_to_fit(costs)

    def seconds_to_fit(self, costs: Costs) -> float:
        """Estimate the time for the linear model alone."""
        from headtohead.baselines.linear.ridge import FEW_ROWS

        rows = costs.texts.train * DEV_PARTS / (DEV_PARTS - 1)  # It learns the dev rows too.
        views, cutting = 2 * len(costs.experiment.encoder_names(self)), 0.0
        if self.reads_words:
            views += 2 if self.characters else 1
            cutting = rows * fmean(costs.texts.lengths) * SECONDS_A_TOKEN
        if rows <= FEW_ROWS:
            return cutting + views * SECONDS_A_VIEW * (rows / ROWS_OF_A_FOLD) ** GROWTH
        return cutting + views * SECONDS_A_ROW * rows


class Linear(LinearKind):
    """A linear model on the terms of a text. On questions, the word-overlap baseline stands in for it."""

    tasks: ClassVar = ("multilabel", "classify", "qa")
    trainer: ClassVar = Part("headtohead.baselines.linear.training", "2")
    deterministic = True
    has_learning_curve = True
    needs_pytorch = False

    def seconds(self, costs: Costs, method: str) -> float:
        return 0 if costs.texts.passages else super().seconds(costs, method)

    def describe(self, experiment: "Experiment") -> str:
        terms = "words and short strings of characters" if self.characters else "words"
        return f"a linear model on the text's {terms}"


class Embedding(LinearKind):
    """A linear model that may read the embeddings of frozen encoders."""

    embeds = True

    encoder: Name | None = None
    more_encoders: list[Name] = Field(default_factory=list)
    """Their embeddings are read too. They stay frozen."""
    layers: int | None = Field(default=None, ge=1)
    max_length: int = Field(default=256, ge=4)

    @model_validator(mode="after")
    def _views_can_be_weighed(self) -> Self:
        if self.encoder and not self.calibrated:
            raise ValueError("Embeddings need weights of their own. Set `calibrated: true`.")
        if not self.encoder and (self.more_encoders or self.layers or self.max_length != 256):
            raise ValueError(
                "`more_encoders`, `layers` and `max_length` go with an `encoder`. Name one, or remove them."
            )
        return self

    @property
    def encoders(self) -> list[str]:
        return [*super().encoders, *self.more_encoders]

    @property
    def needs_transformer(self) -> str | None:
        return "an embedding"

    def kept_layers(self, experiment: "Experiment") -> int | None:
        # Sentence encoders aren't cut with the others: they are trained to give their best at the last layer.
        return self.layers

    @property
    def tokens_read(self) -> int | None:
        return self.max_length

    def seconds_to_embed(self, costs: Costs) -> dict[str, float]:
        seconds = {}
        for name in costs.experiment.encoder_names(self):
            layers, width = costs.shape_of(name)
            seconds[name] = costs.of_embedding(self.max_length, EncoderShape(self.layers or layers, width))
        return seconds


class Frozen(Embedding):
    """A linear model on embeddings, and with `words` on the terms as well."""

    tasks: ClassVar = ("multilabel", "classify")
    trainer: ClassVar = Part("headtohead.baselines.linear.frozen", "2")
    deterministic = True
    has_learning_curve = True

    encoder: Name
    words: bool = False
    characters: bool = True
    calibrated: bool = True

    @property
    def reads_words(self) -> bool:
        return self.words

    def describe(self, experiment: "Experiment") -> str:
        line = f"a linear model on the embeddings of {' and '.join(experiment.encoder_titles(self))}"
        return f"{line}, and on the words" if self.words else line


class Finetuned(Embedding, Network):
    """`Frozen`, after which the upper half of the encoder is trained, or its top `trained_layers`."""

    tasks: ClassVar = ("multilabel", "classify")
    trainer: ClassVar = Part("headtohead.baselines.linear.finetuned", "3")
    is_small = True

    encoder: Name
    words: bool = True
    characters: bool = True
    calibrated: bool = True
    trained_layers: int | None = Field(default=None, ge=1)

    @model_validator(mode="after")
    def _has_one_length(self) -> Self:
        if self.max_length != 256:
            raise ValueError("`max_length` is a setting of the training. Move it to `overrides`.")
        return self

    @property
    def reads_words(self) -> bool:
        return self.words

    def trained_of(self, layers: int) -> int:
        """Return how many of an encoder's layers are trained."""
        return min(self.trained_layers or layers, layers // 2)

    def seconds(self, costs: Costs, method: str) -> float:
        return Network.seconds(self, costs, method)

    def work(self, costs: Costs, block: Block) -> Work:
        work, texts = super().work(costs, block), costs.texts
        layers, width = work.shape
        upper = EncoderShape(self.trained_of(layers), width)
        passes = texts.training_passes(block.epochs)
        if not states.are_stored(costs.machine().device, fmean(work.lengths) * texts.rows, width):
            through_frozen_layers = block.epochs * (texts.train + texts.dev) + texts.held_out
            passes += through_frozen_layers * (layers - upper.layers) / max(upper.layers, 1)
        predicting = texts.held_out * costs.of_embedding(block.max_length, upper)
        return replace(
            work, shape=upper, passes=passes, other_seconds=predicting + self.seconds_to_fit(costs)
        )

    def seconds_to_embed(self, costs: Costs) -> dict[str, float]:
        # The other encoders stay frozen, and the cheap methods have stored their embeddings.
        name = costs.experiment.encoder_names(self)[0]
        layers, width = costs.shape_of(name)
        layers = self.layers or layers
        lower = EncoderShape(layers - self.trained_of(layers), width)
        return {name: costs.of_embedding(self.max_length, lower)}

    def cheaper(self) -> list[dict[str, Any]]:
        return [] if self.trained_layers else [{"trained_layers": layers} for layers in FEWER_LAYERS]

    def describe(self, experiment: "Experiment") -> str:
        main, *frozen = experiment.encoder_titles(self)
        top = self.trained_layers
        part = f"at most the top {top} of the layers" if top else "the upper half"
        line = f"fine-tunes {part} of {main}"
        others = [f"the embeddings of {one}" for one in frozen]
        if self.words:
            others.append("the words")
        return f"{line}, mixed with {' and '.join(others)}" if others else line

    def sizes_in_words(self, experiment: "Experiment", method: str) -> list[str]:
        phrases = super().sizes_in_words(experiment, method)
        if top := self.trained_layers:
            phrases.append(f"at most the top {top} {'layer' if top == 1 else 'layers'}")
        return phrases


class Blend(Embedding):
    """A network's scores, mixed with a linear model's."""

    trainer: ClassVar = Part("headtohead.baselines.linear.blend", "3")

    method: Name
    task: Literal["multilabel", "classify"] = "multilabel"

    @property
    def tasks(self) -> tuple[str, ...]:  # type: ignore[override]
        return (self.task,)

    @property
    def builds_on(self) -> str | None:
        return self.method

    def check(self, experiment: "Experiment", where: str) -> None:
        networks = [
            name
            for name, other in experiment.methods.items()
            if isinstance(other.train, Network) and not other.train.embeds and self.task in other.train.tasks
        ]
        require(self.method, networks, f"{where}.train.method, a network for `task: {self.task}`")

    def load(self, saved: "SavedModel") -> "LoadedModel":
        from headtohead.baselines.linear.loading import LoadedBlend

        return LoadedBlend(saved)

    def graph(self, loaded: Any) -> "Graph":
        from headtohead.baselines.linear.twin import BlendGraph

        return BlendGraph(loaded)

    def why_not_exported(self, folder: Path) -> str | None:
        if not (folder / "blend.json").exists():
            return None  # Loading will report the damage.
        return recipe_from(read_json(folder / "blend.json")["recipe"]).why_not_exported(folder)

    def describe(self, experiment: "Experiment") -> str:
        inputs = [f"the embeddings of a frozen {title}" for title in experiment.encoder_titles(self)]
        if self.reads_words:
            inputs.append("the words")
        return f"mixes {experiment.title(self.method)} with a linear model on {' and on '.join(inputs)}"
