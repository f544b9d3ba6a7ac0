import json

import pytest

TEXTS = [f"The parcel number {number} came late" for number in range(6)]
LABELS = [["bill"], ["bill", "post"], ["post"], ["bill", "post"], ["post"], ["bill"]]
ROWS = list(zip(TEXTS, LABELS, strict=True))


def lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def annotation(labels, **more):
    return {"result": [{"from_name": "topic", "type": "choices", "value": {"choices": labels}}], **more}


def flat(number, text, topic):
    return {"id": number, "text": text, "topic": topic, "annotator": 1, "annotation_id": number + 1}


FLAT = [flat(at, text, own[0] if len(own) == 1 else {"choices": own}) for at, (text, own) in enumerate(ROWS)]
EXPORTS = {
    "doccano.csv": [
        ("id", "text", "label"),
        *((at, text, "#".join(own)) for at, (text, own) in enumerate(ROWS)),
    ],
    "fasttext.txt": "".join(f"{' '.join(f'__label__{one}' for one in own)} {text}\n" for text, own in ROWS),
    "studio.json": json.dumps(
        [
            {"id": at, "data": {"text": text}, "annotations": [annotation(own)]}
            for at, (text, own) in enumerate(ROWS)
        ]
    ),
    "studio-min.json": json.dumps(FLAT),
    "studio.csv": [
        list(FLAT[0]),
        *([json.dumps(cell) if isinstance(cell, dict) else cell for cell in row.values()] for row in FLAT),
    ],
    "prodigy.jsonl": lines({"text": text, "accept": own, "answer": "accept"} for text, own in ROWS),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_each_tools_export_gives_the_same_rows(save, pairs, name):
    assert pairs(save(EXPORTS[name], name)) == ROWS


def test_label_studio_takes_the_majority_and_says_what_it_leaves_out(save, read):
    votes = [["a", "b", "a"], ["a", "b"], [], ["b"]]
    tasks = [
        {"id": at, "data": {"text": TEXTS[at]}, "annotations": [annotation([one]) for one in own]}
        for at, own in enumerate(votes)
    ]
    tasks[3]["annotations"].append(annotation(["a"], was_cancelled=True))
    reading = read(save(json.dumps(tasks), "tasks.json"))
    assert [(one["id"], one["label"]) for one in reading.records] == [("0", "a"), ("3", "b")]
    assert ["record 3" in reading.notes[0], "evenly divided: record 2" in reading.notes[1]] == [True, True]


def test_a_label_that_prodigy_rejected_is_no_gold(save, read):
    answers = [("a", "accept"), ("b", "reject"), ("b", "accept"), ("a", "ignore")]
    rows = (
        {"text": text, "label": one, "answer": said, "_task_hash": 1}
        for text, (one, said) in zip(TEXTS, answers, strict=False)
    )
    reading = read(save(lines(rows), "prodigy.jsonl"))
    assert [(one["text"], one["label"]) for one in reading.records] == [(TEXTS[0], "a"), (TEXTS[2], "b")]
    assert reading.notes == ["Left out 2 rows as rejected or ignored: lines 2, 4."]


def test_questions_from_haystack_and_simple_transformers(save, read):
    context, answer = "Ann has a cat.", {"text": "Ann", "answer_start": 0}
    haystack = [
        ("question_id", "question", "text", "answer_start", "context"),
        (7, "Who?", "Ann", 0, context),
    ]
    simple = [{"context": context, "qas": [{"id": "1", "question": "Who?", "answers": [answer]}]}]
    (one,), (other,) = read(save(haystack)).records, read(save(json.dumps(simple), "qa.json")).records
    assert one == other
    assert (one["question"], one["answers"]) == ("Who?", [{"text": "Ann", "start": 0}])


def test_a_second_text_is_never_dropped_in_silence(save, read, pairs, refusal):
    rows = [(text, text[:10] + str(at), "ab"[at % 2]) for at, text in enumerate(TEXTS)]
    path = save([("text_a", "text_b", "label"), *rows])
    assert "--text A,B" in refusal(path)
    assert pairs(path, text="text_a,text_b")[0] == (f"{TEXTS[0]}\nThe parcel0", "a")
    assert "'subject' too" in read(save([("text", "subject", "label"), *rows])).notes[0]


def studio_export(form, tasks, **imported):
    """Label Studio's export of tasks, each a list of annotations, each `{control: labels}`."""
    records = []
    for number, annotations in enumerate(tasks):
        data = {"text": f"The parcel number {number} came late"}
        data |= {name: values[number] for name, values in imported.items()}
        if form == "full":
            results = [
                {"result": [{"from_name": name, "value": {"choices": own}} for name, own in one.items()]}
                for one in annotations
            ]
            records.append({"id": number, "data": data, "annotations": results})
            continue
        for one in annotations:
            cells = {name: own[0] if len(own) == 1 else {"choices": own} for name, own in one.items()}
            records.append({"id": number, **data, **cells, "annotator": 1, "annotation_id": len(records) + 1})
    return json.dumps(records)


@pytest.mark.parametrize("form", ["full", "min"])
def test_label_studio_votes_on_the_chosen_column_alone(save, read, form):
    tasks = [[{"topic": [topic], "mood": ["sad"]}, {"topic": [topic], "mood": ["glad"]}] for topic in "ab"]
    tasks.append([{"topic": ["a"], "mood": ["sad"]}, {"topic": ["b"], "mood": ["sad"]}])
    path = save(studio_export(form, tasks), "tasks.json")
    assert [(one["id"], one["label"]) for one in read(path, label="topic").records] == [
        ("0", "a"),
        ("1", "b"),
    ]
    assert [(one["id"], one["label"]) for one in read(path, label="mood").records] == [("2", "sad")]


@pytest.mark.parametrize("form", ["full", "min"])
def test_label_studio_votes_label_by_label(save, pairs, form):
    votes = [["ab", "ac", "abd"], ["a", "ab"], ["c"]]
    tasks = [[{"topic": list(vote)} for vote in own] for own in votes]
    assert [labels for _, labels in pairs(save(studio_export(form, tasks), "tasks.json"))] == [
        ["a", "b"],
        ["c"],
    ]


@pytest.mark.parametrize(("form", "controls"), [("min", ["choice"]), ("full", ["choice", "mood"])])
def test_an_imported_label_never_wins_over_the_annotators(save, pairs, refusal, form, controls):
    tasks = [[dict.fromkeys(controls, (label,))] for label in "ababab"]
    path = save(studio_export(form, tasks, label="xxxyyy"), "tasks.json")
    assert "any of 'label', 'choice'" in refusal(path)
    assert [label for _, label in pairs(path, label="choice")] == list("ababab")


def test_label_studios_ratings_are_labels_too(save, pairs):
    tasks = [
        {
            "id": at,
            "data": {"text": TEXTS[at], "label": "old"},
            "annotations": [{"result": [{"from_name": "stars", "value": {"rating": at + 1}}]}],
        }
        for at in range(2)
    ]
    assert [label for _, label in pairs(save(json.dumps(tasks), "tasks.json"))] == ["1", "2"]


def prodigy_export(answers):
    """For each text, its answers as `+label` for an accept and `-label` for a reject."""
    return lines(
        {"text": text, "label": one[1:], "answer": "accept" if one[0] == "+" else "reject", "_task_hash": 1}
        for text, own in zip(TEXTS, answers, strict=False)
        for one in own.split()
    )


def test_prodigys_rejections_are_votes(save, read, pairs):
    path = save(prodigy_export(["+a -a -a", "-a +a +a", "+a -a", "-a"]), "prodigy.jsonl")
    assert pairs(path) == [(TEXTS[0], []), (TEXTS[1], ["a"]), (TEXTS[3], [])]
    assert read(path).notes == ["Left out 1 row on which the annotators are evenly divided: line 7."]
    path = save(prodigy_export(["+a -a -a +b", "+a -a -a", "+a +a -a -b"]), "prodigy.jsonl")
    assert pairs(path) == [(TEXTS[0], "b"), (TEXTS[2], "a")]


def test_prodigys_choices_are_voted_on_label_by_label(save, pairs):
    rows = [{"text": TEXTS[0], "accept": list(own), "answer": "accept"} for own in ("ab", "ac", "abd")]
    assert pairs(save(lines(rows), "prodigy.jsonl")) == [(TEXTS[0], ["a", "b"])]


def doccano_export(labels):
    return lines({"id": at, "text": TEXTS[at], "label": own, "Comments": []} for at, own in enumerate(labels))


def test_doccanos_unannotated_rows_are_never_negatives_unasked(save, read, pairs, refusal):
    assert read(save(doccano_export([["a"], ["b"]]), "all.jsonl")).options.task == "classify"
    path = save(doccano_export([["a"], [], ["b"]]), "all.jsonl")
    assert "--task classify to leave out such rows" in refusal(path)
    assert pairs(path, task="classify") == [(TEXTS[0], "a"), (TEXTS[2], "b")]
    path = save(doccano_export([["a", "b"], [], ["b"]]), "all.jsonl")
    assert "line 2: there is no label, and this format doesn't say whether" in refusal(path)
    assert "aren't annotated yet" in read(path, task="multilabel").notes[0]


def test_doccanos_comments_and_quotes_are_no_part_of_the_text(save, pairs):
    rows = [['__label__a It is "late",\nagain __comment__clearly a __comment__yes'], ["__label__b Fine "]]
    assert pairs(save(rows, "all.txt")) == [('It is "late",\nagain', "a"), ("Fine", "b")]
