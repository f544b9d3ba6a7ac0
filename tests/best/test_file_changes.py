"""Which changes to a file hold its model back, and which are everyday edits."""

import pytest

from headtohead.data.prepared import DatasetCard, Prepared, write_splits
from headtohead.data.records import labels_of
from headtohead.experiment.best import Best
from headtohead.inference.card import Card
from headtohead.pipeline.best.file_changes import file_changes, learnt_file, note_gold

ROWS = [{"text": f"text {number}", "label": f"topic {number // 30:02}"} for number in range(600)]
"""Twenty labels, sorted."""


def prepared(folder, rows):
    labels = {label: label for row in rows for label in labels_of(row)}
    card = DatasetCard(about="", task="classify", sample=False, settings={}, labels=labels)
    records = [row | {"id": str(number)} for number, row in enumerate(rows)]
    write_splits(folder, card, {"train": records, "dev": [], "test": []})
    return Prepared(folder)


def changes(tmp_path, before, after):
    old = prepared(tmp_path / "old", before)
    note_gold(old, tmp_path / "gold.jsonl")
    card = Card(task="classify", fingerprint="", sample=False, recipe={}, labels=old.labels)
    learnt = learnt_file(tmp_path / "gold.jsonl", Best(summary=""), card)
    return "; ".join(file_changes(learnt, prepared(tmp_path / "new", after)))


def relabelled(rows, names):
    return [row | {"label": names.get(row["label"], row["label"])} for row in rows]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (ROWS[:540], "it has lost 2 of its 20 labels ('topic 18', 'topic 19')"),
        (ROWS[:573], "'topic 19' from 30 to 3"),
        ([row for number, row in enumerate(ROWS) if number % 3], "only 400 rows, where it had 600"),
        (
            relabelled(ROWS, {"topic 03": "topic 04", "topic 04": "topic 03"}),
            "most rows of 'topic 03', 'topic 04' are now labelled otherwise",
        ),
        (
            [row | {"label": "topic 00"} if number % 3 == 0 else row for number, row in enumerate(ROWS)],
            "190 of the 600 rows that it had before now have another answer",
        ),
    ],
)
def test_a_spoilt_file_is_named(tmp_path, rows, words):
    assert words in changes(tmp_path, ROWS, rows)


@pytest.mark.parametrize(
    "rows",
    [
        ROWS[::-1],
        [row for number, row in enumerate(ROWS) if number % 10],
        [*ROWS, *({"text": f"new {number}", "label": "new topic"} for number in range(900))],
        [row | {"label": "topic 00"} if number % 10 == 0 else row for number, row in enumerate(ROWS)],
        [row | {"text": f"other {row['text']}"} for row in ROWS],
        [*ROWS, *relabelled(ROWS, {"topic 03": "topic 04"})],
    ],
    ids=["reordered", "thinned", "grown", "corrected", "other texts", "a second opinion"],
)
def test_everyday_edits_pass(tmp_path, rows):
    assert changes(tmp_path, ROWS, rows) == ""


def test_a_further_label_on_every_row_changes_none_of_the_others(tmp_path):
    before = [{"text": row["text"], "labels": [row["label"]]} for row in ROWS]
    assert changes(tmp_path, before, [row | {"labels": [*row["labels"], "new"]} for row in before]) == ""
