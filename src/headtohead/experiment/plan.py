"""A plan: everything that a training or a step depends on, resolved into one small file.

Its stage depends on that file, so a change to a setting, the data, the encoder or the code reruns
exactly the runs that it touches. A step is a stage whose outputs several runs share, such as a vocabulary.
A plan's fingerprint is its digest, which is stored with the outputs to tell whether they are still current.
"""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from headtohead.class_sources import names_a_class
from headtohead.data.prepared import DatasetCard, Prepared
from headtohead.errors import UserError
from headtohead.experiment import code
from headtohead.experiment.settings.kind import Network, StoredRecipe
from headtohead.experiment.settings.methods import AnyStepSettings, EncoderSource, StepSettings
from headtohead.experiment.settings.params import RunKey
from headtohead.experiment.settings.training import Training
from headtohead.experiment.settings.wiring import Step, check_wiring, is_tuned, parser_seed
from headtohead.experiment.workspace import Workspace
from headtohead.files import digest, read_json, sha256_of
from headtohead.scoring.task import Task
from headtohead.scoring.tasks import get_task
from headtohead.stored import Stored


class Fetched(BaseModel):
    """An encoder, as the encoders stage found it."""

    source: str
    asked_revision: str | None
    """The `revision` that methods.yaml gave, if any."""
    vectors: str | None = None
    not_run: str | None = None
    """Why it can't be had. If set, the fields below are empty."""
    folder: str = ""
    """Its folder or its file of word vectors, from the workspace unless the user gave an absolute path."""
    revision: str = ""
    """The hub's commit, or for a folder the digest."""
    digest: str = ""
    layers: int = 0
    width: int = 0
    vocabulary: int = 0
    longest: int | None = None
    """The most tokens that it can read of a text."""
    prompt: str = ""
    """What goes before each text that it embeds. This and the next two are set only for embedding."""
    pooling: str = ""
    """A digest of how its tokens' states become an embedding. It is empty for the plain mean."""
    not_embedded: str | None = None
    """Why its files on the prompt and the pooling can't be had. Networks can still be trained from it."""

    def answers(self, entry: EncoderSource) -> bool:
        """Say whether this is what was fetched for the entry as methods.yaml has it now."""
        return (self.source, self.asked_revision, self.vectors) == (
            entry.source,
            entry.revision,
            entry.vectors,
        )

    def parameters(self, layers: int) -> int:
        """Estimate its size: the embeddings, and 12 width² for each layer's attention and feed-forward."""
        return self.vocabulary * self.width + layers * 12 * self.width**2


class EncoderPlan(Stored):
    """An encoder, as one run uses it."""

    name: str
    digest: str
    layers: int
    lowercase: bool | None
    network: str | None = None
    """The class of an encoder over word vectors, as `package.module:Class`. None for a Transformer."""
    options: dict[str, Any] = Field(default_factory=dict)
    prompt: str = ""
    pooling: str = ""
    """These two are as in `Fetched`, but only where the run reads the encoder's embeddings."""


class InputFile(BaseModel):
    path: str
    sha256: str


class StepPlan(Stored):
    """The plan of a step that trains no network: the phrases, tokenizers and clauses stages."""

    settings: AnyStepSettings
    files: dict[str, InputFile] = Field(default_factory=dict)
    encoder: EncoderPlan | None = None
    data: str
    code: str
    not_run: str | None = None
    shared_terms_only: bool = False
    """As in `Plan`."""

    @property
    def fingerprint(self) -> str:
        return digest(self.model_dump())

    @property
    def encoders(self) -> list[EncoderPlan]:
        return [self.encoder] if self.encoder else []


