import csv
from datetime import datetime

import pandas as pd
import pytest
from openpyxl import load_workbook

from headtohead.data.intake import ReadOptions, stream_texts
from headtohead.data.intake.writing import write_answers, write_table
from headtohead.errors import UserError

TEXTS = ["=1+1", "😀 好\nthen", "", "@home", "a\x01b"]


def answered(source, path):
    def answer(records):
        return ({"label": None if not one["text"] else "a", "confidence": 0.5} for one in records)

    return write_answers(path, stream_texts(source, ReadOptions()), answer)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_rows_come_back_with_their_own_columns_and_the_answers(tmp_path, suffix):
    frame = pd.DataFrame({"text": TEXTS, "n": range(5), "label": list("xyxyx")})
    path = tmp_path / f"out{suffix}"
    assert answered(("data", frame), path) == 5
    back = stream_texts(path, ReadOptions())
    rows = [cells for (_, cells), _ in back.pairs]
    assert back.table.columns == ["text", "n", "label", "predicted_label", "confidence"]
    assert [row[0].removeprefix("'") for row in rows] == TEXTS
    assert [list(row[1:]) for row in rows[1:3]] == [["1", "y", "a", "0.5"], ["2", "x", "", "0.5"]]


def test_a_blank_row_keeps_its_place_and_gets_no_answer(save, tmp_path):
    stream = stream_texts(save("text\nOne\n\nThree\n"), ReadOptions())
    write_answers(out := tmp_path / "out.csv", stream, lambda records: ({"label": "a"} for _ in records))
    assert out.read_text("utf-8-sig").splitlines() == ["text,label", "One,a", ",", "Three,a"]


def test_rows_without_a_text_are_named(save):
    stream = stream_texts(save('id,text\n1,One\n2,\n3," "\n4,Four\n'), ReadOptions())
    assert [record["id"] for record in stream.records] == ["1", "2", "3", "4"]
    assert stream.notes == ["No text in lines 3, 4. An answer there means nothing."]


def test_no_text_is_a_formula_and_values_keep_their_types(tmp_path):
    row = ["=1+1", "-2+3", -2.5, datetime(2024, 1, 2, 3), ["a", "b"]]
    for name in ("out.csv", "out.xlsx"):
        write_table(tmp_path / name, list("vwxyz"), [row])
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[1] == ["'=1+1", "'-2+3", "-2.5", "2024-01-02 03:00:00", "a,b"]
    cells = load_workbook(tmp_path / "out.xlsx").active[2]
    assert [cell.value for cell in cells] == [*row[:4], "a,b"]
    assert cells[0].data_type == "s"


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_the_guard_is_noted_where_it_changes_a_cell(tmp_path, capsys, suffix):
    write_table(tmp_path / f"plain{suffix}", ["text"], [["Hello"], ["-2"]])
    assert not capsys.readouterr().err
    write_table(tmp_path / f"mentions{suffix}", ["text"], [["@desk hello"], ["Hello"], ["=1"]])
    note = capsys.readouterr().err
    if suffix == ".csv":
        assert "An apostrophe was put before 2 cells" in note
        assert ".xlsx, .parquet or .jsonl" in note
    else:
        assert not note


def test_the_input_is_never_written_over(save):
    path = save("text\nOne\n")
    for target, words in ((path, "the file being read"), (path.with_suffix(".xls"), "End it in")):
        with pytest.raises(UserError, match=words):
            answered(path, target)
    assert path.read_text() == "text\nOne\n"


def test_an_emoji_as_excel_stores_it(tmp_path, pairs):
    write_table(path := tmp_path / "in.xlsx", ["text", "label"], [["so _xD83D__xDE00_", "a"]])
    assert pairs(path) == [("so 😀", "a")]
