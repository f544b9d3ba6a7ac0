from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headtohead.data.groups import group_key
from headtohead.data.intake import ReadOptions, find_problems, read_dataset
from headtohead.data.records import labels_of
from headtohead.data.splits import split_by_hash

HEALTHY = [(f"text {row}", "ab"[row % 2]) for row in range(200)]
drawn = st.lists(
    st.tuples(st.integers(0, 30), st.lists(st.sampled_from("abcdefgh"), max_size=2)), max_size=40
)


def split(records, seed=0):
    return split_by_hash(list(map(group_key, records)), list(map(labels_of, records)), seed)


@pytest.fixture
def problems(save):
    def problems(rows, header=("text", "label"), **files):
        ready = {name: save([header, *own], f"{name}.csv") for name, own in files.items()}
        dataset = read_dataset(save([header, *rows]), ReadOptions(), **ready)
        return {problem.kind: problem.message for problem in find_problems(dataset)}

    return problems


@given(drawn, st.booleans(), st.integers(0, 9))
def test_units_stay_together_and_every_label_trains(rows, grouped, seed):
    records = [
        {"text": str(at), "group": str(unit), "labels": labels}
        if grouped
        else {"text": f"Text {unit}" if at % 2 else f" ｔｅｘｔ  {unit}", "labels": labels}
        for at, (unit, labels) in enumerate(rows)
    ]
    splits = list(zip(rows, split(records, seed), strict=True))
    assert len({(unit, own) for (unit, _), own in splits}) == len({unit for unit, _ in rows})
    trained = {label for (_, labels), own in splits if own == "train" for label in labels}
    assert trained == {label for _, labels in rows for label in labels}


@given(drawn, drawn)
def test_a_row_keeps_its_split_as_the_file_grows(old, new):
    before = [{"text": f"old {unit}", "labels": labels} for unit, labels in old]
    added = [{"text": f"new {unit}", "labels": labels} for unit, labels in new]
    assert split(before + added + before)[: len(before)] == split(before)


def test_the_ratio_is_three_to_one_to_one_and_the_seed_matters():
    records = [{"text": str(row), "label": "a"} for row in range(5000)]
    assert dict(Counter(split(records))) == pytest.approx({"train": 3000, "dev": 1000, "test": 1000}, abs=100)
    assert split(records) != split(records, seed=1)


def test_a_healthy_file_has_no_problems(problems):
    assert problems(HEALTHY + HEALTHY[:5]) == {}


@pytest.mark.parametrize(
    ("row", "kind", "words"),
    [
        (("TEXT 0", "b"), "conflicting labels", "line 2 and line 202"),
        (("new", "c"), "rare labels", "'c' (0)"),
        (("new", "A"), "similar labels", "'A' and 'a'"),
        ((" ", "a"), "empty texts", "line 202"),
        (("字" * 511, "a"), "long texts", "1 of 201 will be cut at 512 tokens: line 202"),
        (("cafÃ©", "a"), "garbled texts", "line 202"),
        (("one,a\ntwo", "b"), "merged rows", "line 202"),
    ],
    ids=range(7),
)
def test_each_problem_is_named_with_its_row(problems, row, kind, words):
    assert words in problems([*HEALTHY, row])[kind]


def test_groups_may_part_duplicates_or_leave_a_split_empty(problems):
    header = ("text", "label", "group")
    assert "same text across splits" in problems([("same", "a", row) for row in range(30)], header)
    assert "check --group" in problems([(*row, "one") for row in HEALTHY], header)["empty split"]


def test_ready_made_files_are_checked_against_each_other(problems):
    train = [(*row, "g1") for row in HEALTHY]
    found = problems(
        train, ("text", "label", "group"), dev=[("new", "c", "g1")], test=[("Text 3", "a", "g2")]
    )
    assert "file.csv line 5 and test.csv line 2" in found["same text across splits"]
    assert "file.csv line 5 and test.csv line 2" in found["conflicting labels"]
    assert "file.csv line 2 and dev.csv line 2" in found["shared groups"]
    assert "'c'" in found["labels missing from training"]


def test_a_ready_made_file_follows_the_main_one_and_the_other_split_is_drawn(save):
    main = save([("text", "labels"), *HEALTHY, ("both", "a;b")])
    dev = save('{"Text": "new", "Label": "a"}', "dev.jsonl", "utf-16")
    dataset = read_dataset(main, ReadOptions(), dev=dev)
    assert dataset.records("dev") == [{"id": "1", "text": "new", "labels": ["a"]}]
    assert dataset.records("test") == read_dataset(main, ReadOptions()).records("test")
    assert len(dataset.records("train")) + len(dataset.records("test")) == 201


def test_questions_on_one_context_stay_together_and_bad_answers_are_named(save):
    rows = [(f"Ann has {row // 3} cats.", f"Who {row}?", "Ann") for row in range(90)]
    path = save([("context", "question", "answer"), *rows, ("Bob.", "Who?", "Eve"), ("Bob.", "Why?", "")])
    dataset = read_dataset(path, ReadOptions())
    splits = dataset.parts[0].splits
    assert splits[0:90:3] == splits[1:90:3] == splits[2:90:3]
    found = {problem.kind: problem.message for problem in find_problems(dataset)}
    assert found.keys() == {"answers not in the context", "no answer"}
    assert "line 92" in found["answers not in the context"]


def test_paddlenlp_as_a_gb18030_csv_is_the_same_data(mirror, save, read):
    original = mirror / "cail2019_divorce_paddlenlp" / "dev.txt"
    rows = [line.split("\t") for line in original.read_text(encoding="utf-8").splitlines()]
    records = read(save(rows, encoding="gb18030")).records
    assert records == read(original).records
    assert [(one["text"], one["labels"]) for one in records] == [(a, sorted(b.split(","))) for a, b in rows]


def test_near_copies_share_a_split_and_are_counted_unless_a_workspace_keeps_its_older_splits(save):
    path = save([("text", "label"), *HEALTHY, *((f"Hi, {text}.", label) for text, label in HEALTHY)])
    part, apart = (read_dataset(path, ReadOptions(), group_near_copies=on).parts[0] for on in (True, False))
    assert part.splits[:200] == part.splits[200:] == apart.splits[:200] != apart.splits[200:]
    assert part.reading.notes[0].startswith("400 rows are near copies")


def test_in_folds_a_label_is_rare_by_all_its_rows(save):
    dataset = read_dataset(
        save([("text", "label"), *HEALTHY, *((f"odd {n}", "c") for n in range(6))]), ReadOptions()
    )
    assert [problem.kind for problem in find_problems(dataset)] == ["rare labels"]
    assert find_problems(dataset, in_folds=True) == []
