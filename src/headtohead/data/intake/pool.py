"""What every search for problems works with: a data set's rows in one list, and a problem's form."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

from headtohead.data.intake.dataset import OwnDataset
from headtohead.data.text import shown, some

LabelCounts = dict[str, Counter[str]]
"""For each split, the number of rows with each label."""


@dataclass(frozen=True)
class Problem:
    """Something in the data that weakens a result."""

    kind: str
    message: str

    def __str__(self) -> str:
        return f"{self.kind.capitalize()}. {self.message}"


class Pool:
    """The rows of a data set's files, end to end, for comparing them and for saying where each is."""

    def __init__(self, dataset: OwnDataset, text_key: str) -> None:
        self.parts = dataset.parts
        self.records = [record for part in self.parts for record in part.reading.records]
        self.splits = [split for part in self.parts for split in part.splits]
        self.keys = [key for part in self.parts for key in part.keys]
        self.is_by_time = bool(dataset.options.time)
        self.texts: list[str] = [record[text_key] for record in self.records]

    def place(self, at: int) -> str:
        """Say where the user finds the row at this position, as in "test.csv line 4"."""
        for part in self.parts:
            if at < len(part.splits):
                break
            at -= len(part.splits)
        reading = part.reading
        # A line of CAIL is a whole document, and a SQuAD file is often one line.
        if reading.kind in ("CAIL", "SQuAD"):
            place = f"id {shown(reading.records[at]['id'])}"
        else:
            place = f"{reading.unit} {reading.numbers[at]}"
        if len(self.parts) == 1:
            return place
        file_names = [other.reading.path.name for other in self.parts]
        is_name_unique = file_names.count(reading.path.name) == 1
        return f"{reading.path.name if is_name_unique else reading.path} {place}"

    def places(self, rows: Sequence[int]) -> str:
        """Say where the first five rows are, and count the rest."""
        only_counted = rows[5:]
        return some([*map(self.place, rows[:5]), *only_counted])

    def clashes(self, sets: Iterable[list[int]], value: Callable[[int], Hashable]) -> tuple[int, str]:
        """Count the sets of rows that disagree on a value, and say where the first few pairs are."""
        pairs = []
        for first, *others in sets:
            differing = next((at for at in others if value(at) != value(first)), None)
            if differing is not None:
                pairs.append((first, differing))
        return len(pairs), "; ".join(f"{self.place(one)} and {self.place(other)}" for one, other in pairs[:3])


def sharing(keys: Sequence[Hashable]) -> list[list[int]]:
    """Return the sets of two or more positions that have the same key. None counts as no key."""
    times = Counter(keys)
    sets: defaultdict[Hashable, list[int]] = defaultdict(list)
    for at, key in enumerate(keys):
        if key is not None and times[key] > 1:
            sets[key].append(at)
    return list(sets.values())
