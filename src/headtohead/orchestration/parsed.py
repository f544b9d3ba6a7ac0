"""A cache for DVC's reading of YAML, which would be three quarters of its work in a flow.

DVC parses dvc.lock twice in each stage's process, and methods.yaml once for each stage that it looks at.
A C parser would be quick too, but it refuses YAML that users write, such as `{source: package:Class}`.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from dvc.utils import strictyaml
from dvc.utils.serialize import _yaml, parse_yaml

from headtohead.errors import UserError
from headtohead.files import read_json, write_json
from headtohead.workspace import Workspace


def use_in_dvc() -> None:
    """For this process. A DVC that looked its parser up elsewhere would only be slower."""
    strictyaml.parse_yaml = _yaml.parse_yaml = parse_once


def parse_once(text: str, path: str, typ: str = "safe") -> Any:
    """What DVC's `parse_yaml` gives. An entry counts only if it holds the very same text."""
    file = Path(path)
    state = Workspace(file.parent).state
    if typ != "safe" or not state.is_dir():
        return parse_yaml(text, path, typ)
    entry = state / "parsed" / f"{file.name}.json"
    with suppress(UserError, OSError, KeyError, TypeError, AttributeError):  # No entry, or a damaged one.
        if (known := read_json(entry))["text"] == text:
            return known["content"]
    content = parse_yaml(text, path)
    # JSON can't hold all of YAML, such as a date or a number as a key. And the disk may be full.
    with suppress(TypeError, ValueError, OSError):
        if json.loads(json.dumps(content)) == content:
            write_json(entry, {"text": text, "content": content})
    return content
