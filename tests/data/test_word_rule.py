import pytest
from hypothesis import given
from hypothesis import strategies as st

from headtohead.data.words import words, words_and_signs


@pytest.mark.parametrize(
    "text",
    [
        "मेरा पैसा वापस दीजिए",
        "আমার টাকা ফেরত দিন",
        "என் பணத்தை திருப்பித் தாருங்கள்",
        "مُحَمَّد می\u200cخواهم",
        "내 돈 돌려줘",
    ],
    ids=["Hindi", "Bengali", "Tamil", "Arabic script", "Korean"],
)
def test_vowel_signs_and_joiners_stay_in_their_words(text):
    assert words(text) == words_and_signs(text) == text.split()


def test_a_script_without_spaces_gives_a_word_for_each_letter():
    assert words("退款IBM，データ") == ["退", "款", "ibm", "デ", "ー", "タ"]
    assert words("คืนเงิน") == ["คื", "น", "เ", "งิ", "น"]


def test_signs_are_words_only_where_they_are_asked_for():
    assert words("Café, ＯＫ? ❤️") == ["café", "ok"]
    assert words_and_signs("Café, ＯＫ? ❤️") == ["café", ",", "ok", "?", "❤️"]


@given(st.text())
def test_no_word_is_empty_or_holds_a_space(text):
    assert all(word and " " not in word for word in words_and_signs(text))
