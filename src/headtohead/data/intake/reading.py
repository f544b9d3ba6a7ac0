"""Take a user's file through the steps that turn it into records. Every command reads through here."""

import gc
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice

from headtohead.data.intake import fields, names, totals
from headtohead.data.intake.columns import Chooser, Columns
from headtohead.data.intake.dataset import FileReading
from headtohead.data.intake.formats import Source, Use, open_table
from headtohead.data.intake.options import NONE, ReadOptions
from headtohead.data.intake.table import HEAD_ROWS, Cell, RawTable, Row, cell_at, numbered
from headtohead.data.intake.tasks import INTAKES, intake_of
from headtohead.data.intake.tasks.base import FileRows, TaskIntake
from headtohead.data.records import Record
from headtohead.data.text import shown, some
from headtohead.errors import UserError

_UNUSED_CELLS = 100
"""How many cells are kept of each column that isn't read."""


@dataclass(frozen=True)
class Stream:
    """A file's records without labels, one at a time."""

    table: RawTable
    """Its notes are complete once the records are exhausted."""
    options: ReadOptions
    pairs: Iterator[tuple[Row, Record]]
    """Each row, with its record."""
    rivals: list[str]
    """If the texts' column is a guess, the other columns that hold prose too."""

    @property
    def records(self) -> Iterator[Record]:
        return (record for _, record in self.pairs)

    @property
    def notes(self) -> list[str]:
        return self.table.notes


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the garbage collector. Rows hold no cycles, and searching them would double the time."""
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
) -> FileReading:
    """Read a file's labelled records.

    `like` is how a related file was read, such as the training file beside a test file. It settles the
    options that are left open. Gold and predictions need no texts, and keep every row: where a row has no
    answer, its answer is None.
    """
    table = _open(source, options, like, use)
    is_training = use == "training"
    rows = [(number, cells) for number, cells in table.rows if any(cells) or not is_training]
    if options.label == NONE:
        raise UserError(
            f"{table.path}: labels are needed here, so --label can't be {NONE}. Name their column."
        )
    golds_label = None
    if like and use == "predictions":
        # A column with the gold's name is likely a copy of the gold.
        golds_label, like = like.label, like.updated(label=None)
    options = _following(table, options, like)
    task = intake_of(options.task)
    options = task.with_defaults(options)

    if is_training:
        totals.drop_units(table, rows)
    data_rows = rows[:-1] if totals.ends_in_totals(table, rows) else rows
    chooser = Chooser(table, data_rows, options, _answer_names(task, use, golds_label))
    try:
        task, columns = _choose_columns(chooser, task)
    except UserError:
        if is_training:
            task.refuse_other_task(chooser, None)
        raise
    if is_training:
        task.refuse_other_task(chooser, columns)
    totals.drop_totals(table, rows, columns.text)

    records = [record for _, record in fields.with_records(table, rows, columns, task, strict=is_training)]
    if columns.id is not None:
        fields.check_ids(table, rows, records)
    for name in slices:
        fields.add_slice(table, rows, records, chooser.find(name, "slice"))
    file = FileRows(table, rows, records, columns, options, use)
    task, answer_options, label_type = task.add_answers(file)
    settled = {**table.layout, **columns.as_options(table), **answer_options, "task": task.name}

    if is_training:
        _check_texts(file, chooser, task)
        file = task.for_training(file)
        if columns.time is not None:
            from headtohead.data.intake.dates import add_times  # pandas is slow to load.

            settled["day_first"] = add_times(table, file.rows, file.records, columns.time, options.day_first)
    return FileReading(
        path=table.path,
        kind=table.kind,
        options=options.updated(**settled),
        records=file.records,
        numbers=[number for number, _ in file.rows],
        unit=table.unit,
        unused=_unused_columns(table, rows, columns),
        notes=table.notes,
        label_type=label_type,
        is_encoding_guessed=table.is_encoding_guessed,
    )


def stream_texts(source: Source, options: ReadOptions, like: ReadOptions | None = None) -> Stream:
    """Read a record for every row, whether or not the file has labels, in order and one at a time.

    The ids are those of `read_file`, but are not checked for repeats. Only a JSON file that is one value
    is held in memory whole. `like` is how the model's own data was read.
    """
    table = _open(source, options, like, "texts")
    head = list(islice(table.rows, HEAD_ROWS))
    options = _following(table, options.updated(label=NONE), like)
    has_known_column = any(names.fold(name) in names.KNOWN for name in table.columns)
    if table.may_be_prose and not options.text and not has_known_column:
        raise UserError(
            f"{table.path}: each line may be one text, or several cells. "
            f"Pass --delimiter {NONE} or --delimiter {table.layout['delimiter']}."
        )
    chooser = Chooser(table, head, options)
    task, columns = _choose_columns(chooser, intake_of(options.task))
    resolved = options.updated(**table.layout, **columns.as_options(table), task=task.name)
    pairs = fields.with_records(table, chain(head, table.rows), columns, task, strict=True)
    return Stream(table, resolved, _noting_empty(table, pairs, task.text_key), chooser.rivals(columns))


def _open(source: Source, options: ReadOptions, like: ReadOptions | None, use: Use) -> RawTable:
    """Open the table. The name that a related file has for its texts helps to recognise the header."""
    if like and not options.text:
        options = options.updated(text=like.text)
    return open_table(source, options, use)


def _answer_names(task: TaskIntake, use: Use, golds_label: str | list[str] | None) -> list[Collection[str]]:
    """Return the sets of names that a scored file's answers may have, the likeliest first."""
    if use == "gold":
        return task.answer_names()
    if use == "predictions":
        # Predictions often stand beside a copy of the gold, so the gold's own name comes last.
        golds_name = {names.fold(str(golds_label))} if golds_label else set()
        return [names.PREDICTION, *task.answer_names(), golds_name]
    return []


