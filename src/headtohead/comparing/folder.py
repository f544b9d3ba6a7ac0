"""Look after the folder of a `compare`: one command at a time works in it, and a refusal leaves no trace."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from headtohead.comparing.options import require_ours
from headtohead.console import say
from headtohead.experiment.workspace import Workspace
from headtohead.files import write_text
from headtohead.orchestration.access import FLOW_LOCK, queued


@contextmanager
def alone_in(out: Path) -> Iterator[None]:
    """Keep other commands out of the folder. If no workspace comes of it, remove what was made for that."""
    require_ours(out)
    workspace = Workspace(out)
    new_folders = [folder for folder in (workspace.root, *workspace.root.parents) if not folder.exists()]
    with queued(workspace.state / FLOW_LOCK, say):
        try:
            yield
        finally:
            if list(workspace.root.iterdir()) == [workspace.state]:
                shutil.rmtree(workspace.state, ignore_errors=True)
            with suppress(OSError):  # It isn't empty.
                for folder in new_folders:
                    folder.rmdir()


class Backup:
    """The folder as a command found it."""

    def __init__(self, out: Path) -> None:
        self._out, self.is_of_a_workspace = out, (out / "params.yaml").exists()
        self._entries = {*out.iterdir(), out / "rescued"}
        self._texts: dict[Path, str | None] = {}

    def keep(self, *files: Path) -> None:
        """Remember these files, which the command is about to write."""
        self._texts |= {path: _text_of(path) for path in files}

    @property
    def differs(self) -> bool:
        return any(_text_of(path) != text for path, text in self._texts.items())

    def restore(self) -> None:
        """Put the folder back as it was, so that the mended command can start afresh."""
        for path, text in self._texts.items():
            if text is None:
                path.unlink(missing_ok=True)
            else:
                write_text(path, text)
        if not self.is_of_a_workspace:
            for path in set(self._out.iterdir()) - self._entries:
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()


def _text_of(path: Path) -> str | None:
    """Return a file's text with its own line ends, or None if there is no such file."""
    return path.read_bytes().decode() if path.exists() else None
