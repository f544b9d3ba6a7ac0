import json
from itertools import accumulate, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headtohead.errors import UserError
from headtohead.papers.clause_complexes.clauses.notation import read_notation, write_notation
from headtohead.papers.clause_complexes.clauses.passage import Clause, Passage, Sharing, Source, joined
from headtohead.papers.clause_complexes.clauses.records import from_record, read_passages, to_record

FIVE_KINDS = """\
# source: corpus
林岚是浙江人，
    1998年考入大学，
          读法律。
她养了一只猫，
      |     很怕生。
{+1 周平}毕业以后，
周平把书，{+1 都卖了。}
    把家具都卖了。"""


@st.composite
def passages(draw):
    texts = draw(
        st.lists(
            st.text("林岚a1，。 \u3000\t\n\r|#{}\\→?\ufeff", min_size=1, max_size=5), min_size=1, max_size=5
        )
    )
    edges = list(accumulate(map(len, texts), initial=0))
    clauses = []
    for start, end in pairwise(edges):
        elsewhere = [
            (first, last)
            for last in range(edges[-1] + 1)
            for first in range(last)
            if last <= start or first >= end
        ]
        spans = st.lists(st.sampled_from(elsewhere), max_size=2).map(joined) if elsewhere else st.just(())
        kinds = [
            st.builds(Clause, st.just(start), st.just(end), spans, spans),
            st.just(Clause(start, end, known=False)),
        ]
        if clauses:
            stacked = joined(
                (*clauses[-1].naming, (clauses[-1].start, draw(st.integers(clauses[-1].start, start))))
            )
            if all(span in elsewhere for span in stacked):
                kinds.append(st.just(Clause(start, end, stacked)))
        clauses.append(draw(st.one_of(kinds)))
    return Passage("".join(texts), tuple(clauses), draw(st.sampled_from(Source)))


@settings(max_examples=150)
@given(st.lists(passages(), max_size=2))
def test_labels_survive_a_round_trip(written):
    assert read_notation("\n".join(write_notation(written)), "file") == written
    assert [from_record(json.loads(json.dumps(to_record(passage)))) for passage in written] == written


def test_the_five_kinds_are_read_and_written():
    (passage,) = read_notation(FIVE_KINDS, "file")
    clauses = to_record(passage)["clauses"]
    assert [(clause["complete"], clause["sharing"], clause["complex"]) for clause in clauses] == [
        ("林岚是浙江人，", "none", 0),
        ("林岚1998年考入大学，", "stack", 0),
        ("林岚1998年读法律。", "stack", 0),
        ("她养了一只猫，", "none", 1),
        ("一只猫很怕生。", "new branch", 1),
        ("周平毕业以后，", "postposed", 2),
        ("周平把书都卖了。", "confluence", 2),
        ("周平把家具都卖了。", "stack", 2),
    ]
    assert {clause["sharing"] for clause in clauses} == set(Sharing)
    assert "\n".join(write_notation([passage])) == FIVE_KINDS
    assert read_notation("\n".join(write_notation([passage], completed=True)), "file") == [passage]


def test_a_file_may_be_indented_with_wide_spaces_and_name_no_source():
    (passage,) = read_notation("# my notes\n林岚来了，\n\u3000\u3000坐下。\n", "file")
    assert (passage.complete(1), passage.source) == ("林岚坐下。", Source.CORPUS)


def test_a_complex_holds_the_clauses_that_sharing_passes_over():
    (passage,) = read_notation("湖在山上，\n水很深，\n{-2 湖}是水源。\n天晴了。", "file")
    assert passage.complexes() == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("   坐下。", "3 columns in, which is no edge"),
        (" " * 12 + "坐下。", "The nearest is 10"),
        (" |  坐下。", "the bar stands 1 columns in"),
        ("\t坐下。", "Indent with spaces"),
        ("{+1 林岚}坐下。", "leads to no other clause"),
        ("{-1 周平}坐下。", "'周平' is 0 times"),
        ("{-1#2 林岚}坐下。", "'林岚' is 1 times"),
        ("坐{下。", "put . before it"),
        ("    {?}坐下。", "the sharing is unknown"),
        ("\n  坐下。", "nothing above it"),
        ("# source: sliver", "Did you mean 'silver'"),
    ],
)
def test_a_mistake_in_notation_names_its_line(line, message):
    with pytest.raises(UserError, match=f"^file, line {2 + line.count(chr(10))}: .*{message}"):
        read_notation(f"林岚来了，\n{line}", "file")


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"start": 6, "end": 8, "naming": []}, "Start it at 5"),
        ({"start": 5, "end": 7, "naming": []}, "List every clause"),
        ({"start": 5, "end": 8}, 'needs "start", "end" and "naming"'),
        ({"start": 5, "end": 8, "naming": [0, 2]}, "a list of spans"),
        ({"start": 5, "end": 8, "naming": [[0, 9]]}, "end ≤ 8"),
        ({"start": 5, "end": 8, "naming": [[4, 6]]}, "overlaps that clause"),
    ],
)
def test_a_mistake_in_spans_names_its_line(tmp_path, second, message):
    path = tmp_path / "corpus.jsonl"
    clauses = [{"start": 0, "end": 5, "naming": []}, second]
    path.write_text("\n" + json.dumps({"text": "林岚来了，坐下。", "clauses": clauses}))
    with pytest.raises(UserError, match=f"corpus.jsonl, line 2: .*{message}"):
        read_passages(path)
