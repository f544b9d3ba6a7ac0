"""Read the labels of every row.

`several` says whether a row may have several labels. Where it is None, the labels themselves must show that.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from headtohead.data import limits
from headtohead.data.intake import names, spellings
from headtohead.data.intake.options import NONE
from headtohead.data.intake.table import MISSING, RawTable, Row, Typed, cell_at, counted, string
from headtohead.data.json_values import BadRecord
from headtohead.data.text import shown, some
from headtohead.errors import UserError

LabelType = Literal["string", "integer", "boolean"]
_Written = str | tuple[str, ...]
"""A cell of labels as the file has it: one string, or the items of a list."""
_MARK_SPELLINGS = {"0", "1", "0.", "1.", "0.0", "1.0", "true", "false"}


@dataclass(frozen=True)
class Labels:
    several: bool
    of_rows: list[tuple[str, ...]]
    """Each row's labels, sorted. Unless `several` is set, a row has one or none."""
    separator: str | None = None
    lacking: Sequence[int] = ()
    """The numbers of the rows whose cell is null or absent."""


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


def from_marks(
    table: RawTable, rows: Sequence[Row], columns: list[int], several: bool | None, *, are_named: bool
) -> Labels:
    """Read labels that have a 0/1 column each. `are_named` says whether the user chose these columns."""
    first_number, _ = rows[0]
    with table.at(table.layout.get("header") or first_number):
        named = sorted((spellings.label(table.columns[column]), column) for column in columns)
        if len({name for name, _ in named}) < len(named):
            raise BadRecord("two label columns have the same name. Rename one.")
    if len(named) > limits.LABELS:
        raise _too_many(table)
    otherwise = "" if are_named else ", or choose the labels' column with --label"
    # Rows with the same labels share one tuple, which saves memory.
    label_sets: dict[tuple[str, ...], tuple[str, ...]] = {}
    of_rows = []
    for number, cells in rows:
        found = []
        for name, column in named:
            cell = cell_at(cells, column)
            is_set = spellings.mark(cell)
            if is_set is None:
                with table.at(number):
                    value = string(cell, shown(name))
                    raise BadRecord(f"{shown(name)} is {shown(value)}. Write 0 or 1{otherwise}.")
            if is_set:
                found.append(name)
        own = tuple(found)
        label_sets.setdefault(own, own)
        of_rows.append(label_sets[own])
    if several is None and all(len(labels) == 1 for labels in label_sets):
        table.notes.append("Every row has exactly one label. If that is the rule, pass --task classify.")
    elif several is None and not are_named:
        table.notes.append(
            f"Each of {some([shown(name) for name, _ in named])} is read as a label. "
            "If some are only flags, name the labels with --label."
        )
    return _checked(table, rows, Labels(True if several is None else several, of_rows))


def from_column(
    table: RawTable, rows: Sequence[Row], column: int, several: bool | None, given_separator: str | None
) -> Labels:
    """Read labels that stand in one column. Each different cell is parsed only once."""
    written = _written_cells(table, rows, column)
    first_rows: dict[_Written, int] = {}
    for (number, _), cell in zip(rows, written, strict=True):
        first_rows.setdefault(cell, number)

    lists = _lists(table, first_rows, given_separator)
    has_plural_name = names.fold(table.columns[column]) in names.MANY_LABELS
    # doccano writes a list even where a text can have only one class.
    lists_mean_several = bool(lists) and not table.may_be_unannotated
    expects_several = several or lists_mean_several or has_plural_name
    plain = {cell: cell.strip() for cell in first_rows if isinstance(cell, str) and cell not in lists}
    separator = given_separator or _separator(table, plain, first_rows, several, expects_several)

    parsed: dict[_Written, tuple[str, ...]] = {}
    known: set[str] = set()
    for cell, number in first_rows.items():
        parts = lists[cell] if cell in lists else spellings.split(str(cell).strip(), separator or "")
        with table.at(number):
            parsed[cell] = _label_set(parts)
        known.update(parsed[cell])
        if len(known) > limits.LABELS:
            raise _too_many(table)
    of_rows = [parsed[cell] for cell in written]

    if several is None:
        if not expects_several:
            _refuse_stray_lists(table, rows, written, of_rows)
        several = _guess_several(table, rows, of_rows, has_plural_name, lists_mean_several)
    elif several and table.may_be_unannotated and () in of_rows:
        table.notes.append(
            f"Read as texts to which no label applies: {counted(of_rows.count(()), 'row')}. "
            "Remove any that aren't annotated yet."
        )
    if given_separator is None and (unusual := spellings.unusual_separator(known)):
        sign, label = unusual
        table.notes.append(
            f"{shown(label)} is read as one label. If it is several, pass --label-separator '{sign}'."
        )
    lacking = [number for number, cells in rows if cell_at(cells, column) is MISSING]
    return _checked(table, rows, Labels(several, of_rows, separator, lacking))


def _written_cells(table: RawTable, rows: Sequence[Row], column: int) -> list[_Written]:
    written: list[_Written] = []
    for number, cells in rows:
        cell = cell_at(cells, column)
        try:
            if isinstance(cell, list):
                written.append(tuple(string(item, "a label") for item in cell))
            else:
                written.append(string(cell, "the label"))
        except BadRecord as error:
            raise table.error(number, error) from None
    return written


