"""Turn a user's file into records. Every command reads through here."""

import gc
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any

from headtohead.class_sources import names_a_class
from headtohead.consent import import_class
from headtohead.data.groups import passage_group
from headtohead.data.intake import entities, labels, names
from headtohead.data.intake.answers import read_answers
from headtohead.data.intake.columns import Chooser, Columns
from headtohead.data.intake.formats import Source, Use, open_table
from headtohead.data.intake.objects import named_classes
from headtohead.data.intake.options import LABEL_TASKS, NONE, ReadOptions
from headtohead.data.intake.table import (
    HEAD_ROWS,
    MISSING,
    Cell,
    Formula,
    RawTable,
    Row,
    Typed,
    Unlabelled,
    cell_at,
    counted,
    numbered,
    string,
)
from headtohead.data.json_values import BadRecord
from headtohead.data.records import Record
from headtohead.data.text import shown, some
from headtohead.errors import UserError

_UNUSED_CELLS = 100
"""How many cells are kept of each column that isn't read."""


@dataclass(frozen=True)
class FileReading:
    """A file's labelled records, and how they were read."""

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
    is_encoding_guessed: bool = False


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
    answer_names = _answer_names(options, like, use)
    if like and use == "predictions":
        like = like.updated(label=None)  # A column with the gold's name is likely a copy of the gold.
    options = _following(table, options, like)
    own_task = import_class(options.task)() if options.task and names_a_class(options.task) else None
    if own_task and options.label is None:
        options = options.updated(label=own_task.key)
    chooser, columns = _choose_columns(table, rows, options, answer_names)

    records = [record for _, record in _records(table, rows, columns, strict=is_training)]
    if columns.id is not None:
        _check_ids(table, rows, records)
    for name in slices:
        _add_slice(table, rows, records, chooser.find(name, "slice"))
    settled = {**table.layout, **columns.as_options(table)}
    label_type: labels.LabelType = "string"
    if columns.is_qa:
        settled["task"] = "qa"
        _add_answers(table, rows, columns, records, use)
    elif own_task:
        _add_own_answers(table, rows, columns, records, own_task)
    else:
        if isinstance(columns.label, int):
            settled["class_names"] = _name_classes(table, rows, columns.label, options)
            label_type = labels.stored_type(rows, columns.label)
        settled |= _add_labels(table, rows, columns, records, options, use)

    unused = _unused_columns(table, rows, columns)
    if is_training:
        if not any(_text_of(record).strip() for record in records):
            raise UserError(f"{table.path}: no row has a text. Fill them in, or choose a column with --text.")
        if not options.text and (rivals := chooser.rivals(columns.text[0])):
            others = some([shown(table.columns[column]) for column in rivals])
            table.notes.append(f"There is text in {others} too, which is not read. --text A,B reads several.")
        if settled.get("task") in LABEL_TASKS:
            rows, records = _without_unlabelled(table, rows, columns, records)
        if columns.time is not None:
            settled["day_first"] = _add_times(table, rows, records, columns.time, options.day_first)
    return FileReading(
        path=table.path,
        kind=table.kind,
        options=options.updated(**settled),
        records=records,
        numbers=[number for number, _ in rows],
        unit=table.unit,
        unused=unused,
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
    chooser = _chooser(table, head, options)
    columns = chooser.choose()
    rivals = [] if options.text else [table.columns[column] for column in chooser.rivals(columns.text[0])]
    task = "qa" if columns.is_qa else options.task
    resolved = options.updated(**table.layout, **columns.as_options(table), task=task)
    pairs = _records(table, chain(head, table.rows), columns, strict=True)
    return Stream(table, resolved, _noting_empty(table, pairs), rivals)


def _text_of(record: Record) -> str:
    return record["context"] if "context" in record else record["text"]


def _noting_empty(table: RawTable, pairs: Iterable[tuple[Row, Record]]) -> Iterator[tuple[Row, Record]]:
    """Pass the pairs on, and at their end note the rows that have no text."""
    empty = []
    for row, record in pairs:
        if not _text_of(record).strip():
            empty.append(row[0])
        yield row, record
    if empty:
        table.notes.append(f"No text in {numbered(table.unit, empty)}. An answer there means nothing.")


def _open(source: Source, options: ReadOptions, like: ReadOptions | None, use: Use) -> RawTable:
    """Open the table. The name that a related file has for its texts helps to recognise the header."""
    if like and not options.text:
        options = options.updated(text=like.text)
    return open_table(source, options, use)


def _answer_names(options: ReadOptions, like: ReadOptions | None, use: Use) -> list[Collection[str]]:
    """Return the sets of names that a scored file's answers may have, the likeliest first."""
    if use not in ("gold", "predictions"):
        return []
    task = options.task or (like.task if like else None)
    usual: list[Collection[str]]
    if task == "qa":
        usual = [names.ANSWER]
    elif task is None:
        usual = [names.LABEL, names.ANSWER]
    else:
        usual = [{"label" if task == "classify" else "labels"}, names.LABEL]
    if use == "gold":
        return usual
    # Predictions often stand beside a copy of the gold, so the gold's own name comes last.
    golds_name = {names.fold(str(like.label))} if like else set()
    return [names.PREDICTION, *usual, golds_name]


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


def _chooser(table: RawTable, rows: Sequence[Row], options: ReadOptions) -> Chooser:
    if not rows:
        raise UserError(f"{table.path} has no rows of data. It needs a row for each text.")
    return Chooser(table, rows, options)


def _choose_columns(
    table: RawTable, rows: list[Row], options: ReadOptions, answer_names: Sequence[Collection[str]]
) -> tuple[Chooser, Columns]:
    """Choose the columns, and remove from `rows` a first row of units and a last row of totals."""
    is_training = not answer_names
    if is_training and len(rows) > 1 and all(cell in ("", "-") for cell in rows[0][1]):
        number, _ = rows.pop(0)
        table.notes.append(f"Left out as a row of units: {table.unit} {number}.")

    # "Total" with a single number may also be a text with its label. It is a sum if no other row has
    # that number, or if "Total" isn't in the column of texts.
    sums = _count_sums(rows[-1]) if rows and len(table.columns) > 1 else None
    is_total = sums is not None
    if sums == 1:
        is_total = len(rows) > 20 and _last_is_unlike_the_rest(rows)

    expects_labels = is_training and options.task in (None, *LABEL_TASKS)
    chooser = _chooser(table, rows[:-1] if is_total else rows, options)
    try:
        columns = chooser.choose(answer_names)
    except UserError:
        if expects_labels and not options.text:
            _refuse_any_entities(table, rows, options)
        raise
    if expects_labels and not columns.is_qa and isinstance(columns.label, int):
        if entities.holds_spans(rows, columns.label):
            raise entities.refusal(table, columns.label)
        if options.task is None and entities.holds_tags(table, rows, columns.label):
            raise entities.refusal(table, columns.label, may_be_classes=True)

    if sums == 1 and not any(cell_at(rows[-1][1], column) for column in columns.text):
        is_total = True
    if is_total:
        number, _ = rows.pop()
        table.notes.append(f"Left out as a row of totals: {table.unit} {number}.")
    return chooser, columns


def _refuse_any_entities(table: RawTable, rows: Sequence[Row], options: ReadOptions) -> None:
    """Name entity tags as the cause where no text or label is found, unless the user chose another label."""
    for column, name in enumerate(table.columns):
        may_be_label = options.label is None or names.fold(str(options.label)) == names.fold(name)
        if may_be_label and (entities.holds_spans(rows, column) or entities.holds_tags(table, rows, column)):
            raise entities.refusal(table, column) from None


def _last_is_unlike_the_rest(rows: list[Row]) -> bool:
    """Return whether none of the last row's cells is also further up its column."""
    *others, (_, last) = rows
    for column, cell in enumerate(last):
        if cell and any(cell == cell_at(cells, column) for _, cells in others):
            return False
    return True


def _count_sums(row: Row) -> int | None:
    """Return how many numbers follow the word "Total", or None if the row holds anything else."""
    _, cells = row
    filled = [cell.strip() for cell in cells if isinstance(cell, str) and cell.strip()]
    if not filled or not names.is_total(filled[0]):
        return None
    sums = filled[1:]
    are_numbers = all(cell.replace(".", "").replace(",", "").isdecimal() for cell in sums)
    return len(sums) if are_numbers else None


def _records(
    table: RawTable, rows: Iterable[Row], columns: Columns, *, strict: bool
) -> Iterator[tuple[Row, Record]]:
    """Yield each row with a record of its id, texts and group.

    Unless `strict` is set, a cell that is no text counts as an empty one.
    """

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
            id_ = (
                str(position) if columns.id is None else string(cell_at(cells, columns.id), "the id").strip()
            )
            if not id_:
                raise BadRecord(f"the id is blank. Fill it in, or pass --id {NONE} to number the rows.")
            record = {"id": id_}
            if columns.text:
                record[key] = "\n".join([text(cell_at(cells, at), f"the {key}") for at in columns.text])
            if columns.question is not None:
                record["question"] = text(cell_at(cells, columns.question), "the question")
            group = "" if columns.group is None else string(cell_at(cells, columns.group), "the group")
        except BadRecord as error:
            raise table.error(number, error) from None
        if group:
            group = names.tidy(group)
        elif "context" in record and (strict or record["context"]):
            group = passage_group(record["context"])
        if group:
            record["group"] = group
        yield row, record


def _check_ids(table: RawTable, rows: list[Row], records: list[Record]) -> None:
    first_rows: dict[str, int] = {}
    for (number, _), record in zip(rows, records, strict=True):
        id_ = record["id"]
        if id_ in first_rows:
            raise table.error(
                number,
                f"the id {shown(id_)} is also on {table.unit} {first_rows[id_]}. "
                f"Give each row its own, or pass --id {NONE} to number the rows.",
            )
        first_rows[id_] = number


def _add_slice(table: RawTable, rows: list[Row], records: list[Record], column: int) -> None:
    for (_, cells), record in zip(rows, records, strict=True):
        cell = cell_at(cells, column)
        value = ", ".join(map(str, cell)) if isinstance(cell, list) else names.tidy(cell)
        writable = value.encode(errors="replace").decode()
        record.setdefault("slices", {})[table.columns[column]] = writable


def _add_times(
    table: RawTable, rows: list[Row], records: list[Record], column: int, day_first: bool | None
) -> bool | None:
    """Give each record its `time`, unless its cell is blank. Return whether the day comes first."""
    from headtohead.data.intake.dates import BadDate, read_times  # pandas is slow to load.

    written = []
    for number, cells in rows:
        cell = cell_at(cells, column)
        if isinstance(cell, Typed) and isinstance(cell.value, datetime):
            cell = cell.value.isoformat()  # At midnight, its text has no zone.
        with table.at(number):
            written.append(string(cell, "the time"))
    try:
        times, day_first = read_times(written, day_first)
    except BadDate as error:
        number, _ = rows[error.position]
        raise table.error(number, f"in the column {shown(table.columns[column])}, {error}") from None
    for record, time in zip(records, times, strict=True):
        if time:
            record["time"] = time
    return day_first


def _unused_columns(table: RawTable, rows: list[Row], columns: Columns) -> dict[str, list[Cell]]:
    used = columns.used
    unused = {}
    for column, name in enumerate(table.columns):
        first_cells = [cell_at(cells, column) for _, cells in rows[:_UNUSED_CELLS]]
        if column not in used and any(first_cells):
            unused[name] = first_cells
    return unused


def _add_answers(table: RawTable, rows: list[Row], columns: Columns, records: list[Record], use: Use) -> None:
    if not isinstance(columns.label, int):
        raise UserError(f"{table.path}: for qa, --label is the one column of answers.")
    moved = 0
    for (number, cells), record in zip(rows, records, strict=True):
        cell = cell_at(cells, columns.label)
        starts = "" if columns.start is None else cell_at(cells, columns.start)
        with table.at(number):
            if use == "predictions":
                record["answer"] = None if cell is MISSING else string(cell, "the answer")
            else:
                record["answers"], count = read_answers(cell, starts, record.get("context", ""))
                moved += count
    if moved and use == "training":
        table.notes.append(f"Moved the start of {counted(moved, 'answer')} to where the text is.")


def _add_own_answers(
    table: RawTable, rows: list[Row], columns: Columns, records: list[Record], task: Any
) -> None:
    """Have a `Task` of the user's own read each row's answer."""
    if not isinstance(columns.label, int):
        raise UserError(f"{table.path}: for a task of your own, --label is the one column of answers.")
    for (number, cells), record in zip(rows, records, strict=True):
        cell = cell_at(cells, columns.label)
        with table.at(number):
            given = cell if isinstance(cell, list) else string(cell, "the answer")
        try:
            record[task.key] = task.read_answer(given, record)
        except ValueError as error:
            raise table.error(number, error) from None


def _name_classes(table: RawTable, rows: list[Row], column: int, options: ReadOptions) -> list[str] | None:
    """Return the names for which the labels' numbers stand, and see that `rows` hold those names.

    A file without names of its own, such as a model's predictions, takes them from the options.
    """
    own_names = table.class_names.get(table.columns[column])
    if own_names or not options.class_names:
        return own_names or options.class_names
    found: set[str] = set()
    for _, cells in rows:
        cell = cell_at(cells, column)
        found.update(map(str, cell) if isinstance(cell, list) else [cell])
    # Names may be numbers themselves, as those of star ratings are.
    are_named_already = found <= {"", *options.class_names}
    if not are_named_already:
        for at, (number, cells) in enumerate(rows):
            if column < len(cells):
                named = list(cells)
                named[column] = named_classes(cells[column], options.class_names)
                rows[at] = number, named
    return options.class_names


def _why_unlabelled(row: Row, label_columns: list[int]) -> str | None:
    """Return the reason if the file says that the row's label is unknown."""
    _, cells = row
    for column in label_columns:
        cell = cell_at(cells, column)
        if isinstance(cell, Unlabelled):
            return cell.why
    return None


def _add_labels(
    table: RawTable, rows: list[Row], columns: Columns, records: list[Record], options: ReadOptions, use: Use
) -> dict[str, Any]:
    """Give each record its `label` or `labels`, or None if unknown. Return the options that this settles."""
    assert columns.label is not None
    label_columns = columns.label_columns
    reasons = [_why_unlabelled(row, label_columns) for row in rows]
    labelled_rows = [row for row, why in zip(rows, reasons, strict=True) if not why]
    if not labelled_rows:
        raise UserError(f"{table.path}: no row has a label. It holds only rows {reasons[0]}.")
    if isinstance(columns.label, list):
        found = labels.from_marks(table, labelled_rows, columns.label, options)
    else:
        found = labels.from_column(table, labelled_rows, columns.label, options)
    if use == "training" and not any(found.of_rows):
        raise UserError(f"{table.path}: no row has a label. Fill them in, or choose a column with --label.")

    abstaining = set(found.lacking) if use == "predictions" else set()
    if found.lacking and found.task == "multilabel" and not abstaining:
        table.notes.append(
            f"Read as having no label, as it is null or absent: {numbered(table.unit, found.lacking)}."
        )
    label_sets = iter(found.of_rows)
    for (number, _), record, why_unlabelled in zip(rows, records, reasons, strict=True):
        own = () if why_unlabelled else next(label_sets)
        if found.task == "classify":
            record["label"] = own[0] if own else None
        elif why_unlabelled or number in abstaining:
            record["labels"] = None
        else:
            record["labels"] = list(own)
    return {"task": found.task, "label_separator": found.separator}


def _without_unlabelled(
    table: RawTable, rows: list[Row], columns: Columns, records: list[Record]
) -> tuple[list[Row], list[Record]]:
    """Return the rows and records whose label is known, and note why the others are left out."""
    kept_rows, kept_records = [], []
    left_out = defaultdict[str | None, list[int]](list)
    for row, record in zip(rows, records, strict=True):
        if record.get("label", record.get("labels")) is None:
            left_out[_why_unlabelled(row, columns.label_columns)].append(row[0])
        else:
            kept_rows.append(row)
            kept_records.append(record)
    for why, numbers in left_out.items():
        if why:
            table.note_left_out(why, numbers)
        else:
            table.notes.append(f"Left out for having no label: {numbered(table.unit, numbers)}.")
    return kept_rows, kept_records
