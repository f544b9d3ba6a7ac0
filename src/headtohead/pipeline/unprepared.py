"""A data set that can't be prepared is left out, so that the others go on. The last stage then fails."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from headtohead.console import warn
from headtohead.data.prepared import DatasetCard
from headtohead.errors import UserError
from headtohead.experiment.outcomes import Outcome
from headtohead.experiment.settings.experiment import source_of
from headtohead.experiment.workspace import Workspace
from headtohead.files import replacing_folder, write_json, write_text

ERROR = "error.txt"


@contextmanager
def downloading(workspace: Workspace, name: str) -> Iterator[None]:
    """Note a mistake for `preparing` to find, since DVC would stop every data set at a failed stage."""
    error_file = workspace.raw(name) / ERROR
    error_file.unlink(missing_ok=True)
    try:
        yield
    except UserError as error:
        if not _has_others(workspace, name):
            raise
        write_text(error_file, str(error))


@contextmanager
def preparing(workspace: Workspace, name: str) -> Iterator[None]:
    """Leave a data set out if a user's mistake stops its preparation, so that the others can go on.

    Other errors are raised. DVC will cache the outcome, and only a user's mistake is the same next time.
    """
    try:
        yield
    except UserError as error:
        if not leave_out(workspace, name, str(error)):
            raise
        warn(f"{name} is left out, and the other data sets go on. {error}")


def require_downloaded(workspace: Workspace, name: str) -> None:
    error_file = workspace.raw(name) / ERROR
    if error_file.exists():
        raise UserError(error_file.read_text(encoding="utf-8"))


def leave_out(workspace: Workspace, name: str, reason: str) -> bool:
    """Mark its runs as not run. Unless it is the only data set: then everything stays as it was."""
    if not _has_others(workspace, name):
        return False
    entry, reason = workspace.experiment.params.datasets[name], f"{name} couldn't be prepared: {reason}"
    source = source_of(entry)
    card = DatasetCard(
        about=source.about,
        task=source.task,
        sample=source.sample,
        settings=entry.model_dump(),
        not_run=reason,
    )
    with replacing_folder(workspace.prepared(name)) as folder:
        write_json(folder / "dataset.json", card.model_dump())
        write_text(folder / ERROR, reason)
    return True


def require_prepared(workspace: Workspace) -> None:
    files = (workspace.prepared(name) / ERROR for name in workspace.experiment.params.datasets)
    if reasons := [file.read_text(encoding="utf-8") for file in files if file.exists()]:
        raise UserError("\n".join(reasons))


def unreadable(workspace: Workspace, outcomes: Iterable[Outcome]) -> list[Outcome]:
    """Return the runs that lack a result because a file can't be read: their data, or their answers."""
    found = []
    for one in outcomes:
        folder = workspace.prepared(one.run.dataset)
        # DVC removes the folder before it prepares the data again.
        lacks_data = (folder / ERROR).exists() or not (folder / "dataset.json").exists()
        if lacks_data or _lacks_answers(workspace, one):
            found.append(one)
    return found


def require_answers(workspace: Workspace, outcomes: Iterable[Outcome]) -> None:
    """Fail if a file of outside answers is gone. The other runs have gone on without it."""
    lacking = (one for one in outcomes if _lacks_answers(workspace, one))
    if reasons := dict.fromkeys(f"{one.run.method} has no result: {one.reason}" for one in lacking):
        raise UserError("\n".join(reasons))


def _lacks_answers(workspace: Workspace, outcome: Outcome) -> bool:
    return workspace.experiment.recipe(outcome.run.method).must_run and outcome.status in (
        "not run",
        "failed",
    )


def _has_others(workspace: Workspace, name: str) -> bool:
    return any(run.dataset != name for run in workspace.experiment.params.runs.values())
