"""Runs that are added after a report has been shown make a further look."""

import pytest

from headtohead.report.looks import note_earlier_report
from headtohead.report.summary import summarise


def main_question(staged):
    return summarise(staged.save()).verdicts[0]


def width(pairing):
    return pairing.comparison.high - pairing.comparison.low


def with_seeds(staged, seeds, **entry):
    return staged.add(seeds={"bert-thre": seeds, "bert-lstm": seeds}, **entry).finish()


@pytest.mark.parametrize("entry", [{}, {"folds": 2}], ids=["seeds", "rounds of folds"])
def test_each_raise_of_the_seeds_is_a_further_look(staged, entry):
    for seeds in (2, 4, 4):
        with_seeds(staged, seeds, **entry).report()
    assert "This is look 2" in main_question(staged).finding

    third = main_question(with_seeds(staged, 6, **entry))
    assert "This is look 3" in third.finding
    for name in ("looks.json", "reports/scores.csv"):
        (staged.root / name).unlink()
    first = main_question(staged)
    assert first.comparison.difference == third.comparison.difference
    assert width(first) < width(third)


def test_what_could_not_have_turned_the_verdict_is_no_look(staged):
    with_seeds(staged, 1).report()  # One seed gives no verdict.
    with_seeds(staged, 3).lose("mine-bert-lstm-s3")
    staged.report()  # In mid-training.
    staged.finish().report()
    before = main_question(staged)
    assert "This is look" not in before.finding

    staged.add(seeds={"linear": 1})
    staged.add(seeds={"bert-thre": 5, "bert-lstm": 5}).report()  # Listed, and not trained yet.
    assert main_question(staged).comparison == before.comparison


def test_the_report_of_an_earlier_release_is_a_first_look(staged):
    with_seeds(staged, 2).report()
    before = main_question(staged)
    (staged.root / "looks.json").unlink()
    note_earlier_report(staged.save())
    assert main_question(staged) == before
    assert "This is look 2" in main_question(with_seeds(staged, 3)).finding
