"""Where the model to use wins or loses: scores by the texts' length, and by columns of the user's file."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray

from headtohead.data.records import Record, day_of
from headtohead.report import cells
from headtohead.report.method_summary import MethodSummary
from headtohead.report.parts import Cell, Column, Table
from headtohead.report.summary import Summary
from headtohead.scoring.ranges import Ordered, even_ranges
from headtohead.scoring.verdicts import DatasetCounts, Question, explore, wording

MOST_VALUES = 12
"""So many of a column's values get a slice each. The rarer ones share one."""

Slices = dict[str, NDArray[np.bool_]]


def slice_tables(
    summary: Summary, records: Sequence[Record], use: MethodSummary, rival: MethodSummary | None
) -> Iterator[Table]:
    """Yield a table by length, and one for each column that the user named."""
    data = summary.counts[use.dataset]
    metric = data.task.metric_of_parts
    compared = [use, rival] if rival else [use]
    answered = np.all([data.tested(one.method, data.runs[one.method]) for one in compared], axis=0)
    others = [one for one in summary.ranked(use.dataset) if one is not use and one is not rival]
    shown = [*compared, *others[:1]]

    def row(value: str, kept: NDArray[np.bool_], verdicts: int) -> list[Cell]:
        own = data.only(kept)
        row = [Cell(value), cells.count(int(np.count_nonzero(kept)))]
        row += [_score(own, one, metric) for one in shown]
        if rival:
            question = Question(rival.method, use.method, (use.dataset,))
            found = explore(own, question, verdicts, summary.margin, metric).comparison
            row += cells.verdict(found, sample=use.sample) if found else [cells.status("no answer", 4)]
        return row

    def table(ending: str, by: str, heading: str, slices: Slices, notes: list[str]) -> Table:
        columns = [Column(heading, numeric=False), Column("Rows"), *(Column(one.title) for one in shown)]
        rows = [row(value, kept & answered, len(slices)) for value, kept in slices.items()]
        if rival:
            columns += cells.VERDICT
            notes.append(
                f"The difference is {use.title} less {rival.title}, on the rows and runs that both have. "
                "The verdicts are exploratory."
            )
            notes.append(wording.describe_correction(len(slices)))
        return Table(
            f"slices-{use.dataset}-{ending}", f"{cells.heading(metric)} by {by}", columns, rows, notes
        )

    yield table("length", "length", "Length in characters", _by_length(records), [])
    day_first = summary.cards[use.dataset].settings.get("read", {}).get("day_first")
    names = dict.fromkeys(name for record in records for name in record.get("slices", ()))
    for number, name in enumerate(names, start=1):
        # A workspace's .gitignore goes by this ending, since a column's values are the user's data.
        yield table(f"column-{number}", name, name, *_by_value(records, name, day_first))


def _score(data: DatasetCounts, method: MethodSummary, metric: str) -> Cell:
    if method.method not in data.runs:
        return cells.status("no answer", 1)
    by_round = data.task.from_counts(data.totals_by_round(method.method))[metric]
    return cells.points(float(by_round.mean()), sample=method.sample)


def _by_length(records: Sequence[Record]) -> Slices:
    """Cut the rows into thirds by their length. A question goes by the length of its passage."""
    lengths = np.array([len(record.get("text") or record.get("context") or "") for record in records])
    edges = [lengths.min() - 1, *np.unique(np.quantile(lengths, [1 / 3, 2 / 3, 1], method="lower"))]
    return {f"{low + 1:,} to {high:,}": (lengths > low) & (lengths <= high) for low, high in pairwise(edges)}


def _by_value(records: Sequence[Record], column: str, day_first: bool | None) -> tuple[Slices, list[str]]:
    """Cut the rows by a column's commonest values or, if it holds many numbers or dates, into quarters.

    Return the slices, and any note on them.
    """
    values = np.array([record.get("slices", {}).get(column) or "(empty)" for record in records], dtype=object)
    notes = []
    if len(set(values)) > MOST_VALUES:
        from headtohead.data.intake.dates import BadDate, read_times  # pandas is slow to load.

        if slices := _by_range([_number(value) for value in values], "{:.12g}".format, "(no number)"):
            return slices, []
        try:
            times, _ = read_times(values.tolist(), day_first, strict=False)
        except BadDate as error:
            notes.append(f"These dates aren't put into ranges, since {error}")
        else:
            if slices := _by_range([time and day_of(time) for time in times], str, "(no date)"):
                return slices, []
    common = [value for value, _ in Counter(values).most_common(MOST_VALUES)]
    slices = {value: values == value for value in common}
    rest = ~np.any(list(slices.values()), axis=0)
    if rest.any():
        slices[f"({len(set(values[rest])):,} others)"] = rest
    return slices, notes


def _number(value: str) -> float | None:
    try:
        number = float(value)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _by_range(values: Sequence[Ordered | None], spell: Callable[[Ordered], str], unknown: str) -> Slices:
    """Cut the rows into quarters by their values, with a slice called `unknown` for those that have None.

    There are no slices unless most rows have a value.
    """
    lacks_one = np.array([value is None for value in values])
    if lacks_one.mean() >= 0.5:
        return {}
    slices = {}
    for kept in even_ranges(values, 4):
        inside = [value for value in compress(values, kept) if value is not None]
        slices[f"{spell(min(inside))} to {spell(max(inside))}"] = kept
    if lacks_one.any():
        slices[unknown] = lacks_one
    return slices
