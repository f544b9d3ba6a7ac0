"""What a kind of model is: a class whose fields are a method's `train` block, and whose methods do the rest.

An instance, which is a kind with its settings, is called a recipe. Other code asks the recipe what it needs
to know. Every command reads methods.yaml, so a kind's module must be quick to import: it imports PyTorch
only inside its methods.
"""

from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, ConfigDict, Field, SerializeAsAny, ValidationError, model_validator

from headtohead.class_sources import names_a_class
from headtohead.consent import import_class
from headtohead.errors import UserError, require, suggest
from headtohead.experiment.costs import Costs, EncoderShape, Work
from headtohead.experiment.registry import KINDS, UNLISTED_KINDS
from headtohead.experiment.settings.training import Block
from headtohead.scoring.rules import Decide, Generated
from headtohead.strict import Name, Strict

if TYPE_CHECKING:
    from headtohead.data.download import RemoteFile
    from headtohead.data.prepared import DatasetCard
    from headtohead.experiment.code import Part
    from headtohead.experiment.plan import Fetched, Plan, StepPlan
    from headtohead.experiment.saved import LoadedModel, SavedModel
    from headtohead.experiment.settings.experiment import Experiment
    from headtohead.experiment.trained import Trained, TrainingSpec
    from headtohead.experiment.workspace import Workspace

ClassWeights = Literal["none", "sqrt", "balanced"]


