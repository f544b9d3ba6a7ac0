"""Importing a class runs its code, so a model folder may name one only with its caller's consent.

A workspace's own classes have that consent, if the caller is in the workspace or has run its pipeline. That
a folder lies beside a methods.yaml isn't enough: any archive can be laid out so.
"""

import platform
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from typing import Any

from headtohead.class_sources import MOVED, current_name
from headtohead.errors import UserError
from headtohead.files import digest

_allowed: ContextVar[Callable[[str], bool]] = ContextVar("allowed", default=lambda name: True)
"""Unless a model is being loaded, a name comes from the user's own settings."""


def import_class(stored_name: str) -> Any:
    """Import what settings or a model name as `package.module:Class`."""
    name = current_name(stored_name)
    if not (name in MOVED.values() or _allowed.get()(name)):
        raise UserError(
            f"The model names the class {name!r}, and importing that would run its code. If you trust the "
            "model, give --trust-code, or `trust_code=True` in Python."
        )
    module, _, attribute = name.partition(":")
    try:
        return getattr(import_module(module), attribute)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise UserError(f"{name} can't be imported: {error}.") from None


def note_run_here(root: Path) -> None:
    _mark(root).parent.mkdir(exist_ok=True)
    _mark(root).touch()


def _mark(root: Path) -> Path:
    """Return the file that marks this workspace as one that has been run here.

    Its name depends on the machine and the folder's inode, so it holds after a move, but not for a copy.
    """
    return root / ".headtohead" / f"run-here-{digest([platform.node(), root.stat().st_ino])}"


def _classes_named_in(root: Path) -> set[str]:
    """Return the classes that a workspace's settings name. A task is named in params.yaml."""
    paths = [path for path in (root / "methods.yaml", root / "params.yaml") if path.is_file()]
    texts = (path.read_bytes().decode(errors="replace") for path in paths)
    return {name for text in texts for name in re.findall(r"[\w.]+:\w+", text)}


@contextmanager
def loading(folder: Path, *, trusted: bool) -> Iterator[None]:
    """Around the loading of a model. While it lies in its workspace, its class may lie there too."""
    root = next((one for one in folder.resolve().parents if (one / "methods.yaml").is_file()), None)
    if root and not (trusted or _mark(root).exists() or Path.cwd().is_relative_to(root)):
        root = None
    defined = _classes_named_in(root) if root else set()
    token = _allowed.set(lambda name: trusted or name in defined)
    if root:
        sys.path.append(str(root))
    try:
        yield
    finally:
        _allowed.reset(token)
        if root:
            sys.path.remove(str(root))
