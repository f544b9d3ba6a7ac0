"""Find, among the columns of a table or the keys of a record, those that a model learnt from."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from headtohead.inference.card import Card

OPTIONS = {"text": "text", "context": "text", "question": "question"}
"""For each field that a model reads, the option that named its columns in training."""


def learnt_columns(card: "Card") -> dict[str, list[str]]:
    """Return, for each field that the model reads, the columns whose cells training joined into it.

    Where the model knows no column, the field's own name stands in.
    """
    from headtohead.scoring.tasks import get_task

    learnt = {}
    for field in get_task(card.task).fields:
        # Names are trimmed, so a comma before a space belongs to a name such as "Comments, if any".
        names = re.split(",(?! )", card.columns.get(OPTIONS[field], field))
        if any(name.isdecimal() for name in names):
            # The file's columns went by their numbers, which mean nothing in another table.
            numbered = [f"{field}_{number}" for number in range(1, len(names) + 1)]
            names = numbered if len(names) > 1 else [field]
        learnt[field] = names
    return learnt


def find_columns(field: str, learnt: Sequence[str], present: Sequence[object]) -> list[int] | None:
    """Return the places in `present` of the columns that make up a field, or None if they aren't all there.

    A column that has the field's own name, such as `text`, can stand in for one column but not for several.
    """
    return _find_columns(field, tuple(learnt), tuple(map(str, present)))


@lru_cache
def _find_columns(field: str, learnt: tuple[str, ...], present: tuple[str, ...]) -> list[int] | None:
    """Do the search, whose result is cached because it is the same for every record with the same keys."""
    from headtohead.data.intake.names import fold

    def places_of(name: str) -> list[int]:
        exact = [place for place, other in enumerate(present) if other == name]
        return exact or [place for place, other in enumerate(present) if fold(other) == fold(name)]

    if places := places_of(",".join(learnt)):  # What looks like several names may be one with a comma.
        found = [places]
    elif len(learnt) == 1:
        found = [places_of(field)]
    else:
        found = [places_of(name) for name in learnt]
    if all(len(places) == 1 for places in found):
        return [places[0] for places in found]
    return None


def quoted(learnt: Mapping[str, Sequence[str]]) -> str:
    """List all the columns for a message, as in `'title' and 'text'`."""
    return " and ".join(repr(name) for names in learnt.values() for name in names)
