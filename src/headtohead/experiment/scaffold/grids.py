"""Which runs a request for data sets, methods and seeds stands for."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from headtohead.data.folds import ROUNDS
from headtohead.errors import UserError, require
from headtohead.experiment.scaffold.template import Grid, WorkspaceProfile
from headtohead.experiment.settings.experiment import Experiment, has_ready_split, source_of
from headtohead.experiment.settings.params import Dataset, OwnFile

CHEAP_ROUNDS = 2
"""For the methods that train in seconds. A second round evens out the luck of the dealing."""


class Wanted(NamedTuple):
    """A run that is asked for, and may not be in params.yaml yet."""

    dataset: str
    folds: int | None
    method: str
    seed: int


@dataclass(frozen=True)
class Request:
    """The GRID options of `init` and `add`. What is None is taken from the grids that it is applied to."""

    study: str | None = None
    datasets: list[str] | None = None
    methods: list[str] | None = None
    seeds: int | None = None
    """With folds, rounded up to whole rounds."""
    folds: int | None = None
    """For the data sets that have no split of their own. 1 is one split."""


def present_grids(experiment: Experiment) -> list[Grid]:
    """Return what the workspace runs now, as a grid for each data set."""
    grids = []
    for dataset in experiment.params.datasets:
        if methods := [run.method for run in experiment.params.runs.values() if run.dataset == dataset]:
            costly = [method for method in methods if not experiment.is_deterministic(method)]
            seeds = max(map(costly.count, costly), default=1)
            grids.append(Grid(datasets=[dataset], methods=list(dict.fromkeys(methods)), seeds=seeds))
    return grids


def wanted_runs(
    request: Request, grids: list[Grid], experiment: Experiment, profile: WorkspaceProfile
) -> list[Wanted]:
    """Return the runs that a request stands for. Each comes after the one whose training it needs."""
    if request.study is not None:
        require(request.study, {grid.study for grid in grids if grid.study}, "--study")
        grids = [grid for grid in grids if grid.study == request.study]
    known = profile.datasets | experiment.params.datasets
    tasks = {name: source_of(one).task for name, one in known.items()}
    for method in request.methods or ():
        require(method, experiment.methods, "--methods")

    runs: list[Wanted] = []
    for dataset in request.datasets or dict.fromkeys(name for grid in grids for name in grid.datasets):
        require(dataset, tasks, "--datasets")
        own = [grid for grid in grids if dataset in grid.datasets]
        if not own:  # A data set that no grid lists takes the first grid of its task.
            alike = [grid for grid in (*grids, *profile.grids) if tasks[grid.datasets[0]] == tasks[dataset]]
            own = alike[:1]
        seeds: dict[str, int] = {}
        for grid in own:
            seeds |= {method: max(grid.seeds, seeds.get(method, 1)) for method in grid.methods}
        for method in request.methods or seeds:
            require(method, experiment.methods, f"The {experiment.params.profile} profile's methods")
            if tasks[dataset] in experiment.recipe(method).tasks:
                count = request.seeds or seeds.get(method) or max(seeds.values(), default=1)
                runs += with_parents(experiment, dataset, method, count, _folds(request, known[dataset]))

    for key, names in (("dataset", request.datasets), ("method", request.methods)):
        if unused := [name for name in names or () if all(getattr(run, key) != name for run in runs)]:
            raise UserError(
                f"{unused[0]} would get no run: the data sets and the methods differ in their task."
            )
    if (request.folds or 1) > 1 and all(has_ready_split(known[run.dataset]) for run in runs):
        raise UserError("--folds: this data comes with a test split of its own, which stays. Use --seeds.")
    return list(dict.fromkeys(runs))


def _folds(request: Request, dataset: Dataset | OwnFile) -> int | None:
    """Return the number of folds that the data set gets, or None for one split."""
    if request.folds is None or has_ready_split(dataset):
        return dataset.folds
    return request.folds if request.folds > 1 else None


def with_parents(
    experiment: Experiment,
    dataset: str,
    method: str,
    seeds: int,
    folds: int | None = None,
    cheap_rounds: int = CHEAP_ROUNDS,
) -> Iterator[Wanted]:
    """Yield a method's runs, after those of the methods that it builds on.

    With folds, the seeds are rounded up to whole rounds. A method that no seed changes gets at least
    `cheap_rounds` of them, or on one split a single run.
    """
    cheap = experiment.is_deterministic(method)
    if folds:
        if seeds > ROUNDS * folds:
            raise UserError(
                f"--seeds: {folds} folds are dealt {ROUNDS} times, so the most is {ROUNDS * folds}."
            )
        rounds = max(math.ceil(seeds / folds), cheap_rounds if cheap else 1)
        seeds = rounds * folds
    if parent := experiment.parent(method):
        yield from with_parents(experiment, dataset, parent, seeds, folds, cheap_rounds)
    last = 1 if cheap and not folds else seeds
    yield from (Wanted(dataset, folds, method, seed) for seed in range(1, last + 1))
