"""Where the model to use wins or loses: scores by the texts' length, and by columns of the user's file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from headtohead.data.records import Record
from headtohead.metrics.task import Floats
from headtohead.report import cells
from headtohead.report.parts import Cell, Column, Table
from headtohead.report.summary import MethodSummary, Summary
from headtohead.verdicts import DatasetCounts, Question, explore

MOST_VALUES = 12
"""Of a column. The rarer ones share a slice."""
FAIR_METRICS = ("accuracy", "micro_f1", "f1")
"""A macro score would count 0 for each label that a slice lacks."""

Slices = dict[str, NDArray[np.bool_]]


def slice_tables(
    summary: Summary, records: Sequence[Record], use: MethodSummary, rival: MethodSummary | None
) -> Iterator[Table]:
    """Each table's verdicts are corrected together."""
    data = summary.counts[use.dataset]
    metric = next(one for one in data.task.metrics if one in FAIR_METRICS)
    columns = dict.fromkeys(column for record in records for column in record.get("slices", ()))
    sliced = {"Length in characters": _by_length(records)} | {one: _by_value(records, one) for one in columns}
    others = (one for one in summary.ranked(use.dataset) if one is not use and one is not rival)
    methods = [use, *filter(None, (rival, next(others, None)))]
    answered = np.all([data.tested(one.method, data.runs[one.method]) for one in methods[:2]], axis=0)
    for number, (name, whole) in enumerate(sliced.items()):
        rows, slices = [], {value: kept & answered for value, kept in whole.items()}
        for value, kept in slices.items():
            own = data.only(kept)
            scores = (_score(own, one, metric) for one in methods)
            rows.append([Cell(value), cells.count(int(kept.sum())), *scores])
            if rival:
                question = Question(rival.method, use.method, (use.dataset,))
                found = explore(own, question, len(slices), summary.margin, metric).comparison
                rows[-1] += (
                    cells.verdict(found, sample=use.sample) if found else [cells.status("no answer", 4)]
                )
        heads = [Column(name, numeric=False), Column("Rows"), *(Column(one.title) for one in methods)]
        note = (
            ""
            if not rival
            else (
                f"The difference is {use.title} less {rival.title}, on the rows and runs that both have. "
                "The verdicts are exploratory, and their intervals, from low to high, hold together at 95%."
            )
        )
        title = f"{cells.heading(metric)} by {name if number else 'length'}"
        heads += cells.VERDICT if rival else []
        # A workspace's .gitignore goes by this name, since a column's values are the user's data.
        ending = f"column-{number}" if number else "length"
        yield Table(f"slices-{use.dataset}-{ending}", title, heads, rows, [note] * bool(note))


def _score(data: DatasetCounts, method: MethodSummary, metric: str) -> Cell:
    if not (runs := data.runs.get(method.method)):
        return cells.status("no answer", 1)
    totals = [sum(runs[seed].total for seed in seeds) for seeds in data.rounds(runs)]
    return cells.points(float(data.task.from_counts(np.array(totals))[metric].mean()), sample=method.sample)


def _by_length(records: Sequence[Record]) -> Slices:
    """In thirds. A question goes by its passage."""
    lengths = np.array([len(record.get("text") or record.get("context") or "") for record in records])
    edges = [lengths.min() - 1, *np.unique(np.quantile(lengths, [1 / 3, 2 / 3, 1], method="lower"))]
    return {f"{low + 1:,} to {high:,}": (lengths > low) & (lengths <= high) for low, high in pairwise(edges)}


def _by_value(records: Sequence[Record], column: str) -> Slices:
    values = np.array([record.get("slices", {}).get(column) or "(empty)" for record in records], dtype=object)
    numbers = np.array([_number(value) for value in values])
    is_number = np.isfinite(numbers)
    if len(set(values)) > MOST_VALUES and is_number.mean() > 0.5:
        return _by_range(numbers) | ({} if is_number.all() else {"(no number)": ~is_number})
    common = [value for value, _ in Counter(values).most_common(MOST_VALUES)]
    slices = {value: values == value for value in common}
    rest = ~np.any(list(slices.values()), axis=0)
    return slices | ({f"({len(set(values[rest])):,} others)": rest} if rest.any() else {})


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
