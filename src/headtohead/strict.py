"""The base of every settings class, and the reading of a YAML file into one."""

import copy
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, ConfigDict, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import DuplicateKeyError

from headtohead.errors import UserError, suggest
from headtohead.files import check_format
from headtohead.stored import Stored


def _check_name(name: str) -> str:
    # Names become folders, DVC stage names, keys of dotted paths and words of a shell command.
    if not re.fullmatch(r"\w[\w-]{0,119}", name):
        raise ValueError(f"{name!r} can't be a name. Use up to 120 letters, digits, '_' and '-'.")
    return name


Name = Annotated[str, AfterValidator(_check_name)]


class Strict(Stored):
    """Refuses unknown keys, and converts nothing: `epochs: true` is an error, not one epoch."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {suggest(key, cls.model_fields)}")
        return given


S = TypeVar("S", bound=Strict)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        return parse_yaml(path.read_text(encoding="utf-8-sig"), path)
    except FileNotFoundError:
        raise UserError(f"{path} is missing. `headtohead init DIR` makes a workspace.") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8. Save it again as UTF-8.") from None


@lru_cache(maxsize=4)
def _loaded(text: str) -> Any:
    """Parse YAML, with a cache, since a process that runs many stages reads the same settings for each."""
    return YAML(typ="safe", pure=True).load(text)


def parse_yaml(text: str, path: Path) -> dict[str, Any]:
    """Parse a file's YAML, and check and drop its format version. As for DVC, `1e-4` is a number."""
    try:
        content = copy.deepcopy(_loaded(text))
    except DuplicateKeyError as error:
        raise UserError(
            f"{path}, line {error.problem_mark.line + 1}: this is a duplicate key. "
            "Put its entries under the first one, or rename it."
        ) from None
    except YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise UserError(f"{path} should hold `key: value` lines.")
    check_format(path, content.pop("format", None))
    return content


def validate(kind: type[S], content: object, where: str) -> S:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        raise UserError("\n".join(f"{where}: {_explain(one, content)}" for one in error.errors())) from None


def _explain(error: Mapping[str, Any], content: Any) -> str:
    # Pydantic's path also names the branch of a union that it took, which is no key in the file.
    keys = []
    for part in error["loc"]:
        if (isinstance(content, dict) and part in content) or (
            isinstance(content, list) and isinstance(part, int) and part < len(content)
        ):
            keys.append(str(part))
            content = content[part]
    context = error.get("ctx", {})
    match error["type"]:
        case "value_error":
            problem = str(context["error"])
        case "missing":
            problem = f"'{error['loc'][-1]}' is missing."
        case "union_tag_not_found":
            problem = f"{context['discriminator']} is missing."
        case "literal_error" | "union_tag_invalid":
            given = context.get("tag", error["input"])
            valid = re.findall(r"'([^']*)'", context.get("expected") or context["expected_tags"])
            problem = f"{given!r} is not a choice. {suggest(given, valid)}"
        case "model_type" | "dict_type":
            problem = f"should hold `key: value` pairs, not {error['input']!r}."
        case _:
            problem = f"{error['msg'].removeprefix('Input ')}, not {error['input']!r}."
    return f"{'.'.join(keys)}: {problem}" if keys else problem
