"""Which runs, and so which stages, the filters of the flow's form leave."""

import math
from dataclasses import dataclass

from headtohead.data.sources import SOURCES
from headtohead.errors import UserError, require
from headtohead.experiment.scaffold.template import read_profile
from headtohead.experiment.settings.experiment import Experiment
from headtohead.orchestration.graph import CLOSING, Graph, upstream


@dataclass(frozen=True)
class Filters:
    """The fields of the form that choose runs. One that is empty or 0 lets every run through."""

    study: str = ""
    datasets: str = ""
    methods: str = ""
    seeds: int = 0


def chosen_stages(graph: Graph, experiment: Experiment, filters: Filters) -> set[str]:
    """Return the stages of the chosen runs, all that those need, and the closing ones."""
    if filters == Filters():
        return set(graph)
    runs = chosen_runs(experiment, filters)
    own = [name for name, stage in graph.items() if stage.key in runs]
    return upstream(graph, own) | (graph.keys() & CLOSING)


def chosen_runs(experiment: Experiment, filters: Filters) -> set[str]:
    """Return the names of the runs that pass all the filters."""
    runs = experiment.params.runs
    datasets = _listed(filters.datasets, {run.dataset for run in runs.values()}, "datasets")
    methods = _listed(filters.methods, {run.method for run in runs.values()}, "methods")
    if study := filters.study.strip():
        tasks = _tasks_of(experiment, study)
        datasets = {name for name in datasets if experiment.task(name) in tasks}
    seeds: dict[tuple[str, str], list[str]] = {}
    for name, run in sorted(runs.items(), key=lambda item: item[1].seed):
        if run.dataset in datasets and run.method in methods:
            seeds.setdefault((run.dataset, run.method), []).append(name)
    if not seeds:
        raise UserError("No run of params.yaml passes all the filters. Loosen one, or use `headtohead add`.")
    chosen = set()
    for (dataset, _), names in seeds.items():
        # With folds, the number is rounded up to whole rounds, so that every row is tested.
        folds = experiment.folds(dataset) or 1
        count = folds * math.ceil(filters.seeds / folds) if filters.seeds else len(names)
        chosen.update(names[:count])
    return chosen


def _listed(text: str, valid: set[str], field: str) -> set[str]:
    """Return the names that a field of the form lists, or all valid ones if it is empty."""
    names = text.replace(",", " ").split()
    for name in names:
        require(name, valid, field)
    return set(names) or valid


def _tasks_of(experiment: Experiment, study: str) -> set[str]:
    """Return a study's tasks. Its data sets are found by those, so that one added later counts too."""
    profile = read_profile(experiment.params.profile)
    require(study, {grid.study for grid in profile.grids if grid.study}, "study")
    names = (name for grid in profile.grids if grid.study == study for name in grid.datasets)
    return {SOURCES[profile.datasets[name].source].task for name in names}
