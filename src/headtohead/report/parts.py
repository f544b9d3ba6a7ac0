"""What a section of the report is made of. Every string is plain text: each output format escapes it."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal
from unicodedata import east_asian_width

Kind = Literal["text", "number", "ours", "sample", "published", "status"]
"""Our scores, made-up ones and published ones each have a kind, so that they never look alike."""
WRAPS_AT, NOTE_WIDTH, PADDING = 12, 10, 1
"""In characters."""


@dataclass(frozen=True)
class Cell:
    text: str = ""
    kind: Kind = "text"
    value: float | None = None
    """What a spreadsheet gets in place of the text."""
    spread: float | None = None
    note: str = ""
    span: int = 1
    bar: float | None = None
    """From -1 to 1, drawn beside the text on the page."""

    @property
    def width(self) -> float:
        """About the least room that it needs in each of its columns, in characters."""
        signs = sum(2 if east_asian_width(char) in "WF" else 1 for char in self.text)
        if self.kind == "text" and signs > 8:
            signs = WRAPS_AT
        width = min(signs, WRAPS_AT) / self.span
        return max(width, NOTE_WIDTH) if self.note else width


@dataclass(frozen=True)
class Column:
    title: str
    group: str = ""
    numeric: bool = True
    unit: str = ""
    """The unit of the cells' values, where their texts each name their own."""


@dataclass(frozen=True)
class Table:
    name: str
    """The stem of its files in `reports/tables/`."""
    title: str
    columns: list[Column]
    rows: list[list[Cell]]
    notes: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)
    """How our data and settings differ from the paper's."""
    made_up: bool = False
    """For a table of counts from sample data. One with scores shows it by its cells."""
    in_print: list["Table"] = field(default_factory=list)
    """The tables that LaTeX sets in its place, if it doesn't suit a printed page as it is."""

    def __post_init__(self) -> None:
        if self.sample and self.has("published"):
            raise ValueError(f"The table {self.name} puts made-up scores beside published ones.")
        if any(sum(cell.span for cell in row) != len(self.columns) for row in self.rows):
            raise ValueError(f"A row of the table {self.name} doesn't fill its columns.")

    def has(self, kind: Kind) -> bool:
        return any(cell.kind == kind for row in self.rows for cell in row)

    @property
    def sample(self) -> bool:
        return self.made_up or self.has("sample")

    @property
    def width(self) -> float:
        """About the least room that it needs, in characters. With less, the page stacks its rows."""
        widths = [0.9 * max(map(len, column.title.split()), default=0) for column in self.columns]
        for row in self.rows:
            cell_in_each_column = (cell for cell in row for _ in range(cell.span))
            for place, cell in enumerate(cell_in_each_column):
                widths[place] = max(widths[place], cell.width)
        return sum(width + PADDING for width in widths)

    @property
    def groups(self) -> list[tuple[str, int]]:
        """The upper header: each group's name and its number of columns. Empty if there is none."""
        groups = [(name, len(list(own))) for name, own in groupby(self.columns, lambda one: one.group)]
        return groups if any(name for name, _ in groups) else []


@dataclass(frozen=True)
class Figure:
    title: str
    svg: str
    """The one string that is markup. It comes from `figures`, which escapes the text in it."""
    sample: bool
    legend: dict[str, str] = field(default_factory=dict)
    """Each series' colour by its name."""
    note: str = ""
    advice: str = ""
    """What to conclude from it. It stands above the figure."""


@dataclass(frozen=True)
class Excerpt:
    """Lines whose columns matter."""

    title: str
    lines: list[str]
    sample: bool
    note: str = ""


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    intro: str
    tables: list[Table]
    figures: list[Figure] = field(default_factory=list)
    covers: frozenset[tuple[str, str]] = frozenset()
    """The data sets and methods that it shows. Those that no study covers get a table of their own."""
    excerpts: list[Excerpt] = field(default_factory=list)
    citation: str = ""
