"""Read a user's word2vec file: text, with or without a header, or binary if it ends in .bin."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from headtohead.errors import UserError

Vector = NDArray[np.float32]
SNIFFED = 2**16
"""So many bytes at the start of a file are read to tell its format."""
COMPRESSED = (b"\x1f\x8b", b"PK\x03\x04", b"BZh9", b"\xfd7zXZ")
"""The first bytes of gzip, zip, bzip2 and xz files."""
SECOND_LINE_IS_TEXT = re.compile(rb".*\n\S+[ \t][-+.\deE \t]{3,}\r?(\n|\Z)")
"""Matches any first line, and then a word with numbers that are written out."""
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def read(path: Path, key_of: Callable[[str], str | None]) -> dict[str, Vector]:
    """Return the vectors by key. `key_of` gives a word's key, or None for a word that isn't wanted.

    Where two words have one key, the first is taken, because files list the frequent words first.
    """
    found: dict[str, Vector] = {}
    entries = _binary(path) if _is_binary(path) else _text(path)
    for where, word, values in entries:
        key = key_of(word)
        if key is None or key in found:
            continue
        try:
            found[key] = np.array(values, dtype=np.float32)
        except ValueError:
            raise UserError(f"{where}: the vector holds something that is not a number.") from None
        if not np.isfinite(found[key]).all():
            raise UserError(f"{where}: the vector holds NaN or an infinite number.")
    return found


def _is_binary(path: Path) -> bool:
    """Say whether the file is binary. Its name isn't enough: by default, word2vec writes text to a .bin."""
    with path.open("rb") as file:
        start = file.read(SNIFFED)
    if start.startswith(COMPRESSED):
        raise UserError(f"{path} is compressed. Unpack it.")
    return path.suffix.lower() == ".bin" and not SECOND_LINE_IS_TEXT.match(start)


def _binary(path: Path) -> Iterator[tuple[str, str, Vector]]:
    """Return each word of a binary file, after its place for a message and before its vector."""
    from gensim.models import KeyedVectors

    try:
        with path.open("rb") as file:
            words, width = map(int, file.readline(100).split())
        if words * width * 4 > path.stat().st_size:
            raise EOFError(f"it announces {words:,} words of {width:,} numbers")
        with path.open("rb") as file:
            vectors = KeyedVectors.load_word2vec_format(file.fileno(), binary=True, unicode_errors="replace")
    except (ValueError, EOFError) as error:
        raise UserError(f"{path} is not a whole word2vec binary file ({error}).") from None
    return ((f"{path}, the word {word!r}", word, vectors[word]) for word in vectors.key_to_index)


def _text(path: Path) -> Iterator[tuple[str, str, list[str]]]:
    """Yield each word of a text file, after its place for a message and before its numbers."""
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    width, promised, given = 0, 0, 0
    try:
        with path.open(encoding=encoding) as lines:
            for number, line in enumerate(lines, start=1):
                # Not `split()`: a no-break or an ideographic space can be a word.
                parts = [part for part in line.rstrip("\n").replace("\t", " ").split(" ") if part]
                if not parts:
                    continue
                word, *values = parts
                is_header = not width and len(parts) == 2 and all(part.isdecimal() for part in parts)
                if is_header:
                    promised, width = int(word), int(values[0])
                    continue
                given += 1
                if not width:
                    width = len(values)
                too_few = not values or len(values) < width
                too_many = len(values) > width and NUMBER.fullmatch(values[0])
                if too_few or too_many:
                    raise UserError(
                        f"{path}, line {number}: there are {len(values)} numbers after the word, where "
                        f"{width or 'some'} were expected. A line is a word, then its vector."
                    )
                # A longer line is for a word with spaces in it, which no segmented text has.
                if len(values) == width:
                    yield f"{path}, line {number}", word, values
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as that, or if it is binary, as .bin.") from None
    if given < promised:
        raise UserError(f"{path} has {given:,} of the {promised:,} words that it announces. Fetch it again.")
