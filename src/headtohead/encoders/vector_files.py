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
PACKED = (b"\x1f\x8b", b"PK\x03\x04", b"BZh9", b"\xfd7zXZ")
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def read(path: Path, key_of: Callable[[str], str | None]) -> dict[str, Vector]:
    """The vectors of the words that have a key. Files list frequent words first, so the first one wins."""
    found: dict[str, Vector] = {}
    for where, word, values in _binary(path) if _is_binary(path) else _text(path):
        if (key := key_of(word)) is not None and key not in found:
            try:
                found[key] = np.array(values, dtype=np.float32)
            except ValueError:
                raise UserError(f"{where}: the vector holds something that is not a number.") from None
            if not np.isfinite(found[key]).all():
                raise UserError(f"{where}: the vector holds NaN or an infinite number.")
    return found


def _is_binary(path: Path) -> bool:
    """The word2vec tool writes text unless told otherwise, whatever the file is called."""
    with path.open("rb") as file:
        start = file.read(SNIFFED)
    if start.startswith(PACKED):
        raise UserError(f"{path} is compressed. Unpack it.")
    return path.suffix.lower() == ".bin" and not re.match(rb".*\n\S+[ \t][-+.\deE \t]{3,}\r?(\n|\Z)", start)


def _binary(path: Path) -> Iterator[tuple[str, str, Vector]]:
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
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    width, promised, given = 0, 0, 0
    try:
        with path.open(encoding=encoding) as lines:
            for number, line in enumerate(lines, start=1):
                # Not `split()`: a no-break or an ideographic space can be a word.
                word, *values = [
                    part for part in line.rstrip("\n").replace("\t", " ").split(" ") if part
                ] or [""]
                if not word:
                    continue
                if not width and len(values) == 1 and word.isdecimal() and values[0].isdecimal():
                    promised, width = int(word), int(values[0])
                    continue
                width, given = width or len(values), given + 1
                if len(values) < max(width, 1) or (len(values) > width and NUMBER.fullmatch(values[0])):
                    raise UserError(
                        f"{path}, line {number}: there are {len(values)} numbers after the word, where "
                        f"{width or 'some'} were expected. A line is a word, then its vector."
                    )
                # What is left over belongs to a word with spaces in it, which no text of ours has.
                if len(values) == width:
                    yield f"{path}, line {number}", word, values
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as that, or if it is binary, as .bin.") from None
    if given < promised:
        raise UserError(f"{path} has {given:,} of the {promised:,} words that it announces. Fetch it again.")
