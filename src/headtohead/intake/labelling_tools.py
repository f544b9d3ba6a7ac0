"""The exports of labelling tools, each turned into plain rows for the one reader.

doccano's `a#b` is a spelling of labels, and Simple Transformers' files are a shape of SQuAD.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from headtohead.data import limits
from headtohead.data.json_values import Values
from headtohead.data.text import TextFile
from headtohead.intake.objects import object_rows
from headtohead.intake.table import MISSING, Table, counted, numbered
from headtohead.settings.reading import NONE

Rows = list[tuple[int, dict[str, Any]]]
Adapter = Callable[[Table, Rows], Rows]

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_STUDIO_KEYS = ("annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement")


def read_fasttext(file: TextFile) -> Table:
    table = Table(file.path, "fastText", "line", layout={"encoding": file.encoding}, notes=file.notes())

    def records() -> Values:
        for number, line in enumerate(file.lines(limits.ROW_CHARACTERS), start=1):
            labels = _FASTTEXT_LABEL.findall(line)
            yield number, {"text": _FASTTEXT_LABEL.sub("", line).strip(), "label": _cell(labels)}

    table.rows, table.roles["label_separator"] = object_rows(table, records()), NONE
    return table


def adapted(table: Table, *, labelled: bool) -> Table:
    """A tool is known by its own columns. Where only texts are wanted, every row is kept."""
    head = list(islice(table.rows, 20))
    table.rows, columns = chain(head, table.rows), set(table.columns)
    tool: tuple[str, Adapter]
    if "annotations" in columns and any(name.startswith("data.") for name in columns):
        tool = "Label Studio", _studio_tasks if labelled else _studio_texts
    elif {"id", "annotation_id", "annotator"} <= columns and labelled:
        tool = "Label Studio", _studio_rows
    elif "answer" in columns and columns & {"_input_hash", "_task_hash", "accept"} and labelled:
        tool = "Prodigy", _prodigy
    elif {"question_id", "question", "context", "text", "answer_start"} <= columns:
        tool = "Haystack", _haystack
    else:
        return table
    rows = [
        (
            number,
            {name: cell for name, cell in zip(table.columns, cells, strict=False) if cell is not MISSING},
        )
        for number, cells in table.rows
    ]
    table.kind, table.columns = f"{tool[0]}'s {table.kind}", []
    table.roles["label_separator"] = NONE
    table.rows = object_rows(table, tool[1](table, rows))
    return table


def _cell(labels: Iterable[str]) -> str | list[str]:
    """These tools list a single class too. Only a row with several makes the task multi-label."""
    return names[0] if len(names := sorted(set(labels))) == 1 else names or ""


def _left_out(table: Table, why: str, numbers: list[int]) -> None:
    if numbers:
        table.notes.append(f"Left out {counted(len(numbers), 'row')} {why}: {numbered(table.unit, numbers)}.")


def _by(rows: Rows, key: Callable[[dict[str, Any]], object]) -> Iterable[Rows]:
    sets = defaultdict[str, Rows](list)
    for row in rows:
        sets[repr(key(row[1]))].append(row)
    return sets.values()


def _studio_texts(table: Table, rows: Rows) -> Rows:
    def data(task: dict[str, Any]) -> dict[str, Any]:
        own = {key.removeprefix("data."): cell for key, cell in task.items() if key.startswith("data.")}
        return {"id": task["id"]} | own if "id" in task else own

    return [(number, data(task)) for number, task in rows]


def _studio_tasks(table: Table, rows: Rows) -> Rows:
    """A task holds its annotations, and each of those a result for each control, such as `Choices`."""

    def votes(task: dict[str, Any]) -> Iterator[dict[str, Any]]:
        done = [one for one in _objects(task.get("annotations")) if one.get("was_cancelled") != "true"]
        for annotation in [one for one in done if one.get("ground_truth") == "true"] or done:
            yield {
                str(result.get("from_name")): _cell(map(str, value["choices"]))
                for result in _objects(annotation.get("result"))
                if isinstance(value := result.get("value"), dict) and isinstance(value.get("choices"), list)
            }

    ballots = [list(votes(task)) for _, task in rows]
    if len(controls := {name for own in ballots for vote in own for name in vote}) == 1:
        table.roles["label"] = min(controls)
    # What was imported under a control's name is no annotation.
    tasks = [
        (number, data | dict.fromkeys(sorted(controls), "")) for number, data in _studio_texts(table, rows)
    ]
    return _majorities(table, tasks, ballots)


def _studio_rows(table: Table, rows: Rows) -> Rows:
    """JSON-MIN and CSV have a row for each annotation, with `{"choices": [...]}` where it has several."""

    def vote(row: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        for key, cell in row.items():
            if isinstance(cell, str) and cell.startswith('{"choices"'):
                with suppress(ValueError):
                    cell = json.loads(cell)["choices"]
            if key not in _STUDIO_KEYS:
                yield key.removesuffix(".choices"), _cell(map(str, cell)) if isinstance(cell, list) else cell

    tasks = list(_by(rows, lambda row: row.get("id")))
    ballots = [[dict(vote(row)) for _, row in task if row.get("annotation_id")] for task in tasks]
    return _majorities(table, [(task[0][0], {}) for task in tasks], ballots)


def _majorities(table: Table, tasks: Rows, ballots: list[list[dict[str, Any]]]) -> Rows:
    kept, undone, tied = [], [], []
    for (number, data), votes in zip(tasks, ballots, strict=True):
        ranked = Counter(map(repr, votes)).most_common(2)
        if not ranked:
            undone.append(number)
        elif len(ranked) > 1 and ranked[0][1] == ranked[1][1]:
            tied.append(number)
        else:
            kept.append((number, data | next(vote for vote in votes if repr(vote) == ranked[0][0])))
    _left_out(table, "with no annotation", undone)
    _left_out(table, "on which the annotators are evenly divided", tied)
    return kept


def _objects(value: object) -> list[dict[str, Any]]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def _prodigy(table: Table, rows: Rows) -> Rows:
    """A row asks whether one `label` applies, or lists under `accept` the options that were chosen."""
    # Where one label is asked about throughout, a rejection is the other class.
    binary = len({repr(row.get("label")) for _, row in rows}) == 1 and "accept" not in rows[0][1]
    wanted = ("accept", "reject") if binary else ("accept",)
    refused = [number for number, row in rows if row.get("answer") not in wanted]
    _left_out(table, "as rejected or ignored", refused)
    tasks, ballots = [], []
    for same in _by([row for row in rows if row[1].get("answer") in wanted], lambda row: row.get("text")):
        number, first = same[0]
        tasks.append(
            (number, {key: first[key] for key in first if key.split(".")[0] in ("id", "text", "meta")})
        )
        accepted = [str(row.get("label", "")) for _, row in same if row["answer"] == "accept"]
        choices = [_cell(map(str, row["accept"])) for _, row in same if isinstance(row.get("accept"), list)]
        ballots.append([{"label": one} for one in choices or [accepted if binary else _cell(accepted)]])
    return _majorities(table, tasks, ballots)


def _haystack(table: Table, rows: Rows) -> Rows:
    """Its annotation tool writes a row for each answer, which is under `text`."""
    questions = []
    for same in _by(rows, lambda row: (row.get("question_id"), row.get("context"))):
        number, first = same[0]
        answers = [{"text": row.get("text", ""), "start": row.get("answer_start", "")} for _, row in same]
        questions.append(
            (number, {key: first.get(key) for key in ("context", "question")} | {"answers": answers})
        )
    return questions
