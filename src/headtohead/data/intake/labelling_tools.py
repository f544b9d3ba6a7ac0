"""Turn the exports of labelling tools into plain rows, one for each text.

Two tools are also known elsewhere. doccano's `a#b` is one of the spellings of labels in `spellings.py`,
and Simple Transformers' files are a shape of SQuAD in `objects.py`.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

from headtohead.data import limits
from headtohead.data.intake.objects import object_rows
from headtohead.data.intake.options import NONE
from headtohead.data.intake.table import MISSING, Cell, RawTable
from headtohead.data.intake.votes import TIED, as_cell, majority
from headtohead.data.json_values import Values
from headtohead.data.text import TextFile

Fields = dict[str, Any]
"""A row's cells, by the names of their columns."""
Rows = list[tuple[int, Fields]]
"""Rows, each with its number in the file."""
Adapter = Callable[[RawTable, Rows], Rows]

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_FASTTEXT_COMMENTS = re.compile(r"(?<!\S)__comment__.*", re.DOTALL)
_DOCCANO_COLUMNS = {"id", "text", "label", "Comments"}
_STUDIO_BOOKKEEPING = (
    "annotation_id",
    "annotator",
    "created_at",
    "updated_at",
    "lead_time",
    "agreement",
    "was_cancelled",
)


def read_fasttext(file: TextFile) -> RawTable:
    """Read lines such as `__label__bill The sum is wrong`, without the comments that doccano appends."""
    table = RawTable(file.path, "fastText", "line", roles={"label_separator": NONE}, may_be_unannotated=True)

    def records() -> Values:
        for number, line in _fasttext_lines(table, file):
            line = _FASTTEXT_COMMENTS.sub("", line)
            labels = _FASTTEXT_LABEL.findall(line)
            yield number, {"text": _FASTTEXT_LABEL.sub("", line).strip(), "label": as_cell(labels)}

    table.rows = object_rows(table, records())
    return table


def _fasttext_lines(table: RawTable, file: TextFile) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines. doccano quotes one as CSV does if it has a comma, a quote or a line break."""
    lines = enumerate(file.lines(limits.ROW_CHARACTERS), start=1)
    for number, line in lines:
        if not line.startswith('"__label__'):
            yield number, line
            continue
        parts, quotes = [line], line.count('"')
        while quotes % 2:
            _, following = next(lines, (0, None))
            if following is None:
                raise table.error(number, "a quote is never closed. Close it, or remove it.")
            parts.append(following)
            quotes += following.count('"')
        yield number, "".join(parts).strip()[1:].removesuffix('"').replace('""', '"')


def adapted(table: RawTable, *, labelled: bool) -> RawTable:
    """Return the table with plain rows, if its columns show it to be a labelling tool's export.

    Unless it is read as `labelled`, only the texts are wanted, so there is no vote and every row is kept.
    """
    head = list(islice(table.rows, 20))
    table.rows = chain(head, table.rows)
    columns = set(table.columns)
    adapter: Adapter
    if "annotations" in columns and any(name.startswith("data.") for name in columns):
        tool = "Label Studio"
        adapter = _studio_tasks if labelled else _studio_texts
    elif {"id", "annotation_id", "annotator"} <= columns and labelled:
        tool, adapter = "Label Studio", _studio_rows
    elif "answer" in columns and columns & {"_input_hash", "_task_hash", "accept"} and labelled:
        tool, adapter = "Prodigy", _prodigy
    elif {"question_id", "question", "context", "text", "answer_start"} <= columns:
        tool, adapter = "Haystack", _haystack
    else:
        if columns >= _DOCCANO_COLUMNS:
            table.kind = f"doccano's {table.kind}"
            table.may_be_unannotated = True
        return table

    rows: Rows = []
    for number, cells in table.rows:
        named = zip(table.columns, cells, strict=False)
        rows.append((number, {name: cell for name, cell in named if cell is not MISSING}))
    table.kind = f"{tool}'s {table.kind}"
    table.columns = []
    table.roles["label_separator"] = NONE
    table.rows = object_rows(table, adapter(table, rows))
    return table


def _grouped(rows: Rows, key: Callable[[Fields], object]) -> list[Rows]:
    """Return the sets of rows that have the same key, in the order of their first rows."""
    sets = defaultdict[str, Rows](list)
    for number, fields in rows:
        sets[repr(key(fields))].append((number, fields))
    return list(sets.values())


def _objects(value: object) -> list[Fields]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def _is_true(cell: object) -> bool:
    return str(cell).lower() == "true"


def _studio_texts(table: RawTable, rows: Rows) -> Rows:
    """Return each Label Studio task's id and the data that was imported for it."""
    tasks = []
    for number, task in rows:
        fields = {"id": task["id"]} if "id" in task else {}
        fields |= {key.removeprefix("data."): cell for key, cell in task.items() if key.startswith("data.")}
        tasks.append((number, fields))
    return tasks


