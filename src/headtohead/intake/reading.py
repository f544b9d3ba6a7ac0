"""Turn a user's file into records. Every command reads through here."""

import gc
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, compress, islice
from pathlib import Path
from typing import Any

from headtohead.data.groups import passage_group
from headtohead.data.json_values import BadRecord
from headtohead.data.records import Record
from headtohead.data.text import shown, some
from headtohead.errors import UserError
from headtohead.intake import labels, names
from headtohead.intake.answers import read_answers
from headtohead.intake.columns import Chooser, Columns
from headtohead.intake.formats import Source, Use, open_table
from headtohead.intake.table import (
    HEAD_ROWS,
    MISSING,
    Cell,
    Formula,
    Row,
    Table,
    cell_at,
    counted,
    numbered,
    string,
)
from headtohead.settings.reading import NONE, ReadOptions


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
    unused: dict[str, list[Cell]]
    """The columns that aren't read, with their first cells."""
    notes: list[str]
    """Guesses made and rows passed over, which the user should be told of."""
    label_type: labels.LabelType = "string"
    """How the file stores its labels. The records always hold strings, such as "1" or "true"."""


@dataclass(frozen=True)
class Stream:
    """A file's records without labels, one at a time."""

    table: Table
    """Its notes are complete once the records are exhausted."""
    options: ReadOptions
    pairs: Iterator[tuple[Row, Record]]
    """Each row, with its record."""
    rivals: list[str]
    """If the texts' column is a guess, the others that hold prose too."""

    @property
    def records(self) -> Iterator[Record]:
        return (record for _, record in self.pairs)

    @property
    def notes(self) -> list[str]:
        return self.table.notes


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
def read_file(
    source: Source,
    options: ReadOptions,
    like: ReadOptions | None = None,
    use: Use = "training",
    slices: Sequence[str] = (),
) -> Reading:
    """A file's labelled records. `like` is how a sister file was read, and settles what it can.

    Gold and predictions need no texts, and keep every row: where one has no answer, that is None.
    """
    table = _open(source, options, like, use)
    rows = [row for row in table.rows if use != "training" or any(row[1])]
    if options.label == NONE:
        raise UserError(
            f"{table.path}: labels are needed here, so --label can't be {NONE}. Name their column."
        )
    answers = _answer_names(options, like, use)
    options = _following(table, options, like.updated(label=None) if like and use == "predictions" else like)
    chooser, columns = _choose_without_totals(table, rows, options, answers)
    records = [record for _, record in _items(table, rows, columns, strict=use == "training")]
    numbers = [number for number, _ in rows]
    if columns.id is not None:
        _check_ids(table, records, numbers)
    for column in (chooser.find(name, "slice") for name in slices):
        for (_, cells), record in zip(rows, records, strict=True):
            cell = cell_at(cells, column)
            value = ", ".join(map(str, cell)) if isinstance(cell, list) else names.tidy(cell)
            record.setdefault("slices", {})[table.columns[column]] = value.encode(errors="replace").decode()
    settled = {**table.layout, **columns.as_options(table)}
    if columns.is_qa:
        settled["task"] = "qa"
        _add_answers(table, rows, columns, records, use)
    else:
        settled.update(_add_labels(table, rows, columns, records, options, use))
    if use == "training":
        if not any(record["context" if columns.is_qa else "text"].strip() for record in records):
            raise UserError(f"{table.path}: no row has a text. Fill them in, or choose a column with --text.")
        if not options.text and (rivals := chooser.rivals(columns.text[0])):
            others = some([shown(table.columns[column]) for column in rivals])
            table.notes.append(f"There is text in {others} too, which is not read. --text A,B reads several.")
        kept = [record.get("label", "") is not None for record in records]
        if lacking := [number for number, keep in zip(numbers, kept, strict=True) if not keep]:
            table.notes.append(f"Left out for having no label: {numbered(table.unit, lacking)}.")
            records, numbers = list(compress(records, kept)), list(compress(numbers, kept))
    used = columns.used
    unused = {
        name: first
        for column, name in enumerate(table.columns)
        if column not in used and any(first := [cell_at(row[1], column) for row in rows[:100]])
    }
    options = options.updated(**settled)
    label_type: labels.LabelType = "string"
    if isinstance(columns.label, int) and not columns.is_qa:
        label_type = labels.stored_type(rows, columns.label)
    return Reading(
        table.path, table.kind, options, records, numbers, table.unit, unused, table.notes, label_type
    )


