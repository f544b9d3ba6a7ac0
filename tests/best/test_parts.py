import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from headtohead import files
from headtohead.pipeline.best.picking import cross_fitted, pick
from headtohead.scoring import multilabel as metrics
from headtohead.scoring.rules import Search
from headtohead.scoring.thresholds import decide


def test_a_cross_fitted_score_is_near_that_on_new_rows_and_the_plain_one_is_not():
    random, rule, labels = np.random.default_rng(0), Search(rule="search"), list(map(str, range(12)))

    def draw(rows):
        gold = random.random((rows, len(labels))) < 0.04
        return gold, {"scores": (random.normal(0.3, 0.15, gold.shape) + 0.25 * gold).clip(0, 1)}

    def average(gold, given):
        return metrics.from_counts(metrics.count(gold, given))["average"]

    (new_gold, new), gaps = draw(20_000), []
    for gold, dev in (draw(200) for _ in range(8)):
        decision = decide(rule, dev, gold, labels)
        true = average(new_gold, decision.apply(new))
        fair = cross_fitted(metrics.TASK, rule, dev["scores"], gold, np.arange(200) % 10, labels)
        gaps.append([average(gold, marks) - true for marks in (fair, decision.apply(dev))])
    fair_gap, plain_gap = np.mean(gaps, axis=0)
    assert abs(fair_gap) < 2.5 < 4 < plain_gap


@pytest.mark.parametrize(
    ("rivals", "winner"),
    [
        ({"linear": (90.0, 1), "frozen": (90.2, 50)}, "linear"),
        ({"linear": (90.0, 1), "frozen": (90.3, 50)}, "frozen"),
        ({"linear": (89.9, 1), "frozen": (90.1, 50), "network": (90.3, 110)}, "frozen"),
        ({"frozen": (90.0, 50), "network": (90.2, 49.7)}, "frozen"),
        ({"frozen": (90.2, 50), "network": (90.0, 5)}, "network"),
        ({"frozen": (90.0, 50), "frozen too": (90.2, 51)}, "frozen too"),
    ],
)
def test_of_those_that_tie_on_dev_the_cheapest_is_picked(rivals, winner):
    entrants = [
        SimpleNamespace(
            method=name,
            dev_counts=np.array([score]),
            score=lambda counts: counts[0].item(),
            parameters=parameters,
            trains_no_network=name != "network",
        )
        for name, (score, parameters) in rivals.items()
    ]
    assert pick(entrants).method == pick(entrants[::-1]).method == winner


def replace(folder, text):
    with files.replacing_folder(folder) as new:
        (new / "model").write_text(text)


@pytest.mark.skipif(sys.platform not in ("linux", "darwin"), reason="no call exchanges folders")
def test_a_folder_is_exchanged_without_being_moved_away(tmp_path, monkeypatch):
    replace(tmp_path / "best", "old")
    monkeypatch.delattr(Path, "rename")
    replace(tmp_path / "best", "new")
    assert [(path.name, (path / "model").read_text()) for path in tmp_path.iterdir()] == [("best", "new")]


def test_without_an_exchange_a_folder_that_was_left_aside_comes_back(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_exchange", lambda one, other: False)
    replace(tmp_path / "best", "old")
    replace(tmp_path / "best", "new")
    (tmp_path / "best").rename(files._aside(tmp_path / "best"))
    files.recover_folder(tmp_path / "best")
    assert [(path.name, (path / "model").read_text()) for path in tmp_path.iterdir()] == [("best", "new")]


def update(folder, *names):
    with files.updating_folder(folder) as new:
        for name in names:
            files.write_text(new / name, "ours")
    return {name: (folder / name).read_text() for name in files.files_in(folder) - {files.WRITTEN}}


def test_a_users_files_stay_and_our_old_ones_go(tmp_path):
    update(folder := tmp_path / "tables", "a.csv", "b.csv")
    for name in ("mine.csv", "c.csv", "deep/notes.md"):
        files.write_text(folder / name, "mine")
    (folder / "link").symlink_to("mine.csv")
    mine = dict.fromkeys(["mine.csv", "earlier/c.csv", "deep/notes.md", "link"], "mine")
    assert update(folder, "a.csv", "c.csv") == mine | {"a.csv": "ours", "c.csv": "ours"}
    assert update(folder) == mine
    assert (folder / "link").is_symlink()


def test_in_a_folder_with_no_list_nothing_is_lost_and_no_old_table_looks_current(tmp_path):
    for name in ("a.csv", "b.csv", "notes.txt"):
        files.write_text(tmp_path / "tables" / name, "old")
    assert update(tmp_path / "tables", "a.csv") == {
        "a.csv": "ours",
        "earlier/b.csv": "old",
        "notes.txt": "old",
    }
