"""The rule `tuned`."""

import numpy as np
from scipy.special import expit, softmax

from headtohead.scoring import classify, multilabel
from headtohead.scoring.deciding import decide
from headtohead.scoring.epochs import epoch_score
from headtohead.scoring.rules import Search, Tuned
from headtohead.scoring.tasks import get_task

TUNED = Tuned(rule="tuned")


def drawn(random, rows):
    """True probabilities of twenty labels, of which half have a handful of rows in 400."""
    scores = expit(2 * random.normal(size=(rows, 20)) + np.repeat([-2.5, -6.5], 10))
    return scores, random.random(scores.shape) < scores


def test_shared_thresholds_beat_a_search_for_each_label_where_labels_are_rare():
    random, gains, labels = np.random.default_rng(0), [], list(map(str, range(20)))
    scores, gold = drawn(random, 20_000)
    task = get_task("multilabel")
    for _ in range(5):
        dev = drawn(random, 400)
        decisions = (decide(task, rule, *dev, labels) for rule in (TUNED, Search(rule="search")))
        tuned, searched = (multilabel.count(gold, one.apply({"scores": scores})) for one in decisions)
        gains.append(task.main_score(tuned) - task.main_score(searched))
    assert np.mean(gains) > 1


def test_the_highest_score_wins_unless_favouring_rare_labels_clearly_helps():
    random = np.random.default_rng(0)
    for noise, is_tilted in ((6, False), (0.2, True)):
        scores = softmax(noise * random.normal(size=(3000, 2)) + [0.8, 0], axis=1)
        gold = np.eye(2, dtype=bool)[(random.random(3000) < scores[:, 1]).astype(int)]
        decision = decide(get_task("classify"), TUNED, scores, gold, ["common", "rare"])
        assert bool(decision.favour) == is_tilted
        counts = multilabel.count(gold, decision.apply({"scores": scores}))
        assert classify.from_counts(counts)["weighted_f1"] >= epoch_score(
            classify.TASK, {"scores": scores}, gold
        )
