"""Decode a user's text file, however their editor or shell saved it."""

import json
from pathlib import Path

from headtohead.errors import UserError


def read_text(path: Path) -> str:
    """The text of a file in UTF-8, UTF-16 or UTF-32, with every line ending in `\\n`.

    Other encodings are refused, since a wrong guess would change ids and labels unnoticed.
    """
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file in it.")
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        raise UserError(f"{path} doesn't exist. Check the path.") from None
    except OSError as error:
        raise UserError(f"{path} can't be read: {error.strerror}. Check its path and permissions.") from None

    encoding = json.detect_encoding(content)
    try:
        text = _with_newlines(content.decode(encoding))
    except UnicodeDecodeError as error:
        # `error.object` is what `error.start` counts in: UTF-8's byte-order mark is already cut off.
        before = _with_newlines(error.object[: error.start].decode(encoding, errors="replace"))
        raise _not_text(path, before) from None
    if "\0" in text:
        raise _not_text(path, text[: text.index("\0")])
    # Joining files with `cat` leaves a byte-order mark where each one began.
    return text.replace("\n\ufeff", "\n").lstrip("\ufeff")


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _not_text(path: Path, before: str) -> UserError:
    line = before.count("\n") + 1
    return UserError(f"{path}, line {line}: these bytes aren't UTF-8 text. Save the file as plain UTF-8.")
