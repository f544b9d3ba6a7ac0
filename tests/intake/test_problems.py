"""What must never pass as a file with no problems: giveaways, entity tags and garbled text."""

import json
import random

import pytest

from headtohead.data.intake import ReadOptions, describe, find_problems, read_dataset

WORDS = ["late", "parcel", "invoice", "wrong", "again", "please", "refund", "account", "today", "order"]


def message(number):
    return " ".join(random.Random(number).choices(WORDS, k=8))


def problems_of(path, **options):
    dataset = read_dataset(path, ReadOptions(**options))
    return {problem.kind: problem.message for problem in find_problems(dataset, in_folds=True)}


@pytest.mark.parametrize(
    "marked",
    [
        "{text}. -- {name}, Support",
        "{text}\n\nKind regards\n{name} {number}",
        "[{name}] {text}",
        "{text} #{name}",
        "{text}。{name}",
    ],
)
def test_a_signature_that_gives_the_label_away_is_named(save, marked):
    def found(name_of):
        rows = [(marked.format(text=message(n), name=name_of(n), number=n), "ab"[n % 2]) for n in range(120)]
        return problems_of(save([("text", "label"), *rows]))

    named = found(lambda number: ("Anna", "सुनीता")[number % 2])["label given away"]
    assert "'Anna" in named and "(line 2) mark 100% of the rows of 'a'" in named
    assert found(lambda number: ("Anna", "Bob", "Cem")[number % 3]) == {}


@pytest.mark.parametrize(
    ("marked", "marks"),
    [
        ("{text} ({mark}/5)", "51"),
        ("{text} Rating: {mark} stars", "51"),
        ("{mark} {text}", ["POS", "NEG"]),
        ("<{mark}>{text}", ["pos", "neg"]),
        ("{text} Regards {mark}", ["Anna", "Bob"]),
        ("{text} :{mark}", ")("),
    ],
)
def test_a_rating_or_a_sign_that_gives_the_label_away_is_named(save, marked, marks):
    rows = [(marked.format(text=message(n), mark=marks[n % 2]), "ab"[n % 2]) for n in range(120)]
    assert "100% of the rows of 'a'" in problems_of(save([("text", "label"), *rows]))["label given away"]


def test_letters_that_were_saved_as_question_marks_are_garbled(save):
    rows = [(f"??????? ??? ? ?????? {n}", "ab"[n % 2]) for n in range(30)]
    rows += [(f"Why??? What???? {message(n)} ??? ???", "a") for n in range(5)]
    assert problems_of(save([("text", "label"), *rows]))["garbled texts"].startswith("30 rows")


def test_a_signature_on_one_rare_label_is_named_and_one_on_all_rows_is_not(save):
    rows = [(f"{message(n)}. Sent by us", "usual") for n in range(600)]
    rows += [(f"{message(-n)}. Sent by us. Escalated", "rare") for n in range(10)]
    named = problems_of(save([("text", "label"), *rows]))["label given away"]
    assert "'Escalated' (line 602) mark 100% of the rows of 'rare'" in named
    assert "usual" not in named


@pytest.mark.parametrize("name", ["banking77", "chnsenticorp", "goemotions", "sst5"])
def test_the_wording_of_real_texts_is_no_giveaway(mirror, name):
    assert "label given away" not in problems_of(mirror / "own_files" / name / "file.csv")


def as_lines(**record):
    return "".join(json.dumps({"id": number, **record}) + "\n" for number in range(1, 4))


