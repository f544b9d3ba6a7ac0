"""Each expected value is worked out by hand from the three steps of the paper."""

import numpy as np
import pytest

from headtohead.scoring.rules import Fixed, Generated, Search
from headtohead.scoring.thresholds import decide, search_label


def threshold(positives, negatives):
    scores = np.array([*positives, *negatives], dtype=np.float32)
    return search_label(scores, np.arange(len(scores)) < len(positives))


@pytest.mark.parametrize(
    ("positives", "negatives", "expected"),
    [
        # F1 is 1 from t = 0.21 to 0.80. The first window inside that starts at 21.
        ([0.805], [0.205], 0.26),
        # The rule is p > t, so t = 0.30 already leaves out the negative: the window starts at 30.
        ([0.9], [0.3], 0.35),
        # F1 is 2/3 up to 0.40, 1 for 0.41 to 0.43, then 0. The best window ends at 43, so it starts at 34.
        ([0.435], [0.405], 0.39),
        # F1 is 1 only for 0.02, 4/5 for 0.00 and 0.01, and 2/3 from 0.03 on. The first window is the best.
        ([0.025, 0.995], [0.015], 0.05),
        # F1 is 2/3 up to 0.96 and 1 after. The last window, k = 89, ends at 0.98.
        ([0.999], [0.965], 0.94),
        # F1 is 2/3 up to 0.15, 2/5 from 0.16 to 0.50 and 2/3 from 0.51 to 0.90. The first of a tie wins.
        ([0.155, 0.905], [0.505, 0.505], 0.05),
        # No dev example: the flat curve would give 0.05.
        ([], [0.2, 0.7], 0.5),
    ],
)
def test_by_hand(positives, negatives, expected):
    assert threshold(positives, negatives) == expected


def test_each_rule_decides_in_its_own_way():
    outputs = {
        "scores": np.float32([[0.4, 0.6], [0.2, 0.4]]),
        "generated": np.array([[False, False], [True, True]]),
    }
    gold = np.array([[True, False], [False, False]])
    searched = decide(Search(rule="search"), outputs, gold, ["a", "b"])
    assert (searched.thresholds, searched.unsearched) == ([0.25, 0.5], ["b"])
    assert searched.apply(outputs).tolist() == [[True, True], [False, False]]
    assert decide(Fixed(rule="fixed"), outputs, gold, ["a", "b"]).apply(outputs).tolist() == [[0, 1], [0, 0]]
    assert (
        decide(Generated(rule="generated"), outputs, gold, ["a", "b"]).apply(outputs) is outputs["generated"]
    )
