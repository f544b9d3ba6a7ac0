"""Write runs into params.yaml, and keep its comments."""

import copy
import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from headtohead.experiment.scaffold.grids import Wanted
from headtohead.experiment.scaffold.template import WorkspaceProfile
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.settings.wiring import all_steps, needs_of
from headtohead.strict import parse_yaml


def extend(
    text: str, methods: dict[str, Any], profile: WorkspaceProfile, runs: list[Wanted]
) -> tuple[str, list[str]]:
    """Add runs to the text of params.yaml, and bring every `needs` and step up to date.

    Return the new text, and the names of the runs that were added.
    """
    params = load(text)
    for section in ("steps", "datasets", "runs"):
        if params.get(section) is None:
            params[section] = CommentedMap()
    present = {(run["dataset"], run["method"], run["seed"]) for run in params["runs"].values()}
    added = []
    for wanted, folds, method, seed in runs:
        dataset = _dataset(params["datasets"], profile, wanted, folds)
        if (dataset, method, seed) in present:
            continue
        present.add((dataset, method, seed))
        name = f"{dataset}-{method}-s{seed}"
        while name in params["runs"]:  # A line edited by hand may have the name and mean another run.
            name += "b"
        append(params["runs"], name, {"dataset": dataset, "method": method, "seed": seed})
        added.append(name)

    experiment = Experiment.of(parse_yaml(dump(params), Path("params.yaml")), methods)
    for name, line in params["runs"].items():
        line["needs"] = needs_of(experiment, name)
    for stage, steps in all_steps(experiment).items():
        lines = {name: step.needs for name, step in steps.items()}
        if params["steps"].get(stage) != lines:
            params["steps"][stage] = lines
    return dump(params), added


def _dataset(listed: CommentedMap, profile: WorkspaceProfile, name: str, folds: int | None) -> str:
    """Return the name of the entry for this data with these folds, and add the entry if it is new.

    If the data is listed with other folds, it gets a second entry beside the first.
    """
    entry = dict(listed[name]) if name in listed else profile.datasets[name].model_dump(exclude_unset=True)
    entry.pop("folds", None)
    if folds:
        entry["folds"] = folds
    if name in listed and listed[name].get("folds") != folds:
        beside = f"{name}-{folds}-folds" if folds else f"{name}-one-split"
        name = next((key for key, other in listed.items() if dict(other) == entry), beside)
    if name not in listed:
        append(listed, name, copy.deepcopy(entry))
    return name


def _yaml() -> YAML:
    yaml = YAML()
    yaml.width = 4096
    yaml.preserve_quotes = True
    yaml.representer.add_representer(
        type(None), lambda to, _: to.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    return yaml


def load(text: str) -> CommentedMap:
    return _yaml().load(text)


def dump(params: dict[str, Any]) -> str:
    written = io.StringIO()
    _yaml().dump(params, written)
    return written.getvalue()


def append(section: CommentedMap, key: str, fields: dict[str, Any]) -> None:
    """Add an entry to a section, on one line."""
    section.fa.set_block_style()
    line = CommentedMap(fields)
    line.fa.set_flow_style()
    section[key] = line