class Kind(Strict):
    """The base of every kind of model. A new kind needs only `tasks`, `train` and `load`."""

    model: str

    tasks: ClassVar[tuple[str, ...]] = ()
    """The tasks that it can learn."""
    trainer: ClassVar["Part | None"] = None
    """For a kind of ours: the module that has its `train`, and the revision of that code."""
    stage: ClassVar[str] = "train"
    """The part of our code, by its name in `code.PARTS`, that calls its `train`."""
    deterministic: ClassVar[bool] = False
    """Whether every seed gives the same model."""
    is_outside: ClassVar[bool] = False
    """Whether it is something that the user already has, which is scored and leaves no model."""
    must_run: ClassVar[bool] = False
    """Whether a run without a result makes the command fail, once the other runs are done."""
    embeds: ClassVar[bool] = False
    """Whether it reads its encoders' embeddings of whole texts, which all runs share."""
    has_learning_curve: ClassVar[bool] = False
    """Whether it is a linear model alone, which the report fits again on parts of the rows."""
    gives_probabilities: ClassVar[bool] = False
    """Whether training calibrates its scores. Those of other kinds are calibrated for `models/best`."""
    needs_pytorch: ClassVar[bool] = True
    """Whether a saved model may need PyTorch, which an MLflow model then lists as a requirement."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """The modules that its training imports, beyond those for its encoders. A pack brings them along."""
    remark: ClassVar[str] = ""
    """For a kind that has no training to tell of, what the report says beside its scores."""

    # Training, loading and exporting.

    def train(self, spec: "TrainingSpec") -> "Trained | None":
        """Train a run. Of several processes, only the first returns the result."""
        if not self.trainer:
            raise UserError(f"{self.model} has no `train` method. Give it one.")
        return import_module(self.trainer.module).train(spec)

    def load(self, saved: "SavedModel") -> "LoadedModel":
        """Load what the training saved. Return a function from a list of records to their outputs."""
        raise UserError(f"{self.model} has no `load` method, so its models can't predict. Give it one.")

    def graph(self, loaded: Any) -> Any:
        """Return the twin of what `load` returned, as a `nn.graphs.Graph`, to export it to ONNX."""
        raise UserError(f"{self.model} has no `graph` method, so its models can't be exported.")

    def why_not_exported(self, folder: Path) -> str | None:
        """Finish the sentence "This model ..." if the one in this folder can't be exported to ONNX."""
        return f"is of a kind of your own, {self.model}" if names_a_class(self.model) else None

    def for_task(self, task: str) -> "Kind":
        """Return the recipe that does the work on this task. That is nearly always this one."""
        name = f"{self.model} on {task}"
        return kind_named(name).model_validate(self.model_dump()) if name in UNLISTED_KINDS else self

    # What it needs.

    def named(self, key: str) -> str | None:
        """Return the entry of methods.yaml that a key such as `encoder` names, if the recipe has that key."""
        return getattr(self, key, None)

    @property
    def encoders(self) -> list[str]:
        """The names of all the encoders that it reads, the main one first."""
        name = self.named("encoder")
        return [name] if name else []

    @property
    def needs_transformer(self) -> str | None:
        """The part of it, in words, that an encoder over word vectors can't serve."""
        return None

    def kept_layers(self, experiment: "Experiment") -> int | None:
        """Return how many of its encoder's layers it keeps, or None for all."""
        return experiment.params.encoders.layers

    @property
    def tokens_read(self) -> int | None:
        """How many tokens of a text its encoder reads, unless a `training` block says that."""
        return None

    @property
    def builds_on(self) -> str | None:
        """The method whose training it starts from."""
        return None

    @property
    def shares_training_of(self) -> str | None:
        """The method whose training it takes as it is, so that it has none of its own."""
        return None

    @property
    def first_parser(self) -> str | None:
        """The entry of `parsers` that is trained first, and whose encoder it starts from."""
        return None

    @property
    def step(self) -> tuple[str, str] | None:
        """The stage that makes what it learns from, and the entry with that stage's settings."""
        return None

    def plan_step(self, workspace: "Workspace", plan: "Plan", card: "DatasetCard") -> "StepPlan | None":
        """Return the plan of that stage, for the run that has this plan and this data set."""
        return None

    def downloads(self, workspace: "Workspace") -> "list[tuple[RemoteFile, Path]]":
        """Return the public files that its step reads on real data, each with the folder that it goes in."""
        return []

    @property
    def classes(self) -> list[str]:
        """The classes that it names as `package.module:Class`. A run depends on their code."""
        return [self.model] if names_a_class(self.model) else []

    def outside_digest(self, root: Path) -> str | None:
        """Return a digest of the user's file or estimator that an outside method reads."""
        return None

    def input_files(self, workspace: "Workspace", dataset: str) -> list[str]:
        """Return the other files that its training reads, as paths from the workspace."""
        return []

    @property
    def imports(self) -> dict[str, str]:
        """The modules that its training imports by name, each with the folder that it may lie in."""
        return {name.partition(":")[0]: "." for name in self.classes}

    # Checks of the settings, which raise `UserError`. `where` names the method's place in methods.yaml.

    def check(self, experiment: "Experiment", where: str) -> None:
        """Check the recipe against the rest of methods.yaml."""

    def check_decision(self, rule: Decide | None, where: str) -> None:
        """Check that its outputs suit the method's `decide` rule, which is None if the method gives none."""
        if isinstance(rule, Generated):
            raise UserError(
                f"{where}.decide: only the lstm decoder generates, or one of your own. Use search or fixed."
            )

    def check_run(self, experiment: "Experiment", method: str) -> None:
        """Check a method that has runs against params.yaml."""

    def check_encoder(self, method: str, fetched: "Fetched", layers: int) -> None:
        """Check an encoder that has been fetched, of which so many layers are kept."""

    # Its cost, and how it is put into words.

    def seconds(self, costs: Costs, method: str) -> float:
        """Estimate the time of one run, without the embedding that runs share."""
        return 0

    def seconds_to_embed(self, costs: Costs) -> dict[str, float]:
        """Estimate, for each encoder whose embeddings it reads, the time for one text."""
        return {}

    @property
    def copies_of_encoder(self) -> int:
        """How many times its model holds the weights of its encoder."""
        return 1

    def cheaper(self) -> list[dict[str, Any]]:
        """Return changes to its settings that each make the training quicker than the one before."""
        return []

    def describe(self, experiment: "Experiment") -> str:
        """Say in a phrase what the model is, for the report. By default, that is its docstring's start."""
        return (self.__doc__ or self.model).strip().partition("\n")[0].removesuffix(".")

    def sizes_in_words(self, experiment: "Experiment", method: str) -> list[str]:
        """Return phrases that say how much training it gets, for `compare` to print before it starts."""
        return []