def _studio_tasks(table: RawTable, rows: Rows) -> Rows:
    """Read Label Studio's full JSON, and give each control, such as a `Choices` tag, a column.

    A task holds its annotations, and an annotation holds a result for each control that was used.
    """
    annotations = [_studio_annotations(task) for _, task in rows]
    results = [(name, cell) for own in annotations for annotation in own for name, cell in annotation.items()]
    controls = sorted({name for name, _ in results})
    span_controls = {name for name, cell in results if _objects(cell)}
    label_controls = [name for name in controls if name not in span_controls] or controls
    if len(label_controls) == 1:
        table.roles["label"] = label_controls[0]
    if not controls:
        table.notes.append("The annotations hold no choices, so any label is one that was imported.")
    # What was imported under a control's name is no annotation, so it is blanked.
    tasks = [(number, data | dict.fromkeys(controls, "")) for number, data in _studio_texts(table, rows)]
    return _studio_majorities(table, tasks, annotations)


def _studio_annotations(task: Fields) -> list[Fields]:
    """Return a cell for each control of each annotation that counts. A ground truth overrules the rest."""
    finished = [one for one in _objects(task.get("annotations")) if not _is_true(one.get("was_cancelled"))]
    ground_truths = [one for one in finished if _is_true(one.get("ground_truth"))]
    annotations = []
    for annotation in ground_truths or finished:
        values = defaultdict[str, list[Fields]](list)
        for result in _objects(annotation.get("result")):
            values[str(result.get("from_name"))] += _objects([result.get("value")])
        cells = {control: _studio_cell(own) for control, own in values.items()}
        annotations.append({control: cell for control, cell in cells.items() if cell is not None})
    return annotations


def _studio_cell(values: list[Fields]) -> Cell | None:
    """Return the labels in a control's values, or its spans. Return None for any other kind of control."""
    for value in values:
        if isinstance(value.get("choices"), list):
            return as_cell(map(str, value["choices"]))
        if isinstance(value.get("taxonomy"), list):
            paths = [path for path in value["taxonomy"] if isinstance(path, list)]
            return as_cell("/".join(map(str, path)) for path in paths)
        if "rating" in value:
            return str(value["rating"])
        if "start" in value and "labels" in value:
            return values
    return None


def _studio_rows(table: RawTable, rows: Rows) -> Rows:
    """Read Label Studio's JSON-MIN or CSV, which have a row for each annotation.

    Nothing in these says which columns were imported, so every column is voted on, each by itself.
    """
    tasks: Rows = []
    annotations = []
    for same_task in _grouped(rows, lambda fields: fields.get("id")):
        first_number, _ = same_task[0]
        tasks.append((first_number, {}))
        annotations.append(
            [
                _studio_row_cells(fields)
                for _, fields in same_task
                if fields.get("annotation_id") and not _is_true(fields.get("was_cancelled"))
            ]
        )
    return _studio_majorities(table, tasks, annotations)


def _studio_row_cells(fields: Fields) -> Fields:
    """Return a row's own cells, with values such as `{"choices": ["a", "b"]}` turned into labels."""
    cells = {}
    for key, cell in fields.items():
        if key in _STUDIO_BOOKKEEPING:
            continue
        values = _objects(_parsed_json(cell))
        chosen = _studio_cell(values)
        if chosen is not None:
            cell = chosen
        elif isinstance(cell, list):
            cell = as_cell(map(str, cell))
        cells[key.removesuffix(".choices")] = cell
    return cells


def _parsed_json(cell: Cell) -> object:
    """Return the list of objects that a CSV cell holds as JSON. Any other cell is returned as it is."""
    if not (isinstance(cell, str) and cell.startswith(('{"', '[{"'))):
        return cell
    try:
        value = json.loads(cell)
    except (ValueError, RecursionError):
        return cell
    return value if isinstance(value, list) else [value]