class Plan(Stored):
    """The plan of a training: a run's, a parser's, or the trials that choose a learning rate."""

    task: str
    seed: int
    recipe: StoredRecipe
    training: Training | None = None
    rates: list[float] = Field(default_factory=list)
    """If there are any, the one that is best on dev takes the place of `training.learning_rate`."""
    encoder: EncoderPlan | None = None
    more_encoders: list[EncoderPlan] = Field(default_factory=list)
    data: str
    """A digest of the prepared data set."""
    code: str
    """A digest of the versions of the code that it runs. See `experiment.code`."""
    step: StepPlan | None = None
    """The step that makes what it learns from, such as its vocabulary."""
    parent: "Plan | None" = None
    """The training that a blend builds on."""
    parser: "Plan | None" = None
    """The training that a reader starts from."""
    outside: str | None = None
    """A digest of the user's answers, or of their estimator's code."""
    shared_terms_only: bool = False
    """Whether a vocabulary that is made from the texts leaves out what only one text has.

    That is so for a user's own data, which may be private. The papers' data is treated as in the papers.
    """
    metric: str | None = None
    """The metric that the user asks for, unless that is the task's main one anyway."""
    keep_weights: bool = False
    not_run: str | None = None
    """Why it can't be trained, such as an encoder that can't be fetched. The other runs go on."""

    @property
    def fingerprint(self) -> str:
        return digest(self.model_dump(exclude={"keep_weights": True, "parent": {"keep_weights"}}))

    @property
    def encoders(self) -> list[EncoderPlan]:
        return [self.encoder, *self.more_encoders] if self.encoder else []

    @property
    def other_encoders(self) -> list[EncoderPlan]:
        """The encoders that its model reads besides the main one, which in a blend is the network's."""
        return self.encoders if self.parent else self.more_encoders

    @property
    def base(self) -> "Plan":
        """The plan of the network in a blend, and otherwise this plan."""
        return self.parent or self

    def judged_task(self, labels: list[str]) -> Task:
        """Return the run's task, with the metric that the run goes by as its main one."""
        return get_task(self.task).judged_by(self.metric, labels)

    def new_step(self, settings: StepSettings, card: DatasetCard) -> StepPlan:
        """Return the plan of a stage that makes what this run learns from. Each fold has its own."""
        data = digest([card.digest, self.seed]) if card.folds else card.digest
        version = code.version_of(settings.maker)
        return StepPlan(settings=settings, data=data, code=version, not_run=self.not_run)

    def same_but_for_code(self, other: "Plan") -> bool:
        """Say whether two plans differ only in what a release decides, and not in any setting or data."""
        # The fields to leave out, at each level at which one plan holds another.
        own = {"code": True, "keep_weights": True, "shared_terms_only": True}
        trained = own | {"step": own}
        aside: dict[str, Any] = trained | {"parent": trained, "parser": trained}
        if self.code != other.code:  # Another release may read another prompt or pooling from the same files.
            recipe = {"prompt", "pooling"}
            aside |= {"encoder": recipe, "more_encoders": {"__all__": recipe}}
        return self.model_dump(exclude=aside) == other.model_dump(exclude=aside)

    def at(self, rate: float) -> "Plan":
        """Return a copy of the plan with this learning rate."""
        assert self.training
        return self.model_copy(update={"training": self.training.model_copy(update={"learning_rate": rate})})


def fetched_encoders(workspace: Workspace) -> dict[str, Fetched]:
    """Return what the encoders stage found, by name. It is empty until that stage has run."""
    path = workspace.encoders / "encoders.json"
    listed = read_json(path)["encoders"] if path.exists() else {}
    return {name: Fetched.model_validate(entry) for name, entry in listed.items()}


def read_plan(workspace: Workspace, name: str) -> Plan:
    """Return a run's plan, as the plan stage wrote it."""
    return Plan.model_validate(read_json(workspace.plan(name)))


def read_step_plan(workspace: Workspace, stage: str, name: str) -> Plan | StepPlan | None:
    """Return a step's plan, or None if no run needs the step."""
    content = read_json(workspace.step_plan(stage, name))
    if not content:
        return None
    return Plan.model_validate(content) if "recipe" in content else StepPlan.model_validate(content)


def require_as_planned(workspace: Workspace, name: str, plan: Plan | StepPlan) -> None:
    """Refuse to go on if the code, a file or an encoder has changed since the plan was made.

    DVC files a stage's outputs under its plan, so they would be stored under the wrong one for good.
    """
    check_wiring(workspace.experiment)
    if isinstance(plan, Plan):
        now = plan.model_copy(update={"code": _code_of(plan)})
        _add_outside(workspace, now)
        same = now == plan
    else:
        files = (sha256_of(workspace.root / one.path) == one.sha256 for one in plan.files.values())
        same = plan.code == code.version_of(plan.settings.maker) and all(files)
    fetched = fetched_encoders(workspace)
    if not same or any(fetched[one.name].digest != one.digest for one in plan.encoders):
        raise UserError(f"The code or files of {name} changed after it was planned. Run `dvc repro`.")


