"""Cross-validation: deal rows into folds, evenly by label, so that rows added later move no others.

A run's seed says which fold it is tested on. With five folds, seeds 1 to 5 are the first round, in which
every row is tested once, and seeds 6 to 10 the second, which is dealt afresh.
"""

import hashlib
import string
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

MOST_FOLDS, ROUNDS = 20, 10
DEV_PARTS = 5
"""One of so many parts of a fold's training side is its dev split."""
ROWS_WEIGHT = 0.1
"""How much an even number of rows counts, where one label's even spread counts 1."""
CHANCE = 0.5
"""The share of a unit's own weight by which chance may overrule. At 0, all rounds deal groups alike."""

Place = str
"""Where a row lies: a letter for its fold in each round, then one for its dev part."""
_LETTERS = string.ascii_lowercase


def split_of(place: Place, seed: int, folds: int) -> str:
    """Return the split in which a row lies for the run with this seed."""
    round_, fold = divmod(seed - 1, folds)
    if place[round_] == _LETTERS[fold]:
        return "test"
    dev_part = (seed - 1) % DEV_PARTS
    return "dev" if place[-1] == _LETTERS[dev_part] else "train"


def deal(
    units: Sequence[Hashable],
    labels: Sequence[Sequence[str]],
    folds: int,
    salt: int,
    earlier: Mapping[int, Place],
) -> list[Place]:
    """Return each row's place, given the unit that it belongs to and its labels.

    The rows of one unit stay together. `earlier` has the places that rows already had, by row number, and a
    unit stays where the first of its rows lay. The other units are taken in order, and each goes where its
    labels are scarcest so far. So every five rows of a label go to five different folds, and chance decides
    among folds that are nearly equal.
    """
    tallies: dict[Hashable, Counter[str | None]] = {}
    places: dict[Hashable, Place] = {}
    for number, (unit, own) in enumerate(zip(units, labels, strict=True)):
        tallies.setdefault(unit, Counter()).update([None, *own])
        if number in earlier:
            places.setdefault(unit, earlier[number])

    table = _Table([folds] * ROUNDS + [DEV_PARTS])
    for unit, place in places.items():
        table.add(tallies[unit], [_LETTERS.index(letter) for letter in place])
    for unit, tally in tallies.items():
        if unit not in places:
            chosen = table.scarcest(tally, f"{salt}:{unit!r}")
            table.add(tally, chosen)
            places[unit] = "".join(_LETTERS[part] for part in chosen)
    return [places[unit] for unit in units]


class _Table:
    """How often each label has been dealt to each part. The label None counts the rows.

    It holds all the dealings at once: one into folds for each round, and one into dev parts.
    """

    def __init__(self, parts: list[int]) -> None:
        self.closed = np.where(np.arange(max(parts)) < np.array(parts)[:, None], 0, np.inf)
        """[dealings, parts]: infinite where a dealing has no such part."""
        self.counts: dict[str | None, np.ndarray] = {}
        self.totals: Counter[str | None] = Counter()

    def add(self, tally: Counter[str | None], chosen: Sequence[int]) -> None:
        """Count a unit's labels in the part that it has in each dealing."""
        self.totals.update(tally)
        for label, count in tally.items():
            counts = self.counts.setdefault(label, np.zeros_like(self.closed))
            counts[range(len(chosen)), chosen] += count

    def scarcest(self, tally: Counter[str | None], name: str) -> list[int]:
        """Return, for each dealing, the part that has least of a unit's labels. `name` seeds the chance."""
        # From a hash, since a library's upgrade can change its random numbers.
        drawn = np.frombuffer(hashlib.shake_128(name.encode()).digest(4 * self.closed.size), "<u4")
        chance = CHANCE * drawn.reshape(self.closed.shape) / 2**32
        crowding = self.closed.copy()
        for label, count in tally.items():
            weight = (ROWS_WEIGHT if label is None else 1) * count / (self.totals[label] + count)
            crowding += weight * (self.counts.get(label, 0) + chance * count)
        return crowding.argmin(axis=1).tolist()
