"""Turn rows into records, with the fields that every task has: an id, texts, a group and slices."""

from collections.abc import Iterable, Iterator

from headtohead.data.groups import passage_group
from headtohead.data.intake import names
from headtohead.data.intake.columns import Columns
from headtohead.data.intake.options import NONE
from headtohead.data.intake.table import MISSING, Cell, Formula, RawTable, Row, cell_at, string
from headtohead.data.intake.tasks.base import TaskIntake
from headtohead.data.json_values import BadRecord
from headtohead.data.records import Record
from headtohead.data.text import shown


def with_records(
    table: RawTable, rows: Iterable[Row], columns: Columns, task: TaskIntake, *, strict: bool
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

    key = task.text_key
    for position, row in enumerate(rows, start=1):
        number, cells = row
        try:
            id_ = str(position)
            if columns.id is not None:
                id_ = string(cell_at(cells, columns.id), "the id").strip()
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
        elif task.groups_by_text and key in record and (strict or record[key]):
            group = passage_group(record[key])
        if group:
            record["group"] = group
        yield row, record


def check_ids(table: RawTable, rows: list[Row], records: list[Record]) -> None:
    """Refuse an id that two rows have."""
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


def add_slice(table: RawTable, rows: list[Row], records: list[Record], column: int) -> None:
    """Keep the column's value in each record, so that the report can score each value's rows apart."""
    for (_, cells), record in zip(rows, records, strict=True):
        cell = cell_at(cells, column)
        value = ", ".join(map(str, cell)) if isinstance(cell, list) else names.tidy(cell)
        writable = value.encode(errors="replace").decode()
        record.setdefault("slices", {})[table.columns[column]] = writable
