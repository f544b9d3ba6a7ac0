"""Turn a SQuAD file, such as CMRC2018's, into `qa` records."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from headtohead.data.groups import passage_group
from headtohead.errors import UserError

_LAYOUT = (
    'SQuAD files are {"data": [{"paragraphs": [{"context": "…", "qas": '
    '[{"id": "…", "question": "…", "answers": [{"text": "…", "answer_start": 0}]}]}]}]}.'
)


@dataclass
class Squad:
    records: list[dict[str, Any]] = field(default_factory=list)
    """`id`, `context`, `question`, `answers` (each a `text` and its `start`) and the passage's `group`."""
    repaired: int = 0
    """Answers whose offset missed their text, and now points at the nearest place that has it."""
    unrepaired: int = 0
    """Answers that are nowhere in their passage. They can still be scored, and their `start` is None."""


def locate(text: str, context: str, start: int | None) -> dict[str, Any] | None:
    """Return an answer with its true start, the one nearest to `start`, or None if the context lacks it.

    The answer is trimmed if it is only found so.
    """
    if start is not None and start >= 0 and context.startswith(text, start):
        return {"text": text, "start": start}
    for spelling in (text, text.strip()):
        starts = [found.start() for found in re.finditer(f"(?={re.escape(spelling)})", context)]
        if starts:
            return {"text": spelling, "start": min(starts, key=lambda other: abs(other - (start or 0)))}
    return None


def read_squad(content: object, path: Path) -> Squad:
    """Return the questions in parsed SQuAD JSON. In a hidden test set, their `answers` are empty."""
    squad = Squad()
    places: dict[str, str] = {}
    for place, context, entry in _questions(content, path):
        id_ = _text(entry, "id", f"{path}, {place}")
        if not id_.strip():
            raise UserError(f'{path}, {place}: "id" is blank. Fill it in.')
        if id_ in places:
            raise UserError(f"{path}, {place}: the id {id_!r} is also at {places[id_]}. Give each its own.")
        places[id_] = place
        where = f"{path}, question {id_!r}"
        question = _text(entry, "question", where)
        given = _list(entry, "answers", where) if "answers" in entry else []
        answers = [_answer(answer, context, where, squad) for answer in given]
        record = {"id": id_, "context": context, "question": question, "answers": answers}
        squad.records.append({**record, "group": passage_group(context)})
    if not squad.records:
        raise UserError(f"{path} holds no questions. {_LAYOUT}")
    return squad


def _questions(content: object, path: Path) -> Iterator[tuple[str, str, Any]]:
    """Yield each question's place in the file, its passage and its entry."""
    for article_number, article in enumerate(_list(content, "data", str(path)), start=1):
        paragraphs = _list(article, "paragraphs", f"{path}, article {article_number}")
        for paragraph_number, paragraph in enumerate(paragraphs, start=1):
            place = f"article {article_number}, paragraph {paragraph_number}"
            context = _text(paragraph, "context", f"{path}, {place}")
            for number, entry in enumerate(_list(paragraph, "qas", f"{path}, {place}"), start=1):
                yield f"{place}, question {number}", context, entry


def _answer(entry: Any, context: str, where: str, squad: Squad) -> dict[str, Any]:
    """Return an answer with its true start, and count it in `squad` if its offset was wrong."""
    text = _text(entry, "text", where)
    if not text.strip():
        raise UserError(f"{where}: an answer is blank. Fill it in, or remove it.")
    start = entry.get("answer_start")
    if start is not None and type(start) is not int:
        raise UserError(f'{where}: "answer_start" is {start!r}. Write a whole number, without quotes.')
    answer = locate(text, context, start)
    if answer is None:
        squad.unrepaired += 1
        return {"text": text, "start": None}
    if answer != {"text": text, "start": start}:
        squad.repaired += 1
    return answer


def _field(parent: object, key: str, where: str) -> object:
    if not isinstance(parent, dict) or key not in parent:
        raise UserError(f'{where}: an object with "{key}" is needed here. {_LAYOUT}')
    return parent[key]


def _list(parent: object, key: str, where: str) -> list[Any]:
    value = _field(parent, key, where)
    if not isinstance(value, list):
        raise UserError(f'{where}: "{key}" must be a list. {_LAYOUT}')
    return value


def _text(parent: object, key: str, where: str) -> str:
    value = _field(parent, key, where)
    if not isinstance(value, str) and type(value) is not int:
        raise UserError(f'{where}: "{key}" must be a string. Write it as text in quotes.')
    return str(value)
