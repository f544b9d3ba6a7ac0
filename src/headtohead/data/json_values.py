"""Walk the JSON values in a user's file, knowing the line that each starts on."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from headtohead.data.text import read_text
from headtohead.errors import UserError

_SPACE = re.compile(r"\s*")
_CURE = 'Write one JSON object a line, such as {"id": "7", ...}.'


class _RepeatedKey(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        raise _RepeatedKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return content


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def read_values(path: Path) -> Iterator[tuple[int, Any]]:
    """Yield `(line, value)` for each line of JSON Lines, or for each element of one JSON array."""
    cursor = _Cursor(path)
    if not cursor.take("["):
        while not cursor.at_end:
            yield cursor.line, cursor.value()
        return
    closed = cursor.take("]")
    while not closed:
        yield cursor.line, cursor.value()
        closed = cursor.take("]")
        if not closed and not cursor.take(","):
            raise cursor.error("the array needs a comma or its closing ] here. Is the file cut short?")
    if not cursor.at_end:
        raise cursor.error(f"more follows the end of the array. {_CURE}")


class _Cursor:
    """A place in a file's text, which is never on white space."""

    def __init__(self, path: Path) -> None:
        self.line = 1
        self._path = path
        self._text = read_text(path)
        self._at = 0
        self._move(0)

    @property
    def at_end(self) -> bool:
        return self._at == len(self._text)

    def take(self, sign: str) -> bool:
        found = self._text.startswith(sign, self._at)
        if found:
            self._move(self._at + len(sign))
        return found

    def value(self) -> Any:
        try:
            value, end = _DECODER.raw_decode(self._text, self._at)
        except json.JSONDecodeError as error:
            raise self.error(f"this isn't valid JSON: {self._fault(error)}. {_CURE}") from None
        except _RepeatedKey as key:
            raise self.error(f"the key {key.args[0]!r} is given twice. Keep one.") from None
        except RecursionError:
            raise self.error(f"this is nested too deeply to be a record. {_CURE}") from None
        except ValueError:
            raise self.error("a number has too many digits to read. Put it in quotes.") from None
        self._move(end)
        return value

    def error(self, message: str) -> UserError:
        return UserError(f"{self._path}, line {self.line}: {message}")

    def _fault(self, error: json.JSONDecodeError) -> str:
        before, rest = self._text[: error.pos].rstrip(), self._text[error.pos :]
        if not rest:
            return "the file ends in the middle of a record"
        if rest.startswith(("#", "//", "/*", "```")):
            return "comments and Markdown fences must be removed"
        if before.endswith(",") and rest[0] in "}]":
            return f"the comma before {rest[0]} must be removed"
        place = "" if error.lineno == self.line else f"line {error.lineno}, "
        return f"{error.msg.lower().removesuffix(' at')} at {place}column {error.colno}"

    def _move(self, to: int) -> None:
        space = _SPACE.match(self._text, to)
        end = space.end() if space else to
        self.line += self._text.count("\n", self._at, end)
        self._at = end
