"""Walk the JSON values in a user's file, knowing the line that each starts on."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from headtohead.data import limits
from headtohead.data.text import TextFile, open_text, shown
from headtohead.errors import UserError

Values = Iterator[tuple[int, Any]]

_SPACE = re.compile(r"\s*")


class BadRecord(Exception):
    """What is wrong with a record or a cell, and the cure. The reader adds the file and the line."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise BadRecord(f"the key {shown(key)} is given twice. Keep one.")
    return content


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def read_values(path: Path) -> Values:
    """Yield each line of JSON Lines, or each element of a JSON array, with a line number.

    For an element, that is the line on which its array starts.
    """
    for line, value in top_values(open_text(path)):
        elements = value if isinstance(value, list) else [value]
        for element in elements:
            yield line, element


def top_values(file: TextFile) -> Values:
    """Yield each top-level value with its line. The file is streamed as long as each value is one line."""
    lines = enumerate(file.lines(), start=1)
    streamed = 0
    for number, line in lines:
        text = line.strip()
        if not text:
            continue
        try:
            value, end = _DECODER.raw_decode(text)
        except (ValueError, RecursionError, BadRecord):
            end = 0
        if end == len(text):
            streamed += 1
            yield number, value
        elif streamed > 1:  # The file is JSON Lines, so no value goes on into the next line.
            yield from _run_of_values(file, line, number)
        else:
            yield from _run_of_values(file, line + "".join(rest for _, rest in lines), number)


def _run_of_values(file: TextFile, text: str, first_line: int) -> Values:
    """Yield the values that follow one another in a text, or say where it isn't JSON."""
    at, line = 0, first_line
    done = 0
    while (space := _SPACE.match(text, done)) and space.end() < len(text):
        line += text.count("\n", at, space.end())
        at = space.end()
        try:
            value, done = _DECODER.raw_decode(text, at)
        except json.JSONDecodeError as error:
            last = first_line + text.count("\n", 0, min(error.pos, len(text.rstrip())))
            raise UserError(f"{file.path}, line {last}: this isn't valid JSON. {_fault(error)}") from None
        except BadRecord as error:
            raise UserError(f"{file.path}, line {line}: in the value that starts here, {error}") from None
        except RecursionError:
            raise UserError(f"{file.path}, line {line}: {limits.TOO_DEEP}") from None
        except ValueError:
            raise UserError(f"{file.path}, line {line}: a number is too long. Put it in quotes.") from None
        yield line, value


def _fault(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :].strip()
    if not rest or "Unterminated" in error.msg:
        return "It ends in the middle of a record. Complete the record, or remove it."
    if rest.startswith(("#", "//", "/*", "```")):
        return "Remove its comments and Markdown fences."
    if before.endswith(",") and rest[0] in "}]":
        return f"Remove the comma before {rest[0]}."
    return f"{error.msg.removesuffix(' at')} at column {error.colno}, before {shown(rest)}. Correct it."
