"""Find a named class's source without importing it, which would load PyTorch."""

import ast
import re
from importlib.util import find_spec
from pathlib import Path

from headtohead.errors import UserError, suggest

MOVED = {
    "headtohead.encoders.cnn:CNN": "headtohead.papers.case_factors.cnn:CNN",
    "headtohead.encoders.bilstm:BiLSTM": "headtohead.papers.case_factors.bilstm:BiLSTM",
}
"""Where our own classes lie, by the names that plans and models store. A stored name is part of a run's
fingerprint, so it never changes."""


def names_a_class(text: str) -> bool:
    """Say whether a text has the form `package.module:Class`."""
    return bool(re.fullmatch(r"[^\W\d]\w*(\.\w+)*:\w+", text))


def current_name(stored_name: str) -> str:
    """Return the `package.module:Class` to import, for a class that a plan or a model names."""
    return MOVED.get(stored_name, stored_name)


def source_of(module: str) -> Path | None:
    top, *inner = module.split(".")
    spec = find_spec(top)
    if spec is None:
        return None
    places = [Path(folder).joinpath(*inner) for folder in spec.submodule_search_locations or ()]
    candidates = [path for place in places for path in (place / "__init__.py", place.with_suffix(".py"))]
    if spec.origin and spec.origin.endswith(".py") and not inner:
        candidates = [Path(spec.origin)]
    return next((path for path in candidates if path.is_file()), None)


def is_installed(source: Path) -> bool:
    """Say whether a module is a library's. Debian's Python, as in Colab, keeps those in dist-packages."""
    return "site-packages" in source.parts or "dist-packages" in source.parts


def parse(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno}: {error.msg}.") from None


def check_class(name: str) -> None:
    module, _, wanted = name.partition(":")
    if not (path := source_of(module)):
        raise UserError(f"{name}: there is no module {module}. Install it, or put it in the workspace.")
    bound = set()
    for node in ast.walk(parse(path)):
        match node:
            case ast.ClassDef(name=given) | ast.FunctionDef(name=given) | ast.Name(id=given, ctx=ast.Store()):
                bound.add(given)
            case ast.alias():
                bound.add(node.asname or node.name)
    if not bound & {wanted, "*", "__getattr__"}:
        raise UserError(f"{name}: {path} has no {wanted}. {suggest(wanted, bound)}")
