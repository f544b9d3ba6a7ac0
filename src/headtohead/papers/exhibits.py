"""A paper's tables and figures, described as data. `report.paper_sections` draws them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from headtohead.experiment.outcomes import Result
from headtohead.scoring.task import Floats

ONE_SEED = "Published figures are from one seed."


@dataclass(frozen=True)
class ScoreRow:
    method: str
    """Its name in methods.yaml. It is empty for a method that we haven't built."""
    title: str
    """Its name in the paper's table."""
    published: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """By domain, a figure for each of the table's metrics."""


@dataclass(frozen=True)
class ScoreTable:
    """A table of methods and their published scores. The report adds a row of ours above each."""

    name: str
    """The stem of its files in `reports/tables/`."""
    title: str
    domains: Mapping[str, str]
    """The paper's name for each data set, by the `source` that params.yaml gives it."""
    metrics: Mapping[str, str]
    """The paper's heading for each of our metrics."""
    rows: list[ScoreRow]
    published_notes: Sequence[str] = (ONE_SEED,)
    notes: Sequence[str] = ()
    """Those that hold for our rows, and so for made-up data too."""
    figure: Callable[[Result, str], float | None] | None = None
    """A run's figure for a key of `metrics`, where that is not one of the task's. None if it has none."""
    digits: int = 2
    """Of the published figures."""
    linear: bool = True
    """Whether the `linear` baseline gets a row."""
    split: str = "test"
    on_sample: bool = True
    """Whether the paper's made-up sample gets a copy of the table."""

    def published(self, method: str, domain: str, metric: str) -> float:
        row = next(row for row in self.rows if row.method == method)
        return row.published[domain][list(self.metrics).index(metric)]


@dataclass(frozen=True)
class Ours:
    """A score of ours, with a value for each seed."""

    seeds: Sequence[float]


@dataclass(frozen=True)
class Published:
    value: float


@dataclass(frozen=True)
class Named:
    """A method's title, with what must be said wherever it shows."""

    title: str
    note: str


@dataclass(frozen=True)
class Absent:
    """Why so many columns have no figure."""

    reason: str = ""
    columns: int = 1


@dataclass(frozen=True)
class RowOrigin:
    """What stands in a row's Source column: whether its figures are ours or the paper's."""

    published: bool


OURS, PUBLISHED = RowOrigin(published=False), RowOrigin(published=True)

Entry = str | int | Ours | Published | Named | Absent | RowOrigin
"""A cell of a `Listing`. A string is text, and an integer is a count of ours."""


@dataclass(frozen=True)
class Listing:
    """A table that the paper's own code fills, cell by cell."""

    name: str
    title: str
    labels: Sequence[str]
    """The headings of the columns of text, which come first."""
    figures: Sequence[str | tuple[str, str]]
    """The headings of the columns of numbers. A pair is a group's heading and the column's own."""
    rows: list[list[Entry]]
    sample: bool
    notes: Sequence[str] = ()


Line = tuple[Sequence[float], Sequence[float]]


@dataclass(frozen=True)
class Lines:
    title: str
    series: Mapping[str, Sequence[Line]]
    x: str
    y: str
    sample: bool
    note: str = ""
    log_x: bool = False
    log_y: bool = False


@dataclass(frozen=True)
class Bars:
    title: str
    labels: Sequence[str]
    series: Mapping[str, Sequence[float]]
    unit: str
    sample: bool


@dataclass(frozen=True)
class Correlations:
    title: str
    labels: Sequence[str]
    values: Floats
    """[labels, labels]."""
    sample: bool
    note: str


@dataclass(frozen=True)
class Quotation:
    """Lines of the data whose columns matter."""

    title: str
    lines: list[str]
    sample: bool
    note: str


Exhibit = ScoreTable | Listing | Lines | Bars | Correlations | Quotation


def sizes_listing(
    name: str,
    title: str,
    headings: tuple[str, str],
    ours: Mapping[str, Sequence[int | None]],
    published: Mapping[str, Sequence[int]],
) -> Listing:
    """Return a table of each data set's size: one count of its own, and the rows of each split.

    `headings` names that count, and the rows. A data set with no published sizes is a made-up one.
    """
    rows: list[list[Entry]] = []
    for dataset, counts in ours.items():
        is_real = dataset in published
        entries = (Absent() if count is None else count for count in counts)
        rows.append([dataset, OURS if is_real else "made-up", *entries])
        if is_real and published[dataset]:
            rows.append([dataset, PUBLISHED, *map(Published, published[dataset])])
    first, unit = headings
    figures: list[str | tuple[str, str]] = [first, (unit, "Train"), (unit, "Dev"), (unit, "Test")]
    return Listing(name, title, ("Data set", "Source"), figures, rows, sample=not published)
