"""Read JSON Lines, JSON in its usual shapes, SQuAD and CAIL."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from headtohead.data.squad import read_squad
from headtohead.errors import UserError
from headtohead.intake import limits, names
from headtohead.intake.decoding import TextFile
from headtohead.intake.objects import object_rows
from headtohead.intake.table import BadCell, Table, counted, shown

Values = Iterator[tuple[int, Any]]

_SPACE = re.compile(r"\s*")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise BadCell(f"the key {shown(key)} is given twice. Keep one.")
    return content


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def read_json(file: TextFile) -> Table:
    table = Table(file.path, "JSON Lines", "line", layout={"encoding": file.encoding}, notes=list(file.notes))
    values = _values(file)
    head = list(islice(values, 2))
    if not head:
        raise UserError(f"{file.path} is empty. It needs a record for each text.")
    values, first = chain(head, values), head[0][1]
    if len(head) == 1 and (records := _unwrapped(table, first)) is not None:
        table.kind, table.unit = ("SQuAD", "question") if table.kind == "SQuAD" else ("JSON", "record")
        values = enumerate(records, start=1)
        first = records[0] if records else None
    if isinstance(first, list):
        table.kind = "CAIL"
        values = _sentences(table, values)
    table.rows = object_rows(table, values)
    return table


def _values(file: TextFile) -> Values:
    """Each top-level value, with its line. They are streamed for as long as each is one line."""
    lines = enumerate(file.lines(), start=1)
    streamed = 0
    for number, line in lines:
        if not (text := line.strip()):
            continue
        try:
            value, end = _DECODER.raw_decode(text)
        except (ValueError, RecursionError, BadCell):
            end = 0
        if end == len(text):
            streamed += 1
            yield number, value
        elif streamed > 1:
            yield from _run_of_values(file, line, number)
        else:
            yield from _run_of_values(file, line + "".join(rest for _, rest in lines), number)


def _run_of_values(file: TextFile, text: str, first_line: int) -> Values:
    at, line = 0, first_line
    done = 0
    while (space := _SPACE.match(text, done)) and space.end() < len(text):
        line += text.count("\n", at, space.end())
        at = space.end()
        try:
            value, done = _DECODER.raw_decode(text, at)
        except json.JSONDecodeError as error:
            last = first_line + text.count("\n", 0, min(error.pos, len(text.rstrip())))
            raise UserError(f"{file.path}, line {last}: this isn't valid JSON. {_fault(error)}") from None
        except BadCell as error:
            raise UserError(f"{file.path}, line {line}: in the value that starts here, {error}") from None
        except RecursionError:
            raise UserError(f"{file.path}, line {line}: {limits.TOO_DEEP}") from None
        except ValueError:
            raise UserError(f"{file.path}, line {line}: a number is too long. Put it in quotes.") from None
        yield line, value


def _fault(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :].strip()
    if not rest or "Unterminated" in error.msg:
        return "It ends in the middle of a record. Complete the record, or remove it."
    if rest.startswith(("#", "//", "/*", "```")):
        return "Remove its comments and Markdown fences."
    if before.endswith(",") and rest[0] in "}]":
        return f"Remove the comma before {rest[0]}."
    return f"{error.msg.removesuffix(' at')} at column {error.colno}, before {shown(rest)}. Correct it."


def _unwrapped(table: Table, content: Any) -> list[Any] | None:
    """The records in a file that is one value, or None if that value is itself the only record."""
    if not isinstance(content, dict):
        return content if isinstance(content, list) else None
    data = content.get("data")
    if isinstance(data, list) and data and isinstance(data[0], dict) and "paragraphs" in data[0]:
        squad = read_squad(content, table.path)
        table.kind = "SQuAD"
        if squad.repaired:
            table.notes.append(
                f"Moved the start of {counted(squad.repaired, 'answer')} to where the text is."
            )
        return squad.records
    if isinstance(data, list) and isinstance(keys := content.get("columns"), list):  # pandas: "split"
        if not all(isinstance(row, list) and len(row) == len(keys) for row in data):
            raise UserError(f'{table.path}: each row in "data" needs a value for each of the "columns".')
        return [dict(zip(map(str, keys), row, strict=True)) for row in data]
    parts = list(content.values())
    if parts and all(isinstance(part, dict) for part in parts):
        if all(key.isdecimal() for part in parts for key in part):  # pandas: "columns"
            rows = dict.fromkeys(row for part in parts for row in part)
            return [{key: part.get(row) for key, part in content.items()} for row in rows]
        return [
            part if "id" in map(names.fold, part) else {"id": key, **part} for key, part in content.items()
        ]
    if any(
        isinstance(part, str) and names.fold(key) in names.TEXT | names.CONTEXT
        for key, part in content.items()
    ):
        return None
    lists = [
        key for key, part in content.items() if isinstance(part, list) and part and isinstance(part[0], dict)
    ]
    if len(lists) > 1:
        raise UserError(
            f"{table.path} has records under both {shown(lists[0])} and {shown(lists[1])}. "
            "Save each list as a file of its own."
        )
    if lists:
        return list(content[lists[0]])
    if parts and all(isinstance(part, list) for part in parts):
        if len(set(map(len, parts))) > 1:
            raise UserError(f"{table.path}: its lists differ in length. Give each a value for every row.")
        return [dict(zip(content, row, strict=True)) for row in zip(*parts, strict=True)]
    return None


def _sentences(table: Table, documents: Iterable[tuple[int, Any]]) -> Values:
    for document, (number, sentences) in enumerate(documents, start=1):
        if not isinstance(sentences, list) or not all(isinstance(one, dict) for one in sentences):
            raise table.error(
                number,
                'this is neither a record, as in {"text": ..., "label": ...}, nor a CAIL list of records.',
            )
        for place, sentence in enumerate(sentences, start=1):
            yield number, {"id": f"{document}-{place}", "group": str(document), **sentence}
