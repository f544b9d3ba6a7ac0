"""The paper's question tags and error classes. Its authors assigned theirs; these follow rules."""

import re
from collections.abc import Iterable

from headtohead.data.records import Record
from headtohead.papers.clause_complexes.clauses.passage import Passage, Span
from headtohead.papers.clause_complexes.clauses.words import words_of
from headtohead.scoring.qa import normalise

ONE_CLAUSE, ONE_COMPLEX, ELSEWHERE = range(3)
CONTENT = "NVWXAITM"
"""Classes of `clauses.lexicon`: nouns, verbs, adjectives, set phrases, times and numbers."""
CLUE_SHARE = 0.75

ERRORS = ("boundary", "short", "long", "elsewhere")
BOUNDARY_SLACK = 2
"""Characters by which an acceptable answer may differ, such as a unit or a preposition."""


def tag(question: Record, passage: Passage) -> int:
    """Return the tag that says where the question's clue stands in relation to its answer.

    The clue is most, by characters, of those content words of the question that the passage has.

    CMRC2018's offsets point at an answer's first occurrence, so the one nearest to the clue counts.
    """
    answer = next((one for one in question["answers"] if one.get("start") is not None), None)
    asked = question["question"]
    content = {
        asked[word.start : word.end] for word in words_of(asked, (0, len(asked))) if word.letter in CONTENT
    }
    clue = {word for word in content if word in passage.text}
    if answer is None or not clue:
        return ELSEWHERE
    places = re.finditer(re.escape(answer["text"]), passage.text)
    return min((_tag_at(*place.span(), clue, passage) for place in places), default=ELSEWHERE)


def _tag_at(start: int, end: int, clue: set[str], passage: Passage) -> int:
    touched = [at for at, clause in enumerate(passage.clauses) if clause.start < end and start < clause.end]

    def holds_clue(spans: Iterable[Span]) -> bool:
        text = passage.words(spans)
        return sum(len(word) for word in clue if word in text) >= CLUE_SHARE * sum(map(len, clue))

    if len(touched) == 1 and holds_clue([passage.spans[touched[0]]]):
        return ONE_CLAUSE
    numbers = passage.complexes()
    whole = [
        span for span, number in zip(passage.spans, numbers, strict=True) if number == numbers[touched[0]]
    ]
    return ONE_COMPLEX if numbers[touched[0]] == numbers[touched[-1]] and holds_clue(whole) else ELSEWHERE


def error_class(question: Record, prediction: Record) -> str | None:
    """Return which of `ERRORS` a prediction makes against the kindest gold answer, or None if it matches."""
    if normalise(prediction["answer"]) in (normalise(answer["text"]) for answer in question["answers"]):
        return None
    return min((_against(answer, prediction) for answer in question["answers"]), key=ERRORS.index)


def _against(answer: Record, prediction: Record) -> str:
    wanted, given, start = answer["text"], prediction["answer"], answer.get("start")
    common = min(len(wanted), len(given)) if wanted in given or given in wanted else 0
    if start is not None:
        common = max(common, min(start + len(wanted), prediction["end"]) - max(start, prediction["start"]))
    missed, extra = len(wanted) - common, len(given) - common
    if not common:
        return "elsewhere"
    if missed + extra <= min(BOUNDARY_SLACK, common):
        return "boundary"
    return "short" if missed > extra else "long"
