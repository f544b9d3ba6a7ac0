"""Check what a caller gives to `predict`, and take it a window at a time."""

from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any

from headtohead.errors import UserError
from headtohead.inference.columns import find_columns, quoted

Record = dict[str, Any]

WINDOW_CHARACTERS = 64_000_000
"""Bounds the memory where texts are long. IMDB's 25,000 test reviews have half as many."""


def records_of(items: Iterable[object], learnt: Mapping[str, list[str]]) -> Iterator[Record]:
    """Yield each item as a record of an id and the model's fields. `learnt` has each field's columns."""
    columns = [name for names in learnt.values() for name in names]
    for number, item in enumerate(items, start=1):
        if isinstance(item, str) and len(columns) == 1:
            item = dict.fromkeys(learnt, item)
        if not isinstance(item, Mapping):
            forms = "a string, or a dict" if len(columns) == 1 else "a dict"
            raise UserError(
                f"Item {number} is of type {type(item).__name__}. Give {forms} with {quoted(learnt)}."
            )
        record, keys = {"id": _id(item.get("id"), number)}, list(item)
        for field, names in learnt.items():
            places = find_columns(field, names, keys)
            if places is None:
                raise UserError(f"The model reads {quoted(learnt)}, but item {number} has the keys {keys}.")
            texts = [_text(item[keys[place]], f'Item {number}: "{keys[place]}"') for place in places]
            record[field] = "\n".join(texts)
        yield record


def _id(given: object, number: int) -> str:
    if given is None:
        return str(number)
    if isinstance(given, bool) or not isinstance(given, str | Integral):
        raise UserError(f'Item {number}: "id" is {given!r}. Give a string or a whole number.')
    return str(given)


def _text(given: object, where: str) -> str:
    if not isinstance(given, str):
        raise UserError(f"{where} is of type {type(given).__name__}. Give a string, which may be empty.")
    try:
        given.encode()
    except UnicodeEncodeError as error:
        raise UserError(
            f"{where} has half a character, {given[error.start]!r}. Read it again in its right encoding."
        ) from None
    return str(given)


def windows(records: Iterable[Record], size: int) -> Iterator[list[Record]]:
    """Yield the records in lists of `size`, or in shorter ones where their texts are very long."""
    window: list[Record] = []
    characters = 0
    for record in records:
        window.append(record)
        characters += sum(map(len, record.values()))
        if len(window) == size or characters >= WINDOW_CHARACTERS:
            yield window
            window, characters = [], 0
    if window:
        yield window
