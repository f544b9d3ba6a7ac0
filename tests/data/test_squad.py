import json
from pathlib import Path

import pytest

from headtohead.data.squad import read_squad
from headtohead.errors import UserError

CONTEXT = "杭州在浙江，林岚生于杭州。"
PATH = Path("train.json")


def squad(*qas, context=CONTEXT):
    return {"data": [{"paragraphs": [{"context": context, "qas": list(qas)}]}]}


def question(text="杭州", start=10, id_="q1"):
    return {"id": id_, "question": "林岚生于哪里？", "answers": [{"text": text, "answer_start": start}]}


def test_questions_on_one_passage_form_a_group():
    content = squad(question(), {"id": 2, "question": "谁？"})
    content["data"] += squad(question(id_="q3"), context=CONTEXT + "是的。")["data"]
    first, second, third = read_squad(content, PATH).records
    assert first == {
        "id": "q1",
        "context": CONTEXT,
        "question": "林岚生于哪里？",
        "answers": [{"text": "杭州", "start": 10}],
        "group": second["group"],
    }
    assert (second["id"], second["answers"]) == ("2", [])
    assert third["group"] != first["group"]


@pytest.mark.parametrize(
    ("text", "given", "start", "counts"),
    [
        ("杭州", 0, 0, (0, 0)),
        ("杭州", 8, 10, (1, 0)),
        ("杭州", 2, 0, (1, 0)),
        ("杭州", -3, 0, (1, 0)),
        ("杭州", 99, 10, (1, 0)),
        ("浙江", None, 3, (1, 0)),
        (" 浙江", 2, 3, (1, 0)),
        ("上海", 3, None, (0, 1)),
    ],
)
def test_an_offset_that_misses_moves_to_the_nearest_place(text, given, start, counts):
    read = read_squad(squad(question(text, given)), PATH)
    assert read.records[0]["answers"] == [{"text": text.strip(), "start": start}]
    assert (read.repaired, read.unrepaired) == counts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([], 'an object with "data"'),
        (squad(), "holds no questions"),
        ({"data": [{"paragraphs": {}}]}, 'article 1: "paragraphs" must be a list'),
        (squad(question(), context=None), 'paragraph 1: "context" must be a string'),
        (squad(question(), question()), "question 2: the id 'q1' is also at article 1"),
        (squad(question(id_=" ")), 'question 1: "id" is blank'),
        (squad(question(start="3")), "question 'q1': \"answer_start\" is '3'"),
        (squad(question(text="")), "question 'q1': an answer is blank"),
    ],
)
def test_a_mistake_names_its_place(content, message):
    with pytest.raises(UserError, match=f"^train.json.*{message}"):
        read_squad(content, PATH)


@pytest.mark.parametrize(("split", "missed"), [("train", 21), ("dev", 200), ("trial", 5)])
def test_cmrc2018_has_its_known_misses_and_none_is_left(mirror, split, missed):
    path = mirror / f"cmrc2018/cmrc2018_{split}.json"
    read = read_squad(json.loads(path.read_bytes()), path)
    assert read.repaired + read.unrepaired == missed
    answers = [(record["context"], answer) for record in read.records for answer in record["answers"]]
    placed = [(context, answer) for context, answer in answers if answer["start"] is not None]
    assert len(answers) - len(placed) == read.unrepaired
    assert all(context[answer["start"] :].startswith(answer["text"]) for context, answer in placed)
