"""Integer and boolean labels come back in their own type."""

import json

import pandas as pd
import pytest
import untrained
from inprocess import reproduce
from tickets import tickets, workspace_for

import headtohead
from headtohead.inference.model import load_for_prepared

LABELS = {
    "integer": {"billing": -1, "login": 2, "shipping": 10},
    "boolean": {"billing": True, "login": False, "shipping": False},
}


def frame_of(label_type, count, start=0):
    frame = pd.DataFrame(tickets(count, start=start), columns=["text", "label"])
    return frame.assign(label=frame["label"].map(LABELS[label_type]))


@pytest.fixture(scope="module", params=LABELS)
def trained(request, tmp_path_factory):
    """A workspace, and new rows for its model."""
    file = tmp_path_factory.mktemp(request.param) / "typed.parquet"
    frame_of(request.param, 90).to_parquet(file)
    folder = workspace_for(file)
    reproduce(folder, "best")
    return folder, frame_of(request.param, 12, start=500)


@pytest.mark.parametrize("name", ["best", "typed-linear-s1"])
def test_in_python(trained, tmp_path, name):
    folder, new = trained
    model, wanted = headtohead.load(folder / "models" / name), new["label"].tolist()
    assert {type(label) for label in model.labels} == {type(wanted[0])}
    predictions = list(model.predict(new["text"].tolist()))
    assert json.dumps([one["label"] for one in predictions]) == json.dumps(wanted)
    assert all(one["label"] == max(one["scores"], key=one["scores"].get) for one in predictions)
    answers = model.predict(new)
    pd.testing.assert_series_equal(answers["label"], new["label"])
    answers.to_parquet(tmp_path / "answers.parquet")


def test_a_row_with_no_answer_leaves_the_others_their_type(trained):
    folder, new = trained
    model = headtohead.load(folder / "models/best")
    answers = model.predict(pd.Series([new["text"][0], None]))["label"]
    assert str(answers.dtype) in ("Int64", "boolean")
    assert answers.tolist() == [new["label"][0], pd.NA]
    assert next(model.predict(["my parcel"], min_accuracy=100))["label"] is None


def test_in_the_commands_output(trained, command, tmp_path):
    folder, new = trained
    new.to_parquet(file := tmp_path / "new.parquet")
    readers = {".parquet": pd.read_parquet, ".xlsx": pd.read_excel, ".csv": pd.read_csv}
    readers[".jsonl"] = lambda path: pd.read_json(path, lines=True, dtype=False)
    for suffix, read in readers.items():
        command("predict", folder / "models/best", file, "--out", tmp_path / f"out{suffix}")
        answers = read(tmp_path / f"out{suffix}")["predicted_label"]
        pd.testing.assert_series_equal(answers, new["label"], check_names=False)
    printed = command("predict", folder / "models/best", file)[1].splitlines()
    assert json.dumps([json.loads(line)["label"] for line in printed]) == json.dumps(new["label"].tolist())


def test_a_workspaces_own_rows_are_answered_in_their_strings(trained):
    folder, new = trained
    predictions = load_for_prepared(folder / "models/best").predict(new["text"].tolist())
    assert [one["label"] for one in predictions] == [json.dumps(label) for label in new["label"].tolist()]


def test_several_labels_a_text(tmp_path):
    folder = untrained.linear(tmp_path, "multilabel", labels=["-1", "0", "10", "2"], label_type="integer")
    model = headtohead.load(folder)
    answers = [one["labels"] for one in model.predict(untrained.TEXTS)]
    assert {type(label) for labels in answers for label in labels} == {int}
    assert model.predict(pd.Series(untrained.TEXTS))["labels"].tolist() == answers


def test_compare_keeps_the_type_of_a_frames_labels(tmp_path):
    frame = frame_of("integer", 60)
    result = headtohead.compare(frame, out=tmp_path / "exp", methods="linear", folds=1)
    pd.testing.assert_series_equal(result.model.predict(frame)["label"], frame["label"])
