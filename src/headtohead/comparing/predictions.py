"""`score` and `verdict`, for the commands of those names and for Python."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

from headtohead.console import warn
from headtohead.data.intake import predictions as outside
from headtohead.data.intake.dataset import FileReading
from headtohead.data.intake.formats import Source
from headtohead.data.intake.options import NONE, ReadOptions
from headtohead.data.intake.reading import read_file
from headtohead.data.records import Record
from headtohead.data.text import shown, some
from headtohead.errors import UserError, require
from headtohead.scoring.tasks import get_task
from headtohead.scoring.verdicts import MARGIN, Comparison, MethodPredictions, compare, resample, wording
from headtohead.strict import validate

Data = Any
"""A path, a DataFrame, a Series, `{id: answer}`, or a list of records or of bare answers."""
Labels = str | os.PathLike[str] | Iterable[object] | None
SIDES = ("baseline", "candidate")


@dataclass(frozen=True, kw_only=True, repr=False)
class VerdictResult(Comparison):
    """A comparison that prints as sentences."""

    summary: str

    def __repr__(self) -> str:
        return self.summary


def score(
    gold: Data,
    predictions: Data,
    task: str | None = None,
    *,
    labels: Labels = None,
    prediction: str | None = None,
    in_order: bool = False,
    answered_only: bool = False,
    **options: Any,
) -> dict[str, float]:
    """Return each metric of the task, from 0 to 100.

    `options`, such as `label="topic"`, say how to read the gold.
    """
    test = _TestSet(gold, task, labels, options)
    test.add("predictions", predictions, prediction, in_order, answered_only)
    rows, (given,), label_set = test.answered()
    return test.task.score(rows, given, label_set)


def verdict(
    gold: Data,
    baseline: Data,
    candidate: Data,
    task: str | None = None,
    *,
    metric: str | None = None,
    margin: float = MARGIN,
    deterministic: str | Sequence[str] = (),
    comparisons: int = 1,
    labels: Labels = None,
    prediction: str | None = None,
    in_order: bool = False,
    answered_only: bool = False,
    **options: Any,
) -> VerdictResult:
    """Judge whether the candidate beats the baseline.

    Each of them is a set of predictions, or a list that has one set for each seed.
    """
    if not 0 <= margin <= 100 or comparisons < 1:
        raise UserError("--margin is in points, from 0 to 100, and --comparisons is 1 or more.")
    fixed = {deterministic} if isinstance(deterministic, str) else set(deterministic)
    for side in fixed:
        require(side, (*SIDES, "both"), "deterministic")
    test = _TestSet(gold, task, labels, options)
    places = {}
    for side, given in zip(SIDES, (baseline, candidate), strict=True):
        seeds = given if _lists_seeds(given, len(test.gold.records)) else [given]
        places[side] = slice(len(test.names), len(test.names) + len(seeds))
        for seed, one in enumerate(seeds, start=1):
            test.add(f"{side} {seed}" if len(seeds) > 1 else side, one, prediction, in_order, answered_only)
    rows, runs, label_set = test.answered()
    methods = {
        side: _method(side, test.names[own], runs[own], test.task.key, side in fixed or "both" in fixed)
        for side, own in places.items()
    }
    task_by_metric = test.task.judged_by(metric, label_set)
    scored, metric = resample(task_by_metric, rows, methods, label_set), task_by_metric.metric()
    comparison = compare(scored["baseline"], scored["candidate"], metric, comparisons, margin)
    lines = [wording.describe_unnamed(comparison)]
    for side, method in scored.items():
        each = ", ".join(f"{value:.2f}" for value in method.observed[metric])
        note = "deterministic" if method.deterministic else f"by seed: {each}"
        lines.append(f"{side:<9}  {method.observed[metric].mean():6.2f}  ({note})")
        if method.lacks_seeds:
            warn(f"The {side} has one seed. If it has no randomness, add `--deterministic {side}`.")
    return VerdictResult(**vars(comparison), summary="\n".join(lines))


class _TestSet:
    """The gold, and the sets of predictions that have been matched to it."""

    def __init__(self, gold: Data, task: str | None, labels: Labels, options: dict[str, Any]) -> None:
        read = validate(ReadOptions, options | {"task": task}, "options")
        self.given = gold
        self.gold = read_file(_source("gold", gold), read, use="gold")
        self.task = get_task(self.gold.options.task or "")
        if labels is not None and not self.task.has_labels:
            raise UserError(f"The task {self.task.name} has no labels. Leave out --labels.")
        if isinstance(labels, str | os.PathLike):
            labels = outside.read_labels(Path(labels))
        self.listed = None if labels is None else list(dict.fromkeys(map(str, labels)))
        self.labels = self.listed or self.task.labels_in(self.gold.records)
        self.names: list[str] = []
        self.runs: list[list[Record | None]] = []
        self.scored: set[str] = set()
        self._check(self.gold)
        for number, record in zip(self.gold.numbers, self.gold.records, strict=True):
            if record.get("answers") == []:
                raise UserError(
                    f"{self.gold.path}, {self.gold.unit} {number}: the question has no answer. Give it one "
                    "or leave it out, since the metrics don't cover unanswerable questions."
                )

    def add(self, name: str, data: Data, column: str | None, in_order: bool, answered_only: bool) -> None:
        """Read one set of predictions, and match it to the gold's rows."""
        gold, key = self.gold, self.task.key
        reading = outside.read_predictions(_source(name, data), gold.options, self.labels, column)
        self._check(reading)
        has_only_answers = reading.options.id == NONE and not reading.options.text
        if has_only_answers and _is_parallel(data, self.given):
            in_order = True
        found, extra = outside.align(gold.records, reading, gold.options.id != NONE, in_order)
        missing = [
            row for row, one in zip(gold.records, found, strict=True) if not one and self._has_gold(row)
        ]
        if extra or (missing and not answered_only):
            raise self._mismatch(reading, missing, extra)
        if not answered_only and (blank := [shown(one["id"]) for one in found if one and one[key] is None]):
            raise UserError(
                f"{reading.path} has no answer for the ids {some(blank)}. "
                "Fill them in, or pass --answered-only to leave out those rows."
            )
        if column is None:
            outside.refuse_copy(gold.records, found, reading)
        # Another tool's `scores` may be by something other than labels, as in {"confidence": 0.9}.
        scored = outside.scored_labels(reading)
        if scored.issuperset(self.task.labels_in(reading.records) or self.labels):
            self.scored |= scored
        self.names.append(str(reading.path))
        self.runs.append(found)

    def _has_gold(self, row: Record) -> bool:
        """Tell whether a row has a right answer. A question's are under another key, and are always there."""
        return self.task.key not in row or row[self.task.key] is not None

    def _mismatch(
        self, reading: FileReading, missing: Sequence[Record], extra: Sequence[Record]
    ) -> UserError:
        field = outside.matching_fields(self.gold.records, reading, self.gold.options.id != NONE)[-1]
        faults = [
            f"{fault} {field}s: {some([shown(row[field]) for row in rows])}."
            for fault, rows in (("Missing", missing), ("Extra", extra))
            if rows
        ]
        return UserError(
            f"{reading.path} doesn't match the gold records. {' '.join(faults)} "
            "Give one prediction for each row."
        )

    def answered(self) -> tuple[list[Record], list[list[Record]], list[str]]:
        """Return the rows that the gold and every run answer, each run's predictions, and the labels."""
        key, everything = self.task.key, self.gold.records
        kept = [
            self._has_gold(row) and all(one and one[key] is not None for one in given)
            for row, *given in zip(everything, *self.runs, strict=True)
        ]
        if not any(kept):
            raise UserError(f"{self.gold.path}: no row has both a label and a prediction. Check --label.")
        if not all(kept):
            warn(f"Only the {sum(kept):,} of {len(kept):,} rows that have a label and an answer are scored.")
        rows = list(compress(everything, kept))
        runs = [[one for one in compress(run, kept) if one] for run in self.runs]
        used = set(self.task.labels_in(rows, *runs))
        # Both warnings catch a slip that would lower the scores unnoticed, such as a header among the labels.
        if not self.listed and (never_gold := list(map(shown, sorted(used - set(self.labels))))):
            warn(f"Some predicted labels are nowhere in {self.gold.path}: {some(never_gold)}.")
        if self.listed and (unused := list(map(shown, sorted(set(self.listed) - used)))):
            warn(f"Listed labels that no record uses count 0 in macro scores: {some(unused)}.")
        return rows, runs, self.listed or sorted(used | self.scored)

    def _check(self, reading: FileReading) -> None:
        for note in reading.notes:
            warn(f"{reading.path}: {note}")
        if self.listed:
            outside.refuse_unlisted(reading, self.listed)


