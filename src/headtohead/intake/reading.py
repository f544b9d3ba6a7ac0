"""Turn a user's file into records."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from headtohead.errors import UserError
from headtohead.intake import labels, names
from headtohead.intake.answers import read_answers
from headtohead.intake.columns import Chooser
from headtohead.intake.formats import open_table
from headtohead.intake.items import Columns, Record, check_ids, items
from headtohead.intake.options import NONE, ReadOptions
from headtohead.intake.table import HEAD_ROWS, BadCell, Row, Table, cell_at, counted, numbered

_TOTALS = frozenset(("total", "totals", "grand_total", "sum", "合计", "总计", "合計", "總計"))


@dataclass(frozen=True)
class Reading:
    path: Path
    kind: str
    """The format, in words."""
    options: ReadOptions
    """Fully resolved: with these, the file is read the same way and nothing is guessed."""
    records: list[Record]
    numbers: list[int]
    """Where each record is in the file, counted in `unit`."""
    unit: str
    unused: list[str]
    """The columns that aren't read."""
    notes: list[str]
    """Guesses made and rows passed over, which the user should be told of."""


@dataclass(frozen=True)
class Stream:
    """A `Reading` whose records have no labels, and come one at a time."""

    path: Path
    kind: str
    unit: str
    options: ReadOptions
    records: Iterator[Record]
    rivals: list[str]
    """If the texts' column is a guess, the others that hold prose too."""
    notes: list[str]
    """Complete once the records are exhausted."""


@contextmanager
def collector_paused() -> Iterator[None]:
    """Rows hold no cycles, and searching millions of them for some would double the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@collector_paused()
def read_file(path: Path, options: ReadOptions, like: ReadOptions | None = None) -> Reading:
    """A file's labelled records. `like` is how a sister file was read, and settles what it can."""
    table = _open(path, options, like)
    rows = list(table.rows)
    options = _following(table, options, like)
    columns = _choose_without_totals(table, rows, options)
    if columns.label is None:
        raise UserError(f"{path}: labels are needed here, so --label can't be {NONE}. Name their column.")
    records = list(items(table, rows, columns))
    if not any(record["text" if columns.question is None else "context"].strip() for record in records):
        raise UserError(f"{path}: no row has a text. Fill them in, or choose a column with --text.")
    numbers = [number for number, _ in rows]
    if columns.id is not None:
        check_ids(table, records, numbers)
    settled = {**table.layout, **columns.as_options(table)}
    if columns.question is not None:
        settled["task"] = "qa"
        _add_answers(table, rows, columns, records)
    else:
        if isinstance(columns.label, list):
            found = labels.from_marks(table, rows, columns.label, options)
        else:
            found = labels.from_column(table, rows, columns.label, options)
        settled.update(task=found.task, label_separator=found.separator)
        records, numbers = _with_labels(table, records, numbers, found)
    used = columns.used
    unused = [
        name
        for column, name in enumerate(table.columns)
        if column not in used and any(cell_at(cells, column) for _, cells in rows[:HEAD_ROWS])
    ]
    return Reading(
        path, table.kind, options.updated(**settled), records, numbers, table.unit, unused, table.notes
    )


def stream_texts(path: Path, options: ReadOptions, like: ReadOptions | None = None) -> Stream:
    """A file's records without labels, whether or not it has any, in order and one at a time.

    Their ids are those of `read_file`, but are not checked for repeats. Only a JSON file that is one value
    is held in memory whole. `like` is how the model's own data was read.
    """
    table = _open(path, options, like)
    head = list(islice(table.rows, HEAD_ROWS))
    options = _following(table, options.updated(label=NONE), like)
    is_prose = path.suffix.lower() != ".csv" and table.layout.get("delimiter") not in (None, "tab", NONE)
    if is_prose and options.delimiter is None and options.text is None and not table.layout["header"]:
        raise UserError(
            f"{path}: each line may be one text, or several cells. "
            f"Pass --delimiter {NONE} or --delimiter {table.layout['delimiter']}."
        )
    columns = (chooser := _chooser(table, head, options)).choose()
    rivals = [] if options.text else [table.columns[column] for column in chooser.rivals(columns.text)]
    task = options.task if columns.question is None else "qa"
    resolved = options.updated(**table.layout, **columns.as_options(table), task=task)
    records = items(table, chain(head, table.rows), columns)
    return Stream(path, table.kind, table.unit, resolved, records, rivals, table.notes)


