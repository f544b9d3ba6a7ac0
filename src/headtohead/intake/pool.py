"""The rows of a data set's files, end to end, for comparing them and for saying where each is."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from headtohead.intake.splitting import Dataset
from headtohead.intake.table import shown, some


class Pool:
    def __init__(self, dataset: Dataset) -> None:
        self.parts = dataset.parts
        self.records = [record for part in self.parts for record in part.reading.records]
        self.splits = [split for part in self.parts for split in part.splits]
        self.keys = [key for part in self.parts for key in part.keys]
        self.texts: list[str] = [record["text" if "text" in record else "context"] for record in self.records]

    def place(self, at: int) -> str:
        for part in self.parts:
            if at < len(part.splits):
                break
            at -= len(part.splits)
        reading = part.reading
        # A line of CAIL is a whole document, and a SQuAD file is often one line.
        by_id = reading.kind in ("CAIL", "SQuAD")
        place = f"id {shown(reading.records[at]['id'])}" if by_id else f"{reading.unit} {reading.numbers[at]}"
        if len(self.parts) == 1:
            return place
        is_clear = sum(other.reading.path.name == reading.path.name for other in self.parts) == 1
        return f"{reading.path.name if is_clear else reading.path} {place}"

    def places(self, rows: Sequence[int]) -> str:
        return some([*map(self.place, rows[:5]), *rows[5:]])

    def clashes(self, sets: Iterable[list[int]], value: Callable[[int], Hashable]) -> tuple[int, str]:
        """How many of the sets of rows disagree on a value, and the first few as pairs of rows."""
        pairs = []
        for first, *others in sets:
            if (other := next((at for at in others if value(at) != value(first)), None)) is not None:
                pairs.append((first, other))
        return len(pairs), "; ".join(f"{self.place(one)} and {self.place(other)}" for one, other in pairs[:3])


def sharing(keys: Sequence[Hashable]) -> list[list[int]]:
    """The sets of two or more rows with the same key. None is no key."""
    times = Counter(keys)
    sets: defaultdict[Hashable, list[int]] = defaultdict(list)
    for at, key in enumerate(keys):
        if key is not None and times[key] > 1:
            sets[key].append(at)
    return list(sets.values())
