"""Read a user's raw text, or their labelled passages in whichever format they are."""

import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from headtohead.data.text import read_text
from headtohead.errors import UserError
from headtohead.papers.clause_complexes.clauses.notation import read_notation
from headtohead.papers.clause_complexes.clauses.passage import Passage
from headtohead.papers.clause_complexes.clauses.records import read_passages
from headtohead.papers.clause_complexes.clauses.splitting import split
from headtohead.papers.clause_complexes.clauses.treebank import read_treebank


def name_of(path: Path) -> str:
    return "standard input" if path == Path("-") else str(path)


@contextmanager
def _as_file(path: Path) -> Iterator[Path]:
    """Yield the path of a real file. For `-`, standard input is saved, to be decoded as any file is."""
    if path != Path("-"):
        yield path
        return
    with TemporaryDirectory() as folder:
        saved = Path(folder, "input")
        with saved.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        try:
            yield saved
        except UserError as error:
            raise UserError(str(error).replace(str(saved), name_of(path))) from None


def read_lines(path: Path) -> list[str]:
    """Return every line, blank ones too, so that results line up with the file."""
    with _as_file(path) as file:
        text = read_text(file)
    if not text.strip():
        raise UserError(f"{name_of(path)} is empty. Give Chinese text, a passage a line.")
    return text.removesuffix("\n").split("\n")


def read_labelled(path: Path) -> list[Passage]:
    """Read CoNLL-U, JSON Lines with spans, or newline-indent notation. The content shows which it is."""
    with _as_file(path) as file:
        text = read_text(file)
        if re.match(r'\s*(\[\s*)?\{\s*"', text):
            return read_passages(file)
        if path.suffix.lower() == ".conllu" or re.search(r"(?m)^1\t.*\t", text):
            return read_treebank(file)
        passages = read_notation(text, file)
        if _is_raw(passages):
            raise UserError(
                f"{name_of(path)} looks like raw text: no line is indented, and most hold several clauses. "
                "`headtohead clauses FILE` writes labels that you can correct."
            )
        return passages


def _is_raw(passages: list[Passage]) -> bool:
    """Say whether this is unlabelled text: nothing is shared, and most lines hold several clauses."""
    if any(clause.naming or clause.ending for passage in passages for clause in passage.clauses):
        return False
    lines = [passage.text[start:end] for passage in passages for start, end in passage.spans]
    with_several = [line for line in lines if len(split(line)) > 1]
    return len(with_several) > len(lines) / 2
