"""Which code a result comes from.

A part is one of our modules, such as a stage or a trainer, with all that it imports. Each part has a version,
which goes into the plans of the runs that use it, so that they run again when it changes.

While a part's source matches its digest in released.json, its version is its revision, which we set by hand.
So a release that only rearranges the code outdates nothing. Once someone edits the part, its version is the
digest of its source. That follows the imports, so none can be forgotten, and leaves out comments and
docstrings, so that rewording one retrains nothing.

`python -m headtohead.experiment.code` records the source as released. `make release` checks the losses first.
"""

import ast
import os
import pkgutil
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

from headtohead.class_sources import check_class, current_name, is_installed, parse, source_of
from headtohead.data.sources import SOURCES
from headtohead.experiment.registry import ENCODERS, KINDS, STEPS, UNLISTED_KINDS
from headtohead.experiment.settings.kind import kind_named
from headtohead.files import digest, read_json, write_json

OURS = "headtohead"
PACKAGE = Path(__file__).parents[1]
RELEASED = Path(__file__).with_name("released.json")


class Part(NamedTuple):
    """A module of ours, with all that it imports."""

    module: str
    revision: str = "1"
    """Any text will do. Those that look like digests are never computed from today's source.

    Changing it declares that the part now computes something else, and outdates what the part made.
    """


PARTS = {
    "prepare": Part("headtohead.pipeline.prepare", "30c17904ae6514fd"),
    "thresholds": Part("headtohead.pipeline.thresholds", "40199d4411d93180"),
    "evaluate": Part("headtohead.pipeline.evaluate", "47294a1c28aad75b"),
    # Stages that call a trainer. While their revision is empty, they add nothing to a fingerprint.
    "train": Part("headtohead.pipeline.train", ""),
    "tune": Part("headtohead.pipeline.tune", ""),
    "parser stage": Part("headtohead.pipeline.steps", ""),
}
"""The parts of the pipeline itself. Each kind, step and encoder names its own part."""

SUMMARIES = {"best": "headtohead.pipeline.best.stage", "report": "headtohead.pipeline.report"}
"""Stages that no result depends on. They run again after any change to their code."""

STAGES = ("prepare", "thresholds", "evaluate", *SUMMARIES)
"""The stages that have no plan. Each depends instead on a file with its version, which `check` writes."""

PLUMBING = (
    "console",
    "errors",
    "files",
    "experiment.workspace",
    "strict",
    "experiment.settings.experiment",
    "stored",
    "experiment.settings.wiring",
    "version",
    "experiment.code",
    "experiment.plan",
    "experiment.registry",
)
"""The modules that no digest includes, since they reach a result only through values that are tracked anyway.

A module that defines settings is no plumbing, because its classes also compute, as `trained_of` does.
"""

_ours: dict[str, str] = {}
"""The digests of our own parts and stages by their modules, as `look_again` last found them."""
_state_of_ours = ""
"""The state of our files that those digests are for."""


def look_again(folder: Path) -> None:
    """Drop the cached digests, so that edits since this process last read the code are seen.

    Each stage begins with this, because one process may run many stages.

    Parsing our own code takes longer than most stages. So its digests are kept in a file in `folder`, for
    as long as none of our files has been touched.
    """
    global _state_of_ours
    for cached in (_digest, _tree, _import_statements, _without_prose):
        cached.cache_clear()
    state, store = _state_of_our_files(), folder / "code-digests.json"
    stored = read_json(store) if store.exists() else {}
    if state != _state_of_ours:
        _ours.clear()
        if stored.get("state") == state:
            _ours.update(stored["digests"])
        else:
            modules = [*(part.module for part in all_parts()), *SUMMARIES.values()]
            _ours.update({module: _digest(module) for module in modules})
        _state_of_ours = state
    if stored.get("state") != state:
        write_json(store, {"state": state, "digests": _ours})