def _source(name: str, data: Data) -> Source:
    return Path(data) if isinstance(data, str | os.PathLike) else (name, data)


def _is_parallel(data: Data, gold: Data) -> bool:
    """Tell whether the data is in the gold's order: a list is, and so is pandas' data with its index."""
    if not hasattr(data, "iloc"):
        return not isinstance(data, str | os.PathLike)
    return list(data.index) == list(gold.index if hasattr(gold, "iloc") else range(len(data)))


def _lists_seeds(side: Data, rows: int) -> bool:
    """Tell whether a list holds a set of predictions for each seed, rather than an answer for each row."""
    if not isinstance(side, list | tuple) or not side:
        return False
    first = side[0]
    has_an_entry_for_each_row = len(side) == rows
    if isinstance(first, str):
        looks_like_a_file = Path(first).suffix != "" and not has_an_entry_for_each_row
        # Unlike pathlib's, this test doesn't fail on an answer that is too long for a file's name.
        return looks_like_a_file or os.path.isfile(first)  # noqa: PTH113
    if isinstance(first, os.PathLike) or hasattr(first, "iloc"):
        return True
    return hasattr(first, "__len__") and len(first) == rows and not has_an_entry_for_each_row


def _method(
    side: str, names: list[str], runs: list[list[Record]], key: str, deterministic: bool
) -> MethodPredictions:
    """Gather a side's runs. Copies are dropped, as they would pass for seeds that agree."""
    answers = [[record[key] for record in run] for run in runs]
    firsts = [answers.index(given) for given in answers]
    kept = sorted(set(firsts))
    for place, first in enumerate(firsts):
        if first != place and not deterministic:
            warn(f"{names[place]} predicts the same as {names[first]} throughout, so they count as one seed.")
    if deterministic and len(kept) > 1:
        raise UserError(
            f"The {side} is said to be deterministic, but {names[0]} and {names[kept[1]]} differ. "
            "Give one file, or leave out --deterministic."
        )
    return MethodPredictions([runs[place] for place in kept], deterministic)
