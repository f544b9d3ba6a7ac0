"""Which runs a request for data sets, methods and seeds stands for."""

from collections.abc import Iterator
from dataclasses import dataclass

from headtohead.errors import UserError, require
from headtohead.scaffold.template import Grid, Profile
from headtohead.settings.experiment import Experiment, source_of

Wanted = tuple[str, str, int]
"""Data set, method and seed."""


@dataclass(frozen=True)
class Request:
    """The GRID options of `init` and `add`. What is None is taken from the grids that it is applied to."""

    study: str | None = None
    datasets: list[str] | None = None
    methods: list[str] | None = None
    seeds: int | None = None


def present_grids(experiment: Experiment) -> list[Grid]:
    """What the workspace runs now, as a grid per data set."""
    grids = []
    for dataset in experiment.params.datasets:
        if methods := [run.method for run in experiment.params.runs.values() if run.dataset == dataset]:
            seeds = max(map(methods.count, methods))
            grids.append(Grid(datasets=[dataset], methods=list(dict.fromkeys(methods)), seeds=seeds))
    return grids


def wanted_runs(
    request: Request, grids: list[Grid], experiment: Experiment, profile: Profile
) -> list[Wanted]:
    """A run comes after the one whose training it needs."""
    if request.study is not None:
        require(request.study, {grid.study for grid in grids if grid.study}, "--study")
        grids = [grid for grid in grids if grid.study == request.study]
    tasks = {
        name: source_of(one).task for name, one in (profile.datasets | experiment.params.datasets).items()
    }
    for method in request.methods or ():
        require(method, experiment.methods, "--methods")

    runs: list[Wanted] = []
    for dataset in request.datasets or dict.fromkeys(name for grid in grids for name in grid.datasets):
        require(dataset, tasks, "--datasets")
        # A data set that no grid lists is treated like the first of its task.
        alike = [grid for grid in (*grids, *profile.grids) if tasks[grid.datasets[0]] == tasks[dataset]]
        seeds: dict[str, int] = {}
        for grid in [grid for grid in grids if dataset in grid.datasets] or alike[:1]:
            seeds |= {method: max(grid.seeds, seeds.get(method, 1)) for method in grid.methods}
        for method in request.methods or seeds:
            require(method, experiment.methods, f"The {experiment.params.profile} profile's methods")
            if tasks[dataset] in experiment.recipe(method).tasks:
                count = request.seeds or seeds.get(method) or max(seeds.values(), default=1)
                runs += with_parents(experiment, dataset, method, count)

    for place, names in enumerate((request.datasets, request.methods)):
        if unused := [name for name in names or () if all(run[place] != name for run in runs)]:
            raise UserError(
                f"{unused[0]} would get no run: the data sets and the methods differ in their task."
            )
    return list(dict.fromkeys(runs))


def with_parents(experiment: Experiment, dataset: str, method: str, seeds: int) -> Iterator[Wanted]:
    if parent := experiment.parent(method):
        yield from with_parents(experiment, dataset, parent, seeds)
    last = 1 if experiment.is_deterministic(method) else seeds
    yield from ((dataset, method, seed) for seed in range(1, last + 1))
