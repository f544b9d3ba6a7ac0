import bz2
import gzip
import json
import re
import tarfile
import zipfile
from datetime import date

import pyarrow
import pytest
from openpyxl import Workbook
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from pyarrow.parquet import write_table

import headtohead
from headtohead.data import limits
from headtohead.data.intake import ReadOptions, read_dataset

ROWS = [{"text": "one", "label": 1}, {"text": "two", "label": "1"}, {"text": "三", "label": "01"}]
PAIRS = [("one", "1"), ("two", "1"), ("三", "01")]
COLUMNS = {key: [row[key] for row in ROWS] for key in ROWS[0]}


@pytest.fixture
def workbook(tmp_path):
    def write(change=lambda sheet: None, **sheets):
        book = Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        change(sheet)
        book.save(tmp_path / "file.xlsx")
        return tmp_path / "file.xlsx"

    return write


@pytest.mark.parametrize(
    "content",
    [
        "\n\n".join(map(json.dumps, ROWS)),
        "\n".join(json.dumps(row, indent=1) for row in ROWS),
        "\n".join(map(json.dumps, ROWS)).replace('"label": "1"', '"Label ": 1.0'),
        json.dumps(ROWS, indent=2),
        json.dumps({"version": 1, "data": ROWS}),
        json.dumps(dict(enumerate(ROWS))),
        json.dumps(COLUMNS),
        json.dumps({key: dict(enumerate(cells)) for key, cells in COLUMNS.items()}),
        json.dumps({"columns": list(COLUMNS), "data": [list(row.values()) for row in ROWS]}),
        json.dumps([{"text": row["text"], "meta": {"kind": row["label"]}} for row in ROWS]),
    ],
)
def test_json_in_its_usual_shapes_whatever_the_file_is_called(save, pairs, content):
    assert pairs(save(content, "export.txt")) == PAIRS


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"text": "a", "label": "b",}', "Remove the comma"),
        ('{"text": "a", "lab', "ends in the middle"),
        ('{"text": "a", "text": "b"}', "given twice"),
        ('{"text": ["a"], "label": "b"}', "the text is a list"),
        ('{"text": "\\ud83d", "label": "b"}', "half a character"),
        ("7", "is no record"),
        ('{"a": ' * 40 + "1" + "}" * 40, "32 levels"),
        ("[" * 100_000, "32 levels"),
    ],
    ids=range(8),
)
def test_a_bad_json_line_is_named(save, refusal, line, words):
    message = refusal(save("\n".join([*map(json.dumps, ROWS), line]), "file.jsonl"))
    assert ", line 4: " in message
    assert words in message


def test_cail_documents_are_groups(save, read):
    documents = [[{"sentence": "甲", "labels": ["L2", "L1"]}, {"sentence": "乙", "labels": []}]] * 2
    reading = read(save("\n".join(map(json.dumps, documents)), "file.json"))
    assert reading.records[2] == {"id": "2-1", "text": "甲", "labels": ["L1", "L2"], "group": "2"}


def test_squad_and_a_table_give_the_same_questions(save, read):
    context, question = "Ann met Bob.", "Who did Ann meet?"
    qas = [{"id": "q1", "question": question, "answers": [{"text": "Bob", "answer_start": 2}]}]
    squad = read(
        save(json.dumps({"data": [{"paragraphs": [{"context": context, "qas": qas}]}]}), "file.json")
    )
    assert squad.options.task == "qa"
    assert squad.records[0]["answers"] == [{"text": "Bob", "start": 8}]
    assert "Moved the start of 1 answer" in squad.notes[0]
    table = save([("id", "Context", "Question", "Answer"), ("q1", context, question, "Bob")])
    assert read(table).records == squad.records
    hub = {"id": "q1", "context": context, "question": question}
    hub["answers"] = {"text": ["Bob"], "answer_start": [8]}
    assert read(save(json.dumps(hub), "file.jsonl")).records == squad.records
    assert read(save(json.dumps(squad.records[0]), "file.jsonl")).records == squad.records


def test_parquet(tmp_path, pairs):
    path = tmp_path / "file.parquet"
    write_table(pyarrow.table({"text": ["one", None], "labels": [[10, 2], None], "x": [1.0, None]}), path)
    assert pairs(path) == [("one", ["10", "2"])]
    assert pairs(path, label="x") == [("one", "1")]


