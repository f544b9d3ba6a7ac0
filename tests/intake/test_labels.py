import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from headtohead.data.intake import ReadOptions, read_file

NAMES = ["-1", "01", "10", "NA", "None", "null", "two words", "婚后"]
SPELLINGS = [*(sign.join for sign in (",", ", ", ";", "|", "，", "、")), repr, json.dumps]


@pytest.fixture
def labelled(save):
    return lambda cells, name="label": save(
        [("text", name), *((f"row {at}", cell) for at, cell in enumerate(cells))]
    )


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.lists(st.sampled_from(NAMES), unique=True, max_size=3), max_size=6),
    st.sampled_from(SPELLINGS),
)
def test_every_spelling_gives_the_same_labels(save, labelled, pairs, sets, spell):
    sets = [*sets, ["01", "NA"], ["NA"]]
    wanted = [(f"row {at}", sorted(labels)) for at, labels in enumerate(sets)]
    assert pairs(labelled(map(spell, sets), "labels")) == wanted
    marks = [(text, *(int(name in labels) for name in NAMES)) for text, labels in wanted]
    assert pairs(save([("text", *NAMES), *marks])) == wanted


def test_classes_are_names_returned_as_given(labelled, pairs):
    assert [label for _, label in pairs(labelled([*NAMES, "1", "1.0", " 1 "]))] == [*NAMES, "1", "1.0", "1"]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["a,b", "b，c", "a", "c"], [["a", "b"], ["b", "c"], ["a"], ["c"]]),
        (
            ["Fees, refunds|Bug", "Bug", "Fees, refunds"],
            [["Bug", "Fees, refunds"], ["Bug"], ["Fees, refunds"]],
        ),
        (["['a' 'b']", "[01, 10]", "('a',)", "[]"], [["a", "b"], ["01", "10"], ["a"], []]),
        (["['it\\'s', 'a, b']", "a"], [["a, b", "it's"], ["a"]]),
        (["a,b", "c"], [["a", "b"], ["c"]]),
        (["a,b,a,", "b", ""], [["a", "b"], ["b"], []]),
    ],
)
def test_awkward_lists(labelled, pairs, cells, labels):
    assert [found for _, found in pairs(labelled(cells))] == labels


@pytest.mark.parametrize("cells", [["Bug", "Fees, refunds"], ["Bug", "Fees, refunds", "Fees, late"]])
def test_a_comma_that_may_be_part_of_a_class_is_asked_about(labelled, pairs, refusal, cells):
    path = labelled(cells)
    assert "line 3: 'Fees, refunds' may be one label or several" in refusal(path)
    assert pairs(path, task="classify")[1][1] == pairs(path, label_separator="none")[1][1] == "Fees, refunds"
    assert (
        pairs(path, task="multilabel")[1][1] == pairs(path, label_separator=",")[1][1] == ["Fees", "refunds"]
    )


def test_an_empty_cell_among_single_labels_is_asked_about(labelled, read, pairs, refusal):
    path = labelled(["a", "", "b"])
    assert "line 3: there is no label" in refusal(path)
    assert pairs(path, task="multilabel")[1] == ("row 1", [])
    reading = read(path, task="classify")
    assert [record["id"] for record in reading.records] == ["1", "3"]
    assert reading.notes == ["Left out for having no label: line 3."]


def test_the_task_is_judged_from_every_row(labelled, read):
    assert read(labelled(["a", "b"] * 1500 + ["a|b"] * 30)).options.task == "multilabel"


def test_one_stray_cell_does_not_change_the_task(labelled, read, refusal):
    path = labelled(["a", "b"] * 30 + ["a, b"])
    assert "line 62: 'a, b' is several labels" in refusal(path)
    assert read(path, task="multilabel").records[-1]["labels"] == ["a", "b"]


def test_a_space_separates_only_when_asked(labelled, read, pairs):
    path = labelled(["a b", "a", "b"])
    assert "--label-separator 'space'" in read(path).notes[0]
    assert pairs(path, label_separator="space")[0][1] == ["a", "b"]


@pytest.mark.parametrize(
    ("cells", "options", "words"),
    [
        (["[0, 1, 0]"], {}, "line 2: the labels look like a row of 0/1 marks"),
        (["['a']", "['a', 'b"], {}, "line 3: the list"),
        (["['a']", "['a', 'b']"], {"task": "classify"}, "line 3: there are 2 labels"),
        (["", ""], {}, "no row has a label"),
    ],
)
def test_refusals(labelled, refusal, cells, options, words):
    assert words in refusal(labelled(cells), **options)


def test_marks(save, pairs, refusal):
    path = save("text,a,b\none,TRUE,0.0\ntwo,,x\n")
    assert pairs(path) == [("one", ["a"]), ("two", ["b"])]
    assert pairs(path, task="classify") == [("one", "a"), ("two", "b")]
    assert "line 3: 'b' is '2'. Write 0 or 1" in refusal(save("text,a,b\none,1,0\ntwo,0,2\n"), label="a,b")
    assert "line 2: 'b' is '?'" in refusal(save("text,a,b\none,1,?\n" + "two,0,1\n" * 5))


@pytest.mark.parametrize("task", [None, "classify"])
@pytest.mark.parametrize("name", ["label", "tags"])
def test_a_sign_after_every_label_is_no_part_of_it(labelled, pairs, name, task):
    assert [label for _, label in pairs(labelled(["a;", "b;"], name), task=task)] == ["a", "b"]


def test_a_decimal_comma_is_asked_about(labelled, pairs, refusal):
    path = labelled(["1", "1,5", "2", "2,5", "5"])
    assert "line 3: '1,5' may be one number or two labels" in refusal(path)
    assert pairs(path, label_separator="none")[1][1] == pairs(path, task="classify")[1][1] == "1,5"
    assert pairs(path, label_separator=",")[1][1] == ["1", "5"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0, 1, None], "integer"),
        ([0.0, 1.0, float("nan")], "integer"),
        ([[0, 1], [2], []], "integer"),
        ([True, False, True], "boolean"),
        (["0", "1", "2"], "string"),
        ([0, "1", 2], "string"),
        ([0.5, 1.0, 2.0], "string"),
    ],
)
def test_a_reading_says_how_the_labels_were_stored(values, expected):
    rows = [{"text": f"text {number}", "label": value} for number, value in enumerate(values)]
    task = "multilabel" if isinstance(values[0], list) else "classify"
    assert read_file(("data", rows), ReadOptions(task=task)).label_type == expected


def test_the_labels_of_a_csv_file_are_strings(save, read):
    assert read(save("text,label\none,0\ntwo,1\n")).label_type == "string"
