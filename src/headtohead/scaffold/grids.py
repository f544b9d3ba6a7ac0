"""Turn a grid of data sets, methods and seeds into lines of params.yaml."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from headtohead.scaffold.template import Grid, Profile
from headtohead.settings.experiment import Experiment, needs_of, require
from headtohead.settings.methods import Shared


@dataclass(frozen=True)
class Request:
    """The GRID options of `init` and `add`. What is None is taken from the grids that it is applied to."""

    study: str | None = None
    datasets: list[str] | None = None
    methods: list[str] | None = None
    seeds: int | None = None

    def apply(self, grids: list[Grid]) -> list[Grid]:
        if self.study is not None:
            require(self.study, {grid.study for grid in grids if grid.study}, "--study")
            grids = [grid for grid in grids if grid.study == self.study]
        asked = {"datasets": self.datasets, "methods": self.methods, "seeds": self.seeds}
        given = {key: value for key, value in asked.items() if value is not None}
        return [grid.model_copy(update=given) for grid in grids]


def present_grids(experiment: Experiment) -> list[Grid]:
    """What the workspace runs now, as a grid per data set."""
    grids = []
    for dataset in experiment.params.datasets:
        if methods := [run.method for run in experiment.params.runs.values() if run.dataset == dataset]:
            seeds = max(map(methods.count, methods))
            grids.append(Grid(datasets=[dataset], methods=list(dict.fromkeys(methods)), seeds=seeds))
    return grids


def extend(text: str, experiment: Experiment, profile: Profile, grids: list[Grid]) -> tuple[str, list[str]]:
    """params.yaml with the grids' runs added and its comments kept, and the names of the new runs."""
    yaml = YAML()
    yaml.width = 4096
    yaml.preserve_quotes = True
    yaml.representer.add_representer(
        type(None), lambda to, _: to.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    params = yaml.load(text)
    for section in ("datasets", "runs"):
        if params[section] is None:
            params[section] = CommentedMap()
    names = {(run.dataset, run.method, run.seed): name for name, run in experiment.params.runs.items()}
    added = []
    for grid in grids:
        for dataset in grid.datasets:
            require(dataset, {*profile.datasets, *experiment.params.datasets}, "--datasets")
            if dataset not in params["datasets"]:
                _append(params["datasets"], dataset, profile.datasets[dataset].model_dump(exclude_unset=True))
        for dataset, method, seed, parent in _runs(grid, experiment):
            if (dataset, method, seed) in names:
                continue
            name = f"{dataset}-{method}-s{seed}"
            while name in params["runs"]:  # A line edited by hand may have the name and mean another run.
                name += "b"
            names[dataset, method, seed] = name
            needs = needs_of(dataset, names[dataset, parent, seed] if parent else None)
            _append(
                params["runs"], name, {"dataset": dataset, "method": method, "seed": seed, "needs": needs}
            )
            added.append(name)
    written = io.StringIO()
    yaml.dump(params, written)
    return written.getvalue(), added


def _runs(grid: Grid, experiment: Experiment) -> Iterator[tuple[str, str, int, str | None]]:
    """Data set, method, seed, and the method whose training it shares, which comes before it."""
    for dataset, method in product(grid.datasets, grid.methods):
        require(method, experiment.methods, "--methods")
        train = experiment.methods[method].train
        parent = train.method if isinstance(train, Shared) else None
        for seed in range(1, 2 if experiment.is_deterministic(method) else grid.seeds + 1):
            if parent:
                yield dataset, parent, seed, None
            yield dataset, method, seed, parent


def _append(section: CommentedMap, key: str, fields: dict[str, Any]) -> None:
    section.fa.set_block_style()
    section[key] = line = CommentedMap(fields)
    line.fa.set_flow_style()
