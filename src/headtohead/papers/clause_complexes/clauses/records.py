"""Passages as JSON Lines with spans: what `clauses --json` prints, and what a user's corpus may be."""

from pathlib import Path
from typing import Any

from headtohead.data.json_values import BadRecord, read_values
from headtohead.errors import UserError, suggest
from headtohead.papers.clause_complexes.clauses.passage import Clause, Passage, Source, Span, joined

_EXAMPLE = '{"text": "…", "clauses": [{"start": 0, "end": 7, "naming": []}, …]}'


def to_record(passage: Passage) -> dict[str, Any]:
    clauses = []
    for index, (clause, number) in enumerate(zip(passage.clauses, passage.complexes(), strict=True)):
        record: dict[str, Any] = {
            "start": clause.start,
            "end": clause.end,
            "naming": [list(span) for span in clause.naming] if clause.known else None,
            "complete": passage.complete(index),
            "complex": number,
            "sharing": passage.sharing(index).value if clause.known else None,
        }
        if clause.ending:
            record["ending"] = [list(span) for span in clause.ending]
        if clause.head:
            record["head"] = list(clause.head)
        clauses.append(record)
    return {"text": passage.text, "clauses": clauses, "source": passage.source.value}


def read_passages(path: Path) -> list[Passage]:
    """Read a user's file. `complete`, `complex` and `sharing` follow from the spans, and are not read."""
    passages = []
    for line, value in read_values(path):
        try:
            passages.append(from_record(value))
        except BadRecord as error:
            raise UserError(f"{path}, line {line}: {error}") from None
    return passages


def from_record(record: Any) -> Passage:
    """Turn a JSON value into a passage, or raise `BadRecord` with what is wrong."""
    fields = record if isinstance(record, dict) else {}
    text, entries = fields.get("text"), fields.get("clauses")
    if not isinstance(text, str) or not isinstance(entries, list):
        raise BadRecord(f'a passage needs its "text" and a list of "clauses". Write {_EXAMPLE}.')
    source = record.get("source", Source.CORPUS)
    if source not in list(Source):
        raise BadRecord(f"there is no source {source!r}. {suggest(source, Source)}")
    clauses: list[Clause] = []
    reached = 0
    for number, entry in enumerate(entries, start=1):
        clause = _clause(entry, len(text), f"clause {number}")
        if clause.start != reached:
            raise BadRecord(f"clause {number} starts at {clause.start}. Start it at {reached}, with no gap.")
        clauses.append(clause)
        reached = clause.end
    if reached != len(text):
        raise BadRecord(f"the clauses end at {reached}, and the text at {len(text)}. List every clause.")
    return Passage(text, tuple(clauses), Source(source))


def _clause(entry: object, length: int, name: str) -> Clause:
    if not isinstance(entry, dict) or not {"start", "end", "naming"} <= entry.keys():
        raise BadRecord(f'{name} needs "start", "end" and "naming". Write {_EXAMPLE}.')
    start, end = _span([entry["start"], entry["end"]], length, name)
    if entry["naming"] is None:
        return Clause(start, end, known=False)

    def spans(key: str) -> tuple[Span, ...]:
        values = entry.get(key, [])
        if not isinstance(values, list) or not all(isinstance(value, list) for value in values):
            raise BadRecord(f'the "{key}" of {name} must be a list of spans. Write [[0, 2]], or [] for none.')
        found = joined(_span(value, length, f'the "{key}" of {name}') for value in values)
        if any(first < end and start < last for first, last in found):
            raise BadRecord(f'the "{key}" of {name} overlaps that clause. Give only what the clause lacks.')
        return found

    head = None if entry.get("head") is None else _span(entry["head"], length, f'the "head" of {name}')
    return Clause(start, end, spans("naming"), spans("ending"), head)


def _span(value: object, length: int, name: str) -> Span:
    match value:
        case [start, end] if type(start) is int and type(end) is int and 0 <= start < end <= length:
            return start, end
    raise BadRecord(f"{name} has the span {value}. Write whole numbers with 0 ≤ start < end ≤ {length}.")
