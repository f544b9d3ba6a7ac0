"""The paper's kind of model: an encoder, a layer fusion and a decoder."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from headtohead.class_sources import names_a_class
from headtohead.errors import UserError, suggest
from headtohead.experiment.code import Part
from headtohead.experiment.settings.labelling import Labelling
from headtohead.scoring.rules import Decide, Generated
from headtohead.strict import Name

if TYPE_CHECKING:
    from headtohead.experiment.plan import Fetched
    from headtohead.experiment.saved import LoadedModel, SavedModel
    from headtohead.experiment.settings.experiment import Experiment
    from headtohead.nn.graphs import Graph
    from headtohead.nn.loading import LoadedNetwork

Fusion = Literal["none", "3Lattv", "4Lattv", "3Lconcat", "4Lconcat"]
DECODERS = {"thre": "a threshold for each label", "lstm": "an LSTM that writes the labels"}


def fused_layers(fusion: Fusion) -> int:
    """Return how many of the encoder's last layers a fusion reads."""
    return 1 if fusion == "none" else int(fusion[0])


def _check_decoder(name: str) -> str:
    if name not in DECODERS and not names_a_class(name):
        raise ValueError(
            f"{name!r} is not a choice, nor your own package.module:Class. {suggest(name, DECODERS)}"
        )
    return name


class Neural(Labelling):
    """A network that gives a text several labels."""

    tasks: ClassVar = ("multilabel",)
    losses: ClassVar = ("sequence", "binary")
    trainer: ClassVar = Part("headtohead.papers.case_factors.neural", "e2a9bd6dc351debf")

    encoder: Name
    fusion: Fusion = "none"
    decoder: Annotated[str, AfterValidator(_check_decoder)]
    head_width: int = Field(default=256, ge=1)
    loss: str = "sequence"
    beams: list[Annotated[int, Field(ge=2, le=100)]] = Field(default=[5])
    options: dict[str, JsonValue] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _keys_fit_the_decoder(self) -> Self:
        if self.decoder != "lstm" and (self.loss == "binary" or self.beams != [5]):
            raise ValueError("`loss: binary` and `beams` are for the lstm decoder. Remove them.")
        if self.options and not names_a_class(self.decoder):
            raise ValueError("`options` go to a decoder of your own. Remove them.")
        if self.class_weights != "none" and names_a_class(self.decoder):
            raise ValueError("A decoder of your own computes its own loss. Remove `class_weights`.")
        if self.own_loss and names_a_class(self.decoder):
            raise ValueError("A decoder of your own computes its own loss. Remove `loss`.")
        return self

    @property
    def needs_transformer(self) -> str | None:
        return None if self.fusion == "none" else "`fusion`"

    @property
    def classes(self) -> list[str]:
        return [*super().classes, self.decoder] if names_a_class(self.decoder) else super().classes

    def check_decision(self, rule: Decide | None, where: str) -> None:
        if self.decoder == "thre":
            super().check_decision(rule, where)
        if self.decoder == "lstm" and rule is None:
            raise UserError(f"{where}: the lstm decoder needs a rule. Add `decide: {{rule: generated}}`.")
        saved_beams = [1, *self.beams] if self.decoder == "lstm" else [1]
        if isinstance(rule, Generated) and rule.beam not in saved_beams:
            raise UserError(
                f"{where}.decide: the training saves no beam of {rule.beam}. "
                "Add that width to `beams` in the `train` block of the lstm method."
            )

    def check_encoder(self, method: str, fetched: "Fetched", layers: int) -> None:
        fused = fused_layers(self.fusion)
        if fused > layers:
            raise UserError(
                f"{method} fuses {fused} layers ({self.fusion}), but {fetched.source} "
                f"has {layers} here. Raise `encoders.layers` in params.yaml, or choose another fusion or "
                "encoder. With `compare`, give --layers or --encoder more, or leave the fusion out with "
                "--methods bert-thre,bert-lstm-none."
            )

    def load(self, saved: "SavedModel") -> "LoadedModel":
        from headtohead.nn.loading import LoadedNetwork, load_encoder
        from headtohead.papers.case_factors.model import load

        saved.require("encoder", "head.safetensors")
        encoder, tokenizer = load_encoder(saved)
        model = load(saved.folder, encoder, self, saved.label_shares)
        beams = [saved.beam] if saved.beam > 1 else []
        return LoadedNetwork(saved, model, tokenizer, beams=beams)

    def graph(self, loaded: "LoadedNetwork") -> "Graph":
        from headtohead.nn.graphs import NetworkGraph
        from headtohead.papers.case_factors.twin import twin

        return NetworkGraph(loaded, twin)

    def why_not_exported(self, folder: Path) -> str | None:
        if names_a_class(self.decoder):
            return f"has a decoder of your own, {self.decoder}"
        return super().why_not_exported(folder)

    def describe(self, experiment: "Experiment") -> str:
        (name,), (title,) = experiment.encoder_names(self), experiment.encoder_titles(self)
        verb = "trains" if experiment.encoders[name].network else "fine-tunes"
        parts = [DECODERS.get(self.decoder, f"the decoder {self.decoder}")]
        if self.fusion != "none":
            parts.append(f"the layer fusion {self.fusion}")
        if self.class_weights != "none":
            parts.append("more weight on rare labels")
        if self.loss == "binary":
            parts.append("a yes-or-no loss for each label")
        return self.with_its_loss(f"{verb} {title}, with {' and '.join(parts)}")