def _studio_majorities(table: RawTable, tasks: Rows, annotations: list[list[Fields]]) -> Rows:
    """Add to each task what its annotations settle for each column, and leave out tasks that have none.

    A tie stays in its own cell, so that it costs the row only if that column is the label.
    """
    table.has_imported_columns = True
    listing_columns = {
        name for own in annotations for one in own for name, cell in one.items() if isinstance(cell, list)
    }
    kept, unannotated = [], []
    for (number, data), own in zip(tasks, annotations, strict=True):
        if not own:
            unannotated.append(number)
            continue
        settled = dict(data)
        for name in dict.fromkeys(chain.from_iterable(own)):
            cells = [annotation.get(name, "") for annotation in own]
            settled[name] = _settled(cells, several=name in listing_columns)
        kept.append((number, settled))
    table.note_left_out("with no annotation", unannotated)
    return kept


def _settled(cells: list[Cell], *, several: bool) -> Cell:
    if all(cell == cells[0] for cell in cells):
        return cells[0]
    votes = []
    for cell in cells:
        if _objects(cell):  # Spans are never labels, so they need no vote.
            return cell
        votes.append(cell if isinstance(cell, list) else {cell} - {""})
    return majority(votes, several=several)


def _prodigy(table: RawTable, rows: Rows) -> Rows:
    """Read Prodigy's rows, of which a text has one for each annotator and question.

    A row either asks whether its `label` applies, or lists under `accept` the options that were chosen.
    """
    if not any("label" in fields or "accept" in fields for _, fields in rows):
        # What was annotated is spans. Passing them on lets the reader say so.
        return [(number, _prodigy_row(fields, fields.get("spans", ""))) for number, fields in rows]
    asked_labels = {repr(fields.get("label")) for _, fields in rows}
    asks_one_label = len(asked_labels) == 1 and "accept" not in rows[0][1]
    several = any(len(fields["accept"]) > 1 for _, fields in rows if isinstance(fields.get("accept"), list))

    answered = [(number, fields) for number, fields in rows if fields.get("answer") in ("accept", "reject")]
    kept, tied = [], []
    unused = {number for number, _ in rows}
    for same_text in _grouped(answered, lambda fields: fields.get("text")):
        label = _prodigy_label([fields for _, fields in same_text], several=several)
        if label is None and not asks_one_label:
            continue
        unused -= {number for number, _ in same_text}
        accepted = [(number, fields) for number, fields in same_text if fields["answer"] == "accept"]
        number, first = same_text[0] if asks_one_label else accepted[0]
        if label is TIED:
            tied.append(number)
            continue
        if asks_one_label:  # A rejection is then a row without the label.
            label = [label] if label else []
        kept.append((number, _prodigy_row(first, label)))
    table.note_left_out("as rejected or ignored", sorted(unused))
    table.note_left_out(TIED.why, tied)
    return sorted(kept, key=lambda row: row[0])


def _prodigy_row(fields: Fields, label: Cell | None) -> Fields:
    imported = {key: cell for key, cell in fields.items() if key.split(".")[0] in ("id", "text", "meta")}
    return imported | {"label": label}


def _prodigy_label(answers: list[Fields], *, several: bool) -> Cell | None:
    """Return what the answers about one text settle. Return None if all that was proposed is rejected."""
    accepted = [one for one in answers if one["answer"] == "accept"]
    rejected = [one for one in answers if one["answer"] == "reject"]
    choices = [list(map(str, one["accept"])) for one in accepted if isinstance(one.get("accept"), list)]
    if choices:
        return None if len(rejected) > len(accepted) else majority(choices, several=several)
    accepts = Counter(str(one.get("label", "")) for one in accepted)
    rejects = Counter(str(one.get("label", "")) for one in rejected)
    if any(accepts[label] == rejects[label] for label in accepts):
        return TIED
    winners = [label for label in accepts if accepts[label] > rejects[label]]
    return as_cell(winners) if winners else None


def _haystack(table: RawTable, rows: Rows) -> Rows:
    """Join the rows of each question. Haystack writes one for each answer, which is under `text`."""
    questions = []
    for same_question in _grouped(rows, lambda fields: (fields.get("question_id"), fields.get("context"))):
        number, first = same_question[0]
        answers = [
            {"text": fields.get("text", ""), "start": fields.get("answer_start", "")}
            for _, fields in same_question
        ]
        questions.append(
            (number, {"context": first.get("context"), "question": first.get("question"), "answers": answers})
        )
    return questions
