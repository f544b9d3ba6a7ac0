"""Whether the report on disk still speaks of today's files, settings and results.

It reads files alone, so it is quick enough for each view of the page. It looks only at what makes DVC write
the report again, so `dvc repro` always takes the mark away.
"""

import filecmp
from collections.abc import Iterable
from contextlib import suppress

from headtohead.baselines.outside.tying import answer_runs
from headtohead.errors import UserError
from headtohead.experiment.best import REPORT
from headtohead.experiment.outcomes import Outcome
from headtohead.experiment.plan import read_plan
from headtohead.experiment.settings.params import OwnFile
from headtohead.experiment.workspace import Workspace
from headtohead.files import digest, read_json, sha256_of, write_json
from headtohead.pipeline.own_files import copies, sources
from headtohead.strict import read_yaml

NOTE = "report.json"


def note_report_inputs(workspace: Workspace, found: Iterable[Outcome]) -> None:
    """Note what the report has just been made from, and which runs it found done."""
    done = [one.name for one in found if one.status == "done"]
    write_json(workspace.state / NOTE, _inputs(workspace) | {"done": done})


def runs_reported_done(workspace: Workspace) -> set[str]:
    """Return the runs that the report found done, or none if the settings, plans or results have changed."""
    with suppress(UserError):  # The note is damaged.
        if not _changed_input(workspace):
            return set(read_json(workspace.state / NOTE).get("done", ()))
    return set()


def why_report_is_stale(workspace: Workspace) -> str | None:
    """Return the reason as a sentence, or None if the report is current."""
    try:
        return _changed_file(workspace) or _changed_input(workspace)
    except UserError as error:
        return str(error)
    except FileNotFoundError:  # DVC removes a stage's outputs before it runs.
        return "The pipeline is running."


def _changed_file(workspace: Workspace) -> str | None:
    for dataset, entry in workspace.experiment.params.datasets.items():
        if not isinstance(entry, OwnFile):
            continue
        copied = copies(workspace, dataset, entry)
        for key, source in sources(workspace, dataset, entry).items():
            if not (copied[key].exists() and filecmp.cmp(source, copied[key], shallow=False)):
                return f"{entry.files[key]} has changed since it was made."
        if not (workspace.prepared(dataset) / "dataset.json").exists():
            return f"{entry.path} has changed since it was made, and hasn't been read successfully."
    for name, recipe in answer_runs(workspace).items():
        file = workspace.root / recipe.path
        today = sha256_of(file) if file.is_file() else None
        if workspace.plan(name).exists() and today != read_plan(workspace, name).outside:
            return f"{recipe.path} has changed since it was made."
    return None


def _changed_input(workspace: Workspace) -> str | None:
    if not (workspace.state / NOTE).exists():
        return "An earlier release made it, or another copy of this workspace."
    then = read_json(workspace.state / NOTE)
    changed = (what for what, now in _inputs(workspace).items() if then.get(what) != now)
    return next((f"{what} changed since it was made." for what in changed), None)


def _inputs(workspace: Workspace) -> dict[str, str]:
    """Return a digest of each kind of input, under the words that name it in a reason."""
    runs = workspace.experiment.params.runs
    slices = [workspace.prepared(name) / "slices.json" for name in workspace.experiment.params.datasets]
    files = {
        "The runs' data or code has": [*map(workspace.plan, runs), *slices],
        "The results have": [workspace.results(name) / "result.json" for name in runs],
        "The best model has": [workspace.reports / REPORT],
    }
    settings = {
        f"{name} has": digest(read_yaml(workspace.root / name)) for name in ("params.yaml", "methods.yaml")
    }
    return settings | {
        what: digest(sorted(sha256_of(path) for path in paths if path.exists()))
        for what, paths in files.items()
    }
