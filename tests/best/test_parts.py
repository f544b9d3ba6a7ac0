import sys
from pathlib import Path

import numpy as np
import pytest

from headtohead.best import swap
from headtohead.best.dev_scores import cross_fitted
from headtohead.multilabel import metrics
from headtohead.multilabel.decision import decide
from headtohead.settings.methods import Search


def test_a_cross_fitted_score_is_near_that_on_new_rows_and_the_plain_one_is_not():
    random, rule, labels = np.random.default_rng(0), Search(rule="search"), list(map(str, range(12)))

    def draw(rows):
        gold = random.random((rows, len(labels))) < 0.04
        return gold, {"scores": (random.normal(0.3, 0.15, gold.shape) + 0.25 * gold).clip(0, 1)}

    (new_gold, new), gaps = draw(20_000), []
    for gold, dev in (draw(200) for _ in range(8)):
        decision = decide(rule, dev, gold, labels)
        true = metrics.score(new_gold, decision.apply(new))["average"]
        fair = cross_fitted(rule, lambda rows, dev=dev: dev, gold, np.arange(200) % 10, labels)
        gaps.append([metrics.score(gold, marks)["average"] - true for marks in (fair, decision.apply(dev))])
    fair_gap, plain_gap = np.mean(gaps, axis=0)
    assert abs(fair_gap) < 2.5 < 4 < plain_gap


def replace(folder, text):
    with swap.swapping_folder(folder) as new:
        (new / "model").write_text(text)


@pytest.mark.skipif(sys.platform not in ("linux", "darwin"), reason="no call exchanges folders")
def test_a_folder_is_exchanged_without_being_moved_away(tmp_path, monkeypatch):
    replace(tmp_path / "best", "old")
    monkeypatch.delattr(Path, "rename")
    replace(tmp_path / "best", "new")
    assert [(path.name, (path / "model").read_text()) for path in tmp_path.iterdir()] == [("best", "new")]


def test_without_an_exchange_a_folder_that_was_left_aside_comes_back(tmp_path, monkeypatch):
    monkeypatch.setattr(swap, "_exchange", lambda one, other: False)
    replace(tmp_path / "best", "old")
    replace(tmp_path / "best", "new")
    (tmp_path / "best").rename(swap._aside(tmp_path / "best"))
    swap.recover(tmp_path / "best")
    assert [(path.name, (path / "model").read_text()) for path in tmp_path.iterdir()] == [("best", "new")]
