from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy import stats
from scipy.sparse import csr_array

from headtohead.scoring.tasks import get_task
from headtohead.scoring.verdicts import DatasetCounts, Question, RunCounts, judge

ROWS = 2000
QUESTION = Question("old", "new", ("data",))


def counted(chances, folds=5, seed=0):
    """Answers that are right with each run's own chance, by method. A quarter of the texts were seen."""
    random = np.random.default_rng(seed)

    def run(number, chance):
        rows = np.arange(number % folds, ROWS, folds)
        right = random.random(len(rows)) < chance
        return RunCounts(rows, csr_array(np.stack([right, right, np.ones(len(rows))], 1)), rows % 4 > 0)

    runs = {name: {n + 1: run(n, chance) for n, chance in enumerate(own)} for name, own in chances.items()}
    return DatasetCounts(get_task("qa"), np.arange(ROWS), runs, folds)


def scores(data, method):
    return [100 * run.counts[:, [0]].mean() for run in data.runs[method].values()]


def test_with_noisy_runs_one_round_gives_the_paired_t_interval_over_folds():
    data = counted({"old": [0.5, 0.7, 0.6, 0.8, 0.4], "new": [0.8, 0.6, 0.9, 0.7, 0.7]})
    found = judge({"data": data}, [QUESTION]).verdicts[0].comparison
    expected = stats.ttest_rel(scores(data, "new"), scores(data, "old")).confidence_interval(0.96)
    assert (found.low, found.high) == pytest.approx(expected, abs=0.01)


def test_a_planned_look_is_stricter_only_once_it_has_further_runs():
    def width(rounds, planned):
        data = counted({"old": [0.6, 0.7] * 5, "new": [0.7] * 5 * rounds})
        found = judge({"data": data}, [Question("old", "new", ("data",), planned)]).verdicts[0].comparison
        return found.high - found.low

    assert width(1, (1, 2)) == width(1, ())
    assert width(2, (1, 2)) > 1.3 * width(2, ())


def test_a_main_question_without_results_still_counts_in_the_correction():
    data = {"data": counted({"old": [0.6] * 5, "new": [0.7] * 5})}
    answered, waiting = judge(data, [QUESTION, Question("old", "other", ("data",))]).verdicts
    assert (answered.comparison.comparisons, waiting.comparison) == (2, None)


def test_the_score_on_unseen_texts_leaves_out_the_others():
    data = counted({"old": [0.6] * 5})
    right = np.concatenate([run.counts[:, [0]].toarray()[run.unseen] for run in data.runs["old"].values()])
    unseen = judge({"data": data}, []).unseen["data", "old"]
    assert (unseen.score, unseen.rows, unseen.of_rows) == (pytest.approx(100 * right.mean()), 1500, ROWS)


def test_a_side_that_answers_only_some_rows_is_compared_on_those():
    data = counted({"old": [0.6] * 5, "new": [0.7] * 5})
    some = data.only(np.arange(ROWS) < 500)
    mixed = replace(data, runs={"old": some.runs["old"], "new": data.runs["new"]})
    found, expected = (judge({"data": one}, [QUESTION]) for one in (mixed, some))
    assert found.verdicts == expected.verdicts
    assert found.verdicts[0].comparison.items == 500
    assert found.estimates["data", "new"]["average"].items == ROWS


def test_swapping_a_comparison_is_asking_it_the_other_way_round():
    data = {"data": counted({"old": [0.0] * 5, "new": [0.7] * 5})}
    [one], [other] = (
        judge(data, [Question(*sides, ("data",))]).verdicts for sides in permutations(["old", "new"])
    )
    assert one.comparison.swapped() == other.comparison
    assert (one.comparison.label, other.comparison.label) == ("baseline failed", "worse")