def _refuse_stray_lists(
    table: RawTable, rows: Sequence[Row], written: list[_Written], of_rows: list[tuple[str, ...]]
) -> None:
    """Refuse to let a few cells with several labels change the task of a whole file."""
    with_several = [at for at, labels in enumerate(of_rows) if len(labels) > 1]
    most_strays = 1 + len(rows) // 200
    if len(rows) >= 20 and 0 < len(with_several) <= most_strays:
        first = with_several[0]
        number, _ = rows[first]
        raise table.error(
            number,
            f"{shown(str(written[first]))} is several labels, where nearly every row has one. Keep one, or "
            "pass --task multilabel if a row may have several, or --task classify if this is one class.",
        )


def _guess_several(
    table: RawTable,
    rows: Sequence[Row],
    of_rows: list[tuple[str, ...]],
    has_plural_name: bool,
    lists_mean_several: bool,
) -> bool:
    """Return whether a row may have several labels. Refuse where a row with none may just be unlabelled."""
    label_sets = set(of_rows)
    has_several = any(len(labels) > 1 for labels in label_sets)
    has_empty_rows = () in label_sets and len(label_sets) > 1
    if not has_empty_rows:
        return has_several or lists_mean_several

    first_empty, _ = rows[of_rows.index(())]
    if has_several and table.may_be_unannotated:
        raise table.error(
            first_empty,
            "there is no label, and this format doesn't say whether the row was annotated. Remove the rows "
            "that weren't, and pass --task multilabel if no label applies to those that remain.",
        )
    lists_one_label = lists_mean_several and len(label_sets) == 2
    if has_several or has_plural_name or lists_one_label:
        return True
    raise table.error(
        first_empty,
        "there is no label, and no row has more than one. Fill it in, or pass --task multilabel if "
        "a row may have none, or --task classify to leave out such rows.",
    )


def _lists(
    table: RawTable, first_rows: dict[_Written, int], separator: str | None
) -> dict[_Written, Sequence[str]]:
    """Return the items of each cell that is a list, or is printed like one."""
    lists: dict[_Written, Sequence[str]] = {}
    any_is_printed = any(isinstance(cell, str) and spellings.is_list(cell.strip()) for cell in first_rows)
    for cell, number in first_rows.items():
        with table.at(number):
            if isinstance(cell, tuple):
                lists[cell] = cell
            elif separator == NONE:
                continue
            elif spellings.is_list(cell.strip()):
                lists[cell] = spellings.list_items(cell.strip())
            elif any_is_printed and cell.strip().startswith(("['", '["')):
                raise BadRecord(f"the list {shown(cell)} isn't closed. Complete it.")
    return lists


def _separator(
    table: RawTable,
    plain: dict[str, str],
    first_rows: dict[_Written, int],
    several: bool | None,
    expects_several: bool,
) -> str | None:
    """Return the signs that separate the labels in a cell, or refuse if the cells don't show that.

    `plain` maps each cell that is no list to its trimmed text.
    """
    texts = set(plain.values())
    if several is not False and spellings.joined_by_hashes(texts):
        return "#"
    signs = spellings.signs_in(texts)
    if not signs:
        return None

    def first_with(among: str) -> tuple[int, str]:
        """Return the number and the quoted text of the first cell that has one of these signs."""
        return next((first_rows[cell], shown(text)) for cell, text in plain.items() if set(among) & set(text))

    # This holds for any task. Training is given the task, and must read the labels that `inspect` showed.
    if spellings.only_ends(texts, signs):
        return signs
    number, example = first_with(signs)
    if several is None and spellings.may_be_decimals(texts):
        raise table.error(
            number,
            f"{example} may be one number or two labels. Pass --label-separator {NONE} if it is a number, "
            "or --label-separator ','.",
        )
    proven = spellings.proven_separators(texts)
    if several is False:
        if proven:
            _, example = first_with(proven)
            table.notes.append(f"{example} is read as one class. If it is several, pass --task multilabel.")
        return None
    if proven:
        unproven = "".join(sign for sign in signs if sign not in proven)
        if unproven:
            _, example = first_with(unproven)
            table.notes.append(
                f"In {example}, {unproven!r} is read as part of a label. "
                f"If it separates labels, pass --label-separator {signs!r}."
            )
        return proven
    if expects_several and len(signs) == 1:
        return signs
    if spellings.looks_joined(texts, signs):
        table.notes.append(
            f"{example} is read as several labels. If it is one, pass --label-separator {NONE}."
        )
        return signs
    raise table.error(
        number,
        f"{example} may be one label or several. Pass --label-separator {signs[0]!r} if that sign "
        f"separates labels, or --label-separator {NONE}.",
    )


def _label_set(parts: Sequence[Any]) -> tuple[str, ...]:
    labels = [label for label in map(spellings.label, parts) if label]
    distinct = set(labels)
    if len(distinct) < len(labels) and distinct <= _MARK_SPELLINGS:
        raise BadRecord(
            "the labels look like a row of 0/1 marks. Name those that apply, or give each a column."
        )
    return tuple(sorted(distinct))


def _checked(table: RawTable, rows: Sequence[Row], labels: Labels) -> Labels:
    """Return the labels, unless a row has several where the task allows one."""
    if not labels.several:
        for (number, _), found in zip(rows, labels.of_rows, strict=True):
            if len(found) > 1:
                raise table.error(
                    number, f"there are {len(found)} labels. Keep one, or pass --task multilabel."
                )
    return labels


def _too_many(table: RawTable) -> UserError:
    return UserError(
        f"{table.path} has more than the limit of {limits.LABELS:,} labels. "
        "Check that --label is the right column, or merge the rare ones."
    )