class Network(Kind):
    """A kind that our training loop trains, with the settings of a `training` block of params.yaml."""

    training: Name
    overrides: dict[str, Any] = Field(default_factory=dict)

    section: ClassVar[str] = "methods.{}.train"
    """Where in methods.yaml a recipe of this kind stands, given its name."""
    is_small: ClassVar[bool] = False
    """Whether its folds train sooner side by side, on a core each, than in turn on all cores."""

    def check_run(self, experiment: "Experiment", method: str) -> None:
        experiment.training(method, self)

    def seconds(self, costs: Costs, method: str) -> float:
        block = costs.experiment.training(method, self)
        trials = len(block.rates) if len(block.rates) > 1 else 0  # Each of several rates is tried first.
        return (1 + trials) * costs.of_training(self.work(costs, block), block)

    def work(self, costs: Costs, block: Block) -> Work:
        """Return the work in one training, with its prediction of the held-out rows."""
        texts = costs.texts
        lengths = [min(length, block.max_length) for length in texts.lengths]
        return Work(self.shape(costs), lengths, passes=texts.training_passes(block.epochs) + texts.rows)

    def shape(self, costs: Costs) -> EncoderShape:
        """Return the size of the network."""
        name = costs.experiment.encoder_name(self)
        layers, width = costs.shape_of(name) if name else EncoderShape(1, 300)
        return EncoderShape(min(layers, self.kept_layers(costs.experiment) or layers), width)

    def sizes_in_words(self, experiment: "Experiment", method: str) -> list[str]:
        block = experiment.training(method, self)
        epochs = "1 epoch" if block.epochs == 1 else f"{block.epochs:,} epochs"
        return [f"{epochs} on up to {block.max_length} tokens"]


class Weighted(Network):
    """A network whose loss may favour rare labels."""

    class_weights: ClassWeights = "none"


class Shared(Kind):
    """No training of its own: the method decides differently on another method's outputs."""

    method: Name

    @property
    def builds_on(self) -> str | None:
        return self.method

    @property
    def shares_training_of(self) -> str | None:
        return self.method

    def check(self, experiment: "Experiment", where: str) -> None:
        trained = [name for name, other in experiment.methods.items() if not other.train.shares_training_of]
        require(self.method, trained, f"{where}.train.method, one that trains")

    def describe(self, experiment: "Experiment") -> str:
        return f"the training of {experiment.title(self.method)}"


class FormerKind(Kind):
    """The settings in a stored plan, where the user has since changed or removed the kind that they fit."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        return given


def kind_named(name: str) -> type[Kind]:
    """Return one of our kinds by its name, or import the user's own."""
    ours = KINDS | UNLISTED_KINDS
    if name in ours:
        return resolve_name(ours[name])
    found = import_class(name)
    if not (isinstance(found, type) and issubclass(found, Kind)):
        raise UserError(f"{name} should be a subclass of headtohead.Kind.")
    return found


def recipe_from(given: Any) -> Kind:
    """Return the recipe that a `train` block holds."""
    if isinstance(given, Kind):
        return given
    if not isinstance(given, dict):
        raise ValueError(f"should hold `key: value` pairs, not {given!r}.")
    if "model" not in given:
        raise ValueError("'model' is missing.")
    name = str(given["model"])
    if name not in KINDS and not names_a_class(name):
        raise ValueError(
            f"{name!r} is not a choice, nor your own package.module:Class. {suggest(name, KINDS)}"
        )
    return kind_named(name).model_validate(given)


def _stored_recipe_from(given: Any) -> Kind:
    """Return the recipe of a plan, which may be that of a step or older than the user's last edit."""
    name = str(given.get("model")) if isinstance(given, dict) else ""
    if name in UNLISTED_KINDS:
        return kind_named(name).model_validate(given)
    if not names_a_class(name):
        return recipe_from(given)
    try:
        return recipe_from(given)
    except (UserError, ValidationError):
        return FormerKind.model_validate(given)


Recipe = Annotated[SerializeAsAny[Kind], BeforeValidator(recipe_from)]
StoredRecipe = Annotated[SerializeAsAny[Kind], BeforeValidator(_stored_recipe_from)]