def make_plan(workspace: Workspace, name: str) -> Plan:
    """Make a run's plan from the settings and the code as they are now.

    This fails if the data was prepared, or an encoder fetched, under other settings.
    """
    experiment = workspace.experiment
    params, name = experiment.params, experiment.trained_by(name)
    run = params.runs[name]
    plan = _training_plan(workspace, run.key)
    first = next(
        one for one in params.runs.values() if (one.dataset, one.method) == (run.dataset, run.method)
    )
    wanted = params.keep_weights == "all" or (params.keep_weights == "first" and run is first)
    plan.keep_weights = wanted and not plan.recipe.is_outside
    if parent := experiment.parent_run(name):
        plan.parent = make_plan(workspace, parent)
        plan.not_run, plan.keep_weights = plan.parent.not_run, plan.parent.keep_weights
    return plan


def make_step_plan(workspace: Workspace, step: Step) -> Plan | StepPlan:
    """Make a step's plan. The parser and the tuning train, so theirs is a `Plan`."""
    plan = _training_plan(workspace, step.run)
    if step.stage == "parser" and plan.parser:
        return plan.parser
    return plan if step.stage == "tune" or not plan.step else plan.step


def _training_plan(workspace: Workspace, run: RunKey) -> Plan:
    """Make the part of a run's plan that doesn't depend on the other runs."""
    experiment, (dataset, method, seed) = workspace.experiment, run
    recipe, card = experiment.recipe(method), _card(workspace, dataset)
    plan = Plan(task=card.task, seed=seed, recipe=recipe, data=card.digest, code="", not_run=card.not_run)
    if not card.not_run:
        task = get_task(card.task).judged_by(experiment.params.metric, list(card.labels))
        if task.focus and not card.folds and not card.splits["test"].labels.get(task.focus.label):
            raise UserError(
                f"No test row of {dataset} has the label {task.focus.label!r}, so {task.metric()} can't be "
                "measured. Add such rows to the test split, or choose another metric."
            )
        plan.metric = task.metric() if task.usual else None  # `usual` is set if the user changed the metric.
    if isinstance(recipe, Network):
        block = experiment.training(method, recipe)
        plan.training = block.at(block.rates[0])
        plan.rates = block.rates if is_tuned(experiment, method) else []
    for name in experiment.encoder_names(recipe):
        _add_encoder(workspace, plan, method, name)
    if plan.encoder and plan.encoder.network and experiment.is_own(dataset):
        plan.shared_terms_only = True
    plan.code = _code_of(plan)
    _add_outside(workspace, plan)
    plan.step = recipe.plan_step(workspace, plan, card)
    if recipe.first_parser:
        plan.parser = _parser_plan(workspace, plan, recipe.first_parser, parser_seed(experiment, run))
    return plan


def _add_outside(workspace: Workspace, plan: Plan) -> None:
    """Note the digest of the user's answers or estimator. One that is gone stops no other run."""
    try:
        plan.outside = plan.recipe.outside_digest(workspace.root)
    except UserError as error:
        plan.not_run = str(error)


def edits_behind(plan: Plan) -> list[str]:
    """Return the digests of the unreleased code that a plan needs: the user's classes, and edits of ours."""
    versions = _versions(plan)
    if plan.step:
        versions.append(plan.step.code)
    edits = [version for version in versions if not code.is_released(version)]
    for earlier in (plan.parent, plan.parser):
        if earlier:
            edits += edits_behind(earlier)
    return edits


def is_of_todays_code(plan: Plan) -> bool:
    """Say whether a stored plan, and all that it builds on, names the code as it is now."""
    if plan.code != _code_of(plan) or (plan.step and not code.is_released(plan.step.code)):
        return False
    return all(is_of_todays_code(earlier) for earlier in (plan.parent, plan.parser) if earlier)


