"""Leave out what a spreadsheet puts around its data: a first row of units, and a last row of totals."""

from collections.abc import Sequence

from headtohead.data.intake import names
from headtohead.data.intake.table import RawTable, Row, cell_at


def drop_units(table: RawTable, rows: list[Row]) -> None:
    """Remove the first row if it has only dashes, as a row of units has over columns of text."""
    if len(rows) < 2:
        return
    number, cells = rows[0]
    if all(cell in ("", "-") for cell in cells):
        del rows[0]
        table.notes.append(f"Left out as a row of units: {table.unit} {number}.")


def ends_in_totals(table: RawTable, rows: list[Row], text_columns: Sequence[int] | None = None) -> bool:
    """Return whether the last row holds totals. Give the columns of the texts once they are known."""
    if not rows or len(table.columns) < 2:
        return False
    sums = _count_sums(rows[-1])
    if sums != 1:
        return sums is not None
    # "Total" with a single number may also be a text with its label. It is a sum if "Total" isn't in the
    # column of texts, or if no other row has that number.
    _, cells = rows[-1]
    if text_columns is not None and not any(cell_at(cells, column) for column in text_columns):
        return True
    return len(rows) > 20 and _last_is_unlike_the_rest(rows)


def drop_totals(table: RawTable, rows: list[Row], text_columns: Sequence[int]) -> None:
    """Remove the last row if it holds totals."""
    if ends_in_totals(table, rows, text_columns):
        number, _ = rows.pop()
        table.notes.append(f"Left out as a row of totals: {table.unit} {number}.")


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