def _following(table: RawTable, options: ReadOptions, like: ReadOptions | None) -> ReadOptions:
    """Fill in the options that are left open, from the table's format and from a related file."""
    implied = dict(table.roles)
    if like:
        for key in ("task", "label_separator", "class_names"):
            implied.setdefault(key, getattr(like, key))
        present = {names.fold(name) for name in table.columns if not name.isdecimal()}
        for role in ("text", "label", "question", "id", "group"):
            given = getattr(like, role) or ""
            listed = given if isinstance(given, list) else given.split(",")
            if names.fold(str(given)) in present or present.issuperset(map(names.fold, listed)):
                implied[role] = given
    return options.updated(**{key: value for key, value in implied.items() if getattr(options, key) is None})


def _choose_columns(chooser: Chooser, task: TaskIntake) -> tuple[TaskIntake, Columns]:
    """Return the task and its columns. If no task is named, the columns may show another than `task`."""
    given = chooser.given_columns()
    if task.name is None:
        task = next((other for other in INTAKES.values() if other.recognises(chooser, given)), task)
    return task, task.choose_columns(chooser, given)


def _check_texts(file: FileRows, chooser: Chooser, task: TaskIntake) -> None:
    """Refuse a file with no text, and note any other columns that hold text."""
    table = file.table
    if not any(record[task.text_key].strip() for record in file.records):
        raise UserError(f"{table.path}: no row has a text. Fill them in, or choose a column with --text.")
    if rivals := chooser.rivals(file.columns):
        others = some([shown(name) for name in rivals])
        table.notes.append(f"There is text in {others} too, which is not read. --text A,B reads several.")


def _noting_empty(
    table: RawTable, pairs: Iterable[tuple[Row, Record]], text_key: str
) -> Iterator[tuple[Row, Record]]:
    """Pass the pairs on, and at their end note the rows that have no text."""
    empty = []
    for row, record in pairs:
        if not record[text_key].strip():
            number, _ = row
            empty.append(number)
        yield row, record
    if empty:
        table.notes.append(f"No text in {numbered(table.unit, empty)}. An answer there means nothing.")


def _unused_columns(table: RawTable, rows: list[Row], columns: Columns) -> dict[str, list[Cell]]:
    used = columns.used
    unused = {}
    for column, name in enumerate(table.columns):
        first_cells = [cell_at(cells, column) for _, cells in rows[:_UNUSED_CELLS]]
        if column not in used and any(first_cells):
            unused[name] = first_cells
    return unused