def _code_of(plan: Plan) -> str:
    return digest(_versions(plan))


def _versions(plan: Plan) -> list[str]:
    """Return the version of each part of the code that the plan's training runs."""
    recipe = plan.recipe.for_task(plan.task)
    classes = recipe.classes
    if plan.encoder and plan.encoder.network:
        classes = [plan.encoder.network, *classes]
    if names_a_class(plan.task):
        classes = [*classes, plan.task]
    return code.of_training(recipe.trainer, classes, recipe.stage, tuned=bool(plan.rates))


def _parser_plan(workspace: Workspace, reader: Plan, name: str, seed: int) -> Plan:
    """Make the plan of the parser that a reader starts from. It has the reader's data and encoder."""
    recipe = workspace.experiment.sections["parsers"][name]
    block = workspace.experiment.training(name, recipe)
    own = {"recipe": recipe, "seed": seed, "training": block.at(block.rates[0]), "rates": []}
    plan = reader.model_copy(update=own | {"metric": None})
    plan.code = _code_of(plan)
    if plan.encoder:
        _check_length(f"The parser {name}", plan, fetched_encoders(workspace)[plan.encoder.name])
    return plan


def _card(workspace: Workspace, dataset: str) -> DatasetCard:
    """Return a prepared data set's card. Fail if params.yaml has changed since it was prepared."""
    card = Prepared(workspace.prepared(dataset)).card
    if card.settings != workspace.experiment.params.datasets[dataset].model_dump():
        raise UserError(f"{dataset} was prepared with other settings. Run `dvc repro`.")
    return card


def _add_encoder(workspace: Workspace, plan: Plan, method: str, name: str) -> None:
    """Add an encoder to the plan, or note in `not_run` why it can't be had. The first is the main one."""
    experiment = workspace.experiment
    entry, fetched = experiment.encoders[name], fetched_encoders(workspace).get(name)
    if not (fetched and fetched.answers(entry)):
        raise UserError(f"The encoder {name} has not been fetched. Run `dvc repro`.")
    embeds = plan.recipe.embeds
    plan.not_run = plan.not_run or fetched.not_run or (fetched.not_embedded if embeds else None)
    if plan.not_run:
        return
    layers = min(plan.recipe.kept_layers(experiment) or fetched.layers, fetched.layers)
    plan.recipe.check_encoder(method, fetched, layers)
    _check_length(method, plan, fetched)
    encoder = EncoderPlan(
        name=name,
        digest=fetched.digest,
        layers=layers,
        lowercase=entry.lowercase,
        network=entry.network,
        options=entry.options,
    )
    if embeds:
        encoder.prompt = fetched.prompt if entry.prompt is None else entry.prompt
        encoder.pooling = fetched.pooling
    if plan.encoder:
        plan.more_encoders.append(encoder)
    else:
        plan.encoder = encoder


def _check_length(name: str, plan: Plan, fetched: Fetched) -> None:
    length = plan.training.max_length if plan.training else plan.recipe.tokens_read
    if length and fetched.longest and length > fetched.longest:
        raise UserError(
            f"{name} has a max_length of {length}, but {fetched.source} reads at most "
            f"{fetched.longest} tokens. Lower it, which `compare` does with --max-length."
        )


def encoder_place(workspace: Workspace, encoder: EncoderPlan | None) -> Path | None:
    """Return a Transformer's folder, or the file of word vectors, if the encoder has one."""
    place = fetched_encoders(workspace)[encoder.name].folder if encoder else None
    return workspace.root / place if place else None


def decision_fingerprint(workspace: Workspace, name: str, training: str) -> str:
    """Return a digest of all that a run's thresholds depend on. `training` is its plan's fingerprint."""
    experiment = workspace.experiment
    decide = experiment.methods[experiment.params.runs[name].method].decide
    return digest([training, decide.model_dump(), code.of_stage("thresholds")])


def result_fingerprint(decision: str) -> str:
    """Return a digest of all that a run's test scores depend on, given its `decision_fingerprint`."""
    return digest([decision, code.of_stage("evaluate")])
