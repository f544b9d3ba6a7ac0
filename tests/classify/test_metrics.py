import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score

from headtohead.scoring.tasks import get_task

LABELS = list("abcdef")


def as_records(labels):
    return [{"id": str(item), "label": label} for item, label in enumerate(labels)]


@pytest.mark.parametrize("listed", [LABELS, None])
@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_scikit_learn(seed, listed):
    # "d" is never predicted, "e" is never gold, and "f" is neither.
    random = np.random.default_rng(seed)
    gold, predicted = (random.choice(list(pool), 50).tolist() for pool in ("aaabbcd", "aabbce"))
    expected = {
        "weighted_f1": 100 * f1_score(gold, predicted, labels=listed, average="weighted", zero_division=0),
        "accuracy": 100 * accuracy_score(gold, predicted),
        "macro_f1": 100 * f1_score(gold, predicted, labels=listed, average="macro", zero_division=0),
    }
    from_records = get_task("classify").score(as_records(gold), as_records(predicted)[::-1], listed)
    assert from_records == pytest.approx(expected)
