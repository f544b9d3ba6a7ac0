"""Note in the workspace which texts each file of outside answers is for."""

from contextlib import suppress

from headtohead.baselines.outside.answers import matched_in
from headtohead.baselines.outside.kinds import Answers
from headtohead.errors import UserError
from headtohead.experiment.trained import read_card
from headtohead.experiment.workspace import Workspace
from headtohead.files import sha256_of


def tie_answers(workspace: Workspace) -> None:
    """Tie the answers to today's rows, where they aren't tied yet."""
    for name, recipe in answer_runs(workspace).items():
        with suppress(UserError):  # The run itself will report it.
            _tie(workspace, name, recipe)


def tie_scored_answers(workspace: Workspace) -> None:
    """Tie answers that were scored without ties to the rows that they were scored on."""
    for name, recipe in answer_runs(workspace).items():
        dataset = workspace.experiment.params.runs[name].dataset
        if workspace.ties(dataset, recipe.path, recipe.column).exists():
            continue
        with suppress(UserError, OSError):  # It has no result, or its file is gone.
            plan = read_card(workspace.trained(name)).plan
            today = workspace.data(name).card.digest, sha256_of(workspace.root / recipe.path)
            if (plan.data, plan.outside) == today:
                _tie(workspace, name, recipe)


def answer_runs(workspace: Workspace) -> dict[str, Answers]:
    """Return the first run of each file of answers on each data set, with its recipe."""
    experiment = workspace.experiment
    first: dict[tuple[str, str], tuple[str, Answers]] = {}
    for name, run in experiment.params.runs.items():
        if isinstance(recipe := experiment.recipe(run.method), Answers):
            first.setdefault((run.dataset, run.method), (name, recipe))
    return dict(first.values())


def _tie(workspace: Workspace, name: str, recipe: Answers) -> None:
    data = workspace.data(name)
    if data.card.not_run:
        return
    ties = matched_in(workspace, recipe, data).ties
    if ties.answers:
        ties.write(workspace.ties(data.folder.name, recipe.path, recipe.column))
