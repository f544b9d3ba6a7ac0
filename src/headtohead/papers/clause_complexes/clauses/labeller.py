"""The automatic labeller, which makes silver labels for raw text.

It follows the topic: the last subject that a reader would still have in mind. A clause with a predicate and
no subject shares it. It finds no confluence.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from headtohead.papers.clause_complexes.clauses.passage import Clause, Passage, Source, Span, joined
from headtohead.papers.clause_complexes.clauses.shapes import Shape, shape_of
from headtohead.papers.clause_complexes.clauses.splitting import MARKS, split
from headtohead.papers.clause_complexes.clauses.words import CHINESE, words_of

Naming = tuple[Span, ...]

LOOK_AHEAD = 3
"""A postposed naming stands at most this many clauses later."""

# Patterns over the letters of `lexicon`.
_PRELUDE = re.compile(r"[CS]*(?:P|[^P].*H$)")
"""A clause of purpose, manner or time, which prepares for another."""
_VERB_FIRST = re.compile(r"[^NRYM]*[VKUI]|[CS]*PP|[CS]*P[^V]*L.*V")
_MODIFIED_NOUN = re.compile(r"[^Z]*E[NWMARJ]*[NV]")
_NEXT_EVENT = re.compile(r"D?V[^T]*")
_SPEECH = re.compile(r"[：:]\s*[“「]")
_SENTENCE_END = re.compile(r"[。.．｡！!？?\n][\W_]*$")


@dataclass(frozen=True)
class _Seen:
    """A clause, with what can be told from its own words."""

    span: Span
    bare: Span
    """The span without its closing mark."""
    shape: Shape
    ends_sentence: bool

    @property
    def own_subject(self) -> Span | None:
        return self.shape.subject if self.shape.predicate else None


def label(text: str, spans: Sequence[Span] | None = None) -> Passage:
    """Label a text. `spans` are its clauses, if a corpus has cut them already."""
    if spans is None:
        spans = split(text)
    seen = [_see(text, span) for span in spans]
    clauses: list[Clause] = []
    topic: Span | None = None
    speaker: Span | None = None
    for clause in seen:
        naming, topic = _read(seen, clauses, topic)
        start, end = clause.span
        own = text[start:end]
        clauses.append(Clause(start, end, naming if CHINESE.search(own) else ()))
        if _SPEECH.search(own):
            speaker = topic
        topic = clause.shape.presented or topic
        # After a quotation, the topic goes back to its speaker.
        if speaker and own.rstrip().endswith(("”", "」")):
            topic, speaker = speaker, None
        if "\n" in own:
            topic = speaker = None
    return Passage(text, tuple(clauses), Source.SILVER)


def _read(seen: Sequence[_Seen], done: Sequence[Clause], topic: Span | None) -> tuple[Naming, Span | None]:
    """Return the naming of the first clause that isn't `done`, and the topic after that clause."""
    index = len(done)
    clause, shape = seen[index], seen[index].shape
    # The clause before it in the same sentence.
    previous = seen[index - 1] if index and not seen[index - 1].ends_sentence else None

    # A clause with its own subject lacks nothing, and that subject becomes the topic.
    if clause.own_subject:
        # But a figure or a cause is an aside: what follows goes back to the topic.
        is_aside = shape.measures or (previous is not None and "S" in shape.opening)
        if topic and is_aside:
            return (), topic
        return (), shape.subject
    # A bare noun phrase brings in a topic, if there is none or it opens a sentence.
    if shape.subject and (not topic or not previous):
        return (), shape.subject
    # An opening alone, such as a date, says nothing of anything.
    if not (shape.nominal or shape.predicate or "V" in shape.opening):
        return (), topic or shape.guess
    # An effect, or a 是 with no topic, is said of the whole clause before it.
    is_about_previous = shape.is_effect or (not topic and shape.verb == "是")
    if previous and previous.shape.predicate and is_about_previous:
        return joined((*done[-1].naming, previous.bare)), topic
    # While there is no topic, a doubtful subject is better than none.
    is_modified_noun = shape.verb != "是" and _MODIFIED_NOUN.fullmatch(shape.letters)
    if not topic and (shape.guess or is_modified_noun):
        return (), shape.guess or clause.bare
    # With no topic, or as a sentence's prelude, the clause may wait for a subject that comes later.
    is_prelude = not previous and _PRELUDE.match(shape.letters)
    if (not topic or is_prelude) and (later := _later(seen, index)):
        naming = (later,) if _VERB_FIRST.match(shape.letters) else ()
        return naming, topic
    if not topic:
        return (), None
    return _with_time(topic, shape, previous, done[-1]), topic


def _see(text: str, span: Span) -> _Seen:
    own = text[span[0] : span[1]]
    bare = (span[0], span[0] + len(own.rstrip().rstrip(MARKS)))
    return _Seen(span, bare, shape_of(words_of(text, span)), bool(_SENTENCE_END.search(own)))


def _later(seen: Sequence[_Seen], index: int) -> Span | None:
    """Return the next subject in the same sentence, if there is one."""
    for offset, clause in enumerate(seen[index : index + LOOK_AHEAD + 1]):
        if offset and clause.own_subject:
            return clause.own_subject
        if clause.ends_sentence or clause.shape.is_effect:
            break
    return None


def _with_time(topic: Span, shape: Shape, previous: _Seen | None, labelled: Clause) -> Naming:
    """Return the naming of a clause that shares the topic. `labelled` is the clause before it.

    An event with no time of its own also shares the time of the event before it.
    """
    if previous and previous.shape.time and _NEXT_EVENT.fullmatch(shape.letters) and shape.verb[:1] != "现":
        if previous.own_subject == topic:
            return joined((previous.shape.time, topic))
        if labelled.naming == (topic,):
            return joined((topic, previous.shape.time))
    return (topic,)
