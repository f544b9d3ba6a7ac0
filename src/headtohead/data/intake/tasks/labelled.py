"""Read a file for the two tasks that give labels, `classify` and `multilabel`."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from headtohead.data.intake import entities, labels, names, spellings
from headtohead.data.intake.columns import Chooser, Columns
from headtohead.data.intake.objects import named_classes
from headtohead.data.intake.options import ReadOptions
from headtohead.data.intake.pool import LabelCounts, Pool, Problem
from headtohead.data.intake.table import RawTable, Row, Unlabelled, cell_at, numbered
from headtohead.data.intake.tasks.base import FileRows, Settled, TaskIntake
from headtohead.data.intake.tasks.label_problems import giveaway_problems, label_problems
from headtohead.errors import UserError

LabelSets = list[tuple[str, ...] | None]
"""Each row's labels, or None where the file says that they are unknown."""


class LabelIntake(TaskIntake):
    """What both tasks share. By itself, it reads a file whose labels must show which of them it is for."""

    name: str | None = None
    cuts_long_texts = True
    several: bool | None = None
    """Whether a row may have several labels."""

    def choose_columns(self, chooser: Chooser, given: Columns) -> Columns:
        columns = super().choose_columns(chooser, given)
        if chooser.options.label is not None:
            return columns
        label = columns.label
        if label is None:
            label = chooser.guess_label(self.takes_all_marks)
        if chooser.table.has_imported_columns and isinstance(label, int):
            chooser.require_only_label(label)
        return replace(columns, label=label)

    def takes_all_marks(self, rows: Sequence[Row], marks: list[int]) -> bool:
        """Return whether the task shows that all these 0/1 columns can be labels."""
        return False

    def refuse_other_task(self, chooser: Chooser, columns: Columns | None) -> None:
        table, rows = chooser.table, chooser.rows
        if columns is None:
            if not chooser.options.text:
                entities.refuse_any(table, rows, chooser.options.label)
        elif isinstance(columns.label, int):
            if entities.holds_spans(rows, columns.label):
                raise entities.refusal(table, columns.label)
            # A user who names the task has said that these are labels.
            if self.name is None and entities.holds_tags(table, rows, columns.label):
                raise entities.refusal(table, columns.label, may_be_classes=True)

    def add_answers(self, file: FileRows) -> Settled:
        table, column = file.table, file.columns.label
        assert column is not None
        settled: dict[str, object] = {}
        label_type: labels.LabelType = "string"
        if isinstance(column, int):
            settled["class_names"] = _name_classes(table, file.rows, column, file.options)
            label_type = labels.stored_type(file.rows, column)

        reasons = [_why_unlabelled(row, file.columns.label_columns) for row in file.rows]
        known_rows = [row for row, why in zip(file.rows, reasons, strict=True) if not why]
        if not known_rows:
            raise UserError(f"{table.path}: no row has a label. It holds only rows {reasons[0]}.")
        if isinstance(column, list):
            found = labels.from_marks(
                table, known_rows, column, self.several, are_named=bool(file.options.label)
            )
        else:
            found = labels.from_column(table, known_rows, column, self.several, file.options.label_separator)
        if file.use == "training" and not any(found.of_rows):
            raise UserError(
                f"{table.path}: no row has a label. Fill them in, or choose a column with --label."
            )

        task = MULTILABEL if found.several else CLASSIFY
        known_sets = iter(found.of_rows)
        task.store(file, [None if why else next(known_sets) for why in reasons], found.lacking)
        return Settled(task, {**settled, "label_separator": found.separator}, label_type)

    def for_training(self, file: FileRows) -> FileRows:
        """Keep the rows whose label is known, and note why the others are left out."""
        rows, records = [], []
        left_out = defaultdict[str | None, list[int]](list)
        for row, record in zip(file.rows, file.records, strict=True):
            if record.get("label", record.get("labels")) is None:
                number, _ = row
                left_out[_why_unlabelled(row, file.columns.label_columns)].append(number)
            else:
                rows.append(row)
                records.append(record)
        for why, numbers in left_out.items():
            if why:
                file.table.note_left_out(why, numbers)
            else:
                file.table.notes.append(
                    f"Left out for having no label: {numbered(file.table.unit, numbers)}."
                )
        return replace(file, rows=rows, records=records)

    def problems(self, rows: Pool, counts: LabelCounts) -> Iterator[Problem]:
        yield from giveaway_problems(rows)
        yield from label_problems(rows, counts)


class ClassifyIntake(LabelIntake):
    name = "classify"
    several = False
    fewest_labels = 2

    def answer_names(self) -> list[Collection[str]]:
        return [{"label"}, names.LABEL]

    def takes_all_marks(self, rows: Sequence[Row], marks: list[int]) -> bool:
        for _, cells in rows:
            marked = [column for column in marks if spellings.mark(cell_at(cells, column))]
            if len(marked) > 1:
                return False
        return True

    def store(self, file: FileRows, label_sets: LabelSets, lacking: Sequence[int]) -> None:
        """Give each record its `label`, which is None if the row has none."""
        for record, own in zip(file.records, label_sets, strict=True):
            record["label"] = own[0] if own else None


class MultilabelIntake(LabelIntake):
    name = "multilabel"
    several = True
    fewest_labels = 1

    def answer_names(self) -> list[Collection[str]]:
        return [{"labels"}, names.LABEL]

    def takes_all_marks(self, rows: Sequence[Row], marks: list[int]) -> bool:
        return True

    def store(self, file: FileRows, label_sets: LabelSets, lacking: Sequence[int]) -> None:
        """Give each record its `labels`, which are None if they are unknown.

        `lacking` are the numbers of the rows whose cell is null or absent. In predictions that is no
        answer, and elsewhere it says that no label applies.
        """
        unanswered: set[int] = set()
        if file.use == "predictions":
            unanswered.update(lacking)
        elif lacking:
            where = numbered(file.table.unit, lacking)
            file.table.notes.append(f"Read as having no label, as it is null or absent: {where}.")
        for (number, _), record, own in zip(file.rows, file.records, label_sets, strict=True):
            record["labels"] = None if own is None or number in unanswered else list(own)


CLASSIFY, MULTILABEL = ClassifyIntake(), MultilabelIntake()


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
