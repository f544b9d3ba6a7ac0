import pytest
from hypothesis import given
from hypothesis import strategies as st

from headtohead.papers.clause_complexes.clauses.labeller import label
from headtohead.papers.clause_complexes.readers import overlap
from headtohead.papers.clause_complexes.readers.analysis import error_class, tag

PASSAGE = "林岚是浙江人，1998年考入大学，读法律。周平是老师，住在北京。"


def gold(answer, question=""):
    return {"question": question, "answers": [{"text": answer, "start": PASSAGE.index(answer)}]}


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("林岚是哪里人？", "浙江", 0),
        ("林岚在大学读什么？", "法律", 1),
        ("林岚的大学在哪里？", "北京", 2),
        ("谁？", "北京", 2),
        ("周平和老师？", "是", 0),  # At its second place.
    ],
)
def test_a_question_is_tagged_by_where_its_clue_stands(question, answer, expected):
    assert tag(gold(answer, question), label(PASSAGE)) == expected


@pytest.mark.parametrize(
    ("given_", "expected"),
    [
        ("1998年考入大学，", None),
        ("1998年考入", "boundary"),
        ("1998", "short"),
        ("1998年考入大学，读法律", "long"),
        ("北京", "elsewhere"),
        ("", "elsewhere"),
    ],
)
def test_a_wrong_answer_has_a_class(given_, expected):
    start = PASSAGE.index(given_)
    prediction = {"answer": given_, "start": start, "end": start + len(given_)}
    assert error_class(gold("1998年考入大学"), prediction) == expected


@pytest.mark.parametrize(
    ("context", "question", "answer"),
    [
        (PASSAGE, "哪一年考入大学？", "1998"),
        (PASSAGE, "周平住在哪里？", "是老师"),
        ("It rained. The bridge was built by John Smith.", "Who was the bridge built by?", "John Smith"),
    ],
)
def test_word_overlap_answers_with_what_is_new_in_the_likest_clause(context, question, answer):
    assert answer in context[slice(*overlap.answer(context, question)[0])]


@given(st.text("他在a B，。\n😀", max_size=20), st.text("他在a B？", max_size=6))
def test_word_overlap_stays_inside_any_passage(context, question):
    (start, end), score = overlap.answer(context, question)
    assert 0 <= start <= end <= len(context) and 0 <= score <= 1
