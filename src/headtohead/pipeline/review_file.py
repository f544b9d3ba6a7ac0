"""Write `reports/review.csv`, which invites notes, and never over a file that the user has changed."""

import hashlib
from itertools import chain, count
from pathlib import Path

from headtohead.console import say
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_json, write_json, write_text

NAME = "review.csv"


def write_review(workspace: Workspace, text: str) -> str:
    """Write today's list, and return its file's name: the first unedited of review.csv, review-2.csv, ..."""
    written, today = _written(workspace), _md5(text.encode())
    for name in chain([NAME], (f"review-{number}.csv" for number in count(2))):
        path = workspace.reports / name
        if not is_edited(workspace, path):
            write_text(path, text)
            break
        if written.get(name) == today:  # The notes are on today's list.
            break
    for earlier in written.keys() - {name, NAME}:
        if not is_edited(workspace, workspace.reports / earlier):
            (workspace.reports / earlier).unlink(missing_ok=True)
    write_json(_memory(workspace), {"written": written | {name: today}})
    if name != NAME:
        say(f"reports/{NAME} has your changes, and stays. Today's labels to check are in reports/{name}.")
    return name


def is_edited(workspace: Workspace, path: Path) -> bool:
    """Tell whether the file is there, and is other than we wrote it."""
    return path.exists() and _md5(path.read_bytes()) != _written(workspace).get(path.name)


def note_first(workspace: Workspace, md5: str) -> None:
    """Take DVC's record of review.csv for ours, if an earlier release wrote the file and noted nothing."""
    if not _memory(workspace).exists():
        write_json(_memory(workspace), {"written": {NAME: md5}})


def _written(workspace: Workspace) -> dict[str, str]:
    """Return the digest of what we last wrote under each name."""
    return read_json(_memory(workspace))["written"] if _memory(workspace).exists() else {}


def _memory(workspace: Workspace) -> Path:
    return workspace.state / "review.json"


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()
