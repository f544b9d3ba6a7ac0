import pytest
from hypothesis import given
from hypothesis import strategies as st

import headtohead
from headtohead.scoring import qa as metrics
from headtohead.scoring.tasks import get_task


def scores(answers, predicted):
    gold = [{"id": "q", "answers": [{"text": text} for text in answers]}]
    return get_task("qa").score(gold, [{"id": "q", "answer": predicted}])


@pytest.mark.parametrize(
    ("answers", "predicted", "f1", "em"),
    [
        (["《红楼梦》"], " 红楼梦。", 100, 100),
        (["New York"], "new york", 100, 100),
        (["浙江杭州"], "杭州", 200 / 3, 0),
        (["浙江杭州", "杭州"], "杭州", 100, 100),
        (["甲乙丙丁"], "甲乙戊丁", 50, 0),  # three tokens are shared, but only two in a run
        (["1998年"], "1999年", 50, 0),
        (["杭州"], "", 0, 0),
        (["——《》"], "上海", 0, 0),
    ],
)
def test_worked_examples(answers, predicted, f1, em):
    assert scores(answers, predicted) == pytest.approx({"average": (f1 + em) / 2, "f1": f1, "em": em})


def test_what_is_not_chinese_is_split_into_treebank_words():
    assert metrics.tokens("他说Don't go (now)-了") == ("他", "说", "do", "n't", "go", "(", "now", ")", "了")


@given(gold=st.text("甲乙丙", min_size=1, max_size=12), predicted=st.text("甲乙丙", max_size=12))
def test_the_overlap_is_the_longest_common_run(gold, predicted):
    runs = (gold[start:end] for end in range(len(gold) + 1) for start in range(end + 1))
    longest = max(len(run) for run in runs if run in predicted)
    assert metrics.f1(gold, predicted) == pytest.approx(2 * longest / (len(gold) + len(predicted)))


def test_matches_the_cmrc2018_script(mirror):
    predictions = mirror / "reference/cmrc2018_trial_predictions.json"
    result = headtohead.score(mirror / "cmrc2018/cmrc2018_trial.json", predictions)
    assert (round(result["f1"], 3), round(result["em"], 3)) == (84.838, 23.852)


def test_kana_get_partial_credit():
    assert scores(["ありがとうございます"], "ありがとう")["f1"] == pytest.approx(200 / 3)
