import pytest

from headtohead.data.intake import ReadOptions, stream_texts
from headtohead.data.intake.options import KNOWN_TASKS
from headtohead.data.intake.tasks import INTAKES
from headtohead.errors import UserError
from headtohead.scoring.tasks import TASKS

CELLS = {
    "number": lambda row: row + 100,
    "prose": lambda row: f"The parcel number {row} came late, and was wet.",
    "word": lambda row: f"thing{row}",
    "kind": lambda row: "abc"[row % 3],
    "mark": lambda row: row % 2,
    "date": lambda row: f"2024-01-0{row % 2 + 1}",
    "split": lambda row: ("train", "test")[row % 2],
}


@pytest.fixture
def table(save):
    return lambda **kinds: save(
        [list(kinds), *([CELLS[kind](row) for kind in kinds.values()] for row in range(30))]
    )


@pytest.mark.parametrize(
    ("kinds", "text", "label", "id_"),
    [
        (
            {"ticket_id": "number", "subject": "word", "Body": "prose", "Category": "kind"},
            "Body",
            "Category",
            "ticket_id",
        ),
        ({"sentence": "prose", "motion": "mark", "entity": "word"}, "sentence", "motion", "none"),
        ({"id": "number", "x": "prose", "on": "date", "part": "split", "y": "kind"}, "x", "y", "id"),
        (
            {"comment_text": "prose", "toxic": "mark", "rude": "mark"},
            "comment_text",
            ["toxic", "rude"],
            "none",
        ),
        ({"label": "mark", "text": "word", "notes": "prose", "topic": "kind"}, "text", "label", "none"),
    ],
)
def test_columns_are_chosen_by_name_or_by_content(table, read, kinds, text, label, id_):
    reading = read(table(**kinds))
    assert (reading.options.text, reading.options.label, reading.options.id) == (text, label, id_)
    assert list(reading.unused) == [
        name for name in kinds if name not in (text, label, id_) and name not in label
    ]


@pytest.mark.parametrize(
    ("kinds", "options", "words"),
    [
        ({"first": "prose", "second": "prose", "label": "kind"}, {}, "'first', 'second'. Choose with --text"),
        ({"text": "prose", "team": "kind", "urgency": "kind"}, {}, "'team', 'urgency'. Choose with --label"),
        ({"text": "prose", "topic": "kind", "a": "mark", "b": "mark"}, {}, "--label A,B"),
        ({"text": "prose", "author": "word"}, {}, "no column looks like the label"),
        ({"text": "prose", "label": "kind", "Label": "mark"}, {}, "'label' (number 2), 'Label' (number 3)"),
        ({"text": "prose", "label": "kind"}, {"text": "txt"}, "Did you mean 'text'?"),
        ({"text": "prose", "label": "kind"}, {"text": "1", "label": "text"}, "are both 'text'"),
        ({"id": "mark", "text": "prose", "label": "kind"}, {}, "line 4: the id '0' is also on line 2"),
    ],
)
def test_an_unclear_choice_is_the_users(table, refusal, kinds, options, words):
    assert words in refusal(table(**kinds), **options)


def test_options_name_columns_in_any_case_or_by_number(table, read):
    reading = read(
        table(id="mark", Doc="kind", a="prose", b="prose", label="mark"), text="4", group="doc", id="none"
    )
    assert reading.records[1] == {"id": "2", "text": CELLS["prose"](1), "label": "1", "group": "b"}


def test_a_stream_has_the_ids_and_texts_of_the_reading(table, read):
    path = table(id="number", a="prose", b="prose", label="kind")
    reading = read(path, text="b")
    stream = stream_texts(path, ReadOptions(), like=reading.options)
    assert stream.options.text == "b"
    assert list(stream.records) == [{"id": one["id"], "text": one["text"]} for one in reading.records]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("file.txt", 'Hello, you\n"Quoted"\nBye\n'),
        ("file.csv", 'text\n"Hello, you"\n"""Quoted"""\nBye\n'),
        ("file.jsonl", '{"text": "Hello, you"}\n{"text": "\\"Quoted\\""}\n{"text": "Bye"}\n'),
    ],
)
def test_texts_alone(save, name, content):
    records = stream_texts(save(content, name), ReadOptions()).records
    assert [record["text"] for record in records] == ["Hello, you", '"Quoted"', "Bye"]


def test_lines_of_prose_are_not_cut_at_their_commas(save):
    path = save("Well, that went badly.\nYes, it was a fine day.\n", "file.txt")
    with pytest.raises(UserError, match="--delimiter none"):
        stream_texts(path, ReadOptions())
    assert next(stream_texts(path, ReadOptions(delimiter="none")).records)["text"] == "Well, that went badly."


@pytest.mark.parametrize(("start", "line"), [("text,x\n", "one,2\n"), ("", '{"text": "one"}\n')])
def test_a_stream_gives_records_before_it_has_read_the_end(save, start, line):
    records = stream_texts(save(f'{start}{line * 3000}"broken'), ReadOptions()).records
    assert next(records) == {"id": "1", "text": "one"}
    with pytest.raises(UserError, match=r"line 300[12]"):
        list(records)


def test_the_text_may_also_be_the_group(table, read):
    record = read(table(text="word", notes="prose", label="kind"), group="text").records[0]
    assert record["text"] == record["group"] == "thing0"


def test_a_lone_column_is_known_by_the_name_it_had_in_training(save):
    stream = stream_texts(save("Nachricht\nHallo, du\n"), ReadOptions(), like=ReadOptions(text="Nachricht"))
    assert list(stream.records) == [{"id": "1", "text": "Hallo, du"}]


def test_a_label_of_0_and_1_beside_a_flag_is_asked_about(save, read, refusal):
    rows = [(CELLS["prose"](row), row % 2, int(row % 3 == 0)) for row in range(30)]
    path = save([("review", "verified", "sentiment"), *rows])
    for task in (None, "classify"):
        assert "any of 'verified', 'sentiment'. Choose with --label." in refusal(path, task=task)
    assert read(path, label="sentiment").options.task == "classify"
    assert read(path, task="multilabel").options.label == ["verified", "sentiment"]


def test_a_rare_third_class_beside_flags_is_no_mistake(save, read, refusal):
    rows = [(CELLS["prose"](row), row % 2, 2 if row < 3 else row % 2) for row in range(30)]
    reading = read(save([("post", "rude", "class"), *rows]))
    assert {record["label"] for record in reading.records} == {"0", "1", "2"}
    assert "any of 'rude', 'level'. Choose with --label." in refusal(save([("post", "rude", "level"), *rows]))
    assert "or choose the labels' column with --label" in refusal(
        save([("post", "rude", "level"), *rows[2:]])
    )


def test_each_of_our_tasks_is_read_scored_and_offered_under_one_name():
    assert list(INTAKES) == list(TASKS) == list(KNOWN_TASKS)