def stream_texts(source: Source, options: ReadOptions, like: ReadOptions | None = None) -> Stream:
    """A record for every row, whether or not the file has labels, in order and one at a time.

    Their ids are those of `read_file`, but are not checked for repeats. Only a JSON file that is one value
    is held in memory whole. `like` is how the model's own data was read.
    """
    table = _open(source, options, like, "texts")
    head = list(islice(table.rows, HEAD_ROWS))
    options = _following(table, options.updated(label=NONE), like)
    if table.may_be_prose and not options.text and not names.KNOWN & set(map(names.fold, table.columns)):
        raise UserError(
            f"{table.path}: each line may be one text, or several cells. "
            f"Pass --delimiter {NONE} or --delimiter {table.layout['delimiter']}."
        )
    columns = (chooser := _chooser(table, head, options)).choose()
    rivals = [] if options.text else [table.columns[column] for column in chooser.rivals(columns.text[0])]
    task = "qa" if columns.is_qa else options.task
    resolved = options.updated(**table.layout, **columns.as_options(table), task=task)
    pairs = _items(table, chain(head, table.rows), columns, strict=True)
    return Stream(table, resolved, _noting_empty(table, pairs), rivals)


def _noting_empty(table: Table, pairs: Iterable[tuple[Row, Record]]) -> Iterator[tuple[Row, Record]]:
    empty = []
    for row, record in pairs:
        if not record["context" if "context" in record else "text"].strip():
            empty.append(row[0])
        yield row, record
    if empty:
        table.notes.append(f"No text in {numbered(table.unit, empty)}. An answer there means nothing.")


def _open(source: Source, options: ReadOptions, like: ReadOptions | None, use: Use) -> Table:
    """A sister file's name for its texts helps to tell the header."""
    return open_table(source, options.updated(text=options.text or (like and like.text)), use)


def _answer_names(options: ReadOptions, like: ReadOptions | None, use: Use) -> Sequence[Collection[str]]:
    """Predictions often stand beside a copy of the gold, so the gold's own name comes last."""
    task = options.task or (like and like.task)
    own = {"classify": "label", "multilabel": "labels"}.get(task or "")
    usual = [names.ANSWER] if task == "qa" else [{own or ""}, names.LABEL, *[names.ANSWER] * (not task)]
    if use == "predictions":
        return [names.PREDICTION, *usual, {names.fold(str(like and like.label))}]
    return usual if use == "gold" else []


def _following(table: Table, options: ReadOptions, like: ReadOptions | None) -> ReadOptions:
    taken = dict(table.roles)
    if like:
        present = {names.fold(name) for name in table.columns if not name.isdecimal()}
        taken = {"task": like.task, "label_separator": like.label_separator} | taken
        for role in ("text", "label", "question", "id", "group"):
            given = getattr(like, role) or ""
            listed = given if isinstance(given, list) else given.split(",")
            if names.fold(str(given)) in present or present.issuperset(map(names.fold, listed)):
                taken[role] = given
    return options.updated(**{key: value for key, value in taken.items() if getattr(options, key) is None})


def _chooser(table: Table, rows: Sequence[Row], options: ReadOptions) -> Chooser:
    if not rows:
        raise UserError(f"{table.path} has no rows of data. It needs a row for each text.")
    return Chooser(table, rows, options)


def _choose_without_totals(
    table: Table, rows: list[Row], options: ReadOptions, answers: Sequence[Collection[str]]
) -> tuple[Chooser, Columns]:
    """Drops a first row of units, and a last one of "Total" and sums.

    One sum alone is that word's label, if the word is a text and other rows have that label.
    """
    if not answers and len(rows) > 1 and all(cell in ("", "-") for cell in rows[0][1]):
        table.notes.append(f"Left out as a row of units: {table.unit} {rows.pop(0)[0]}.")
    sums = _sums(rows[-1]) if rows and len(table.columns) > 1 else None
    sure = sums not in (None, 1) or (sums == 1 and len(rows) > 20 and _is_unlike_the_rest(rows))
    columns = (chooser := _chooser(table, rows[:-1] if sure else rows, options)).choose(answers)
    if sure or (sums == 1 and not any(cell_at(rows[-1][1], column) for column in columns.text)):
        table.notes.append(f"Left out as a row of totals: {table.unit} {rows.pop()[0]}.")
    return chooser, columns