def _state_of_our_files() -> str:
    """Return a digest that changes whenever a file of our package is written, added or removed."""
    found = []
    for folder, subfolders, names in os.walk(PACKAGE):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        for name in names:
            status = Path(folder, name).lstat()
            found.append((folder, name, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return digest(sorted(found))


@cache
def all_parts() -> list[Part]:
    """Return every part of our code that has a revision."""
    steps = [pkgutil.resolve_name(settings).maker for settings in STEPS.values()]
    return [*PARTS.values(), *steps, *_encoder_parts(), *trainers()]


def trainers() -> list[Part]:
    """Return the trainer of each of our kinds that has one."""
    kinds = map(kind_named, KINDS | UNLISTED_KINDS)
    return [kind.trainer for kind in kinds if kind.trainer]


def _encoder_parts() -> list[Part]:
    return [pkgutil.resolve_name(options).part for options in ENCODERS.values()]


def of_stage(stage: str) -> str:
    """Return the version of a stage's code."""
    return _digest(SUMMARIES[stage]) if stage in SUMMARIES else version_of(PARTS[stage])


def of_training(
    trainer: Part | None, classes: list[str], stage: str = "train", *, tuned: bool = False
) -> list[str]:
    """Return the version of each part of the code that a training runs.

    `classes` are those that the settings name as `package.module:Class`. `stage` is the part that calls the
    trainer, and `tuned` says whether the learning rate is chosen on dev first.
    """
    versions = [version_of(trainer)] if trainer else []
    ours = {part.module: part for part in _encoder_parts()}
    for name in map(current_name, classes):
        check_class(name)
        module = name.partition(":")[0]
        versions.append(version_of(ours[module]) if module in ours else _digest(module))
    for name in [stage, "tune"] if tuned else [stage]:
        if version := version_of(PARTS[name]):
            versions.append(version)
    return versions


def is_released(version: str) -> bool:
    """Say whether a version is one of our revisions, and not the digest of edited code or a user's own."""
    return any(version == part.revision for part in all_parts())


def version_of(part: Part) -> str:
    """Return the part's revision if its source is as released, and otherwise the digest of its source."""
    source = _digest(part.module)
    return part.revision if source == read_json(RELEASED).get(part.module) else source


def sources() -> dict[str, str]:
    """Return the digest of each part's source as it is now, by module. That is what released.json records."""
    return {part.module: _digest(part.module) for part in all_parts()}


def of_estimator(name: str, folder: Path) -> str:
    """Return a digest of the user's modules behind an estimator, or of the one named module of a library."""
    sys.path.append(str(folder))
    check_class(name)
    module = name.partition(":")[0]
    source = source_of(module)
    assert source
    modules = {module: source} if is_installed(source) else modules_behind(module, folder)
    return digest({module: _without_prose(path) for module, path in modules.items()})


def modules_behind(entry: str, folder: Path | None = None) -> dict[str, Path]:
    """Find the source of a module, and of all that it imports from its package, the workspace or `folder`."""
    top = entry.partition(".")[0]
    followed = {top}
    if top != OURS:
        followed.update(_modules_beside(entry))
    if folder:
        followed.update(one.name for one in pkgutil.iter_modules([str(folder)]))
    found, waiting = {}, [entry]
    while waiting:
        module = waiting.pop()
        if module in found or _is_plumbing(module) or module.partition(".")[0] not in followed:
            continue
        if path := source_of(module):
            found[module] = path
            waiting += imports_of(module, path)
    return found


def _is_plumbing(module: str) -> bool:
    return module == OURS or any(f"{module}.".startswith(f"{OURS}.{name}.") for name in PLUMBING)


def _modules_beside(module: str) -> list[str]:
    """Return the names of all the modules and packages in the module's workspace, if it lies in one."""
    source = source_of(module)
    if source is None:
        return []
    place = source.parent if source.stem == "__init__" else source
    folder = place.parents[module.count(".")]
    if not (folder / "methods.yaml").exists():
        return []
    # Any folder is a package, unless a library has its name, but `iter_modules` wants an __init__.py.
    folders = [path.name for path in folder.iterdir() if path.is_dir() and path.name.isidentifier()]
    plain_folders = [name for name in folders if source_of(name) is None]
    return [*plain_folders, *(one.name for one in pkgutil.iter_modules([str(folder)]))]


@cache
def _digest(entry: str) -> str:
    """Return a digest of a module, of the modules behind it, and of our templates beside any of them."""
    if entry in _ours:
        return _ours[entry]
    modules = modules_behind(entry)
    content = {module: _without_prose(path) for module, path in modules.items()}
    for folder in {path.parent / "templates" for path in modules.values() if path.is_relative_to(PACKAGE)}:
        content |= {path.name: path.read_text(encoding="utf-8") for path in folder.glob("*.*")}
    return digest(content)


def imports_of(module: str, path: Path) -> Iterator[str]:
    """Yield every name that the module imports and that may be a module itself."""
    if module == PARTS["prepare"].module:
        # It calls the papers' loaders by name, which no import statement shows.
        yield from (source.loader.partition(":")[0] for source in SOURCES.values())
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    depth = len(package.split(".")) if package else 0
    for node in _import_statements(path):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif node.level <= depth:  # A relative import with more dots would fail, and names nothing.
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


_tree = cache(parse)


@cache
def _import_statements(path: Path) -> list[ast.Import | ast.ImportFrom]:
    # What a kind of ours imports within its methods is for loading a model, and has no part in training it.
    defines_kinds = path.name == "kinds.py" and path.is_relative_to(PACKAGE)
    nodes = _tree(path).body if defines_kinds else ast.walk(_tree(path))
    return [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]


@cache
def _without_prose(path: Path) -> str:
    """Return the syntax tree as a string, without docstrings, and the same in every version of Python.

    `ast.dump` and `ast.unparse` differ between versions, so the tree is spelt out here.
    """
    return _spell(_tree(path))


def _spell(node: object) -> str:
    if isinstance(node, list):
        items = [_spell(item) for item in node if not _is_prose(item)]
        return f"[{','.join(items)}]"
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = dict(ast.iter_fields(node))
    if isinstance(node, ast.JoinedStr):
        # Some releases of Python 3.12 put an empty string after a nested field, as in f"{name:<{width}}".
        fields["values"] = [part for part in node.values if not _is_empty_string(part)]
    if not fields.get("is_lazy"):
        fields.pop("is_lazy", None)  # Python 3.15 gives every import this field.
    # Later versions add other fields too, which are empty in code that earlier ones can run.
    spelt = [f"{name}={_spell(value)}" for name, value in fields.items() if value not in (None, [])]
    return f"{type(node).__name__}({','.join(spelt)})"


def _is_prose(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_empty_string(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and node.value == ""


if __name__ == "__main__":
    write_json(RELEASED, sources())
