"""The paper's two kinds of classifier: one with a pretrained encoder, and one from random weights."""

from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import Field, model_validator

from headtohead.experiment.code import Part
from headtohead.experiment.costs import Costs, EncoderShape
from headtohead.experiment.settings.labelling import Labelling
from headtohead.strict import Name

if TYPE_CHECKING:
    from headtohead.data.prepared import DatasetCard
    from headtohead.experiment.plan import Plan, StepPlan
    from headtohead.experiment.saved import LoadedModel, SavedModel
    from headtohead.experiment.settings.experiment import Experiment
    from headtohead.experiment.workspace import Workspace
    from headtohead.nn.graphs import Graph
    from headtohead.nn.loading import LoadedNetwork


class Classifying(Labelling):
    """What the two kinds have in common: one label for a text, from the same head."""

    tasks: ClassVar = ("classify",)

    def graph(self, loaded: "LoadedNetwork") -> "Graph":
        from headtohead.nn.graphs import NetworkGraph
        from headtohead.papers.stop_phrases.classifiers.twin import twin

        return NetworkGraph(loaded, twin)


class Classifier(Classifying):
    """A pretrained encoder that classifies, and may also tag or restore stop phrases."""

    trainer: ClassVar = Part("headtohead.papers.stop_phrases.classifiers.pretrained", "0d3b3061521f1ec7")

    encoder: Name
    phrases: Name | None = None
    tag_weight: float = Field(default=0.0, ge=0)
    mask_weight: float = Field(default=0.0, ge=0)
    mask_share: float = Field(default=0.15, gt=0, le=1)

    @model_validator(mode="after")
    def _has_phrases(self) -> Self:
        if (self.tag_weight or self.mask_weight) and not self.phrases:
            raise ValueError("`tag_weight` and `mask_weight` need `phrases`.")
        return self

    @property
    def needs_transformer(self) -> str | None:
        return "`phrases`" if self.phrases else None

    @property
    def step(self) -> tuple[str, str] | None:
        return ("phrases", self.phrases) if self.phrases else None

    def plan_step(self, workspace: "Workspace", plan: "Plan", card: "DatasetCard") -> "StepPlan | None":
        if not self.phrases:
            return None
        step = plan.new_step(workspace.experiment.sections["phrases"][self.phrases], card)
        if plan.encoder:
            # The phrases come from the encoder's tokenizer, whatever number of layers is kept.
            step.encoder = plan.encoder.model_copy(update={"layers": 0})
        return step

    def load(self, saved: "SavedModel") -> "LoadedModel":
        from headtohead.papers.stop_phrases.classifiers.loading import load_pretrained

        return load_pretrained(saved, tags=bool(self.tag_weight))

    def describe(self, experiment: "Experiment") -> str:
        (encoder,) = experiment.encoder_titles(self)
        weights = {"tag": self.tag_weight, "restore": self.mask_weight}
        verbs = [verb for verb, weight in weights.items() if weight]
        if not (verbs and self.phrases):
            return self.with_its_loss(f"ordinary fine-tuning of {encoder}")
        pick = experiment.sections["phrases"][self.phrases].pick
        return self.with_its_loss(
            f"fine-tunes {encoder}, which also learns to {' and '.join(verbs)} {pick} phrases"
        )


class Scratch(Classifying):
    """A Transformer that starts from random weights, over a vocabulary made from the training text."""

    trainer: ClassVar = Part("headtohead.papers.stop_phrases.classifiers.scratch", "37d62eb558d02545")

    tokenizer: Name
    layers: int = Field(default=1, ge=1)
    width: int = Field(default=300, ge=1)
    heads: int = Field(default=6, ge=1)

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) should be a multiple of heads ({self.heads}).")
        return self

    @property
    def step(self) -> tuple[str, str] | None:
        return "tokenizers", self.tokenizer

    def plan_step(self, workspace: "Workspace", plan: "Plan", card: "DatasetCard") -> "StepPlan | None":
        step = plan.new_step(workspace.experiment.sections["tokenizers"][self.tokenizer], card)
        step.shared_terms_only = card.settings["source"] == "file"
        return step

    def load(self, saved: "SavedModel") -> "LoadedModel":
        from headtohead.papers.stop_phrases.classifiers.loading import load_scratch

        return load_scratch(saved)

    def shape(self, costs: Costs) -> EncoderShape:
        return EncoderShape(self.layers, self.width)

    def describe(self, experiment: "Experiment") -> str:
        return self.with_its_loss(
            f"a small Transformer, trained from nothing on the vocabulary ‘{self.tokenizer}’"
        )
