"""Turn records with keys, from JSON or Parquet, into a table's rows."""

from collections.abc import Iterable, Iterator
from typing import Any

from headtohead.intake import limits, names
from headtohead.intake.table import MISSING, BadCell, Cell, Row, Table, shown, to_cell


def object_rows(table: Table, objects: Iterable[tuple[int, Any]]) -> Iterator[Row]:
    """A key within an object becomes the column `outer.inner`."""
    columns: dict[str, int] = {}
    folded: dict[str, int] = {}

    def place(key: str, record: dict[str, Any]) -> int:
        column = folded.get(names.fold(key))
        # "Label" in one record and "label" in the next are one column, but not both in the same record.
        if column is None or any(columns.get(other) == column for other in record):
            column = folded[names.fold(key)] = len(table.columns)
            table.columns.append(names.tidy(key) or str(column + 1))
            if column >= limits.COLUMNS:
                raise BadCell(limits.TOO_WIDE)
        columns[key] = column
        return column

    for number, value in objects:
        try:
            if not isinstance(value, dict):
                raise BadCell(
                    f'{shown(str(to_cell(value)))} is no record. Write {{"text": ..., "label": ...}}.'
                )
            record = _flat(value, "", 1)
            places = [columns[key] if key in columns else place(key, record) for key in record]
            if len(set(places)) < len(places):
                raise BadCell("two keys differ only in case or spacing. Keep one.")
        except BadCell as error:
            raise table.error(number, error) from None
        cells: list[Cell] = [MISSING] * (max(places, default=-1) + 1)
        for column, cell in zip(places, record.values(), strict=True):
            cells[column] = cell
        if any(cells):
            yield number, cells


def _flat(record: dict[str, Any], prefix: str, depth: int) -> dict[str, Cell]:
    flat: dict[str, Cell] = {}
    for key, value in record.items():
        if isinstance(value, str):
            flat[prefix + key] = value
        elif not isinstance(value, dict):
            flat[prefix + key] = to_cell(value, depth)
        elif depth < limits.NESTING:
            flat.update(_flat(value, f"{prefix}{key}.", depth + 1))
        else:
            raise BadCell(limits.TOO_DEEP)
    return flat