TAGGED = [("Dear", "O"), *[("Ann", "B-PER"), ("Lee", "I-PER"), ("in", "O"), ("Rome", "B-LOC")] * 6]
SPAN = {"start": 0, "end": 3, "labels": ["PER"]}
ENTITY_FILES = {
    "words.csv": [("word", "tag"), *TAGGED],
    "words.tsv": "".join(f"{word}\t{tag}\n" for word, tag in TAGGED),
    "conll.txt": "".join(f"{word} NNP B-NP {tag}\n" for word, tag in TAGGED),
    "sentences.csv": [("text", "labels"), ("Ann left", "B-PER O"), ("For Rome", "O B-LOC")],
    "lists.jsonl": as_lines(text="Ann left", labels=["B-PER", "O"]),
    "tokens.jsonl": as_lines(tokens=["Ann", "left"], ner_tags=[1, 0]),
    "numbers.jsonl": as_lines(text="Ann left for Rome", labels=[1, 0, 0, 3]),
    "numbered-tokens.jsonl": as_lines(tokens=["Ann", "left", "us"], tags=[3, 0, 0]),
    "lower-case.csv": [("word", "tag"), *((word, tag.lower()) for word, tag in TAGGED)],
    "doccano.jsonl": as_lines(text="Ann left", label=[[0, 3, "PER"]], Comments=[]),
    "entities.jsonl": as_lines(text="Ann left", entities=[{"label": "PER", "start_offset": 0}]),
    "prodigy.jsonl": as_lines(
        text="Ann left", spans=[{"start": 0, "label": "PER"}], answer="accept", _task_hash=1
    ),
    "studio.jsonl": as_lines(
        data={"text": "Ann left"}, annotations=[{"result": [{"from_name": "x", "value": SPAN}]}]
    ),
    "studio-min.jsonl": as_lines(text="Ann left", label=[SPAN], annotator=1, annotation_id=1),
}


@pytest.mark.parametrize("name", ENTITY_FILES)
def test_entity_tags_are_refused_as_what_they_are(save, refusal, name):
    assert "holds entity tags. headtohead labels whole texts" in refusal(save(ENTITY_FILES[name], name))


def test_tags_that_are_read_as_classes_on_request_are_a_problem(save):
    assert "'B-LOC'" in problems_of(save(ENTITY_FILES["words.csv"]), task="classify")["entity tags"]


@pytest.mark.parametrize("labels", [["B-movie", "E-book"], ["A", "B", "O"], ["B", "O"]])
def test_classes_that_resemble_tags_are_classes(save, labels):
    rows = [(message(n), labels[n % len(labels)]) for n in range(30)]
    assert problems_of(save([("text", "label"), *rows])) == {}


def test_tags_beside_a_label_for_the_whole_text_are_no_obstacle(save, pairs):
    path = save(as_lines(text="Ann left", intent="leave", slots=["B-PER", "O"]), "file.jsonl")
    assert pairs(path)[0] == ("Ann left", "leave")


@pytest.mark.parametrize(
    ("text", "saved_as", "read_as"),
    [
        ("the café", "utf-8", "cp1252"),
        ("the café", "utf-8", "cp1251"),
        ("the café", "utf-8", "mac-roman"),
        ("очень хорошо", "utf-8", "cp1251"),
        ("очень хорошо", "cp1251", "cp1252"),
        ("το δέμα δεν έφτασε", "cp1253", "cp1252"),
        ("przesyłka nie dotarła", "cp1250", "cp1252"),
    ],
)
def test_garbled_text_is_named_and_the_same_text_is_fine_when_whole(save, text, saved_as, read_as):
    rows = [("text", "label"), *((message(n), "ab"[n % 2]) for n in range(30))]
    garbled = text.encode(saved_as).decode(read_as)
    assert "line 32" in problems_of(save([*rows, (garbled, "a")]))["garbled texts"]
    assert problems_of(save([*rows, (text, "a")])) == {}


def test_a_guessed_encoding_is_never_passed_as_certain(save):
    path = save(
        [("text", "label"), *((f"café {message(n)}", "ab"[n % 2]) for n in range(30))], encoding="cp1252"
    )
    assert "The encoding is a guess" in describe(read_dataset(path, ReadOptions()), [])
    assert "No problems found" in describe(read_dataset(path, ReadOptions(encoding="cp1252")), [])


def test_one_label_that_some_rows_lack_is_no_problem(save):
    rows = [(message(n), ["['spam']", "[]"][n % 2]) for n in range(30)]
    assert problems_of(save([("text", "label"), *rows])) == {}
