"""Read gold answers and other tools' predictions, and match them row to row."""

import unicodedata
from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from pathlib import Path

from headtohead.data.intake import names
from headtohead.data.intake.dataset import FileReading
from headtohead.data.intake.formats import Source
from headtohead.data.intake.options import NONE, ReadOptions
from headtohead.data.intake.reading import read_file
from headtohead.data.intake.shifts import find_shift
from headtohead.data.records import Record, labels_of
from headtohead.data.text import read_text, shown, some
from headtohead.errors import UserError, suggest

IN_ORDER = "Add an `id` column, or pass --in-order if its rows are in the gold's order."
_SCORES = "scores."


def read_labels(path: Path) -> list[str]:
    """Read the labels that a file lists, one a line, in its order."""
    lines: dict[str, int] = {}
    for line, label in enumerate(map(names.tidy, read_text(path).split("\n")), start=1):
        if label in lines:
            raise UserError(f"{path}, line {line}: {label!r} is also on line {lines[label]}. List it once.")
        if label:
            lines[label] = line
    if not lines:
        raise UserError(f"{path} is empty. List the labels, one a line.")
    return list(lines)


def read_predictions(
    source: Source, gold: ReadOptions, labels: Collection[str], column: str | None = None
) -> FileReading:
    """Read predictions as the gold was read, and with its spelling of each label.

    `column`, if given, holds the answers.
    """
    try:
        reading = read_file(source, ReadOptions(label=column, group=NONE), gold, "predictions")
    except UserError as error:
        # Here the answers' column is chosen with --prediction, and no other option applies.
        message = str(error).replace("--label ", "--prediction ").replace("--label.", "--prediction.")
        if " --" in message.replace(" --prediction", ""):
            message += " Options are for the gold file, so save this one as UTF-8 CSV with a header."
        raise UserError(message) from None
    if reading.kind == "SQuAD":
        raise UserError(f"{reading.path} is a SQuAD file, not predictions. Name the gold file first.")
    _respell(reading, labels)
    return reading


def scored_labels(predictions: FileReading) -> set[str]:
    """Return the keys of the first record's `scores`, where `predict` names all of a model's labels."""
    return {name.removeprefix(_SCORES) for name in predictions.unused if name.startswith(_SCORES)}


def refuse_unlisted(reading: FileReading, listed: Collection[str]) -> None:
    allowed = set(listed)
    for number, record in zip(reading.numbers, reading.records, strict=True):
        if unlisted := set(labels_of(record)) - allowed:
            label = min(unlisted)
            raise UserError(
                f"{reading.path}, {reading.unit} {number}: the label {shown(label)} isn't among --labels. "
                f"Add it there, or correct it. {suggest(label, allowed)}"
            )


def matching_fields(gold: Sequence[Record], predictions: FileReading, gold_has_ids: bool) -> list[str]:
    """Return the fields to match by: ids if both have them, or else texts, or else the rows' numbers."""
    has_ids = predictions.options.id != NONE
    shared: list[str] = [
        key for key in ("text", "context", "question") if key in gold[0] and key in predictions.records[0]
    ]
    texts_tell_rows_apart = "text" in shared or "question" in shared
    if texts_tell_rows_apart and not (has_ids and gold_has_ids):
        return shared
    return ["id"] if has_ids else []


def rests_on_ids(gold: Sequence[Record], predictions: FileReading, gold_has_ids: bool) -> bool:
    """Tell whether the predictions are matched by id, with none of the gold's texts to check that by."""
    if matching_fields(gold, predictions, gold_has_ids) != ["id"]:
        return False
    field, texts = _texts_of(gold)
    return texts.isdisjoint(_plain(one.get(field, "")) for one in predictions.records)


def _texts_of(gold: Sequence[Record]) -> tuple[str, set[str]]:
    """Return the field that tells the rows apart, and its values."""
    field = "question" if "question" in gold[0] else "text"
    return field, {_plain(row.get(field, "")) for row in gold} - {""}


def align(
    gold: Sequence[Record],
    predictions: FileReading,
    gold_has_ids: bool,
    in_order: bool = False,
    cure: str = IN_ORDER,
) -> tuple[list[Record | None], list[Record]]:
    """Return each gold row's prediction, under its id, or None. Also return those for no gold row."""
    given, fields = predictions.records, matching_fields(gold, predictions, gold_has_ids)
    if in_order and len(given) != len(gold):
        raise UserError(
            f"{predictions.path} has {len(given):,} rows, and the gold has {len(gold):,}, "
            "so they can't be in the same order. Give each prediction its row's id or text."
        )
    if not (in_order or fields):
        raise UserError(f"{predictions.path} has no ids, and no texts to match its rows by. {cure}")

    def key(place: int, record: Record) -> object:
        return place if in_order else tuple(_plain(record[field]) for field in fields)

    # Copies of a text take its predictions in turn, and share the last.
    queues = defaultdict[object, deque[Record]](deque)
    for place, record in enumerate(given):
        queues[key(place, record)].append(record)
    keys = [key(place, record) for place, record in enumerate(gold)]
    found: list[Record | None] = []
    for own, record in zip(keys, gold, strict=True):
        queue = queues.get(own)
        if not queue:
            found.append(None)
            continue
        prediction = queue.popleft() if len(queue) > 1 else queue[0]
        found.append(prediction | {"id": record["id"]})
    _refuse_moved(gold, found, predictions)
    if in_order or rests_on_ids(gold, predictions, gold_has_ids):
        _refuse_shifted(gold, found, predictions)
    wanted = set(keys)
    return found, [queue[0] for own, queue in queues.items() if own not in wanted]


