"""Read the answers of a `qa` row, and find each in its context."""

from itertools import zip_longest
from typing import Any

from headtohead.data.squad import locate
from headtohead.intake.table import BadCell, Cell, shown, string


def read_answers(cell: Cell, starts: Cell, context: str) -> tuple[list[dict[str, Any]], int]:
    """The answers, and how many starts had to be moved. An answer not in its context has the start None."""
    given = cell if isinstance(cell, list) else [cell]
    places = starts if isinstance(starts, list) else [starts]
    answers: list[dict[str, Any]] = []
    moved = 0
    for answer, place in zip_longest(given, places[: len(given)], fillvalue=""):
        if isinstance(answer, dict) and "text" in answer:
            answer, place = answer["text"], answer.get("start", answer.get("answer_start", ""))
        text, start = string(answer, "an answer"), _start(place)
        if not text.strip():
            continue
        if start is None or start < 0 or not context.startswith(text, start):
            text = text if text in context else text.strip()
            found = locate(text, context, start)
            moved += start is not None and found is not None
            start = found
        answers.append({"text": text, "start": start})
    return answers, moved


def _start(cell: object) -> int | None:
    text = string(cell, "an answer's start").strip()
    try:
        return int(text.removesuffix(".0")) if text else None
    except ValueError:
        raise BadCell(f"the answer's start is {shown(text)}. Write a whole number, or nothing.") from None
