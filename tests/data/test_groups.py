import pytest

from headtohead.data.groups import LETTER_RUNS, group_key, join_near_copies, near_copies, passage_group

TEXT = "My card was declined at the shop, and I don't know why"


@pytest.mark.parametrize(
    ("text", "copy"),
    [
        (TEXT, f"{TEXT} ."),
        (TEXT, "my card was declined at the shop and i dont know why?!"),
        (TEXT, f"Dear Mr Jones,\n{TEXT}\n\nKind regards,\nAnna Smith\nAcme Ltd"),
        (f"Morning! {TEXT}. Yours, Bo", f"Hello team, {TEXT} Thanks in advance"),
        ("Card lost", "Hi, card lost. Sent from my iPhone"),
        ("There is a fault", "hi there is a fault"),
        ("物流很快，包装也很好。", "您好！物流很快 包装也很好，谢谢"),
    ],
)
def test_punctuation_a_greeting_or_a_signature_makes_a_near_copy(text, copy):
    assert near_copies([text, "My card was accepted at the shop", copy]) == [[0, 2]]


def test_texts_that_share_only_a_stock_phrase_are_apart():
    notice = "This message and all that is attached to it are meant for its addressee alone."
    texts = [f"Order {row} is late. {notice}" for row in range(30)]
    assert near_copies([*texts, "Thanks!", "Hello!", "Thanks for nothing", ":)", ":("]) == []


def test_texts_from_a_template_dont_chain_into_one_set():
    texts = [f"one two {a}, three four {b}, five six {c}" for a in "abcde" for b in "abcde" for c in "abcde"]
    assert max(map(len, near_copies(texts))) <= 8


def test_copies_join_the_first_and_leave_it_and_named_groups_in_place():
    records = [{"text": TEXT}, {"text": f"{TEXT}."}, {"text": f"{TEXT}!", "group": "g"}, {"text": "Other"}]
    before = list(map(group_key, records))
    assert join_near_copies(records) == 2
    assert list(map(group_key, records)) == [before[0], before[0], *before[2:]]


def test_questions_on_near_copies_of_a_passage_are_one_group():
    records = [{"context": one, "question": "?", "group": passage_group(one)} for one in (TEXT, f"{TEXT}.")]
    assert join_near_copies(records) == 2
    assert {record["group"] for record in records} == {passage_group(TEXT)}


@pytest.mark.parametrize("texts", [["कल हमें खीर दिखाई दिया", "कल हमें खेर दिखाई दिया"], ["கால் வலி", "கல் வலி"]])
def test_words_that_differ_in_a_vowel_sign_are_different_words(texts):
    assert near_copies(texts) == []
    assert near_copies(texts, LETTER_RUNS) == [[0, 1]]


def test_a_name_with_vowel_signs_is_one_word_of_a_greeting():
    assert near_copies(["खाता बंद", "Dear सुनीता कुमारी, खाता बंद"]) == [[0, 1]]
