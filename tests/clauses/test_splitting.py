import pytest
from hypothesis import given
from hypothesis import strategies as st

from headtohead.papers.clause_complexes.clauses.splitting import split


@given(st.text('林岚Aa10，,。.．；！？“”"（）《》 \n') | st.text())
def test_clauses_join_back_to_the_text(text):
    clauses = [text[start:end] for start, end in split(text)]
    assert "".join(clauses) == text
    assert all(clauses)


@pytest.mark.parametrize(
    "cut",
    [
        "来了，|坐下；|喝茶。|好吗？|好！|走吧",
        "来了,|坐下;|喝茶.|好吗?|好!|走吧．|再见",
        "海拔1,100.5米，|长３．５公里，|建于1998，|2002年重修。",
        "人口98，100人，|编号No.98，100，|涨了1.98，|100人受益.|98，100元。",
        "J. K. Lin是U.S.公民，|Dr. Wu在Acme Co., Ltd.工作，|见example.org。",
        "她写了《你好，杭州！》，|共三卷（上，中(下。)），|很长。",
        "括号（没有合上，|照样切开。",
        "他说：“走吧！”|大家就走了。|“真的？！”",
        "约翰．林来了。",
        "Hello, |world. |标题\n|正文",
        "。，开头的标点，|不单独成句。",
    ],
)
def test_where_a_text_is_cut(cut):
    text = cut.replace("|", "")
    assert "|".join(text[start:end] for start, end in split(text)) == cut
