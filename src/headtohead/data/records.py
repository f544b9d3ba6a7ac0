"""Read a user's gold records, predictions and label list, and match them by id."""

import json
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from headtohead.data.json_values import read_values
from headtohead.data.text import read_text
from headtohead.errors import UserError, suggest

Record = Mapping[str, Any]
"""`id`, the task's answer (such as `labels` or `label`) and, in gold, perhaps `group`."""

NAMED_AT_MOST = 5
SHOWN_CHARACTERS = 60


class BadRecord(Exception):
    """What is wrong with one record, and the cure. The reader adds the file and the line."""


@dataclass(frozen=True)
class Answer:
    """Where a task's records keep their answer, and how it is read."""

    key: str
    parse: Callable[[object], Any]
    labels_in: Callable[[Any], Iterable[str]]


def shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}…"


def _name(value: object, what: str) -> str:
    # Floats and booleans are refused: 1.0 might mean "1" or "1.0", and true "true", "True" or "1".
    if type(value) is int:
        return str(value)
    if not isinstance(value, str):
        raise BadRecord(f"{what} is {shown(value)}. Write one string or whole number.")
    if not value.strip():
        raise BadRecord(f"{what} is blank. Fill it in.")
    return value


@lru_cache(maxsize=2**16)
def _tidy(label: str) -> str:
    """Labels that look the same are the same, whatever space surrounds them or how accents are stored."""
    return unicodedata.normalize("NFC", label.strip())


def _one_label(value: object) -> str:
    return (isinstance(value, str) and _tidy(value)) or _name(value, "a label")


def _label_list(value: object) -> list[str]:
    if not isinstance(value, list):
        raise BadRecord(f'"labels" is {shown(value)}. Write a list, such as ["a", "b"], or [] for none.')
    labels = sorted(set(map(_one_label, value)))
    if len(labels) < len(value) and set(labels) <= {"0", "1"}:
        raise BadRecord('"labels" looks like a row of 0/1 marks. List the labels that apply instead.')
    return labels


ONE_LABEL = Answer("label", _one_label, lambda label: (label,))
LABEL_LIST = Answer("labels", _label_list, lambda labels: labels)


def read_records(path: Path, answer: Answer, labels: Collection[str] | None = None) -> list[Record]:
    """The records of a file, with only their id, answer and group. `labels` is all that they may use."""
    return records_from(read_values(path), path, answer, labels)


def records_from(
    values: Iterable[tuple[int, object]], path: Path, answer: Answer, labels: Collection[str] | None = None
) -> list[Record]:
    """`read_records`, for a file whose JSON values are already read, each with its line."""
    allowed = None if labels is None else frozenset(labels)
    records: list[Record] = []
    first_line: dict[str, int] = {}
    repeats: list[tuple[int, str]] = []
    for line, value in values:
        try:
            record = _record(value, answer, allowed)
        except BadRecord as error:
            raise UserError(f"{path}, line {line}: {error}") from None
        if record["id"] in first_line:
            repeats.append((line, record["id"]))
        first_line.setdefault(record["id"], line)
        records.append(record)
    if not records:
        raise UserError(f"{path} is empty. It needs a JSON object a line, with an id and its {answer.key}.")
    if repeats:
        line, first = repeats[0]
        raise UserError(
            f"{path}, line {line}: the id {first!r} is also on line {first_line[first]}. "
            f"Repeated ids: {name_some(id_ for _, id_ in repeats)}. Keep one record for each."
        )
    return records


def _record(value: object, answer: Answer, allowed: frozenset[str] | None) -> Record:
    if not isinstance(value, dict):
        raise BadRecord(f'this is {shown(value)}. Write an object with "id" and "{answer.key}".')
    for key in ("id", answer.key):
        if key not in value:
            cure = "Add it." if key == "id" else "Add it, or check --task."
            raise BadRecord(f'there is no "{key}" among the keys ({name_some(value) or "none"}). {cure}')
    record = {"id": _name(value["id"], '"id"'), answer.key: answer.parse(value[answer.key])}
    # Tables export an empty cell as null or "". Either way the row belongs to no group.
    if value.get("group") not in (None, ""):
        record["group"] = _name(value["group"], '"group"')
    if allowed is not None:
        for label in answer.labels_in(record[answer.key]):
            if label not in allowed:
                raise BadRecord(
                    f"the label {label!r} isn't in the --labels file. Add it there, or correct it. "
                    f"{suggest(label, allowed)}"
                )
    return record


def read_labels(path: Path) -> list[str]:
    """The labels that a file lists, one a line, in its order."""
    lines: dict[str, int] = {}
    for line, label in enumerate(map(_tidy, read_text(path).split("\n")), start=1):
        if label in lines:
            raise UserError(f"{path}, line {line}: {label!r} is also on line {lines[label]}. List it once.")
        if label:
            lines[label] = line
    if not lines:
        raise UserError(f"{path} is empty. List the labels, one a line.")
    return list(lines)


def match(gold: Sequence[Record], predictions: Sequence[Record], source: object) -> list[Record]:
    """The predictions in the order of the gold records. `source` names them in an error."""
    gold_ids = [record["id"] for record in gold]
    if [record["id"] for record in predictions] == gold_ids:
        return list(predictions)
    by_id = {record["id"]: record for record in predictions}
    wanted = set(gold_ids)
    if by_id.keys() == wanted and len(by_id) == len(predictions):
        return [by_id[id_] for id_ in gold_ids]
    times = Counter(record["id"] for record in predictions)
    faults = {
        "Missing": [id_ for id_ in gold_ids if id_ not in by_id],
        "Extra": [id_ for id_ in by_id if id_ not in wanted],
        "Repeated": [id_ for id_, count in times.items() if count > 1],
    }
    named = " ".join(f"{fault} ids: {name_some(ids)}." for fault, ids in faults.items() if ids)
    raise UserError(f"{source} doesn't match the gold records. {named} Give one prediction for each gold id.")


def name_some(names: Iterable[str]) -> str:
    """The first few distinct names, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    named = ", ".join(map(repr, distinct[:NAMED_AT_MOST]))
    more = len(distinct) - NAMED_AT_MOST
    return f"{named} and {more:,} more" if more > 0 else named
