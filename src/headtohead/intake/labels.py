"""Read the labels of every row, and tell from them whether the task is `multilabel` or `classify`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from headtohead.data import limits
from headtohead.data.json_values import BadRecord
from headtohead.data.text import shown
from headtohead.errors import UserError
from headtohead.intake import names, spellings
from headtohead.intake.table import MISSING, Row, Table, Typed, cell_at, string
from headtohead.settings.reading import NONE, ReadOptions, TaskName

LabelType = Literal["string", "integer", "boolean"]
_Written = str | tuple[str, ...]


@dataclass(frozen=True)
class Labels:
    task: TaskName
    of_rows: list[tuple[str, ...]]
    """Each row's labels, sorted. For `classify`, one or none."""
    separator: str | None = None
    lacking: Sequence[int] = ()
    """The rows whose cell is null or absent."""


def stored_type(rows: Sequence[Row], column: int) -> LabelType:
    """Return the type in which the file stores a column's labels. A mixture of types counts as strings."""
    found: set[LabelType] = set()
    for _, cells in rows:
        cell = cell_at(cells, column)
        items = cell if isinstance(cell, list) else [cell]
        found.update(_type_of(item) for item in items if item != "")
        if "string" in found:
            return "string"
    return found.pop() if len(found) == 1 else "string"


def _type_of(cell: object) -> LabelType:
    value = cell.value if isinstance(cell, Typed) else cell
    if isinstance(value, bool):
        return "boolean"
    # pandas stores whole numbers as floats once one of them is missing.
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return "integer"
    return "string"


def from_marks(table: Table, rows: Sequence[Row], columns: list[int], options: ReadOptions) -> Labels:
    """Labels from one 0/1 column each."""
    with table.at(table.layout.get("header") or rows[0][0]):
        named = sorted((spellings.label(table.columns[column]), column) for column in columns)
        if len(dict(named)) < len(named):
            raise BadRecord("two label columns have the same name. Rename one.")
    if len(named) > limits.LABELS:
        raise _too_many(table)
    shared: dict[tuple[str, ...], tuple[str, ...]] = {}
    of_rows = []
    for number, cells in rows:
        found = []
        for name, column in named:
            if (is_set := spellings.mark(cell := cell_at(cells, column))) is None:
                with table.at(number):
                    raise BadRecord(f"{shown(name)} is {shown(string(cell, shown(name)))}. Write 0 or 1.")
            if is_set:
                found.append(name)
        of_rows.append(shared.setdefault(tuple(found), tuple(found)))
    if options.task is None and all(len(labels) == 1 for labels in shared):
        table.notes.append("Every row has exactly one label. If that is the rule, pass --task classify.")
    return _checked(table, rows, Labels(options.task or "multilabel", of_rows))


def from_column(table: Table, rows: Sequence[Row], column: int, options: ReadOptions) -> Labels:
    written: list[_Written] = []
    first: dict[_Written, int] = {}
    lacking = []
    try:
        for number, cells in rows:
            cell = cell_at(cells, column)
            if cell is MISSING:
                lacking.append(number)
            if isinstance(cell, list):
                written.append(tuple(string(item, "a label") for item in cell))
            else:
                written.append(string(cell, "the label"))
            first.setdefault(written[-1], number)
    except BadRecord as error:
        raise table.error(number, error) from None

    lists = _lists(table, first, options.label_separator)
    plain = {cell: cell.strip() for cell in first if isinstance(cell, str) and cell not in lists}
    many = (
        options.task == "multilabel" or bool(lists) or names.fold(table.columns[column]) in names.MANY_LABELS
    )
    separator = options.label_separator or _separator(table, plain, first, options.task, many)
    parsed: dict[_Written, tuple[str, ...]] = {}
    known: set[str] = set()
    for form, number in first.items():
        parts = lists[form] if form in lists else spellings.split(str(form).strip(), separator or "")
        with table.at(number):
            parsed[form] = _label_set(parts)
        known.update(parsed[form])
        if len(known) > limits.LABELS:
            raise _too_many(table)

    several = [cell for cell in written if len(parsed[cell]) > 1]
    if not (options.task or many) and 0 < len(several) <= (len(rows) >= 20) + len(rows) // 200:
        raise table.error(
            first[several[0]],
            f"{shown(str(several[0]))} is several labels, where nearly every row has one. Keep one, or pass "
            "--task multilabel if a row may have several, or --task classify if this is one class.",
        )
    task = options.task or ("multilabel" if lists or several else None)
    if task is None and known and (empty := [first[cell] for cell in first if not parsed[cell]]):
        if not many:
            raise table.error(
                min(empty),
                "there is no label, and no row has more than one. Fill it in, or pass --task multilabel if "
                "a row may have none, or --task classify to leave out such rows.",
            )
        task = "multilabel"
    if options.label_separator is None and (odd := spellings.unusual_separator(known)):
        table.notes.append(
            f"{shown(odd[1])} is read as one label. If it is several, pass --label-separator '{odd[0]}'."
        )
    return _checked(
        table, rows, Labels(task or "classify", [parsed[cell] for cell in written], separator, lacking)
    )


