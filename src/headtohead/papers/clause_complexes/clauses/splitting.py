"""Cut a text into punctuation clauses."""

import re
from itertools import pairwise

from headtohead.papers.clause_complexes.clauses.passage import Clause, Passage, Source, Span

BRACKETS = {"（(": "）)", "[［": "]］", "{｛": "}｝", "《": "》", "〈": "〉", "【": "】", "〔": "〕"}
"""Openers, and their closers. People mix the two widths in one pair."""

_CLOSERS = {opener: closers for openers, closers in BRACKETS.items() for opener in openers}
_BRACKET = re.compile(f"[\n{re.escape(''.join([*BRACKETS, *BRACKETS.values()]))}]")
MARKS = "，,；;。.．｡！!？?﹐﹔"
# A straight quote may as well open the next clause, so only a space or the end shows that it closes.
_END = re.compile(rf"""[{MARKS}](?:\s*[{MARKS}”’」』]|["'](?=\s|$))*\s*|\n\s*""")
_UNCUT = re.compile(
    r"""
      (?<!\d)(?<!\d[.．])\d{1,3}(?:[,，]\d{3})+(?!\d)(?:[.．]\d+)?  # 1,100
    | (?<=\d)[.．](?=\d)                                          # 3.5
    | (?<![A-Za-z])(?:[A-Za-z]{1,2}\.){2,}                        # U.S., Ph.D.
    | (?<![A-Za-z])(?:[A-Z]|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Inc|Corp|Bros|Ltd|No|Vol|vs|etc)\.(?!\s*$)
    | (?<![A-Za-z])Co\.(?:,(?=\s*Ltd))?
    | (?<=[A-Za-z\d])\.(?=[A-Za-z\d])                             # example.org
    """,
    re.VERBOSE,
)
_DOT_IN_NAME = re.compile(r"(?<=\w)．(?=\w)")


def bracketed(text: str) -> list[Span]:
    """Find each pair of brackets, with what it holds. One that isn't closed on its line holds nothing."""
    spans: list[Span] = []
    opened: list[int] = []
    for found in _BRACKET.finditer(text):
        if found[0] == "\n":
            opened.clear()
        elif found[0] in _CLOSERS:
            opened.append(found.start())
        else:
            for depth in reversed(range(len(opened))):
                if found[0] in _CLOSERS[text[opened[depth]]]:
                    spans.append((opened[depth], found.end()))
                    del opened[depth:]
                    break
    return spans


def split(text: str) -> list[Span]:
    """Return the clauses, which join back to the text. Each keeps its mark, closing quotes and spaces."""
    uncut = [*bracketed(text), *(found.span() for found in _UNCUT.finditer(text))]
    if "。" in text:
        # With 。 as the full stop, ． parts a foreign name.
        uncut += [found.span() for found in _DOT_IN_NAME.finditer(text)]
    masked = list(text)  # With letters in place of whatever must not be cut.
    for start, end in uncut:
        masked[start:end] = "x" * (end - start)
    # Marks before the first word belong to the first clause.
    first_word = re.search(r"\w", text)
    search_from = first_word.start() if first_word else len(text)
    ends = [found.end() for found in _END.finditer("".join(masked), search_from)]
    return list(pairwise(sorted({0, *ends, len(text)})))


def unlabelled(text: str) -> Passage:
    """Return the text as a passage whose clauses have no labels yet."""
    return Passage(text, tuple(Clause(*span, known=False) for span in split(text)), Source.CORPUS)