def _refuse_moved(gold: Sequence[Record], found: Sequence[Record | None], predictions: FileReading) -> None:
    """Refuse predictions that have the gold's ids but other rows' texts, as after sorting and renumbering.

    Texts that were shortened or cleaned may equal another row's by chance, so there a few are let pass.
    """
    field, texts = _texts_of(gold)
    pairs = [(row, _plain(one.get(field, ""))) for row, one in zip(gold, found, strict=True) if one]
    moved = [shown(row["id"]) for row, text in pairs if text in texts and text != _plain(row.get(field, ""))]
    altered = len([text for _, text in pairs if text not in texts])
    if len(moved) > min(altered, len(pairs) / 10):
        raise UserError(
            f"{predictions.path}: its rows for {some(moved)} have the {field}s of other gold rows. "
            f"Match them by {field} instead: remove its ids, and don't pass --in-order."
        )


def _refuse_shifted(gold: Sequence[Record], found: Sequence[Record | None], predictions: FileReading) -> None:
    """Refuse predictions without texts that fit the neighbours of their rows, and not the rows."""
    pairs = [(row, one) for row, one in zip(gold, found, strict=True) if one]
    shift = find_shift(
        [frozenset(labels_of(row)) for row, _ in pairs], [frozenset(labels_of(one)) for _, one in pairs]
    )
    if shift:
        direction = "earlier" if shift.by > 0 else "later"
        raise UserError(
            f"{predictions.path}: from about your row {shown(pairs[shift.first][0]['id'])} on, its answers "
            f"fit the rows {abs(shift.by)} {direction} far better than their own, so rows were deleted or "
            "added after it was made. Give each answer its text, in a column beside it."
        )


def _plain(text: str) -> str:
    """Return the text evenly spaced, and without the apostrophe that keeps a spreadsheet from running it."""
    return " ".join(unicodedata.normalize("NFC", text).removeprefix("'").split())


def _respell(reading: FileReading, labels: Collection[str]) -> None:
    """Spell labels as the gold does: `POS` as its `pos`, and `1.0` as its `1`, unless it has both."""
    spellings = defaultdict[object, list[str]](list)
    for label in labels:
        spellings[names.fold_label(label)].append(label)
    given = {label for record in reading.records for label in labels_of(record)}
    scored = scored_labels(reading)
    foreign = given - set(labels)
    if scored.issuperset(labels):  # The model has the gold's labels, so its others are no misspellings.
        foreign -= scored
    matched = {}
    for label in sorted(foreign):
        alike = spellings[names.fold_label(label)]
        if len(alike) == 1:
            matched[label] = alike[0]
    if len(labels) > 1 and given and foreign == given and not matched:
        raise UserError(
            f"{reading.path}: none of its labels ({some(list(map(shown, sorted(given))))}) is one of the "
            f"gold's ({some(list(map(shown, labels)))}). Spell them alike, or choose with --prediction."
        )
    if not matched:
        return
    for record in reading.records:
        if record.get("labels"):
            record["labels"] = sorted({matched.get(label, label) for label in record["labels"]})
        elif record.get("label") in matched:
            record["label"] = matched[record["label"]]
    pairs = some([f"{shown(one)} as {shown(other)}" for one, other in matched.items()])
    reading.notes.append(f"Read with the gold's spelling: {pairs}.")


def refuse_copy(gold: Sequence[Record], found: Sequence[Record | None], predictions: FileReading) -> None:
    """Refuse a perfect column beside another of the same labels. It is likelier the gold than an answer."""
    pairs = [(labels_of(one), labels_of(other)) for one, other in zip(gold, found, strict=True) if other]
    if len(pairs) < 20 or any(wanted != given for wanted, given in pairs):
        return
    labels = {names.fold_label(label) for wanted, _ in pairs for label in wanted}
    for name, cells in predictions.unused.items():
        values = [one for cell in cells for one in (cell if isinstance(cell, list) else cell.split(","))]
        known = [one for one in values if names.fold_label(str(one)) in labels]
        if len(known) > len(values) / 2 and name != "group":
            raise UserError(
                f"{predictions.path}: {shown(str(predictions.options.label))} is the gold on every row, and "
                f"{shown(name)} holds labels too. Choose the predictions' column with --prediction."
            )