def _lists(table: Table, first: dict[_Written, int], separator: str | None) -> dict[_Written, Sequence[str]]:
    """The items of each cell that is a list, or is printed like one."""
    lists: dict[_Written, Sequence[str]] = {}
    printed = any(isinstance(cell, str) and spellings.is_list(cell.strip()) for cell in first)
    for cell, number in first.items():
        with table.at(number):
            if isinstance(cell, tuple):
                lists[cell] = cell
            elif separator != NONE and spellings.is_list(cell.strip()):
                lists[cell] = spellings.list_items(cell.strip())
            elif separator != NONE and printed and cell.strip().startswith(("['", '["')):
                raise BadRecord(f"the list {shown(cell)} isn't closed. Complete it.")
    return lists


def _separator(
    table: Table, plain: dict[str, str], first: dict[_Written, int], task: TaskName | None, many: bool
) -> str | None:
    if task != "classify" and spellings.joined_by_hashes(set(plain.values())):
        return "#"
    if not (signs := spellings.signs_in(plain.values())):
        return None

    def example(among: str) -> tuple[int, str]:
        return next((first[cell], shown(text)) for cell, text in plain.items() if set(among) & set(text))

    # Whatever the task, or training, which is given the task, would read other labels than were shown.
    if spellings.only_ends(plain.values(), signs):
        return signs
    proven = spellings.proven_separators(set(plain.values()))
    if task is None and spellings.may_be_decimals(plain.values()):
        number, text = example(signs)
        raise table.error(
            number,
            f"{text} may be one number or two labels. Pass --label-separator {NONE} if it is a number, "
            "or --label-separator ','.",
        )
    if task == "classify":
        if proven:
            table.notes.append(
                f"{example(proven)[1]} is read as one class. If it is several, pass --task multilabel."
            )
        return None
    if not proven and many and len(signs) == 1:
        return signs
    if not proven and spellings.looks_joined(plain.values(), signs):
        table.notes.append(
            f"{example(signs)[1]} is read as several labels. If it is one, pass --label-separator {NONE}."
        )
        return signs
    if not proven:
        number, text = example(signs)
        raise table.error(
            number,
            f"{text} may be one label or several. Pass --label-separator {signs[0]!r} if that sign "
            f"separates labels, or --label-separator {NONE}.",
        )
    if kept := "".join(sign for sign in signs if sign not in proven):
        table.notes.append(
            f"In {example(kept)[1]}, {kept!r} is read as part of a label. "
            f"If it separates labels, pass --label-separator {signs!r}."
        )
    return proven


def _label_set(parts: Sequence[Any]) -> tuple[str, ...]:
    labels = [name for part in parts if (name := spellings.label(part))]
    distinct = set(labels)
    if len(distinct) < len(labels) and distinct <= {"0", "1", "0.", "1.", "0.0", "1.0", "true", "false"}:
        raise BadRecord(
            "the labels look like a row of 0/1 marks. Name those that apply, or give each a column."
        )
    return tuple(sorted(distinct))


def _checked(table: Table, rows: Sequence[Row], labels: Labels) -> Labels:
    if labels.task == "classify":
        for (number, _), found in zip(rows, labels.of_rows, strict=True):
            if len(found) > 1:
                raise table.error(
                    number, f"there are {len(found)} labels. Keep one, or pass --task multilabel."
                )
    return labels


def _too_many(table: Table) -> UserError:
    return UserError(
        f"{table.path} has more than the limit of {limits.LABELS:,} labels. "
        "Check that --label is the right column, or merge the rare ones."
    )
