"""`models/history`: every model that was ever picked, as v1, v2 and so on. `models/best` is one of them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from headtohead.data.prepared import Prepared
from headtohead.errors import UserError, suggest
from headtohead.experiment.best import REPORT, Best, PassedOver, readable_best
from headtohead.experiment.outcomes import read_result
from headtohead.experiment.workspace import Workspace
from headtohead.files import (
    WRITTEN,
    files_written,
    link_file,
    link_tree,
    recover_folder,
    replacing_folder,
    updating_folder,
    write_json,
)
from headtohead.pipeline.best.file_changes import note_gold
from headtohead.pipeline.best.gate import GOLD, HELD_OUT

UNLISTED = re.compile(r"encoder/.*|\w+\.safetensors|(model|best|terms|blend)\.json|overlap\.txt")
"""Our files in a models/best of release 0.1, which had no list of them."""


class History:
    """The models that a workspace has picked, and the one that is in place."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.best = workspace, workspace.model("best")

    def folder(self, name: str | None) -> Path:
        return self.workspace.model("history") / str(name)

    @property
    def installed(self) -> Best | None:
        return readable_best(self.best)

    @property
    def versions(self) -> list[Best]:
        """The oldest first."""
        found = ((name, readable_best(self.folder(name))) for name in self._names())
        return [one.model_copy(update={"name": name}) for name, one in found if one]

    def next_name(self) -> str:
        names = [*self._names(), (self.installed and self.installed.name) or "v0"]
        return f"v{max(int(name[1:]) for name in names) + 1}"

    def _names(self) -> list[str]:
        names = (path.name for path in self.folder("").glob("v*") if re.fullmatch(r"v\d+", path.name))
        return sorted(names, key=lambda name: int(name[1:]))

    def older_than(self, newest: int) -> list[Path]:
        """Return the folders of all but the newest models, the one in place and the latest pick."""
        kept = set(self._names()[-newest:])
        for card in filter(None, (self.installed, readable_best(self.workspace.reports))):
            kept.add(str(card.name))
            if card.passed_over:
                kept.add(card.passed_over.name)
        return [self.folder(name) for name in self._names() if name not in kept]

    def note(self, version: Best) -> None:
        write_json(self.folder(version.name) / REPORT, version.model_dump())

    def is_installed(self, version: Best) -> bool:
        """Tell whether this model is in models/best, and whole as far as the files' sizes show."""
        source = self.folder(version.name)
        return (self.installed and self.installed.name) == version.name and all(
            (self.best / name).is_file()
            and (self.best / name).stat().st_size == (source / name).stat().st_size
            for name in _shipped(source)
        )

    def install(self, version: Best) -> None:
        if self.is_installed(version):
            write_json(self.best / REPORT, version.model_dump())
            return
        source = self.folder(version.name)
        with updating_folder(self.best) as new:
            for name in _shipped(source):
                link_file(source / name, new / name)
            write_json(new / REPORT, version.model_dump())

    def adopt(self) -> None:
        """Add the model in place to the history, if it isn't there.

        That happens when it is from release 0.1, or when its copy was deleted.
        """
        old = self.installed
        if not old or self.folder(old.name).exists():
            return
        if not (self.best / WRITTEN).exists():
            ours = filter(UNLISTED.fullmatch, files_written(self.best))
            write_json(self.best / WRITTEN, {"files": sorted(ours)})
        old.name = old.name or self.next_name()
        old.made = old.made or timestamp((self.best / REPORT).stat().st_mtime)
        with replacing_folder(self.folder(old.name)) as folder:
            link_tree(self.best, folder)
            write_json(folder / REPORT, old.model_dump())
        write_json(self.best / REPORT, old.model_dump())


@contextmanager
def opened(workspace: Workspace) -> Iterator[History]:
    """Yield the history, with other processes locked out and any interrupted installation mended."""
    with FileLock(workspace.state / "best.lock"):
        history = History(workspace)
        recover_folder(history.best)
        history.adopt()
        yield history


def note_installed_gold(workspace: Workspace) -> None:
    """Note the labels that the model in place learnt, if an earlier release made it and left no such note.

    That can be done only while the prepared rows are still those behind its result.
    """
    old = History(workspace).installed
    if not (old and old.run and old.dataset) or (History(workspace).folder(old.name) / GOLD).exists():
        return
    with suppress(UserError), opened(workspace) as history:  # Its result or its rows may be gone.
        result = read_result(workspace, old.run)
        data, adopted = Prepared(workspace.prepared(old.dataset)), history.installed
        if adopted and (result.fingerprint, result.trained.plan.data) == (old.fingerprint, data.card.digest):
            note_gold(data, history.folder(adopted.name) / GOLD)


def install_by_hand(workspace: Workspace, name: str) -> tuple[Best, Best | None]:
    """Install a model of the history, and return it and the one that was in place.

    The choice holds until the pipeline picks a new model.
    """
    with opened(workspace) as history:
        versions, old = {str(one.name): one for one in history.versions}, history.installed
        version = versions.get(name)
        if not version:
            raise UserError(f"There is no model '{name}' in models/history. {suggest('', versions)}")
        latest = readable_best(workspace.reports)
        latest = latest if latest and latest.name else old
        picked = latest and (latest.passed_over.name if latest.passed_over else latest.name)
        version.passed_over = None
        if latest and latest.picked and picked and picked != name:
            version.passed_over = PassedOver(name=picked, fingerprint=latest.picked)
        version.summary = chosen_summary(version)
        history.install(version)
        write_json(workspace.reports / REPORT, version.model_dump())
    return version, old


def chosen_summary(best: Best) -> str:
    instead = f" over the latest pick, {best.passed_over.name}" if best.passed_over else ""
    return (
        f"models/best is {best.name}, which was chosen by hand{instead}. It is {best.method}, "
        f"with {best.metric} {best.expected_score or best.test_score:.2f} on the test rows of its day."
    )


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M UTC")


def _shipped(folder: Path) -> list[str]:
    return [name for name in files_written(folder) if name != REPORT and not name.startswith(f"{HELD_OUT}/")]