def _open(path: Path, options: ReadOptions, like: ReadOptions | None) -> Table:
    """A sister file's name for its texts helps to tell the header."""
    return open_table(path, options.updated(text=options.text or (like and like.text)))


def _following(table: Table, options: ReadOptions, like: ReadOptions | None) -> ReadOptions:
    if like is None:
        return options
    present = {names.fold(name) for name in table.columns if not name.isdecimal()}
    taken: dict[str, Any] = {"task": like.task, "label_separator": like.label_separator}
    for role in ("text", "label", "question", "id", "group"):
        given = getattr(like, role)
        if given and all(
            names.fold(name) in present for name in (given if isinstance(given, list) else [given])
        ):
            taken[role] = given
    return options.updated(**{key: value for key, value in taken.items() if getattr(options, key) is None})


def _chooser(table: Table, rows: Sequence[Row], options: ReadOptions) -> Chooser:
    if not rows:
        raise UserError(f"{table.path} has no rows of data. It needs a row for each text.")
    return Chooser(table, rows, options)


def _choose_without_totals(table: Table, rows: list[Row], options: ReadOptions) -> Columns:
    """Drops a last row of "Total" and sums. One sum alone is that word's label, if the word is a text."""
    sums = _sums(rows[-1]) if rows else None
    sure = sums not in (None, 1)
    columns = _chooser(table, rows[:-1] if sure else rows, options).choose()
    if sure or (sums == 1 and not cell_at(rows[-1][1], columns.text)):
        table.notes.append(f"Left out as a row of totals: {table.unit} {rows.pop()[0]}.")
    return columns


def _sums(row: Row) -> int | None:
    """How many numbers follow the word "Total", if the row holds nothing else."""
    cells = [cell.strip() for cell in row[1] if isinstance(cell, str) and cell.strip()]
    if not cells or names.fold(cells[0].rstrip(":：")) not in _TOTALS:
        return None
    return (
        len(cells) - 1
        if all(cell.replace(".", "").replace(",", "").isdecimal() for cell in cells[1:])
        else None
    )


def _add_answers(table: Table, rows: list[Row], columns: Columns, records: list[Record]) -> None:
    if not isinstance(columns.label, int):
        raise UserError(f"{table.path}: for qa, --label is the one column of answers.")
    moved = 0
    for (number, cells), record in zip(rows, records, strict=True):
        starts = "" if columns.start is None else cell_at(cells, columns.start)
        try:
            record["answers"], count = read_answers(cell_at(cells, columns.label), starts, record["context"])
        except BadCell as error:
            raise table.error(number, error) from None
        moved += count
    if moved:
        table.notes.append(f"Moved the start of {counted(moved, 'answer')} to where the text is.")


def _with_labels(
    table: Table, records: list[Record], numbers: list[int], found: labels.Labels
) -> tuple[list[Record], list[int]]:
    for record, own in zip(records, found.of_rows, strict=True):
        if found.task == "multilabel":
            record["labels"] = list(own)
        elif own:
            record["label"] = own[0]
    if found.task == "multilabel" or all(found.of_rows):
        return records, numbers
    lacking = [number for number, own in zip(numbers, found.of_rows, strict=True) if not own]
    table.notes.append(f"Left out for having no label: {numbered(table.unit, lacking)}.")
    kept = [at for at, own in enumerate(found.of_rows) if own]
    return [records[at] for at in kept], [numbers[at] for at in kept]
