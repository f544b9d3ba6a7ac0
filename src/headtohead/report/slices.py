"""Where the model to use wins or loses: scores by the texts' length, and by columns of the user's file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from headtohead.data.records import Record
from headtohead.report import cells
from headtohead.report.parts import Cell, Column, Table
from headtohead.report.summary import MethodSummary, Summary
from headtohead.scoring.task import Floats
from headtohead.scoring.verdicts import DatasetCounts, Question, explore, wording

MOST_VALUES = 12
"""So many of a column's values get a slice each. The rarer ones share one."""
FAIR_METRICS = ("accuracy", "micro_f1", "f1")
"""A macro score would count 0 for each label that a slice lacks."""

Slices = dict[str, NDArray[np.bool_]]


def slice_tables(
    summary: Summary, records: Sequence[Record], use: MethodSummary, rival: MethodSummary | None
) -> Iterator[Table]:
    """Yield a table by length, and one for each column that the user named."""
    data = summary.counts[use.dataset]
    metric = next(one for one in data.task.metrics if one in FAIR_METRICS)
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

    def table(ending: str, by: str, heading: str, slices: Slices) -> Table:
        columns = [Column(heading, numeric=False), Column("Rows"), *(Column(one.title) for one in shown)]
        rows = [row(value, kept & answered, len(slices)) for value, kept in slices.items()]
        notes = []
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

    yield table("length", "length", "Length in characters", _by_length(records))
    names = dict.fromkeys(name for record in records for name in record.get("slices", ()))
    for number, name in enumerate(names, start=1):
        # A workspace's .gitignore goes by this ending, since a column's values are the user's data.
        yield table(f"column-{number}", name, name, _by_value(records, name))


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


def _by_value(records: Sequence[Record], column: str) -> Slices:
    """Cut the rows by a column's commonest values or, if it holds many numbers, by their size."""
    values = np.array([record.get("slices", {}).get(column) or "(empty)" for record in records], dtype=object)
    numbers = np.array([_number(value) for value in values])
    is_number = np.isfinite(numbers)
    if len(set(values)) > MOST_VALUES and is_number.mean() > 0.5:
        slices = _by_range(numbers)
        if not is_number.all():
            slices["(no number)"] = ~is_number
        return slices
    common = [value for value, _ in Counter(values).most_common(MOST_VALUES)]
    slices = {value: values == value for value in common}
    rest = ~np.any(list(slices.values()), axis=0)
    if rest.any():
        slices[f"({len(set(values[rest])):,} others)"] = rest
    return slices


def _number(value: str) -> float:
    try:
        return float(value)
    except ValueError:
        return np.nan


def _by_range(numbers: Floats) -> Slices:
    """Cut a column of many numbers, such as ages, into quarters. What is no number is in none of them."""
    quartiles = np.quantile(numbers[np.isfinite(numbers)], [0.25, 0.5, 0.75, 1], method="lower")
    slices = {}
    for low, high in pairwise([-np.inf, *np.unique(quartiles)]):
        kept = (numbers > low) & (numbers <= high)
        slices[f"{numbers[kept].min():.12g} to {high:.12g}"] = kept
    return slices
