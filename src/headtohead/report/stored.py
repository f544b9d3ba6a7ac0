"""Keep a costly result in a file, so that the next stage or command reads it and doesn't compute it again."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from headtohead.errors import UserError
from headtohead.experiment.code import PACKAGE
from headtohead.files import digest, read_json, sha256_of, write_json

Value = TypeVar("Value")


class StoredParts:
    """A file of named results, which hold only while their `key` stays the same.

    The key must cover everything that they are computed from. A file with another key counts as empty, and
    so does a damaged one. With no path, the results are kept in memory.
    """

    def __init__(self, path: Path | None = None, key: str = "") -> None:
        self.path, self.key = path, key
        self.parts: dict[str, Any] = {}
        if path:
            with suppress(UserError):  # It is missing or damaged.
                stored = read_json(path)
                if stored["key"] == key:
                    self.parts = stored.get("parts", {})

    def get(self, name: str, kind: type[Value], compute: Callable[[], Value]) -> Value:
        """Return the result of this name. If it isn't stored yet, compute and store it."""
        adapter = TypeAdapter(kind)
        if name not in self.parts:
            self.parts[name] = adapter.dump_python(compute())
            if self.path:
                write_json(self.path, {"key": self.key, "parts": self.parts})
        return adapter.validate_python(self.parts[name])


@cache
def our_source() -> str:
    """Return a digest of headtohead's source, for a key that no upgrade or edit may outlive."""
    return digest([sha256_of(path) for path in sorted(PACKAGE.rglob("*.py"))])
