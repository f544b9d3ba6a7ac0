import pytest
from hypothesis import given
from hypothesis import strategies as st

from headtohead.papers.clause_complexes.clauses.labeller import label
from headtohead.papers.clause_complexes.clauses.notation import read_notation, write_notation
from headtohead.papers.clause_complexes.clauses.passage import Source
from headtohead.papers.clause_complexes.clauses.records import from_record, to_record


@pytest.mark.parametrize(
    ("text", "namings"),
    [
        ("林岚是浙江人，1998年考入大学，读法律。", ["", "林岚", "林岚1998年"]),
        ("林嵐是浙江人，1998年考入大學，讀法律。", ["", "林嵐", "林嵐1998年"]),
        ("1998年林岚考入大学，读法律，2002年毕业。", ["", "1998年林岚", "林岚"]),
        ("你先坐一下，喝杯茶，我马上就来。", ["", "你", ""]),
        ("虽然天气很冷，孩子们还是出去玩了，直到天黑才回来。", ["", "", "孩子们"]),
        ("去年夏天，我和朋友去了北京，参观了故宫。", ["", "", "我和朋友"]),
        ("院子里有一只花猫，很怕生。", ["", "一只花猫"]),
        ("为了赶上早班车，周平五点就起床了。", ["周平", ""]),
        ("连日下雨，导致山路中断，游客只好返回。", ["", "连日下雨", ""]),
        ("这座湖位于云南北部，面积48平方公里，是当地的水源。", ["", "", "这座湖"]),
        ("调查显示，超过一半的受访者支持这项政策，认为它有用。", ["", "", "超过一半的受访者"]),
        ("老王说：“我不去了，要在家休息。”就关上了门。", ["", "我", "老王"]),
        ("他走了。没有回来。\n没有人知道。", ["", "他", ""]),
        ("Hello, world.", ["", ""]),
    ],
)
def test_what_each_clause_shares(text, namings):
    passage = label(text)
    assert [passage.words(clause.naming) for clause in passage.clauses] == namings
    assert passage.source is Source.SILVER


WORDS = "他 公司 是 有 的 了 在 后 也 去 导致 为了 1998年 三 個 A ， ， 。 ： “ ” （ ） 《 》 · 😀"


@given(st.lists(st.sampled_from([*WORDS.split(), " ", "\n", "\u3000"]), min_size=1, max_size=25).map("".join))
def test_any_text_gets_labels_that_both_formats_can_hold(text):
    passage = label(text)
    assert passage.words(passage.spans) == text
    assert from_record(to_record(passage)) == passage
    assert read_notation("\n".join(write_notation([passage])), "file") == [passage]


def test_keeps_its_documented_score_on_the_reference_labels(reference_scores):
    scores = reference_scores(lambda passages: [label(one.text) for one in passages])
    assert scores["all"] >= 77 and scores["sharing"] >= 62