def test_a_sheets_numbers_are_read_as_they_are_shown(workbook, pairs):
    def pad(sheet):
        sheet["C6"].number_format = "00"

    rows = [["Report"], [], [None, "Text", "Label"], [None, "one", 1.0], [None, "two", "1"], [None, "三", 1]]
    assert pairs(workbook(pad, data=rows)) == PAIRS


def test_shared_strings_with_rich_text_and_phonetic_guides(workbook, pairs):
    path = workbook(data=[["text", "label"], ["one", date(2024, 1, 2)], ["two", True]])
    with zipfile.ZipFile(path) as packed:
        parts = {name: packed.read(name).decode() for name in packed.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet] = re.sub('<c r="A2".*?</c>', '<c r="A2" t="s"><v>0</v></c>', parts[sheet])
    if "xl/sharedStrings.xml" not in parts:
        entry = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/></Types>'
        parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace("</Types>", entry)
    item = "<si><r><t>東</t></r><r><t>京_x000D_\n!</t></r><rPh sb='0' eb='1'><t>トウ</t></rPh></si>"
    cells = "".join(re.findall("<si>.*?</si>", parts.get("xl/sharedStrings.xml", "")))
    parts[sheet] = parts[sheet].replace('"A2" t="s"><v>0', f'"A2" t="s"><v>{cells.count("<si>")}')
    parts["xl/sharedStrings.xml"] = f'<sst xmlns="{SHEET_MAIN_NS}">{cells}{item}</sst>'
    with zipfile.ZipFile(path, "w") as packed:
        for name, content in parts.items():
            packed.writestr(name, content)
    assert pairs(path) == [("東京\n!", "2024-01-02"), ("two", "TRUE")]


def test_a_merged_label_covers_its_rows(workbook, pairs):
    rows = [["text", "labels"], ["one", "a"], ["two"], ["three"]]
    path = workbook(lambda sheet: sheet.merge_cells("B2:B3"), data=rows)
    assert pairs(path) == [("one", ["a"]), ("two", ["a"]), ("three", [])]


def test_a_formula_without_a_value_is_a_text_but_no_label(workbook, pairs, refusal):
    assert pairs(workbook(data=[["text", "label"], ["=) a & b", "a"]])) == [("=) a & b", "a")]
    assert "row 2: the label is a formula" in refusal(workbook(data=[["text", "label"], ["one", "=A2"]]))
    assert "row 2: the label is the error '#N/A'" in refusal(
        workbook(data=[["text", "label"], ["one", "#N/A"]])
    )


def test_the_sheet_is_chosen_only_if_one_has_the_table(workbook, read, pairs, refusal):
    rows = [["text", "label"], *PAIRS]
    assert read(workbook(about=[["Read me"]], data=rows)).options.sheet == "data"
    path = workbook(train=rows, test=rows[:2])
    assert "'train', 'test'. Choose one with --sheet" in refusal(path)
    assert pairs(path, sheet="Test") == PAIRS[:1]
    assert "no sheet 'dev'" in refusal(path, sheet="dev")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (gzip.compress(b"text,label"), "Unpack it"),
        (bz2.compress(b"text,label"), "Unpack it"),
        (tarfile.TarInfo("file.csv").tobuf(), "a tar archive"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old xls"),
        (b"PK\x03\x04 cut short", "is damaged"),
        (b"PAR1\x15 cut short", "is damaged"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0", "a picture"),
    ],
    ids=range(7),
)
def test_other_files_are_named_for_what_they_are(save, refusal, content, words):
    assert words in refusal(save(content))


def test_paths_that_are_no_files(tmp_path, refusal):
    assert "is a folder" in refusal(tmp_path)
    assert "doesn't exist" in refusal(tmp_path / "absent.csv")


