"""Work out a text file's encoding, and stream its lines."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path

from headtohead.errors import UserError
from headtohead.intake import charsets, limits
from headtohead.intake.table import shown

_CHUNK = 2**20
_SAMPLE_BYTES = 2**14
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    "\ufeff".encode("gb18030"): "gb18030",
}


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    notes: tuple[str, ...] = ()

    def lines(self, longest: int = limits.FILE_BYTES) -> Iterator[str]:
        """Each line, ending in `\\n` whatever the file has."""
        try:
            with self.path.open(encoding=charsets.codec(self.encoding)) as file:
                for number, line in enumerate(iter(partial(file.readline, longest + 1), ""), start=1):
                    if "\0" in line:
                        raise UserError(
                            f"{self.path}, line {number}: there is a NUL character, which no text has. "
                            "Remove it, or name the file's encoding with --encoding."
                        )
                    if len(line) > longest:
                        raise UserError(f"{self.path}, line {number}: {limits.TOO_LONG}")
                    # Joining files with `cat` leaves a byte-order mark where each one began.
                    yield line.lstrip("\ufeff")
        except UnicodeError:
            raise UserError(
                f"{self.path}, line {self._first_bad_line()}: these bytes aren't {self.encoding} text. Type "
                "the line again and save the file as UTF-8, or name its encoding with --encoding."
            ) from None

    def start(self, characters: int) -> str:
        with self.path.open("rb") as file:
            start = file.read(characters * 4).decode(charsets.codec(self.encoding), errors="replace")
        return start.lstrip("\ufeff").lstrip()[:characters]

    def _first_bad_line(self) -> int:
        opened = partial(self.path.open, encoding=charsets.codec(self.encoding))
        try:
            with opened(errors="replace") as marked, opened(errors="ignore") as dropped:
                pairs = enumerate(zip_longest(marked, dropped), start=1)
                return next((number for number, (one, other) in pairs if one != other), 1)
        except UnicodeError:
            return 1


def open_text(path: Path, given: str | None) -> TextFile:
    with path.open("rb") as file:
        start = file.read(_SAMPLE_BYTES)
    marked = next((name for mark, name in _MARKS.items() if start.startswith(mark)), None)
    if given is not None:
        _check_given(path, given, marked)
        return TextFile(path, given)
    if found := marked or _wide(start):
        return TextFile(path, found)
    if b"\0" in start and start.count(b"\0") > start.count(b"\n"):
        raise UserError(f"{path} isn't a text file. Save it as CSV, xlsx, JSON Lines or Parquet.")
    sample = _beyond_ascii(path)
    # If a part is no UTF-8 after all, reading it will name the line.
    if _mostly_utf8(sample):
        return TextFile(path, "utf-8")
    names = charsets.plausible(sample)
    if len(names) != 1:
        raise _unknown(path, sample, names)
    example = _example(sample, names[0])
    note = f"It isn't UTF-8, and reads as {names[0]}: {example}. If that is garbled, pass --encoding."
    return TextFile(path, names[0], (note,))


def _check_given(path: Path, given: str, marked: str | None) -> None:
    """Catches an encoding that was right until the file was saved again."""
    found = marked
    if not found and (sample := _beyond_ascii(path)) and b"\0" not in sample:
        text = sample.decode(errors="replace")
        # A few characters of another encoding can be valid UTF-8 by chance.
        found = "utf-8" if "\ufffd" not in text[:-1] and len(sample) - len(text) >= 8 else None
    if found and not codecs.lookup(charsets.codec(given)).name.startswith(found):
        raise UserError(f"{path} is {found} text, not {given}. Leave out --encoding, or pass {found}.")


def _wide(start: bytes) -> str | None:
    """UTF-16 or UTF-32 with no byte-order mark, known by how its line ends and delimiters are written."""
    if b"\0" not in start:
        return None
    signs = {
        name: len(re.findall(r'[\n\r\t,;" ]', text))
        for name in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
        if not re.search("[\0\ufffd]", (text := start.decode(name, errors="replace"))[:-1])
    }
    best = max(signs, key=signs.__getitem__, default=None)
    # In an 8-bit file with a stray NUL, most line ends have no NUL beside them.
    return best if best and signs[best] * 2 > start.count(b"\n") and signs[best] > 1 else None


def _beyond_ascii(path: Path) -> bytes:
    """The first lines that aren't plain ASCII, wherever in the file they are."""
    sample = bytearray()
    with path.open("rb") as file:
        while len(sample) < _SAMPLE_BYTES and (chunk := file.read(_CHUNK) + file.readline(_CHUNK)):
            if not chunk.isascii():
                for line in chunk.splitlines():
                    if len(sample) < _SAMPLE_BYTES and (match := re.search(rb"[\x80-\xff]", line)):
                        sample += line[max(match.start() - 20, 0) :][: _SAMPLE_BYTES * 4] + b"\n"
    return bytes(sample[:-1])


def _mostly_utf8(sample: bytes) -> bool:
    text = sample.decode(errors="surrogateescape")
    bad = len(re.findall("[\udc80-\udcff]", text))
    return len(re.findall(r"[^\x00-\x7f]", text)) - bad >= bad


def _example(sample: bytes, name: str) -> str:
    return shown(sample.partition(b"\n")[0].decode(charsets.codec(name), errors="replace"))


def _unknown(path: Path, sample: bytes, names: list[str]) -> UserError:
    if not names and (guess := charsets.suggestion(sample)):
        names = [guess]
    readings = "".join(f" With --encoding {name} it has {_example(sample, name)}." for name in names)
    line = TextFile(path, "utf-8")._first_bad_line()
    return UserError(
        f"{path}, line {line}: this isn't UTF-8, and its encoding is unclear.{readings} "
        "Name the right one with --encoding, or save the file as UTF-8."
    )
