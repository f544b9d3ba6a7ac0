"""Every rule that divides rows once into train, dev and test, or draws some of them. `folds` deals folds.

A **unit** is what must stay together, such as the sentences of a document, or the copies of a text. Each
function takes every row's unit, and returns an answer for every row.

A public data set never changes, so its shares are exact. A user's file grows, so each of its units is placed
by its own hash, and a new row moves no old one. All chance comes from hashes, which no upgrade of a library
can change. Workspaces have stored what these rules give, so none of them may change either.
"""

import hashlib
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import accumulate
from typing import TypeVar

from headtohead.data.groups import drawn_number

Unit = TypeVar("Unit", bound=Hashable)


def shuffled(keys: Iterable[str], salt: object) -> list[str]:
    """Return the distinct keys in an order that looks random, and is always the same for the same salt."""
    return sorted(set(keys), key=lambda key: hashlib.sha256(f"{salt}:{key}".encode()).digest())


# For a public data set.


def split_exactly(units: Sequence[str], seed: int) -> list[str]:
    """Return each row's split. A fifth of the units go to test, a fifth to dev, and the rest to train."""
    order = shuffled(units, seed)
    fifth = round(len(order) / 5)
    held_out = dict.fromkeys(order[:fifth], "test") | dict.fromkeys(order[fifth : 2 * fifth], "dev")
    return [held_out.get(unit, "train") for unit in units]


def hold_out(units: Sequence[str], salt: object, most_rows: int) -> list[bool]:
    """Mark `most_rows` rows, or as near below that as whole units allow."""
    return _filled(units, shuffled(units, salt), most_rows)


def draw_units(units: Sequence[str], count: int | None) -> list[bool]:
    """Mark the rows of so many units. None marks them all."""
    drawn = set(shuffled(units, "kept")[:count])
    return [unit in drawn for unit in units]


# For a user's own file.


def split_by_hash(
    units: Sequence[bytes], labels: Sequence[Sequence[str]], seed: int, given: Collection[str] = ()
) -> list[str]:
    """Return each row's split, about 3:1:1. What would fall in a split that is `given` goes to train.

    The first unit with each label goes to train, whatever its hash. That gets a rare label into training,
    and rows that are added at the end can't change which unit is first.
    """
    first_with_label: dict[str, bytes] = {}
    for unit, own in zip(units, labels, strict=True):
        for label in own:
            first_with_label.setdefault(label, unit)
    always_trained = set(first_with_label.values())
    usual_fifths = ("test", "dev", "train", "train", "train")
    fifths = ["train" if split in given else split for split in usual_fifths]
    salt = f"{seed}:".encode()
    return ["train" if unit in always_trained else fifths[drawn_number(salt + unit) % 5] for unit in units]


def first_tested_time(times: Iterable[str]) -> str:
    """Return the time from which on the rows make up as near a fifth as can be. Equal times stay together.

    There must be two different times or more, since at least the earliest is left to learn from.
    """
    counts = Counter(times)
    latest_first = sorted(counts, reverse=True)[:-1]
    rows_since = dict(zip(latest_first, accumulate(counts[time] for time in latest_first), strict=True))
    fifth = counts.total() / 5
    return min(rows_since, key=lambda time: abs(rows_since[time] - fifth))


def draw_rows(units: Sequence[bytes], most_rows: int) -> list[bool]:
    """Mark up to `most_rows` rows, in whole units. The first unit is kept even if it alone is larger."""
    order = sorted(set(units), key=lambda unit: drawn_number(b"kept:" + unit))
    room_for_the_first = units.count(order[0]) if order else 0
    return _filled(units, order, max(most_rows, room_for_the_first))


def _filled(units: Sequence[Unit], order: Iterable[Unit], room: int) -> list[bool]:
    """Take each unit, in this order, whose rows still fit in the room. Mark the rows that were taken."""
    sizes = Counter(units)
    taken = set()
    for unit in order:
        if sizes[unit] <= room:
            taken.add(unit)
            room -= sizes[unit]
    return [unit in taken for unit in units]