def _is_unlike_the_rest(rows: list[Row]) -> bool:
    *others, (_, last) = rows
    return not any(cell and cell == cell_at(cells, at) for at, cell in enumerate(last) for _, cells in others)


def _sums(row: Row) -> int | None:
    """How many numbers follow the word "Total", if the row holds nothing else."""
    word, *sums = [cell.strip() for cell in row[1] if isinstance(cell, str) and cell.strip()] or [""]
    is_sum = names.is_total(word) and all(cell.replace(".", "").replace(",", "").isdecimal() for cell in sums)
    return len(sums) if is_sum else None


def _items(
    table: Table, rows: Iterable[Row], columns: Columns, *, strict: bool
) -> Iterator[tuple[Row, Record]]:
    """The id, texts and group of each row. If not `strict`, what is no text counts as an empty one."""

    def text(cell: Cell, what: str) -> str:
        if isinstance(cell, Formula):
            return cell.written
        if cell is MISSING and strict:
            raise BadRecord(f'{what} is null or absent. Fill it in, if only with "", or remove the row.')
        return string(cell, what) if strict or isinstance(cell, str) else ""

    key = "context" if columns.is_qa else "text"
    for position, row in enumerate(rows, start=1):
        number, cells = row
        try:
            record = {
                "id": str(position)
                if columns.id is None
                else string(cell_at(cells, columns.id), "the id").strip()
            }
            if not record["id"]:
                raise BadRecord(f"the id is blank. Fill it in, or pass --id {NONE} to number the rows.")
            if columns.text:
                record[key] = "\n".join([text(cell_at(cells, at), f"the {key}") for at in columns.text])
            if columns.question is not None:
                record["question"] = text(cell_at(cells, columns.question), "the question")
            group = "" if columns.group is None else string(cell_at(cells, columns.group), "the group")
        except BadRecord as error:
            raise table.error(number, error) from None
        if not group and "context" in record and (strict or record["context"]):
            group = passage_group(record["context"])
        if group and (group := names.tidy(group)):
            record["group"] = group
        yield row, record


def _check_ids(table: Table, records: list[Record], numbers: list[int]) -> None:
    first: dict[str, int] = {}
    for record, number in zip(records, numbers, strict=True):
        if (id_ := record["id"]) in first:
            raise table.error(
                number,
                f"the id {shown(id_)} is also on {table.unit} {first[id_]}. "
                f"Give each row its own, or pass --id {NONE} to number the rows.",
            )
        first[id_] = number


def _add_answers(table: Table, rows: list[Row], columns: Columns, records: list[Record], use: Use) -> None:
    if not isinstance(columns.label, int):
        raise UserError(f"{table.path}: for qa, --label is the one column of answers.")
    moved = 0
    for (number, cells), record in zip(rows, records, strict=True):
        cell, starts = (
            cell_at(cells, columns.label),
            "" if columns.start is None else cell_at(cells, columns.start),
        )
        with table.at(number):
            if use == "predictions":
                record["answer"] = None if cell is MISSING else string(cell, "the answer")
            else:
                record["answers"], count = read_answers(cell, starts, record.get("context", ""))
                moved += count
    if moved and use == "training":
        table.notes.append(f"Moved the start of {counted(moved, 'answer')} to where the text is.")


def _add_labels(
    table: Table, rows: list[Row], columns: Columns, records: list[Record], options: ReadOptions, use: Use
) -> dict[str, Any]:
    """Gives the options that this settles."""
    assert columns.label is not None
    if isinstance(columns.label, list):
        found = labels.from_marks(table, rows, columns.label, options)
    else:
        found = labels.from_column(table, rows, columns.label, options)
    if use == "training" and not any(found.of_rows):
        raise UserError(f"{table.path}: no row has a label. Fill them in, or choose a column with --label.")
    abstaining = set(found.lacking if use == "predictions" else ())
    if found.lacking and found.task == "multilabel" and not abstaining:
        table.notes.append(
            f"Read as having no label, as it is null or absent: {numbered(table.unit, found.lacking)}."
        )
    for (number, _), record, own in zip(rows, records, found.of_rows, strict=True):
        if found.task == "classify":
            record["label"] = own[0] if own else None
        else:
            record["labels"] = None if number in abstaining else list(own)
    return {"task": found.task, "label_separator": found.separator}
