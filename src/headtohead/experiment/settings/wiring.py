"""What comes between a prepared data set and a training.

DVC can't look that up in methods.yaml, so params.yaml spells it out: a run's `needs`, and a line in `steps`
for each stage that several runs share. `headtohead add` writes both from here.
"""

from dataclasses import dataclass

from headtohead.errors import UserError, require
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.settings.kind import Network
from headtohead.experiment.settings.params import RunKey

FOLDERS = {
    "phrases": "data/phrases",
    "tokenizers": "data/tokenizers",
    "clauses": "data/clauses",
    "parser": "parsers",
    "tune": "tuned",
}
"""By stage, where its outputs go."""

TUNING_SEED = 0
"""`headtohead add` counts seeds from 1, so the luck that picked a rate is in none of their scores."""


@dataclass(frozen=True)
class Step:
    stage: str
    name: str
    needs: str
    run: RunKey
    """One of the methods that need it, with the step's own seed."""

    @property
    def folder(self) -> str:
        return f"{FOLDERS[self.stage]}/{self.name}"


def steps_before(experiment: Experiment, run: RunKey) -> dict[str, Step]:
    """By stage, in order. Each needs the one before it. With folds, each fold has its own, since one
    fold's training rows are another's test rows. Without, only a parser differs between seeds.
    """
    dataset, method, seed = run
    recipe, names = experiment.methods[method].train, {}
    if recipe.step:
        stage, entry = recipe.step
        # Phrases are made of an encoder's subwords.
        subwords = f"-{experiment.encoder_name(recipe)}" if stage == "phrases" else ""
        names[stage] = f"{entry}{subwords}-on-{dataset}"
    if parser := _parser_of(experiment, dataset, method):
        names["parser"] = f"{parser}-s{TUNING_SEED}"
    if is_tuned(experiment, method):
        names["tune"] = f"{method}-on-{dataset}"
    if experiment.folds(dataset):
        seed = seed or 1
        names = {stage: f"{parser if stage == 'parser' else name}-s{seed}" for stage, name in names.items()}
    own = seed if experiment.folds(dataset) else TUNING_SEED
    steps, needs = {}, f"data/prepared/{dataset}"
    for stage, name in names.items():
        steps[stage] = Step(stage, name, needs, run._replace(seed=own))
        needs = steps[stage].folder
    if parser and seed != own:
        seed = parser_seed(experiment, run)
        # A run waits for one thing, but may need a parser and a rate. So the parser waits for the rates.
        sharing = (other.method for other in experiment.run_names if other.dataset == dataset)
        tuned = any(
            is_tuned(experiment, one) and _parser_of(experiment, dataset, one) == parser for one in sharing
        )
        needs = FOLDERS["tune"] if tuned else steps["clauses"].folder
        del steps["parser"]
        steps["parser"] = Step("parser", f"{parser}-s{seed}", needs, run._replace(seed=seed))
    return steps


def parser_seed(experiment: Experiment, run: RunKey) -> int:
    """Return the seed of the parser that a reader starts from.

    A fold never shares a parser, which would have learnt that fold's test passages.
    """
    name = experiment.recipe(run.method).named("parser")
    shared = experiment.parsers[name].seed if name else None
    if shared is None or run.seed == TUNING_SEED or experiment.folds(run.dataset):
        return run.seed
    return shared


def _parser_of(experiment: Experiment, dataset: str, method: str) -> str | None:
    recipe = experiment.methods[method].train
    if recipe.first_parser:
        return f"{recipe.first_parser}-{experiment.encoder_name(recipe)}-on-{dataset}"
    return None


def is_tuned(experiment: Experiment, method: str) -> bool:
    recipe = experiment.methods[method].train
    return isinstance(recipe, Network) and len(experiment.training(method, recipe).rates) > 1


def all_steps(experiment: Experiment) -> dict[str, dict[str, Step]]:
    """By stage and name."""
    found: dict[str, dict[str, Step]] = {stage: {} for stage in FOLDERS}
    for run in experiment.params.runs.values():
        tuned_apart = is_tuned(experiment, run.method) and not experiment.folds(run.dataset)
        seeds = [TUNING_SEED, run.seed] if tuned_apart else [run.seed]
        for seed in seeds:
            for step in steps_before(experiment, run.key._replace(seed=seed)).values():
                found[step.stage].setdefault(step.name, step)
    return found


def needs_of(experiment: Experiment, name: str, *, but_tuning: bool = False) -> str:
    """What the run waits for. Without the tuning, that is what its training starts from."""
    if parent := experiment.parent_run(name):
        return f"trained/{parent}"
    run = experiment.params.runs[name]
    steps = steps_before(experiment, run.key).values()
    folders = [step.folder for step in steps if not (but_tuning and step.stage == "tune")]
    return folders[-1] if folders else f"data/prepared/{run.dataset}"


def check_wiring(experiment: Experiment) -> None:
    """A step that no run needs any more is no mistake: its stage does nothing."""
    params, cure = experiment.params, "`headtohead add`, with no option, brings these lines up to date."
    for stage in params.steps:
        require(stage, FOLDERS, "params.yaml: steps")
    for name, run in params.runs.items():
        if run.needs != (needs := needs_of(experiment, name)):
            raise UserError(f"params.yaml: runs.{name}.needs should be {needs}, not {run.needs}. {cure}")
    for stage, steps in all_steps(experiment).items():
        for name, step in steps.items():
            if params.steps.get(stage, {}).get(name) != step.needs:
                raise UserError(f"params.yaml: steps.{stage} should have `{name}: {step.needs}`. {cure}")
