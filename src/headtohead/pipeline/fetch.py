"""The stages that fetch data and encoders. What can't be had is noted with its reason, and stops nothing."""

from collections import defaultdict
from pathlib import Path
from pkgutil import resolve_name

from headtohead.console import warn
from headtohead.data import download
from headtohead.data.sources import SOURCES
from headtohead.errors import Unavailable
from headtohead.experiment.plan import fetched_encoders
from headtohead.experiment.settings.experiment import source_of
from headtohead.experiment.settings.params import OwnFile
from headtohead.experiment.workspace import Workspace
from headtohead.files import write_json
from headtohead.nn.encoders import fetch
from headtohead.pipeline import own_files


def fetch_data(workspace: Workspace, dataset: str) -> None:
    settings = workspace.experiment.params.datasets[dataset]
    if isinstance(settings, OwnFile):
        return own_files.snapshot(workspace, dataset, settings)
    source = SOURCES[settings.source]
    folder = workspace.raw(dataset)
    if source.sample:
        resolve_name(source.generator)(folder / source.documents)
    reasons = []
    for file in source.files:
        try:
            download.fetch(file, folder)
        except Unavailable as reason:
            warn(str(reason))
            reasons.append(str(reason))
    write_json(folder / "download.json", {"not_run": " ".join(reasons) or None})


def fetch_encoders(workspace: Workspace) -> None:
    experiment = workspace.experiment
    recipes = [experiment.recipe(run.method) for run in experiment.params.runs.values()]
    embedding = {name for one in recipes if one.embeds for name in experiment.encoder_names(one)}
    known = fetched_encoders(workspace)
    for name in sorted({name for recipe in recipes for name in experiment.encoder_names(recipe)}):
        known[name] = fetch.fetch(
            experiment.encoders[name], workspace.root, workspace.encoders / name, known.get(name)
        )
        reason = known[name].not_run
        if name in embedding and not reason:
            known[name] = fetch.with_recipe(known[name], workspace.root)
            reason = known[name].not_embedded
        if reason:
            warn(reason)
    listed = {name: entry.model_dump() for name, entry in known.items()}
    write_json(workspace.encoders / "encoders.json", {"encoders": listed})
    _fetch_for_steps(workspace)


def _fetch_for_steps(workspace: Workspace) -> None:
    """Fetch the public files that the runs' steps read, such as a treebank. Made-up data needs none."""
    experiment = workspace.experiment
    by_folder: dict[Path, list[download.RemoteFile]] = defaultdict(list)
    for run in experiment.params.runs.values():
        if source_of(experiment.params.datasets[run.dataset]).sample:
            continue
        for file, folder in experiment.recipe(run.method).downloads(workspace):
            if file not in by_folder[folder]:
                by_folder[folder].append(file)
    for folder, files in by_folder.items():
        try:
            for file in files:
                download.fetch(file, folder)
        except Unavailable as reason:
            warn(f"{reason} Until then the runs do without {folder.name}.")
