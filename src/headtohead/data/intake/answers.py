"""Read the answers of a `qa` row, and find each in its context."""

import ast
import re
import warnings
from itertools import zip_longest
from typing import Any

from headtohead.data.intake import spellings
from headtohead.data.intake.table import Cell, string, to_cell
from headtohead.data.json_values import BadRecord
from headtohead.data.squad import locate
from headtohead.data.text import shown

_PRINTED_OBJECT = re.compile(r"""\[?\{['"]""")


def read_answers(cell: Cell, starts: Cell, context: str) -> tuple[list[dict[str, Any]], int]:
    """Return a row's answers, and how many of their starts had to be moved.

    An answer that isn't in its context has the start None.
    """
    if isinstance(cell, str) and cell.strip() not in context:
        cell, starts = _unprinted(cell, starts)
    if isinstance(starts, str) and spellings.is_list(starts.strip()):
        starts = spellings.list_items(starts.strip())
    given = cell if isinstance(cell, list) else [cell]
    places = starts if isinstance(starts, list) else [starts]
    answers: list[dict[str, Any]] = []
    moved = 0
    for answer, place in zip_longest(given, places[: len(given)], fillvalue=""):
        if isinstance(answer, dict) and "text" in answer:
            answer, place = answer["text"], answer.get("start", answer.get("answer_start", ""))
        text, start = string(answer, "an answer"), _start(place)
        if not text.strip():
            continue
        found = locate(text, context, start)
        if found and start is not None and found != {"text": text, "start": start}:
            moved += 1
        answers.append(found or {"text": text.strip(), "start": None})
    return answers, moved


def _unprinted(cell: str, starts: Cell) -> tuple[Cell, Cell]:
    """Parse a cell that holds a list or a dict as Python, NumPy or JSON prints it.

    Return the answers and their starts. A cell that is no such thing is returned as it is.
    """
    text = cell.strip()
    try:
        if not _PRINTED_OBJECT.match(text):
            is_list = text == "[]" or (text.startswith(("['", '["')) and spellings.is_list(text))
            answers = spellings.list_items(text) if is_list else cell
            return answers, starts
        with warnings.catch_warnings(action="ignore"):
            tree = _WithoutArrays().visit(ast.parse(text, mode="eval"))
            value = to_cell(ast.literal_eval(tree))
    except (BadRecord, SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return cell, starts
    if isinstance(value, dict) and "text" in value:
        return value["text"], value.get("start") or value.get("answer_start") or starts
    if isinstance(value, list):
        return value, starts
    return cell, starts


class _WithoutArrays(ast.NodeTransformer):
    """Turns NumPy's `array([4], dtype=int32)` into `[4]`."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        return node.args[0] if node.args else node


def _start(cell: object) -> int | None:
    text = string(cell, "an answer's start").strip()
    try:
        return int(text.removesuffix(".0")) if text else None
    except ValueError:
        raise BadRecord(f"the answer's start is {shown(text)}. Write a whole number, or nothing.") from None
