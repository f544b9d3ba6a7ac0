import csv

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from headtohead.data.intake import ReadOptions, find_problems, read_dataset, stream_texts
from headtohead.errors import UserError

CLEAN = [("Fast, and kind.", "pos"), ('He said "no"', "neg"), ("Two\nlines", "pos"), ("NA", "neg")]
BODY = '"Fast, and kind.",pos\n"He said ""no""",neg\n"Two\nlines",pos\nNA,neg\n'
reusing_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize(
    "content",
    [
        f"text,label\n{BODY}".replace("\n", "\r"),
        f"text,label\n{BODY}".replace("\n", "\r\n").rstrip(),
        f" TEXT , Label\xa0\n{BODY}",
        f"Reviews, March\n\ntext,label\n,\n{BODY}\n \n,\n",
        f"Reviews,\nExported by:,Ann\ntext,label\n{BODY}",
        f"sep=,\ntext,label\n{BODY}",
        f"text,label\n{BODY}".replace("pos\n", "pos,\n").replace("neg\n", "neg,\n"),
        f"text, label\n{BODY}".replace(",pos", ', "pos"').replace(",neg", ", neg"),
        f"text,label\n{BODY}".replace("NA,", "\ufefftext,label\nNA,"),
        f"text,label\n{BODY}Total,\n",
        f"0,1\n{BODY}",
        BODY,
        f"Reviews of March\n{BODY}",
        f"Reviews of March,\n,\n{BODY}",
        f"```csv\ntext,label\n{BODY}```\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_rows(save, read, pairs, content):
    assert pairs(save(content)) == CLEAN
    assert [record["id"] for record in read(save(content)).records] == ["1", "2", "3", "4"]


@reusing_files
@given(
    rows=st.lists(
        st.tuples(
            st.text("ab ,;|\t\"'\né中", min_size=1).map("x{}".format), st.sampled_from(["01", "-1", "NA"])
        ),
        min_size=1,
        max_size=8,
    ),
    delimiter=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_a_csv_writer_writes_is_read_back(save, pairs, rows, delimiter, ending, quoting, encoding):
    dialect = {"delimiter": delimiter, "lineterminator": ending, "quoting": quoting}
    path = save([("text", "label"), *rows], encoding=encoding, **dialect)
    try:
        assert pairs(path) == rows
    except UserError as error:
        assert delimiter == "\t"
        assert "--quotes" in str(error)
        assert pairs(path, quotes=True) == rows


@settings(reusing_files, max_examples=200)
@given(
    st.lists(
        st.sampled_from(
            [*'",;\t\n\n[]{}:1 ', "text", "label", "id", '"text"', '"label"', "é", "\\ud800", "\0"]
        ),
        max_size=30,
    ),
    st.sampled_from(["utf-8", "cp1252", "utf-16-le"]),
    st.sampled_from(["file.csv", "file.json"]),
)
def test_any_content_gives_records_or_one_message(save, pieces, encoding, name):
    path = save("".join(pieces), name, encoding)
    try:
        dataset = read_dataset(path, ReadOptions())
    except UserError as error:
        assert str(error).startswith(str(path))
        assert str(error).isprintable()
    else:
        assert dataset.records("train")
        assert find_problems(dataset)


def test_tabs_win_over_the_commas_of_texts_and_labels(save, read, pairs):
    path = save("婚后, 生一女。\t子女,抚养\n分居, 两年。\t分居,子女\n准予, 离婚。\t抚养,分居\n", "train.txt")
    assert pairs(path)[0] == ("婚后, 生一女。", ["子女", "抚养"])
    assert read(path).options.header == 0


def test_quotes_in_a_scripts_tsv_are_text(save, pairs):
    path = save('text\tlabel\n"Go," he said\ta\n"Stop\tb\n"Whole"\ta\n', "file.tsv")
    assert [text for text, _ in pairs(path)] == ['"Go," he said', '"Stop', '"Whole"']


def test_stray_quotes_in_a_tsv_swallow_no_rows(save, pairs):
    path = save('text\tlabel\n"One\ta\nTwo\tb\nThree"\ta\n', "file.tsv")
    assert (len(pairs(path)), len(pairs(path, quotes=True))) == (3, 1)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("text,label\nfine,a\nGood, cheap,b\n", "line 3: there are 3 cells for 2 columns"),
        ("text,labels\nfine,a\nok,b\nGood, cheap,\n", "line 4: there are 3 cells for 2 columns"),
        ('text,label\n"two\nlines",a\n"open,b\nlast,a\n', "line 4: a quote is never closed"),
        ('text,label\n"Go" he said,a\n', "line 2: a quote closes before"),
        ("a,b;x\nc,d;y\ne,f;x\n", "--delimiter comma or --delimiter semicolon"),
        ("good,x\nbad,y\nfine,z\n", "--header 1 if they are names, or --no-header"),
        ("Tell us in your own words how it all went for you,Art\n" + "One more,a\n" * 10, "--header 1"),
        ("text,label\n,a\n,b\n", "no row has a text"),
        ("text,label\n", "no rows of data"),
        (" \n", "is empty"),
    ],
)
def test_what_is_unclear_or_broken_is_refused(save, refusal, content, words):
    assert words in refusal(save(content))


def test_a_space_after_each_delimiter_is_no_part_of_the_cells(save, pairs):
    assert pairs(save('labels, text\n"a,b","One,two"\na, Three\n')) == [
        ("One,two", ["a", "b"]),
        ("Three", ["a"]),
    ]


def test_options_settle_the_layout(save, pairs):
    assert pairs(save("a,b;x\nc,d;y\ne,f;x\n"), delimiter=";")[0] == ("a,b", "x")
    path = save("good,x\nbad,y\nfine,z\n")
    assert pairs(path, header=0, text="1")[0] == ("good", "x")
    assert pairs(path, header=1, text="good")[0] == ("bad", "y")


def test_a_label_that_is_also_a_column_name_makes_no_header(save, pairs):
    assert len(pairs(save("How do I log in,question\nIt crashes on start,bug\nWhere is it,question\n"))) == 3


def test_a_header_of_unknown_names_is_known_by_its_shape(save, read):
    rows = [(f"Die Lieferung Nummer {row} kam spät", "ab"[row % 2]) for row in range(6)]
    reading = read(save([("Bericht",), ("Nachricht", "Art"), *rows], delimiter=";"))
    assert (reading.options.header, reading.options.text, reading.options.label) == (2, "Nachricht", "Art")


def test_one_sum_is_a_total_unless_the_word_is_a_text(save, pairs):
    body = "id,text,label\n1,Good one,1\n2,Bad one,0\n"
    assert pairs(save(f"{body}Total,,1\n")) == [("Good one", "1"), ("Bad one", "0")]
    assert pairs(save("text,label\nGood one,1\nBad one,0\nTotal,1\n"))[-1] == ("Total", "1")


@pytest.mark.parametrize("names", [(0, 1), ("Nachricht", "Art")])
def test_a_header_may_leave_the_index_column_unnamed(save, pairs, names):
    rows = [(f"The parcel number {row} came late", str(row % 2)) for row in range(30)]
    assert pairs(save([("", *names), *((at, *row) for at, row in enumerate(rows))])) == rows


@pytest.mark.parametrize(
    ("first", "noted"),
    [
        (["Please describe the problem that you had in detail.", "Team"], True),
        (["用户反馈的问题描述（必填项目）", "处理部门"], True),
        (["sms", "spam"], True),
        (["Feedback"], True),
        (["The first parcel came late", "spam"], False),
        (["The first parcel came late"], False),
    ],
)
def test_a_first_row_that_may_be_a_header_is_not_taken_for_data_in_silence(save, first, noted):
    rows = [[f"The parcel number {row} came late", ("spam", "ham")[row % 2]] for row in range(12)]
    path = save([first, *(row[: len(first)] for row in rows)])
    assert any("--header 1" in note for note in stream_texts(path, ReadOptions()).notes) == noted
    assert stream_texts(path, ReadOptions(header=0)).notes == []


def test_rows_of_units_and_totals_are_no_texts(save, pairs):
    rows = [(f"The parcel number {row} came late", str(row % 2)) for row in range(30)]
    assert pairs(save([("text", "label"), ("", "-"), *rows, ("Total", 15)])) == rows


@pytest.mark.parametrize(
    ("content", "name", "texts"),
    [
        ("text\nOne\n\nThree\n", "file.csv", ["One", "", "Three"]),
        ("Report of March\n\ntext\nOne\n", "file.csv", ["One"]),
        ('["One", "", "Three"]', "file.json", ["One", "", "Three"]),
    ],
)
def test_texts_alone_keep_their_places(save, content, name, texts):
    assert [one["text"] for one in stream_texts(save(content, name), ReadOptions()).records] == texts


def test_a_row_that_lacks_a_cell_does_not_shift(save, refusal):
    assert "line 3: this has 2 of the 3 cells" in refusal(save("id,text,label\n1,Fine,a\n2,b\n3,Bad,b\n"))


def test_too_many_rows_are_refused_before_any_is_read(save, refusal, monkeypatch):
    monkeypatch.setattr("headtohead.data.limits.ROWS", 5)
    assert "more than the limit" in refusal(save('text,label\n"open,a\n' + "x,b\n" * 9))
