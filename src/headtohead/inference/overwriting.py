"""Keep `predict --out` from overwriting a file that can't be made again."""

from collections.abc import Iterator
from pathlib import Path

from headtohead.data.intake.writing import holds_answers
from headtohead.errors import UserError
from headtohead.experiment.settings.params import OwnFile
from headtohead.experiment.workspace import Workspace


def check_nothing_is_lost(out: Path, model: Path) -> None:
    """Refuse to replace any file but an earlier output of `predict` that no workspace nearby trains on.

    A workspace may lie anywhere, so its training file can't always be told by asking it. The workspaces that
    we do find are asked as well, because people correct a file of predictions and then train on it.
    """
    if not out.is_file() or out.stat().st_size == 0:
        return
    for workspace in _workspaces_near(out, model):
        if any(path.exists() and path.samefile(out) for path in _training_files(workspace)):
            raise UserError(f"{out} is a file that {workspace.root} trains on. Name a new file.")
        if any(out.resolve().is_relative_to(one) for one in (workspace.root / "data", workspace.state)):
            raise UserError(f"{out} is a file that {workspace.root} stores. Name a new file.")
    if not holds_answers(out):
        raise UserError(
            f"{out} exists, and is not an earlier output of `predict`. Name a new file, or delete it first."
        )


def _workspaces_near(out: Path, model: Path) -> list[Workspace]:
    """Return the workspaces that hold the model, the file or the current folder, or lie beside the file."""
    folders = {*model.resolve().parents, *out.resolve().parents, Path.cwd(), *Path.cwd().parents}
    found = [path for folder in folders for path in folder.glob("methods.yaml")]
    found += out.resolve().parent.glob("*/methods.yaml")
    return [Workspace(path.parent) for path in sorted(set(found))]


def _training_files(workspace: Workspace) -> Iterator[Path]:
    try:
        datasets = workspace.experiment.params.datasets
    except UserError:  # Its settings may be in the middle of an edit, which must not stop a prediction.
        return
    for entry in datasets.values():
        if isinstance(entry, OwnFile):
            yield from (workspace.root / Path(written).expanduser() for written in entry.files.values())
