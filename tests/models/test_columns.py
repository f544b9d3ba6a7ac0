"""Every way of predicting reads the columns that training read, or refuses."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
import untrained
from inprocess import reproduce
from tickets import save, tickets, workspace_for

import headtohead
from headtohead import UserError
from headtohead.data.intake import ReadOptions
from headtohead.experiment.best import read_best
from headtohead.files import write_json
from headtohead.inference.card import read_model_card
from headtohead.inference.model import load_for_prepared

HEADER = ("Title", "text", "topic")


def rows(count, start=0):
    """Only the title tells the label."""
    return [
        [title, f"Opened on day {at % 7}", label]
        for at, (title, label) in enumerate(tickets(count, start=start))
    ]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    file = save(tmp_path_factory.mktemp("two") / "two.csv", rows(90), HEADER)
    folder = workspace_for(file, read=ReadOptions(text="Title,text"))
    reproduce(folder, "best")
    return folder


@pytest.fixture(params=["best", "two-linear-s1"])
def folder(request, trained):
    return trained / "models" / request.param


def test_frames_records_and_files_are_joined_as_in_training(folder, command, tmp_path):
    frame = pd.DataFrame(rows(20, start=500), columns=HEADER)
    joined = [f"{title}\n{text}" for title, text, _ in frame.itertuples(index=False)]
    wanted = list(load_for_prepared(folder).predict(joined))
    assert [one["label"] for one in wanted] == frame["topic"].tolist()

    model, rearranged = headtohead.load(folder), frame[["topic", "text", "Title"]].rename(columns=str.upper)
    assert list(model.predict(frame.to_dict("records"))) == wanted
    for given in (frame, rearranged):
        assert model.predict(given)["scores"].tolist() == [one["scores"] for one in wanted]
    rearranged.to_csv(tmp_path / "new.csv", index=False)
    _, out, err = command("predict", folder, tmp_path / "new.csv")
    assert list(map(json.loads, out.splitlines())) == wanted
    assert "warning" not in err


def test_one_of_two_columns_is_refused(folder, command, tmp_path):
    model, frame = headtohead.load(folder), pd.DataFrame(rows(3), columns=HEADER)
    for half in (frame["text"], frame[["text", "topic"]], ["my parcel"], [{"text": "my parcel"}]):
        with pytest.raises(UserError, match="'Title' and 'text'"):
            list(model.predict(half))
    file = save(tmp_path / "new.csv", [["my parcel", "Opened"]], ("subject", "text"))
    code, out, err = command("predict", folder, file)
    assert (code, out) == (2, "")
    assert "learnt from the columns Title,text" in err
    assert json.loads(command("predict", folder, file, "--text", "subject,text")[1])["label"] == "shipping"


def test_a_missing_cell_is_empty_and_a_row_of_them_gets_no_answer(trained):
    model = headtohead.load(trained / "models/best")
    answers = model.predict(pd.DataFrame({"Title": ["my parcel", None], "text": [None, None]}))
    assert answers["scores"][0] == next(model.predict([{"Title": "my parcel", "text": ""}]))["scores"]
    assert answers.iloc[1].isna().all()


def test_the_best_model_follows_columns_that_only_best_json_names(trained, linear):
    best = read_best(trained / "models/best")
    write_json(linear / "best.json", best.model_dump())
    assert read_model_card(linear).columns["text"] == "title,text"


@pytest.mark.parametrize("name", ["Body", "Comments, if any"])
def test_a_single_column_comes_before_text_which_can_stand_in_for_it(tmp_path, name):
    model = headtohead.load(untrained.linear(tmp_path, columns={"text": name}))
    wanted = next(model.predict(["late"]))["scores"]
    for record in ({"text": "the box", name: "late"}, {"text": "late"}):
        assert next(model.predict([record]))["scores"] == wanted
        assert model.predict(pd.DataFrame([record]))["scores"][0] == wanted
    assert model.predict(pd.Series(["late"]))["scores"][0] == wanted


def test_a_columns_number_in_a_file_is_not_taken_for_a_frames_label(tmp_path):
    frame = pd.DataFrame([["the box", "late", "came"]])
    for columns, wanted in (("2", "reads 'text', but"), ("1,2", "reads 'text_1' and 'text_2', but")):
        model = headtohead.load(untrained.linear(tmp_path, columns={"text": columns}))
        with pytest.raises(UserError, match=wanted):
            model.predict(frame)


def test_the_manuals_recipe_is_right_where_the_index_repeats(trained):
    page = (Path(__file__).parents[2] / "docs/using-models.md").read_text(encoding="utf-8")
    (recipe,) = (one for one in re.findall(r"```python\n(.*?)```", page, re.S) if "predict(frame" in one)
    frame = pd.DataFrame(rows(12, start=500), columns=HEADER, index=[2, 0, 1] * 4)
    names = {"pd": pd, "model": headtohead.load(trained / "models/best"), "frame": frame}
    exec(recipe.replace("min_accuracy=95", "min_accuracy=50"), names)
    assert names["frame"].index.equals(frame.index)
    assert names["frame"]["predicted_label"].tolist() == frame["topic"].tolist()


def test_the_gate_judges_a_model_of_two_columns_and_integer_labels_on_new_rows(tmp_path):
    def write(count):
        frame = pd.DataFrame(rows(count), columns=HEADER)
        numbers = frame["topic"].map({"billing": 0, "login": 1, "shipping": 2})
        frame.assign(topic=numbers).to_parquet(file)

    file = tmp_path / "two.parquet"
    write(60)
    folder = workspace_for(file, read=ReadOptions(text="Title,text"))
    reproduce(folder, "best")
    write(150)
    reproduce(folder, "best")
    best = read_best(folder / "models/best")
    assert (best.name, best.not_compared) == ("v2", None)
    assert best.previous.previous_score > 90
