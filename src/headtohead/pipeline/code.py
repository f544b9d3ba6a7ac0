"""Digests of the code behind each stage.

DVC can't depend on a package that is installed outside the workspace, so it depends on these. They follow
the imports, so none can be forgotten, and they leave out comments and docstrings, so that rewording one
retrains nothing.
"""

import ast
import pkgutil
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from headtohead.files import digest
from headtohead.plugins.sources import check_class, parse, source_of

OURS = "headtohead"
PACKAGE = Path(__file__).parents[1]

STAGES = {
    "prepare": "pipeline.prepare",
    "thresholds": "pipeline.decide",
    "evaluate": "pipeline.evaluate",
    "best": "best.stage",
    "report": "pipeline.report",
}
STEPS = {"phrases": "phrases.stage", "tokenizers": "vocabularies.stage", "clauses": "clauses.stage"}
"""By stage, the module whose `make` does the work."""
TRAINERS = {
    "neural": "multilabel.neural",
    "blend": "multilabel.blend",
    "classifier": "classify.pretrained",
    "scratch": "classify.scratch",
    "reader": "qa.training",
    "parser": "clauses.training",
    "linear": "linear.training",
    "linear on qa": "qa.overlap",
}
"""By kind of model, the module whose `train` does the work."""

PLUMBING = ("console", "errors", "files", "workspace", "settings", "pipeline.code", "pipeline.plan")
"""What reaches a result only through values that are tracked themselves."""

DISCOVERED = {"headtohead.report.discovery": "headtohead.report.studies"}
"""A module that imports every module of a package by name, which no import statement shows."""


def of_stage(stage: str) -> str:
    return _digest(f"{OURS}.{(STAGES | STEPS)[stage]}")


def trainer(model: str, task: str) -> str:
    return f"{OURS}.{TRAINERS.get(f'{model} on {task}') or TRAINERS[model]}"


def of_training(model: str, task: str, classes: list[str]) -> str:
    """`classes` are those that the run's settings name as `package.module:Class`."""
    for name in classes:
        check_class(name)
    entries = (trainer(model, task), *(name.partition(":")[0] for name in classes))
    return digest([_digest(entry) for entry in entries])


def modules_behind(entry: str) -> dict[str, Path]:
    """The module and all that it imports from its own package or the workspace, each with its source."""
    top, found, waiting = entry.partition(".")[0], {}, [entry]
    tops = {top} if top == OURS else {top, *_modules_beside(top)}
    while waiting:
        module = waiting.pop()
        plumbing = module == OURS or any(f"{module}.".startswith(f"{OURS}.{name}.") for name in PLUMBING)
        foreign = module.partition(".")[0] not in tops
        if module in found or plumbing or foreign or not (path := source_of(module)):
            continue
        found[module] = path
        waiting += _imports(module, path)
    return found


def _modules_beside(top: str) -> list[str]:
    """If a module lies loose in a workspace, the names of the others there."""
    source = source_of(top)
    folder = source and (source.parents[1] if source.stem == "__init__" else source.parent)
    if not (folder and (folder / "methods.yaml").exists()):
        return []
    return [one.name for one in pkgutil.iter_modules([str(folder)])]


@cache
def _digest(entry: str) -> str:
    modules = modules_behind(entry)
    content = {module: _without_prose(path) for module, path in modules.items()}
    for folder in {path.parent / "templates" for path in modules.values() if path.is_relative_to(PACKAGE)}:
        content |= {path.name: path.read_text(encoding="utf-8") for path in folder.glob("*.*")}
    return digest(content)


def _imports(module: str, path: Path) -> Iterator[str]:
    """Names that may be modules."""
    if (package := DISCOVERED.get(module)) and (start := source_of(package)):
        yield from (f"{package}.{one.name}" for one in pkgutil.iter_modules([str(start.parent)]))
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    for node in _import_statements(path):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif node.level <= len(package.split(".")) * bool(package):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


_tree = cache(parse)


@cache
def _import_statements(path: Path) -> list[ast.Import | ast.ImportFrom]:
    return [node for node in ast.walk(_tree(path)) if isinstance(node, ast.Import | ast.ImportFrom)]


@cache
def _without_prose(path: Path) -> str:
    """The syntax tree as a string. `ast.dump` and `ast.unparse` would differ between Python versions."""

    def is_prose(node: object) -> bool:
        return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)

    def spell(node: object) -> str:
        if isinstance(node, list):
            return f"[{','.join(spell(item) for item in node if not is_prose(item))}]"
        if not isinstance(node, ast.AST):
            return repr(node)
        fields = (
            f"{name}={spell(value)}" for name, value in ast.iter_fields(node) if value not in (None, [])
        )
        return f"{type(node).__name__}({','.join(fields)})"

    return spell(_tree(path))
