"""A model that doesn't beat answers that ignore the text."""

import random

import numpy as np
import pytest
from inprocess import reproduce
from tickets import save, workspace_for

from headtohead.data.prepared import DatasetCard
from headtohead.experiment.best import read_best
from headtohead.report.blind import no_better_than_blind
from headtohead.scoring.tasks import get_task
from headtohead.scoring.verdicts import DatasetCounts, RunCounts

RARE = "n" * 30 + "p" * 970
EVEN = "np" * 500


@pytest.mark.parametrize(
    ("gold", "given", "words"),
    [
        (
            RARE,
            "p" * 1000,
            "It is no better than always giving the commonest label, 'p': 95.52 against 95.52",
        ),
        (RARE, "n" + "p" * 999, "than always giving the commonest label"),
        (EVEN, "nnpp" * 250, "than guessing the labels at random"),
        # It finds most of the rare label, though its accuracy is only that of the commonest.
        (RARE, "p" * 5 + "n" * 50 + "p" * 945, None),
        (EVEN, "np" * 300 + "pn" * 200, None),
    ],
)
def test_only_a_model_that_beats_blind_answers_has_no_warning(gold, given, words):
    task = get_task("classify")
    counts = task.count([{"label": one} for one in gold], [{"label": one} for one in given], ["n", "p"])
    data = DatasetCounts(task, np.arange(1000), {"mine": {1: RunCounts(np.arange(1000), counts)}})
    card = DatasetCard(about="", task="classify", sample=False, settings={}, labels={"p": "p", "n": "n"})
    warning = no_better_than_blind(data, "mine", "It", card)
    assert words in warning if words else warning == ""


def test_a_good_model_has_no_warning_though_its_two_folds_differ():
    task, gold = get_task("classify"), [{"label": one} for one in EVEN[:500]]
    runs = {}
    for seed, given in enumerate(["np" * 250, "np" * 200 + "pn" * 50], 1):
        counts = task.count(gold, [{"label": one} for one in given], ["n", "p"])
        runs[seed] = RunCounts(np.arange(500) + 500 * (seed - 1), counts)
    data = DatasetCounts(task, np.arange(1000), {"mine": runs}, folds=2)
    card = DatasetCard(about="", task="classify", sample=False, settings={}, labels={"p": "p", "n": "n"})
    assert no_better_than_blind(data, "mine", "It", card) == ""


def test_it_is_the_first_thing_that_the_terminal_and_the_report_say(tmp_path, capsys):
    draw = random.Random(0)
    rows = [[f"case {draw.random()}", "neg" if number % 20 == 0 else "pos"] for number in range(200)]
    folder = workspace_for(save(tmp_path / "reviews.csv", rows), folds=2)
    capsys.readouterr()
    reproduce(folder, "track")
    printed, words = capsys.readouterr().out, "no better than always giving the commonest label"
    assert printed.count(words) == 1
    assert printed.index("reviews is not worth using yet") < printed.index("Test scores")
    assert read_best(folder / "reports").summary.startswith(f"Linear is {words}")
    page = (folder / "reports/index.html").read_text("utf-8")
    assert page.index(words) < page.index("How good")
    assert not any(advice in page for advice in ("Use it", "Use Linear", "use this"))
