"""What comes between a prepared data set and a training.

DVC can't look that up in methods.yaml, so params.yaml spells it out: a run's `needs`, and a line in `steps`
for each stage that several runs share. `headtohead add` writes both from here.
"""

from dataclasses import dataclass
from pkgutil import resolve_name

from headtohead.errors import UserError, require
from headtohead.experiment.registry import STEPS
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
    """Return the steps that a run needs, by their stages and in order. Each waits for the one before it.

    With folds, each fold has its own steps, since one fold's training rows are another's test rows. On one
    split, all seeds share them, except for a parser.
    """
    dataset, method, seed = run
    has_folds = bool(experiment.folds(dataset))
    shared_seed = max(seed, 1) if has_folds else TUNING_SEED
    ending = f"-s{shared_seed}" if has_folds else ""

    recipe, names = experiment.methods[method].train, {}
    if recipe.step:
        stage, entry = recipe.step
        if resolve_name(STEPS[stage]).is_for_one_encoder:
            entry += f"-{experiment.encoder_name(recipe)}"
        names[stage] = f"{entry}-on-{dataset}{ending}"
    parser = _parser_of(experiment, dataset, method)
    if parser:
        names["parser"] = f"{parser}-s{shared_seed}"
    if is_tuned(experiment, method):
        names["tune"] = f"{method}-on-{dataset}{ending}"

    steps, needs = {}, f"data/prepared/{dataset}"
    for stage, name in names.items():
        steps[stage] = Step(stage, name, needs, run._replace(seed=shared_seed))
        needs = steps[stage].folder
    if parser and not has_folds and seed != TUNING_SEED:
        # The parser above is the one that rates are tried on. The run has its own, which comes last.
        del steps["parser"]
        steps["parser"] = _own_parser(experiment, run, parser, labels=steps["clauses"])
    return steps


def _own_parser(experiment: Experiment, run: RunKey, parser: str, labels: Step) -> Step:
    """Return the step that trains the parser for one seed on one split.

    A run waits for only one thing, but may need both a parser and a rate. So the parser waits for the rates.
    """
    methods = (other.method for other in experiment.run_names if other.dataset == run.dataset)
    sharing = (method for method in methods if _parser_of(experiment, run.dataset, method) == parser)
    needs = FOLDERS["tune"] if any(is_tuned(experiment, method) for method in sharing) else labels.folder
    seed = parser_seed(experiment, run)
    return Step("parser", f"{parser}-s{seed}", needs, run._replace(seed=seed))


def parser_seed(experiment: Experiment, run: RunKey) -> int:
    """Return the seed of the parser that a reader starts from.

    A fold never shares a parser, which would have learnt that fold's test passages.
    """
    name = experiment.recipe(run.method).named("parser")
    shared = experiment.sections["parsers"][name].seed if name else None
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
    """Return every step that some run needs, by its stage and its name."""
    found: dict[str, dict[str, Step]] = {stage: {} for stage in FOLDERS}
    for run in experiment.params.runs.values():
        tuned_apart = is_tuned(experiment, run.method) and not experiment.folds(run.dataset)
        seeds = [TUNING_SEED, run.seed] if tuned_apart else [run.seed]
        for seed in seeds:
            for step in steps_before(experiment, run.key._replace(seed=seed)).values():
                found[step.stage].setdefault(step.name, step)
    return found


def needs_of(experiment: Experiment, name: str, *, but_tuning: bool = False) -> str:
    """Return the folder that a run waits for. With `but_tuning`, it is the one that training starts from."""
    if parent := experiment.parent_run(name):
        return f"trained/{parent}"
    run = experiment.params.runs[name]
    steps = steps_before(experiment, run.key).values()
    folders = [step.folder for step in steps if not (but_tuning and step.stage == "tune")]
    return folders[-1] if folders else f"data/prepared/{run.dataset}"


def check_wiring(experiment: Experiment) -> None:
    """Refuse a params.yaml whose `needs` or `steps` don't fit its runs.

    A step that no run needs any more is no mistake: its stage does nothing.
    """
    params, cure = experiment.params, "`headtohead add`, with no option, brings these lines up to date."
    for stage in params.steps:
        require(stage, FOLDERS, "params.yaml: steps")
    for name, run in params.runs.items():
        needs = needs_of(experiment, name)
        if run.needs != needs:
            raise UserError(f"params.yaml: runs.{name}.needs should be {needs}, not {run.needs}. {cure}")
    for stage, steps in all_steps(experiment).items():
        for name, step in steps.items():
            if params.steps.get(stage, {}).get(name) != step.needs:
                raise UserError(f"params.yaml: steps.{stage} should have `{name}: {step.needs}`. {cure}")
