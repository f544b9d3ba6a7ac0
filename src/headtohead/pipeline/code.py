"""Digests of the code behind each stage.

DVC can't depend on a package that is installed outside the workspace, so it depends on these. They follow
the imports, so none can be forgotten, and they leave out comments and docstrings, so that rewording one
retrains nothing.
"""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from headtohead.files import digest

PACKAGE = Path(__file__).parents[1]

STAGES = {
    "prepare": "pipeline.prepare",
    "thresholds": "pipeline.decide",
    "evaluate": "pipeline.evaluate",
    "report": "pipeline.report",
}
TRAINERS = {
    ("multilabel", "neural"): "multilabel.neural",
    ("multilabel", "linear"): "multilabel.linear",
}
"""By task and kind of model, the module whose `train` does the work."""

PLUMBING = ("console", "errors", "files", "workspace", "settings", "pipeline.code", "pipeline.plan")
"""What reaches a result only through values that are tracked themselves."""

DISCOVERED = {"report.discovery": "report.studies"}
"""A module that imports every module of a package by name, which no import statement shows."""


def of_stage(stage: str) -> str:
    return _digest(STAGES[stage])


def of_training(task: str, model: str) -> str:
    return _digest(TRAINERS[task, model])


def modules_behind(entry: str) -> set[str]:
    found, waiting = set(), [entry]
    while waiting:
        module = waiting.pop()
        if module not in found and not any(f"{module}.".startswith(f"{name}.") for name in PLUMBING):
            found.add(module)
            waiting += _imports(module)
    return found


@cache
def _digest(entry: str) -> str:
    modules = modules_behind(entry)
    content = {module: _without_prose(_path(module)) for module in modules}
    for folder in {_path(module).parent / "templates" for module in modules}:
        content |= {path.name: path.read_text(encoding="utf-8") for path in folder.glob("*.*")}
    return digest(content)


def _path(module: str) -> Path:
    path = PACKAGE.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def _imports(module: str) -> Iterator[str]:
    if package := DISCOVERED.get(module):
        yield from (f"{package}.{path.stem}" for path in _path(package).parent.glob("[!_]*.py"))
    for node in ast.walk(ast.parse(_path(module).read_bytes())):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names)]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        ours = (name.removeprefix("headtohead.") for name in names if name.startswith("headtohead."))
        yield from (name for name in ours if _path(name).is_file())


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

    return spell(ast.parse(path.read_bytes()))
