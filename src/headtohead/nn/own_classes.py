"""Build a named class, and check what it gives."""

import inspect
from typing import Any

from torch import Tensor, nn

from headtohead.class_sources import current_name
from headtohead.consent import import_class
from headtohead.errors import UserError


def build(name: str, /, *arguments: Any, **options: Any) -> Any:
    name, kind = current_name(name), import_class(name)
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise UserError(f"{name} should be a subclass of torch.nn.Module.")
    try:
        inspect.signature(kind).bind(*arguments, **options)
    except TypeError as error:
        raise UserError(f"{name}{inspect.signature(kind)} doesn't fit its `options`: {error}.") from None
    try:
        return kind(*arguments, **options)
    except (TypeError, ValueError) as error:
        raise UserError(f"{name} can't be built with the options {options}: {error}.") from None


def check_shape(name: str, what: str, given: object, shape: tuple[int, ...]) -> None:
    if not isinstance(given, Tensor) or given.shape != shape:
        found = list(given.shape) if isinstance(given, Tensor) else type(given).__name__
        raise UserError(f"{name} should give {what} of shape {list(shape)}, not {found}.")
