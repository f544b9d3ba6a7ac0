"""Find the header in a grid of cells, below any title, or find that there is none."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import median

from headtohead.data import limits
from headtohead.data.intake import names
from headtohead.data.intake.options import NONE, ReadOptions
from headtohead.data.intake.spellings import rough_labels
from headtohead.data.intake.table import RawTable, numbered
from headtohead.data.text import shown
from headtohead.errors import UserError

GridRow = tuple[int, list[str]]
"""A row's number in the file, and its cells."""
Grid = list[list[str]]

TITLE_ROWS = 30
"""How far down the header is sought."""
_NAME_CHARACTERS = 40
_NUMBER = re.compile(r"[-+]?\d[\d.,:/ -]*")


def filled(cells: Sequence[str]) -> int:
    """Count the cells that aren't blank."""
    return sum(1 for cell in cells if cell.strip())


def wanted_names(options: ReadOptions) -> frozenset[str]:
    """Return the names that show a row to be the header: the usual ones, and those that the user gave."""
    texts = (options.text or "").split(",")
    labels = options.label if isinstance(options.label, list) else [options.label]
    given = (options.text, *texts, *labels, options.question, options.id, options.group)
    given_names = {names.fold(name) for name in given if name and not name.isdecimal()} - {NONE}
    return names.KNOWN | given_names


def count_names(cells: Sequence[str], wanted: frozenset[str]) -> int:
    return len(wanted & {names.fold(cell) for cell in cells if 0 < len(cell) <= 2 * _NAME_CHARACTERS})


def header_line(lines: Sequence[str], options: ReadOptions) -> int | None:
    """Return which of a file's first lines has column names that we know, before its delimiter is known."""
    wanted = wanted_names(options)
    for at, line in enumerate(lines[:TITLE_ROWS]):
        cells = re.split(r"[,;\t|]", line.replace('"', "").strip())
        # One known name may be a label or a word of prose, unless it is all of the first line.
        names_needed = 1 if at == 0 and len(cells) == 1 else 2
        if count_names(cells, wanted) >= names_needed:
            return at
    return None


def take_header(table: RawTable, head: list[GridRow], options: ReadOptions, width: int) -> list[str] | None:
    """Name the table's columns, and remove the header and all above it from `head`.

    Return the header's cells. Where there is none, return None, and number the `width` columns from 1.
    """
    if not head:
        raise UserError(f"{table.path} is empty. It needs a row for each text.")
    widest_number, widest_cells = max(head, key=lambda row: len(row[1]))
    if len(widest_cells) > limits.COLUMNS:
        raise table.error(widest_number, limits.TOO_WIDE)
    if options.header is None:
        place = _find(table, head, wanted_names(options))
    elif options.header:
        place = next((at for at, (number, _) in enumerate(head) if number == options.header), None)
        if place is None:
            raise table.error(options.header, "there are no column names here. Correct --header.")
    else:
        place = None

    if place is None:
        table.layout["header"] = 0
        table.columns = [str(column + 1) for column in range(width)]
        _drop_title(table, head, _count_title_rows(head))
        if options.header is None and _first_stands_out([cells for _, cells in head]):
            number, cells = head[0]
            table.notes.append(
                f"{', '.join(map(shown, cells[:4]))} on {table.unit} {number} is read as data. "
                f"If it names the columns, pass --header {number}."
            )
        return None
    _drop_title(table, head, place)
    number, header = head.pop(0)
    table.layout["header"] = number
    table.columns = [names.tidy(name) or str(column + 1) for column, name in enumerate(header)]
    return header


def _first_stands_out(grid: Grid) -> bool:
    """Return whether the first row is unlike the rest, with a class of its own or a very short text."""
    below = {column: values for column, values in _values_below(grid, 0).items() if len(values) >= 3}
    if not below:
        return False
    for column, values in below.items():
        holds_classes = len(set(values)) <= len(values) / 2
        if holds_classes and not _recurs(grid, 0, column):
            return True
    texts = max(below, key=lambda column: _usual_length(below[column]))
    cell = grid[0][texts].strip()
    return (
        not _has_prose([cell])
        and _count_spaced_words(cell) <= 3
        and len(cell) < _usual_length(below[texts]) / 2
    )


def _drop_title(table: RawTable, head: list[GridRow], rows: int) -> None:
    if rows:
        above = numbered(table.unit, [number for number, _ in head[:rows]])
        table.notes.append(f"Left out as a title: {above}.")
        del head[:rows]


def _count_title_rows(head: list[GridRow]) -> int:
    """Count the rows of the title in a file that has no header.

    A row of one cell may also be a text with no label. So such rows are a title only if they are all at
    the top, and either a blank line follows them or they have no delimiter.
    """
    is_lone = [filled(cells) == 1 for _, cells in head]
    if all(is_lone):
        return 0
    rows = is_lone.index(False)
    if not rows or rows > TITLE_ROWS or len(head) < rows + 3 or any(is_lone[rows:]):
        return 0
    number, cells = head[rows - 1]
    last_title_line = number + "".join(cells).count("\n")
    first_data_line, _ = head[rows]
    is_set_apart = first_data_line > last_title_line + 1
    return rows if is_set_apart or len(cells) == 1 else 0


