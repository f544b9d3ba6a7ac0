"""A table as CSV and as Markdown. Text stays text in each, and numbers stay numbers."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from headtohead.data.intake.writing import inert
from headtohead.report.origins import MADE_UP
from headtohead.report.parts import Cell, Column, Table

DIGITS = 4

Value = str | float | None


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Value]]) -> str:
    """Return the rows as CSV, in which a spreadsheet takes no text for a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in (header, *rows))
    return text.getvalue()


def _inert(value: Value) -> Value:
    return inert(one_line(value)) if isinstance(value, str) else value


def to_csv(table: Table) -> str:
    """Return the table as CSV. A spread gets a column of its own, and a row's notes share one."""
    rows = [_unspanned(row) for row in table.rows]
    spread = [any(row[place].spread is not None for row in rows) for place in range(len(table.columns))]
    header = []
    for column, has_spread in zip(table.columns, spread, strict=True):
        title = _heading(column) + (f" ({column.unit})" if column.unit else "")
        header += [title, f"{title} sd"] if has_spread else [title]

    # In a column, since lines of prose under the rows would keep a script from reading them.
    about = ". ".join(filter(None, (caption_of(table), " ".join(_differences(table)))))

    def values(row: list[Cell]) -> list[Value]:
        found: list[Value] = []
        notes = [MADE_UP] if any(cell.kind == "sample" for cell in row) else []
        for cell, column, has_spread in zip(row, table.columns, spread, strict=True):
            # Words in a column of numbers would make a reader take the whole column as text.
            displaced = cell.text if column.numeric and cell.value is None else ""
            found.append(_rounded(cell.value) if column.numeric else cell.text)
            found += [_rounded(cell.spread)] if has_spread else []
            notes += [
                f"{column.group}: {note}" if column.group else note for note in (displaced, cell.note) if note
            ]
        return [*found, "; ".join(notes), about]

    # The mark at the start is how Excel knows that it is UTF-8.
    return "\ufeff" + csv_text([*header, "Notes", "Table"], map(values, rows))


def escape_markdown(text: str) -> str:
    """Return Markdown that shows the text as it is."""
    return re.sub(r"([\\`*_\[\]<>|$~&#])", r"\\\1", one_line(text))


def to_markdown(table: Table) -> str:
    def line(texts: Iterable[str]) -> str:
        return f"| {' | '.join(texts)} |"

    def note(text: str) -> str:
        # At the start of a line, these would open a list.
        return re.sub(r"^(\d*)([-+.)])", r"\1\\\2", escape_markdown(text))

    lines = [
        f"**{escape_markdown(caption_of(table))}**",
        "",
        line(escape_markdown(_heading(column)) for column in table.columns),
        line("---:" if column.numeric else "---" for column in table.columns),
        *(line(_as_markdown(cell) for cell in _unspanned(row)) for row in table.rows),
        *(f"\n{note(text)}" for text in notes_of(table)),
    ]
    return "\n".join(lines) + "\n"


def _as_markdown(cell: Cell) -> str:
    text = cell.text
    if cell.spread is not None:
        text += f" ± {cell.spread:.2f}"
    if cell.kind == "sample":
        text += "†"
    if cell.note:
        text += f" ({cell.note})"
    return f"*{escape_markdown(text)}*" if cell.kind == "published" else escape_markdown(text)


def caption_of(table: Table) -> str:
    return f"{table.title} (made-up data)" if table.sample else table.title


def notes_of(table: Table) -> list[str]:
    marks = [f"† {MADE_UP}"] if table.has("sample") else []
    return [*marks, *table.notes, *_differences(table)]


def _differences(table: Table) -> list[str]:
    return ["Where ours differs from the paper:", *table.differences] if table.differences else []


def _heading(column: Column) -> str:
    return f"{column.group} {column.title}".strip()


def _unspanned(row: list[Cell]) -> list[Cell]:
    """Return a cell for each column, with empty ones after a cell that spans several."""
    cells = []
    for cell in row:
        cells.append(cell)
        cells += [Cell() for _ in range(cell.span - 1)]
    return cells


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, DIGITS)


def one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).strip()
