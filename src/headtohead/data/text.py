"""Open a user's text file, however their editor or shell saved it, and stream its lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from headtohead.data import limits
from headtohead.errors import UserError

SHOWN_CHARACTERS = 40

_FIRST_BYTES = 512
_WINDOWS_CODECS = {"big5": "cp950", "shift-jis": "cp932"}
"""Under these names, Windows writes a larger character set than Python's codec of the same name reads."""
_BAD_BYTE = re.compile("[\0\udc80-\udcff]")
"""A NUL, or what Python's `surrogateescape` puts in the place of a byte that it can't decode."""


def shown(text: str) -> str:
    """Return a user's text shortened and in quotes, with nothing in it that a terminal would act on."""
    if len(text) > SHOWN_CHARACTERS:
        text = f"{text[:SHOWN_CHARACTERS]}…"
    return repr(text)


def some(items: Sequence[object], at_most: int = 5) -> str:
    """List the first few items and count the rest, as in "a, b and 3 more"."""
    listed = ", ".join(map(str, items[:at_most]))
    if len(items) <= at_most:
        return listed
    return f"{listed} and {len(items) - at_most:,} more"


def first_bytes(path: Path) -> bytes:
    """Return the start of a file. Refuse a path that is no readable file, and a file that is too large."""
    try:
        if path.is_dir():
            raise UserError(f"{path} is a folder. Name a file in it.")
        size = path.stat().st_size
        if not path.is_file():
            raise UserError(f"{path} is a pipe or a device, which can't be read twice. Save it as a file.")
        if size > limits.FILE_BYTES:
            raise UserError(f"{path} {limits.TOO_LARGE}")
        with path.open("rb") as file:
            return file.read(_FIRST_BYTES)
    except FileNotFoundError:
        raise UserError(f"{path} doesn't exist. Check the path.") from None
    except OSError as error:
        raise UserError(f"{path} can't be read: {error.strerror}. Check its path and permissions.") from None


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    is_guessed: bool = False
    """Whether the file isn't Unicode and nobody named its encoding, so that it may be read wrongly."""

    def lines(self, longest: int = limits.FILE_BYTES) -> Iterator[str]:
        """Yield each line, ending in `\\n` whichever line ending the file has."""
        codec = _WINDOWS_CODECS.get(self.encoding, self.encoding)
        number = 0
        try:
            with self.path.open(encoding=codec, errors="surrogateescape") as file:
                read_line = partial(file.readline, longest + 1)
                for number, line in enumerate(iter(read_line, ""), start=1):
                    if _BAD_BYTE.search(line):
                        raise self._not_text(number, line)
                    if len(line) > longest:
                        raise UserError(f"{self.path}, line {number}: {limits.TOO_LONG}")
                    # Joining files with `cat` leaves a byte-order mark where each one began.
                    yield line.lstrip("\ufeff")
        except UnicodeError:
            raise self._not_text(number + 1, "") from None

    def notes(self) -> list[str]:
        """Return a note on a guessed encoding, with words by which the user can check the guess."""
        if not self.is_guessed:
            return []
        for number, line in enumerate(self.lines(), start=1):
            if not line.isascii():
                examples = [shown(piece) for piece in line.split() if not piece.isascii()]
                return [
                    f"The file isn't UTF-8, and is read as {self.encoding}. Line {number} then has "
                    f"{', '.join(examples[:3]) or shown(line)}. If that is garbled, pass --encoding."
                ]
        return []

    def _not_text(self, number: int, line: str) -> UserError:
        fault = "there is a NUL character" if "\0" in line else f"these bytes aren't {self.encoding} text"
        return UserError(
            f"{self.path}, line {number}: {fault}. Type the line again and save the file as UTF-8, "
            "or name its encoding with --encoding."
        )


def open_text(path: Path, encoding: str | None = None) -> TextFile:
    """Open a file in the given encoding, or else as UTF-8 if it is that, or else as chardet finds."""
    first_bytes(path)
    content = path.read_bytes()
    line_ends = content.count(b"\n") or content.count(b"\r")
    if line_ends > limits.ROWS + 1:
        raise UserError(f"{path} {limits.TOO_MANY_ROWS}")
    sound, damaged = _count_utf8(content)
    if encoding:
        # A workspace remembers --encoding, and the next export may well be in UTF-8.
        if sound and not damaged and not encoding.lower().startswith("utf"):
            raise UserError(f"{path} is UTF-8 text, not {encoding}. Leave out --encoding.")
        return TextFile(path, encoding)
    # chardet would take UTF-8 with one damaged byte for another encoding, and so garble all the rest.
    # Reading it as UTF-8 names the damaged line instead. UTF-16 and UTF-32 are full of NULs.
    if sound >= damaged and b"\0" not in content:
        return TextFile(path, "utf-8")

    import chardet

    guess = chardet.detect(
        content, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(content) + 1, prefer_superset=True
    )
    name = (guess["encoding"] or "utf-8").lower()
    return TextFile(path, name, is_guessed=not name.startswith("utf"))


def _count_utf8(content: bytes) -> tuple[int, int]:
    """Count the sound characters beyond ASCII, and the damaged ones, if the bytes are read as UTF-8."""
    sound_length = len(content.decode(errors="ignore"))
    sound = sound_length - len(content.decode("ascii", errors="ignore"))
    damaged = len(content.decode(errors="replace")) - sound_length
    return sound, damaged


def read_text(path: Path) -> str:
    return "".join(open_text(path).lines())
