import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headtohead.data.intake import ReadOptions, read_file
from headtohead.data.intake.predictions import read_labels
from headtohead.data.records import match
from headtohead.errors import UserError

GOOD = b'{"id": "0", "labels": []}\n'
quick = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def read_records(path, task="multilabel"):
    records = read_file(path, ReadOptions(task=task), use="gold").records
    return [{key: value for key, value in record.items() if key != "text"} for record in records]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "gold.jsonl"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@quick
@given(
    rows=st.dictionaries(
        st.text('a7é借\u2028"\\\n', min_size=1).map("<{}>".format),
        st.tuples(st.text("x \u2028\u2029\x85\r\n\ufeff😀"), st.sets(st.sampled_from(["a", "b c", "离婚"]))),
        min_size=1,
    ),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n \n"]),
    as_array=st.booleans(),
    indent=st.sampled_from([None, 2]),
    escaped=st.booleans(),
)
def test_every_way_of_saving_reads_the_same(saved, rows, encoding, newline, as_array, indent, escaped):
    written = [{"id": id_, "text": text, "labels": sorted(labels)} for id_, (text, labels) in rows.items()]
    values = [written] if as_array else written
    text = "\n".join(json.dumps(value, indent=indent, ensure_ascii=escaped) for value in values)
    records = read_records(saved(text.replace("\n", newline).encode(encoding)))
    assert records == [{"id": row["id"], "labels": row["labels"]} for row in written]


@quick
@given(start=st.integers(0, 2 * len(GOOD)), cut=st.integers(0, 9), junk=st.binary(max_size=5))
def test_a_damaged_file_is_refused_or_loses_no_record(saved, start, cut, junk):
    content = GOOD + GOOD.replace(b"0", b"1")
    content = content[:start] + junk + content[start + cut :]
    try:
        records = read_records(saved(content))
    except UserError as error:
        assert "gold.jsonl, line " in str(error)
    else:
        lines = content.replace(b"}", b"}\n").decode().splitlines()
        assert len(records) == len([json.loads(line) for line in lines if line.strip()])


def test_numbers_and_look_alikes_become_plain_strings(saved):
    path = saved(
        '{"id": 1, "labels": [2, "2", " e\u0301 "], "group": 0}\n{"id": 2, "labels": [], "group": null}'
    )
    assert read_records(path) == [
        {"id": "1", "labels": ["2", "é"], "group": "0"},
        {"id": "2", "labels": []},
    ]


def test_joined_files_keep_their_byte_order_marks(saved):
    path = saved('\ufeff{"id": 1, "label": 0}\r\n\ufeff{"id": 2, "label": "0"}\r\n')
    assert read_records(path, "classify") == [{"id": "1", "label": "0"}, {"id": "2", "label": "0"}]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"id": "1", "labels": [["a"]]}', "a label is a list"),
        (b'{"id": "1", "labels": [0, 1, 0]}', "0/1 marks"),
        (b'{"id": "1", "labels": [], "labels": ["pos"]}', "'labels' is given twice"),
        (b'{"id": 0, "labels": []}', "'0' is also on line 1"),
        (b'{"labels": []}', "the id is blank"),
        (b'{"id": "1", "labels": [', "ends in the middle"),
        (b'{"id": "1", "labels": [],}', "the comma before }"),
        (b"# seed 1", "comments"),
        (b"id,labels", "valid JSON"),
        (b"null", "is no record"),
        pytest.param(b"[" * 100_000, "levels deep", id="deep"),
        pytest.param(b'{"id": ' + b"1" * 5000 + b"}", "number is too long", id="long"),
    ],
)
def test_a_bad_record_is_named_by_file_and_line(saved, line, message):
    with pytest.raises(UserError, match=rf"gold\.jsonl, line 3: .*{message}"):
        read_records(saved(b"\xef\xbb\xbf" + GOOD + b"\r\n" + line))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (b"[]", "no rows"),
        (b"[\n" + GOOD + b",\n7]", "record 2: '7' is no record"),
        (b"[" + GOOD, "ends in the middle"),
    ],
)
def test_a_bad_file_is_refused(saved, content, message):
    with pytest.raises(UserError, match=message):
        read_records(saved(content))


def test_a_path_must_name_a_file(tmp_path):
    with pytest.raises(UserError, match="is a folder"):
        read_records(tmp_path, "classify")
    with pytest.raises(UserError, match="doesn't exist"):
        read_labels(tmp_path / "labels.txt")


def test_a_label_list(saved):
    assert read_labels(saved("b \r\n\r\n离婚\r\na c".encode("utf-16"))) == ["b", "离婚", "a c"]
    with pytest.raises(UserError, match="line 3: 'a' is also on line 1"):
        read_labels(saved("a\nb\na\n"))
    with pytest.raises(UserError, match="is empty"):
        read_labels(saved("\n"))


def test_matching_goes_by_id_and_names_each_fault():
    def records(ids):
        return [{"id": id_} for id_ in ids]

    assert match(records("abc"), records("cab"), "p.jsonl") == records("abc")
    with pytest.raises(UserError, match=r"Missing ids: 'c'\. Extra ids: 'x'\. Repeated ids: 'a'\."):
        match(records("abc"), records("aabx"), "p.jsonl")
    with pytest.raises(UserError, match="'f' and 2 more"):
        match(records("abcdefgh"), records("a"), "p.jsonl")
