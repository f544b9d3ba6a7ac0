"""What comes between a prepared data set and a training.

DVC can't look that up in methods.yaml, so params.yaml spells it out: a run's `needs`, and a line in `steps`
for each stage that several runs share. `headtohead add` writes both from here.
"""

from dataclasses import dataclass

from headtohead.errors import UserError, require
from headtohead.settings.experiment import Experiment
from headtohead.settings.recipes import Classifier, Network, Scratch

FOLDERS = {"phrases": "data/phrases", "tokenizers": "data/tokenizers", "tune": "tuned"}
"""By stage, where its outputs go."""


@dataclass(frozen=True)
class Step:
    stage: str
    name: str
    needs: str
    dataset: str
    method: str
    """One of the methods that need it."""

    @property
    def folder(self) -> str:
        return f"{FOLDERS[self.stage]}/{self.name}"


def steps_before(experiment: Experiment, dataset: str, method: str) -> dict[str, Step]:
    """By stage, in order. Each needs the one before it."""
    recipe, subjects = experiment.methods[method].train, {}
    if isinstance(recipe, Classifier) and recipe.phrases:
        subjects["phrases"] = f"{recipe.phrases}-{experiment.encoder_name(recipe)}"
    if isinstance(recipe, Scratch):
        subjects["tokenizers"] = recipe.tokenizer
    if isinstance(recipe, Network) and len(experiment.training(method, recipe).rates) > 1:
        subjects["tune"] = method
    steps, needs = {}, f"data/prepared/{dataset}"
    for stage, subject in subjects.items():
        steps[stage] = Step(stage, f"{subject}-on-{dataset}", needs, dataset, method)
        needs = steps[stage].folder
    return steps


def all_steps(experiment: Experiment) -> dict[str, dict[str, Step]]:
    """By stage and name."""
    found: dict[str, dict[str, Step]] = {stage: {} for stage in FOLDERS}
    for dataset, method in dict.fromkeys(
        (run.dataset, run.method) for run in experiment.params.runs.values()
    ):
        for step in steps_before(experiment, dataset, method).values():
            found[step.stage].setdefault(step.name, step)
    return found


def needs_of(experiment: Experiment, name: str) -> str:
    if parent := experiment.parent_run(name):
        return f"trained/{parent}"
    run = experiment.params.runs[name]
    steps = steps_before(experiment, run.dataset, run.method).values()
    return [f"data/prepared/{run.dataset}", *(step.folder for step in steps)][-1]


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
