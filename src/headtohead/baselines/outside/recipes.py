"""From the value of `--against NAME=VALUE` to a method's `train` block."""

import os
import sys
from pathlib import Path

from headtohead.class_sources import check_class, is_installed, names_a_class, source_of
from headtohead.errors import UserError


def recipe_for(value: str, root: Path) -> dict[str, str]:
    """Return the `train` block for an `--against` value: `FILE`, `FILE:COLUMN` or `module:object`.

    Paths become relative to the workspace at `root`.
    """

    def from_root(path: Path) -> str:
        return os.path.relpath(path.resolve(), root.resolve())

    file, _, column = os.path.expanduser(value).rpartition(":")  # noqa: PTH111
    if (path := Path(value).expanduser()).is_file():
        return {"model": "answers", "path": from_root(path)}
    if Path(file).is_file() and not file.endswith(".py"):
        return {"model": "answers", "path": from_root(Path(file)), "column": column}
    if not names_a_class(value) or file == "__main__" or file.endswith(".py"):
        raise UserError(
            f"--against: there is no file {value}. Give FILE, FILE:COLUMN, or module:object "
            "for an estimator in module.py."
        )
    sys.path.append(str(Path.cwd()))
    check_class(value)
    package = file.partition(".")[0]
    source = source_of(package) or Path(package).resolve()
    recipe = {"model": "estimator", "estimator": value}
    if not is_installed(source):
        recipe["folder"] = from_root(source.parents[1] if source.stem == "__init__" else source.parent)
    return recipe
