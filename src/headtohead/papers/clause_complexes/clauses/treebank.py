"""Derive labels from a Universal Dependencies treebank.

A clause whose predicate has its subject in the same clause shares nothing. A predicate without a subject
shares that of the predicate that it hangs on. Every other clause is left unknown.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import conllu
from conllu.exceptions import ParseException

from headtohead.data.text import read_text
from headtohead.errors import UserError
from headtohead.papers.clause_complexes.clauses.passage import Clause, Passage, Source, Span
from headtohead.papers.clause_complexes.clauses.splitting import MARKS, split

SUBJECTS = ("nsubj", "csubj")
LINKS = ("conj", "parataxis", "advcl", "xcomp")
"""How one clause's predicate hangs on another's."""

_CURE = "A CoNLL-U word has ten fields with tabs between them, and a blank line ends each sentence."


@dataclass(eq=False)
class _Word:
    start: int
    end: int
    form: str
    tag: str
    relation: str
    parent: "_Word | None" = None
    children: list["_Word"] = field(default_factory=list)

    def child(self, *relations: str) -> "_Word | None":
        return next((child for child in self.children if child.relation in relations), None)

    def within(self, span: Span) -> bool:
        return span[0] <= self.start < span[1]


def read_treebank(path: Path) -> list[Passage]:
    """Read a CoNLL-U file, as a passage for each sentence."""
    passages = []
    content = read_text(path)
    line, counted = 1, 0
    for block in re.finditer(r"(?m)(?:^.*\S.*\n?)+", content):
        line += content.count("\n", counted, block.start())
        counted = block.start()
        try:
            text, words = _sentence(conllu.parse(block[0])[0])
        except ParseException as error:
            raise UserError(f"{path}, sentence at line {line}: {str(error).rstrip('.')}. {_CURE}") from None
        if words:
            spans = split(text)
            clauses = tuple(_clause(span, spans, words) for span in spans)
            passages.append(Passage(text, clauses, Source.TREEBANK))
    return passages


def _sentence(sentence: conllu.TokenList) -> tuple[str, list[_Word]]:
    """Return a sentence's text and its words, linked as a tree.

    The text is spelt from the words, since `# text` is optional and may differ from them.
    """
    tokens = [token for token in sentence if isinstance(token["id"], int)]
    text = ""
    words: dict[int, _Word] = {}
    for token in tokens:
        if token.get("head") is None or not token.get("deprel"):
            raise ParseException(f"word {token['id']} has no head or no relation")
        end = len(text) + len(token["form"])
        relation = token["deprel"].split(":")[0]
        words[token["id"]] = _Word(len(text), end, token["form"], token["upos"], relation)
        text += token["form"]
        remarks = token.get("misc") or {}
        if remarks.get("SpaceAfter") != "No":
            text += " "
    for token in tokens:
        if token["head"]:
            if token["head"] not in words:
                raise ParseException(f"word {token['id']} hangs on word {token['head']}, which isn't there")
            word, parent = words[token["id"]], words[token["head"]]
            if word is parent or word in _ancestors(parent):
                raise ParseException(f"word {token['id']} hangs on itself, or on a word below it")
            word.parent = parent
            parent.children.append(word)
    return text.rstrip(), list(words.values())


def _ancestors(word: _Word) -> Iterator[_Word]:
    while word.parent:
        word = word.parent
        yield word


def _clause(span: Span, spans: list[Span], words: list[_Word]) -> Clause:
    """Label the clause at `span`, which is one of the sentence's `spans`."""
    subjects = []
    for word in words:
        heads_the_clause = word.within(span) and not (word.parent and word.parent.within(span))
        if heads_the_clause and _is_predicate(word) and (subject := _subject(word)):
            subjects.append(subject)
    if not subjects:
        return Clause(*span, known=False)
    if any(subject.within(span) for subject in subjects):
        return Clause(*span)
    head = min(subjects, key=lambda subject: subject.start)
    # The naming is the subject with all that hangs on it in its own clause, less the closing marks.
    home = next(other for other in spans if head.within(other))
    phrase = [word for word in words if word.within(home) and (word is head or head in _ancestors(word))]
    while phrase[-1] is not head and phrase[-1].form in MARKS:
        phrase.pop()
    return Clause(*span, naming=((phrase[0].start, phrase[-1].end),), head=(head.start, head.end))


def _is_predicate(word: _Word) -> bool:
    return word.tag in ("VERB", "ADJ") or word.child("cop", *SUBJECTS) is not None


def _subject(predicate: _Word) -> _Word | None:
    """Return the predicate's own subject, or that of the predicate that it hangs on."""
    for word in (predicate, *_ancestors(predicate)):
        if subject := word.child(*SUBJECTS):
            return subject
        if word.relation not in LINKS:
            break
    return None
