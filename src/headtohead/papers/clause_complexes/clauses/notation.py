"""Read and write newline-indent notation, which docs/clauses.md describes.

A clause has a line, indented to the right edge of the naming that it shares. A bar in the indent marks the
left edge of a new branch. Braces quote what no indent can reach: `{+1 林岚}` stands in the next line.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, groupby

from headtohead.errors import UserError, suggest
from headtohead.papers.clause_complexes.clauses.layout import BadLine, Line, shared, width
from headtohead.papers.clause_complexes.clauses.passage import Clause, Passage, Source, Span, joined

UNKNOWN = "{?}"

_CHARACTER = re.compile(r"\\.|.")
"""One character of the text as it is written, with its backslash if it has one."""
_PLAIN = r"(?:\\.|[^\\{}→])"
_QUOTE = r"\{([+-]\d{1,9})(?:#(\d{1,9}))? (" + _PLAIN + r"+)\}"
"""As in {-2#3 他}: how many clauses away the words stand, which occurrence is meant, and the words."""
_LINE = re.compile(
    r"(?P<indent>[ \u3000]*+(?:[|｜][ \u3000]*+)?+)"
    rf"(?P<before>\{{\?\}}|(?:{_QUOTE})*)(?P<clause>{_PLAIN}+?)(?P<after>(?P<quoted>{_QUOTE})*)"
    r"(?(quoted)\s*)(?:\s*→.*)?"
)
"""An indent, then quotes or {?}, the clause, more quotes, and perhaps an arrow with a remark."""
_SOURCE = re.compile(r"#\s*source:\s*(.*?)\s*")
_ESCAPES = {"\n": r"\n", "\r": r"\r", **{sign: f"\\{sign}" for sign in "\\{}→"}}
_UNESCAPES = {written: character for character, written in _ESCAPES.items()}


def write_notation(passages: Iterable[Passage], *, completed: bool = False) -> Iterator[str]:
    """Yield the lines of a file. `completed` adds each NT clause after an arrow, which a reader skips."""
    source = None
    for passage in passages:
        if not passage.clauses:
            continue
        if source is not None:
            yield ""
        if passage.source != source:
            source = passage.source
            yield f"# source: {source}"
        lines = list(_lines(passage))
        yield from _with_nt_clauses(passage, lines) if completed else lines


def _with_nt_clauses(passage: Passage, lines: list[str]) -> list[str]:
    """Return the lines, with an arrow and the NT clause after each that lacks something. The arrows align."""
    lacking = [index for index, clause in enumerate(passage.clauses) if clause.naming or clause.ending]
    column = max((width(lines[index]) for index in lacking), default=0)
    completed = list(lines)
    for index in lacking:
        padding = " " * (column - width(lines[index]))
        nt_clause = " ".join(passage.complete(index).split())
        completed[index] += f"{padding}  → {nt_clause}"
    return completed


def _written(text: str) -> list[str]:
    """Return each character as it is written, with a backslash before any that would be read as a sign."""
    characters = [_ESCAPES.get(character, character) for character in text]
    if re.fullmatch(r"[\s|｜#\ufeff]", characters[0]):
        characters[0] = f"\\{characters[0]}"
    return characters


def _lines(passage: Passage) -> Iterator[str]:
    starts = [clause.start for clause in passage.clauses]
    above: list[Line] = []
    for index, clause in enumerate(passage.clauses):
        indent = _indent(above, clause.naming, starts)
        if not clause.known:
            before = UNKNOWN
        elif indent:
            before = ""
        else:
            before = "".join(_quotes(passage, index, clause.naming, starts))
        characters = _written(passage.text[clause.start : clause.end])
        above.append(Line.of(clause.start, clause.naming, len(indent), before, characters))
        yield "".join((indent, before, *characters, *_quotes(passage, index, clause.ending, starts)))


def _indent(above: Sequence[Line], naming: tuple[Span, ...], starts: Sequence[int]) -> str:
    """Return the indent that stands for a naming, or "" if none does. `starts` are those of the clauses."""
    if not naming:
        return ""
    start, end = naming[-1]
    own_start = starts[len(above)]
    if end > own_start:  # An indent can only point at a line above.
        return ""
    owner = above[_clause_at(starts, end - 1)]
    left = owner.edges[max(start - owner.start, 0)]
    right = owner.edges[end - owner.start]
    plain = " " * right
    with_bar = (" " * left + "|").ljust(right)
    for bar, indent in ((None, plain), (left, with_bar)):
        with suppress(BadLine):
            if shared(above, right, bar) == naming:
                return indent
    return ""


def _clause_at(starts: Sequence[int], place: int) -> int:
    """Return the index of the clause that holds a character."""
    return bisect_right(starts, place) - 1


def _quotes(passage: Passage, index: int, spans: Iterable[Span], starts: Sequence[int]) -> Iterator[str]:
    """Yield the quotes by which the clause at `index` names the spans, one for each clause they touch."""
    for start, end in spans:
        for number in range(_clause_at(starts, start), _clause_at(starts, end - 1) + 1):
            other = passage.clauses[number]
            first = max(start, other.start)
            words = passage.text[first : min(end, other.end)]
            nth = _places(words, passage.text[other.start : other.end]).index(first - other.start) + 1
            occurrence = f"#{nth}" if nth > 1 else ""
            written = "".join(_written(words))
            yield "{" + f"{number - index:+}{occurrence} {written}" + "}"


def _places(words: str, clause: str) -> list[int]:
    """Return where each occurrence of the words starts in the clause. They may overlap."""
    return [place for place in range(len(clause)) if clause.startswith(words, place)]


def read_notation(text: str, name: object) -> list[Passage]:
    """Read the passages of a file, which have blank lines between them. `name` names the file in an error."""
    passages = []
    source = Source.CORPUS
    numbered_lines = enumerate(text.split("\n"), start=1)
    for _, block in groupby(numbered_lines, key=lambda numbered: not numbered[1].strip()):
        lines = {}
        for number, line in block:
            where = f"{name}, line {number}"
            if stated := _SOURCE.fullmatch(line):
                if stated[1] not in list(Source):
                    cure = suggest(stated[1], Source)
                    raise UserError(f"{where}: there is no source {stated[1]!r}. {cure}")
                source = Source(stated[1])
            elif line.strip() and not line.startswith("#"):
                lines[where] = _parts(line, where)
        if lines:
            passages.append(_passage(lines, source))
    return passages


def _parts(line: str, where: str) -> re.Match[str]:
    parts = _LINE.fullmatch(line)
    if parts is None:
        raise UserError(
            f"{where}: this isn't a clause with quotes, such as {{+1 林岚}}, before or after it. "
            "Where {, }, → or \\ is part of the text, put \\ before it."
        )
    if parts["clause"].startswith("\t"):
        raise UserError(f"{where}: a tab has no fixed width. Indent with spaces.")
    return parts


def _plain(written: str) -> str:
    """Return the text that a written one stands for, without its backslashes."""
    return "".join(_UNESCAPES.get(character, character[-1]) for character in _CHARACTER.findall(written))


def _passage(lines: dict[str, re.Match[str]], source: Source) -> Passage:
    """Make a passage of its lines, each of which is keyed by its place for an error."""
    texts = [_plain(parts["clause"]) for parts in lines.values()]
    starts = list(accumulate(map(len, texts), initial=0))

    def quoted(quotes: str, index: int) -> Iterator[Span]:
        for away, nth, written in re.findall(_QUOTE, quotes):
            number, words = index + int(away), _plain(written)
            if number == index or not 0 <= number < len(texts):
                raise BadLine(f"{away} leads to no other clause of this passage. Count the lines again.")
            places = _places(words, texts[number])
            occurrence = int(nth) if nth else 1
            if not 1 <= occurrence <= len(places):
                raise BadLine(f"{words!r} is {len(places)} times in {texts[number]!r}. Correct the quote.")
            start = starts[number] + places[occurrence - 1]
            yield start, start + len(words)

    above: list[Line] = []
    clauses = []
    for index, (where, parts) in enumerate(lines.items()):
        left_of_bar, *right_of_bar = re.split("[|｜]", parts["indent"])
        bar = width(left_of_bar) if right_of_bar else None
        indent, before = width(parts["indent"]), parts["before"]
        try:
            naming = joined((*shared(above, indent, bar), *quoted(before, index)))
            ending = joined(quoted(parts["after"], index))
            if before == UNKNOWN and (naming or ending):
                raise BadLine(f"{UNKNOWN} says that the sharing is unknown. Remove it, or what is shared.")
        except BadLine as error:
            raise UserError(f"{where}: {error}") from None
        above.append(Line.of(starts[index], naming, indent, before, _CHARACTER.findall(parts["clause"])))
        clauses.append(Clause(starts[index], starts[index + 1], naming, ending, known=before != UNKNOWN))
    return Passage("".join(texts), tuple(clauses), source)
