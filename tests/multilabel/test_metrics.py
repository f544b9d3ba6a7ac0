import numpy as np
import pytest
from sklearn.metrics import f1_score, precision_score, recall_score

from headtohead.scoring import multilabel as metrics
from headtohead.scoring.tasks import get_task

LABELS = list("abcdefg")


def as_records(marks):
    return [{"id": str(item), "labels": np.array(LABELS)[row].tolist()} for item, row in enumerate(marks)]


@pytest.mark.parametrize("seed", range(10))
def test_agrees_with_scikit_learn(seed):
    # The last three labels are never gold, never predicted, and neither.
    random = np.random.default_rng(seed)
    gold = random.random((40, 7)) < [0.5, 0.3, 0.1, 0.02, 0, 0.2, 0]
    predicted = random.random((40, 7)) < [0.5, 0.3, 0.1, 0.02, 0.2, 0, 0]

    def reference(function, average, if_empty=0):
        return 100 * function(gold, predicted, average=average, zero_division=if_empty)

    micro, macro = reference(f1_score, "micro"), reference(f1_score, "macro")
    expected = {
        "average": (micro + macro) / 2,
        "micro_f1": micro,
        "macro_f1": macro,
        "macro_precision": reference(precision_score, "macro"),
        "macro_recall": reference(recall_score, "macro"),
        "cail_score": (micro + reference(f1_score, "macro", 1)) / 2,
    }
    assert metrics.from_counts(metrics.count(gold, predicted)) == pytest.approx(expected)
    from_records = get_task("multilabel").score(as_records(gold), as_records(predicted)[::-1], LABELS)
    assert from_records == pytest.approx(expected)


def test_no_label_anywhere_still_has_scores():
    records = [{"id": "1", "labels": []}]
    scores = get_task("multilabel").score(records, records)
    assert (scores["average"], scores["cail_score"]) == (0, 100)