def test_limits(save, refusal, monkeypatch):
    long = "a" * (limits.ROW_CHARACTERS + 1)
    assert "line 2: this row is over the limit" in refusal(save(f"text,label\n{long},a\n"))
    assert "line 1: this row is over the limit" in refusal(save(json.dumps({"text": long, "label": "a"})))
    assert "limit of 500 characters" in refusal(save(f"text,label\none,{long[:501]}\n"))
    assert "20,000 columns" in refusal(save("text,label" + ",x" * limits.COLUMNS), delimiter=",")
    many = [("text", "label"), *(("one", row) for row in range(limits.LABELS + 1))]
    assert "limit of 10,000 labels" in refusal(save(many))
    monkeypatch.setattr(limits, "ROWS", 100)
    assert "rows. Use a part" in refusal(save(many))

    monkeypatch.setattr(limits, "FILE_BYTES", 10_000)
    assert "GiB" in refusal(save(many))
    with zipfile.ZipFile(path := save(b"", "file.xlsx"), "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("xl/sharedStrings.xml", long)
    assert "unpacked, is over the limit" in refusal(path)


@pytest.mark.parametrize(
    ("answer", "start"),
    [
        ("['Ann', 'cats']", "[8, 16]"),
        ("['Ann' 'cats']", "[ 8 16]"),
        ('{"text": ["Ann", "cats"], "answer_start": [8, 16]}', ""),
        ("{'text': array(['Ann', 'cats'], dtype=object), 'answer_start': array([ 8, 16], dtype=int32)}", ""),
        ("[{'text': 'Ann', 'answer_start': 8}, {'text': 'cats', 'answer_start': 16}]", ""),
    ],
)
def test_answers_that_a_table_holds_as_printed_lists(save, read, answer, start):
    rows = [("Ann, or Ann has cats.", "Who?", answer, start), ("It gives ['a'].", "What?", "['a']", "")]
    first, second = read(save([("context", "question", "answers", "answer_start"), *rows])).records
    assert first["answers"] == [{"text": "Ann", "start": 8}, {"text": "cats", "start": 16}]
    assert second["answers"] == [{"text": "['a']", "start": 9}]


@pytest.mark.parametrize(
    ("member", "words"),
    [
        ("tickets.csv", "is a zip archive, which holds 'tickets.csv'. Unpack it first."),
        ("tickets.xlsx", "Unpack it first."),
        ("content.xml", "is an OpenDocument file. Save its table as CSV or xlsx."),
    ],
)
def test_a_zip_archive_is_no_damaged_workbook(tmp_path, refusal, member, words):
    with zipfile.ZipFile(tmp_path / "file.zip", "w") as archive:
        archive.writestr(member, "text,label")
    assert words in refusal(tmp_path / "file.zip")


def test_a_file_for_each_class_gets_a_way_forward(save, refusal):
    path = save("The invoice is too high again this spring\nThe refund shows the wrong sum\n", "billing.txt")
    for given in (path, path.parent):
        assert "make one table of them" in refusal(given)


@pytest.fixture
def hub_file(tmp_path):
    """`hub_file(labels, feature)` writes Parquet as Hugging Face's `datasets` does."""

    def write(labels, feature):
        table = pyarrow.table({"text": [f"text {row}" for row in range(len(labels))], "label": labels})
        features = {"text": {"dtype": "string", "_type": "Value"}, "label": feature}
        metadata = {"huggingface": json.dumps({"info": {"features": features}})}
        write_table(table.replace_schema_metadata(metadata), tmp_path / "file.parquet")
        return tmp_path / "file.parquet"

    return write


CLASSES = {"names": ["neg", "pos"], "_type": "ClassLabel"}


def test_hugging_faces_classes_keep_their_names_and_minus_one_is_no_label(hub_file, read, pairs, refusal):
    reading = read(path := hub_file([1, -1, 0], CLASSES))
    assert [(one["id"], one["label"]) for one in reading.records] == [("1", "pos"), ("3", "neg")]
    assert reading.notes == ["Left out 1 row whose label is -1, which stands for no label: row 2."]
    assert reading.label_type == "string"
    assert [label for _, label in pairs(path, class_names=[])] == ["1", "-1", "0"]
    assert "no row has a label" in refusal(hub_file([-1, -1], CLASSES))


@pytest.mark.parametrize("feature", [[CLASSES], {"feature": CLASSES, "_type": "Sequence"}])
def test_lists_of_hugging_faces_classes_keep_their_names(hub_file, pairs, feature):
    assert [labels for _, labels in pairs(hub_file([[0, 1], [], [1]], feature))] == [
        ["neg", "pos"],
        [],
        ["pos"],
    ]


def test_numbers_in_a_related_file_stand_for_the_same_classes(hub_file, save):
    gold = hub_file([1, -1, 0], CLASSES)
    for answers in ([1, 0, 0], ["pos", "neg", "neg"]):
        assert headtohead.score(gold, answers, in_order=True)["accuracy"] == 100
    dataset = read_dataset(gold, ReadOptions(), test=save("text,label\nnew,1\nnewer,0\n"))
    assert [record["label"] for record in dataset.records("test")] == ["pos", "neg"]


def test_class_names_that_are_numbers_are_not_renamed_twice(hub_file):
    gold = hub_file([0, 1], {"names": ["1", "2"], "_type": "ClassLabel"})
    assert headtohead.score(gold, ["1", "2"], in_order=True)["accuracy"] == 100