def below_header(table: RawTable, rows: Iterable[GridRow], header: list[str] | None) -> Iterator[GridRow]:
    """Yield the rows of data, without the repeats of the header that joined exports have.

    In a table of one column, a blank line is a row too, so that answers line up with the file's lines.
    """
    repeats = []
    next_number = table.layout["header"] + 1
    for number, cells in rows:
        if len(table.columns) == 1:
            for blank in range(next_number, number):
                yield blank, [""]
            line_breaks = cells[0].count("\n") if table.unit == "line" else 0
            next_number = number + 1 + line_breaks
        if cells == header and len(header) > 1:
            repeats.append(number)
        else:
            yield number, cells
    if repeats:
        table.notes.append(f"Left out as repeats of the header: {numbered(table.unit, repeats)}.")


def _find(table: RawTable, head: list[GridRow], wanted: frozenset[str]) -> int | None:
    """Return the header's position in `head`, or None if there is no header. Refuse if that is unclear."""
    grid = [cells for _, cells in head]
    widths = Counter(map(filled, grid))
    usual_width = max(widths, key=lambda width: (widths[width], width))
    is_one_column = max(widths) == 1
    top = range(min(len(grid), TITLE_ROWS))

    # The table starts at the first row that is as wide as most. A title is narrower.
    table_width = max(usual_width, min(max(widths), 2))
    first = next((at for at in top if filled(grid[at]) >= table_width), 0)
    if first > 0:
        # pandas and R leave the name of the first column, their index, blank.
        above = grid[first - 1]
        if not above[0].strip() and usual_width > 2 and filled(above) == usual_width - 1:
            first -= 1

    known_names = [count_names(grid[at], wanted) for at in top]
    best = known_names.index(max(known_names))
    if known_names[best] >= 2:
        return best
    # "question" and "review" are also labels, so one known name needs more evidence.
    if known_names[best] and best <= first and filled(grid[best]) >= min(usual_width, 2):
        named = [column for column, cell in enumerate(grid[best]) if names.fold(cell) in wanted]
        if not any(_recurs(grid, best, column) for column in named) and not _has_prose(grid[best]):
            return best
    if is_one_column:
        return best if count_names(grid[best], names.TEXT) else None
    for at in range(first, len(top)):
        # A header has no gaps, which sets it apart from lines such as "Exported by:,Ann" above it.
        is_widest_yet = filled(grid[at]) > max(map(filled, grid[:at]), default=0)
        if known_names[at] and is_widest_yet and _is_header(grid, at):
            return at

    is_header = _is_header(grid, first)
    if is_header is None:
        number, cells = head[first]
        raise table.error(
            number,
            f"{', '.join(map(shown, cells[:4]))} could be column names or a first row. "
            f"Pass --header {number} if they are names, or --no-header.",
        )
    return first if is_header else None


def _is_header(grid: Grid, at: int) -> bool | None:
    """Judge by the rows below it whether a row names the columns. Return None if they don't show that."""
    cells = [cell.strip() for cell in grid[at]]
    has_index = not cells[0] and len(cells) >= 3
    named = cells[1:] if has_index else cells
    if named == [str(column) for column in range(len(named))]:
        return True  # pandas writes 0, 1, 2 for columns that have no names.

    below = _values_below(grid, at)
    if any(_recurs(grid, at, column) for column in below):
        return False
    numeric = [column for column, values in below.items() if all(map(_NUMBER.fullmatch, values))]
    if numeric:
        return not any(_NUMBER.fullmatch(cells[column]) for column in numeric)
    if _has_prose(cells):
        # It may still be a long column name, if it stands over classes that are all common.
        has_only_common_classes = any(min(Counter(values).values()) >= 10 for values in below.values())
        return None if has_only_common_classes else False

    # A name is a word or two, and shorter than nearly all the texts below it.
    texts = max(below, key=lambda column: _usual_length(below[column]), default=None)
    if texts is None or _count_spaced_words(cells[texts]) > 2 or len(below[texts]) < 3:
        return None
    as_short = [text for text in below[texts] if len(text) <= len(cells[texts])]
    return True if len(as_short) <= len(below[texts]) / 50 else None


def _count_spaced_words(cell: str) -> int:
    """Count the words that spaces set apart. `words` would make four of a Chinese name such as 评论内容."""
    return len(cell.split())


def _usual_length(values: Sequence[str]) -> float:
    return median(map(len, values))


def _values_below(grid: Grid, at: int) -> dict[int, list[str]]:
    """Return the filled cells below each filled cell of a row, by their column."""
    below = {}
    for column, cell in enumerate(grid[at]):
        values = _column_below(grid, at, column) if cell.strip() else []
        if values:
            below[column] = values
    return below


def _column_below(grid: Grid, at: int, column: int) -> list[str]:
    """Return the filled cells of a column below a row. Repeats of that row don't count."""
    cells = (row[column].strip() for row in grid[at + 1 :] if column < len(row) and row != grid[at])
    return [cell for cell in cells if cell]


def _recurs(grid: Grid, at: int, column: int) -> bool:
    """Return whether the cell, or each label that it lists, is also further down its column."""
    own = set(rough_labels(grid[at][column]))
    further_down = {part for value in _column_below(grid, at, column) for part in rough_labels(value)}
    return bool(own) and own <= further_down


def _has_prose(cells: Sequence[str]) -> bool:
    """Return whether a cell is long or is a sentence. A question may be a survey's column name."""
    for cell in cells:
        if cell.rstrip().endswith(("?", "？")):
            continue
        is_long = len(cell.encode(errors="replace")) > _NAME_CHARACTERS
        is_sentence = cell.rstrip().endswith(("。", "！", "!", ".")) and len(cell) > 8
        if is_long or is_sentence:
            return True
    return False
