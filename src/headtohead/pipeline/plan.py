"""A run's plan: everything that its training depends on, resolved into one small file.

The train stage depends on that file, so a change to a setting, the data, the encoder or the code reruns
exactly the runs that it touches.
"""

from pydantic import BaseModel

from headtohead.data.prepared import Prepared
from headtohead.encoders.fetch import Fetched
from headtohead.errors import UserError
from headtohead.files import digest, read_json
from headtohead.pipeline import code
from headtohead.settings.methods import Linear, Neural, fused_layers
from headtohead.settings.training import Training
from headtohead.workspace import Workspace


class EncoderPlan(BaseModel):
    name: str
    digest: str
    layers: int
    lowercase: bool | None


class Plan(BaseModel):
    task: str
    seed: int
    recipe: Neural | Linear
    training: Training | None = None
    encoder: EncoderPlan | None = None
    data: str
    code: str
    keep_weights: bool
    not_run: str | None = None

    @property
    def fingerprint(self) -> str:
        return digest(self.model_dump(exclude={"keep_weights"}))


def fetched_encoders(workspace: Workspace) -> dict[str, Fetched]:
    path = workspace.encoders / "encoders.json"
    listed = read_json(path)["encoders"] if path.exists() else {}
    return {name: Fetched.model_validate(entry) for name, entry in listed.items()}


def make_plan(workspace: Workspace, name: str) -> Plan:
    """From the settings and the code as they are now. Fails if the data or the encoder lags behind them."""
    experiment = workspace.experiment
    params = experiment.params
    run = params.runs[experiment.trained_by(name)]
    task, recipe = experiment.methods[run.method].task, experiment.recipe(run.method)
    card = Prepared(workspace.prepared(run.dataset)).card
    if card.settings != params.datasets[run.dataset].model_dump():
        raise UserError(f"{run.dataset} was prepared with other settings. Run `dvc repro`.")
    first = next(
        one for one in params.runs.values() if (one.dataset, one.method) == (run.dataset, run.method)
    )
    plan = Plan(
        task=task,
        seed=run.seed,
        recipe=recipe,
        data=card.digest,
        code=code.of_training(task, recipe.model),
        keep_weights=params.keep_weights == "all" or run is first,
        not_run=card.not_run,
    )
    if isinstance(recipe, Neural):
        plan.training = experiment.training(run.method, recipe)
        encoder = experiment.encoder_name(recipe)
        entry, fetched = experiment.encoders[encoder], fetched_encoders(workspace).get(encoder)
        if not fetched or (fetched.source, fetched.asked_revision) != (entry.source, entry.revision):
            raise UserError(f"The encoder {encoder} has not been fetched. Run `dvc repro`.")
        plan.not_run = plan.not_run or fetched.not_run
        if not plan.not_run:
            layers = min(params.encoders.layers or fetched.layers, fetched.layers)
            _check_fit(run.method, recipe, plan.training, fetched, layers)
            plan.encoder = EncoderPlan(
                name=encoder, digest=fetched.digest, layers=layers, lowercase=entry.lowercase
            )
    return plan


def _check_fit(method: str, recipe: Neural, training: Training, encoder: Fetched, layers: int) -> None:
    if fused_layers(recipe.fusion) > layers:
        raise UserError(
            f"{method} fuses {fused_layers(recipe.fusion)} layers ({recipe.fusion}), but {encoder.source} "
            f"has {layers} here. Raise `encoders.layers` in params.yaml, or choose another fusion or encoder."
        )
    if encoder.longest and training.max_length > encoder.longest:
        raise UserError(
            f"{method} has a max_length of {training.max_length}, but {encoder.source} reads at most "
            f"{encoder.longest} tokens. Lower it."
        )


def decision_fingerprint(workspace: Workspace, name: str, training: str) -> str:
    experiment = workspace.experiment
    decide = experiment.methods[experiment.params.runs[name].method].decide
    return digest([training, decide.model_dump(), code.of_stage("thresholds")])


def result_fingerprint(decision: str) -> str:
    return digest([decision, code.of_stage("evaluate")])
