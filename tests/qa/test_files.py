import json

import pytest

from headtohead.errors import UserError
from headtohead.qa.files import read_gold, read_predictions


@pytest.fixture
def saved(tmp_path):
    def save(*values):
        path = tmp_path / "file.json"
        path.write_text("\n".join(map(json.dumps, values)))
        return path

    return save


def squad(*qas):
    return {"data": [{"paragraphs": [{"context": "林岚是浙江人。", "qas": list(qas)}]}]}


@pytest.mark.parametrize(
    "answers", [[{"text": "浙江", "start": 3}], ["浙江"], {"text": ["浙江"], "answer_start": [3]}]
)
def test_records_and_squad_files_give_the_same_gold(saved, answers):
    (record,) = read_gold(saved({"id": 1, "context": "林岚是浙江人。", "answers": answers}))
    (question,) = read_gold(saved(squad({"id": 1, "question": "哪里？", "answers": [{"text": "浙江"}]})))
    assert record == {"id": "1", "answers": [{"text": "浙江"}], "group": question["group"]}
    assert (question["id"], question["answers"][0]["text"]) == ("1", "浙江")


def test_a_passage_is_a_group_unless_the_record_names_one(saved):
    extras = [{"context": "甲"}, {"context": "乙"}, {"context": "甲"}, {"context": "甲", "group": "g"}, {}]
    records = read_gold(saved(*({"id": n, "answers": ["甲"], **extra} for n, extra in enumerate(extras))))
    first, second, third, *rest = (record.get("group") for record in records)
    assert first == third != second
    assert rest == ["g", None]


def test_predictions_are_records_or_one_object(saved):
    records = [{"id": "a", "answer": ""}, {"id": "data", "answer": "1998"}]
    assert read_predictions(saved({"a": "", "data": 1998})) == records
    assert read_predictions(saved(*records)) == records
    assert read_predictions(saved({**records[0], "start": 0, "end": 0})) == records[:1]


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_gold, {"id": "q", "answers": []}, "line 1: the question has no answer"),
        (read_gold, {"id": "q", "answers": "浙江"}, "line 1: .*Write a list"),
        (read_gold, {"id": "q", "answers": [{"start": 3}]}, 'line 1: an answer has no "text"'),
        (read_gold, squad({"id": "q", "question": "谁？"}), "question 'q': it has no answer"),
        (read_predictions, {"q": None}, "id 'q': an answer is null"),
        (read_predictions, {"id": "q", "text": "浙江"}, 'line 1: there is no "answer"'),
        (read_predictions, squad(), "Name the gold file first"),
    ],
)
def test_a_mistake_names_its_place(saved, read, content, message):
    with pytest.raises(UserError, match=f"file.json.*{message}"):
        read(saved(content))
