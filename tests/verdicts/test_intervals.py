import numpy as np
import pytest
from scipy import stats

from headtohead.errors import UserError
from headtohead.scoring.tasks import get_task
from headtohead.scoring.verdicts import (
    MethodPredictions,
    compare,
    describe,
    describe_correction,
    estimate,
    resample,
    resampling,
)
from headtohead.scoring.verdicts.noise import Noise, RunNoise

TASK = get_task("classify")


def run(right):
    """Predictions that are right on the marked items."""
    return [{"id": str(item), "label": "a" if mark else "b"} for item, mark in enumerate(right)]


def trained(*runs):
    return MethodPredictions([run(right) for right in runs])


def fixed(right):
    return MethodPredictions([run(right)], deterministic=True)


def coins(chances, items=400, seed=0):
    """[runs, items], each run right with its own chance."""
    return np.random.default_rng(seed).random((len(chances), items)) < np.array(chances)[:, None]


def scored(baseline, candidate, group_size=None):
    gold = run([True] * len(baseline.seeds[0]))
    if group_size:
        gold = [{**record, "group": str(item // group_size)} for item, record in enumerate(gold)]
    return resample(TASK, gold, {"old": baseline, "new": candidate}).values()


def compared(baseline, candidate, group_size=None, comparisons=1):
    return compare(*scored(baseline, candidate, group_size), "accuracy", comparisons)


def width(interval):
    return interval.high - interval.low


def test_deterministic_sides_agree_with_a_paired_t_test():
    old, new = coins([0.6, 0.75])
    expected = stats.ttest_rel(100.0 * new, 100.0 * old).confidence_interval()
    result = compared(fixed(old), fixed(new))
    assert result.difference == pytest.approx((expected.low + expected.high) / 2)
    assert width(result) == pytest.approx(width(expected), rel=0.05)
    assert (result.verdict, result.reason, result.items_only) == ("better", None, False)


def test_seed_noise_alone_gives_welchs_interval():
    old, new = np.array([70.0, 72, 75]), np.array([71.0, 80, 77, 69, 74])
    sides = tuple(RunNoise(len(side), side.var(ddof=1) / len(side), 0) for side in (old, new))
    expected = stats.ttest_ind(new, old, equal_var=False).confidence_interval()
    assert 2 * Noise(0, 100, sides).half_width(0.05) == pytest.approx(width(expected))


def test_swapping_the_sides_mirrors_the_verdict():
    old, new = trained(*coins([0.6] * 3)), trained(*coins([0.8] * 4, seed=1))
    forward, backward = compared(old, new), compared(new, old)
    assert (forward.verdict, backward.verdict) == ("better", "worse")
    assert (forward.low, forward.high) == pytest.approx((-backward.high, -backward.low))
    assert describe(backward, "linear", "bert").startswith("bert is worse than linear: -")


def test_copies_within_a_group_add_no_certainty():
    old, new = coins([0.6, 0.65], items=100)
    copied = fixed(np.repeat(old, 9)), fixed(np.repeat(new, 9))
    once = width(compared(fixed(old), fixed(new)))
    assert width(compared(*copied, group_size=9)) == pytest.approx(once, rel=0.06)
    assert width(compared(*copied)) == pytest.approx(once / 3, rel=0.1)


def test_neither_row_order_nor_block_size_changes_the_answer(monkeypatch):
    def result(step):
        gold = [{**record, "group": str(item % 37)} for item, record in enumerate(run([True] * 400))]
        old, new = (
            MethodPredictions([run(right)[::step] for right in coins([0.7] * 3, seed=seed)])
            for seed in (0, 1)
        )
        return compare(*resample(TASK, gold[::step], {"old": old, "new": new}).values())

    expected = result(1)
    assert result(-1) == expected
    monkeypatch.setattr(resampling, "BLOCK_CELLS", 37 * 7)
    assert result(1) == expected


def test_one_seed_is_unclear_however_large_the_gain():
    result = compared(trained(*coins([0.3])), trained(*coins([0.9] * 3, seed=1)))
    assert result.low > 0
    assert (result.verdict, result.reason, result.more) == ("unclear", "one_seed", "seeds")
    assert describe(result, "old", "new").startswith("With one seed on a side, it is unclear")
    assert "over test items only" in describe(result, "old", "new")


def test_a_correction_widens_the_interval_and_the_verdict_follows():
    sides = fixed([False] * 30 + [True] * 370), fixed([True] * 30 + [False] * 14 + [True] * 356)
    alone, among = compared(*sides), compared(*sides, comparisons=20)
    assert (alone.verdict, alone.confidence) == ("better", 95)
    assert (among.verdict, among.confidence) == ("unclear", 99.75)
    assert among.low < 0 < alone.low
    assert "(99.75% interval" in describe(among, "old", "new")
    assert "corrected for 20 comparisons" in describe(among, "old", "new")
    assert "99.75%" in describe_correction(20)


def test_noisy_seeds_call_for_more_seeds():
    result = compared(trained(*coins([0.5, 0.7, 0.9])), trained(*coins([0.55, 0.7, 0.9], seed=1)))
    assert (result.verdict, result.more) == ("unclear", "seeds")
    assert "More runs" in describe(result, "old", "new")


def test_steady_seeds_call_for_more_test_data():
    old = coins([0.7])[0]
    result = compared(trained(old, old, old), trained(*[old[::-1]] * 3))
    assert (result.verdict, result.more) == ("unclear", "test_data")
    # The textbook figure for 80% power at the 5% level is 2.8 standard errors.
    assert result.detectable == pytest.approx(2.8 * width(result) / 2 / 1.96, rel=0.01)
    assert result.times_the_runs is None
    # The interval would fit in the margin of 1 with this many times the items.
    assert 1 <= result.times_the_items / (width(result) / 2) ** 2 < 2
    assert f"rules out a gain of more than {np.ceil(10 * result.high) / 10:g} " in describe(
        result, "old", "new"
    )


@pytest.mark.parametrize(("items", "verdict"), [(100, "unclear"), (400, "equivalent")])
def test_identical_predictions_are_equivalent_only_on_enough_items(items, verdict):
    right = coins([0.7], items)[0]
    result = compared(fixed(right), trained(right, right, right))
    assert (result.difference, result.verdict) == (0, verdict)
    assert result.high == pytest.approx(100 * stats.binomtest(0, items).proportion_ci().high, rel=0.02)


def test_equivalent_takes_the_place_of_unclear_only():
    old = np.arange(4000) < 3000
    tied, ahead = old.copy(), old.copy()
    tied[2980:3020], ahead[3000:3020] = ~old[2980:3020], True
    sides = list(scored(fixed(old), fixed(tied)))
    assert [compare(*sides, "accuracy", margin=m).verdict for m in (1, 0.2)] == ["equivalent", "unclear"]
    assert describe(compare(*sides), "A", "B").startswith("B is equivalent to A, within 1 point: +0.00")
    small = compared(fixed(old), fixed(ahead))
    assert (small.verdict, small.high < 1) == ("better", True)
    assert compared(trained(old), trained(tied)).verdict == "unclear"


def test_a_collapsed_baseline_is_said_to_have_failed():
    gold, good = run(np.arange(400) % 4 > 0), run(np.arange(400) % 8 % 4 > 0)
    poor = run(np.arange(400) % 2 > 0)

    def words(*seeds):
        sides = resample(
            TASK,
            gold,
            {"old": MethodPredictions(seeds), "new": MethodPredictions([good], deterministic=True)},
        )
        return describe(compare(*sides.values()), "Old", "New")

    one_answer, all_wrong = run([True] * 400), run(np.arange(400) % 4 == 0)
    assert words(one_answer, all_wrong).startswith("The baseline failed: Old scores 0 or gives every row")
    assert "a failure, not a gain" in words(*[one_answer] * 9, poor)
    rarely = words(one_answer, *[poor] * 9)
    assert rarely.startswith("The baseline failed in 1 of 10 runs: Old")
    assert "New is better than Old" in rarely and "not a gain" not in rarely
    assert "failed" not in words(poor, poor)


@pytest.mark.parametrize(
    ("items", "verdict"), [(1, "unclear"), (3, "unclear"), (5, "unclear"), (6, "better")]
)
def test_a_clean_sweep_needs_as_many_items_as_a_sign_test(items, verdict):
    result = compared(fixed([False] * items), fixed([True] * items))
    assert result.verdict == verdict
    assert (result.low > 0) == (verdict == "better") == (stats.binomtest(items, items).pvalue < 0.05)


def test_one_differing_item_of_many_leaves_a_narrow_interval():
    result = compared(fixed([True] * 199 + [False]), fixed([True] * 200))
    assert (result.verdict, result.reason) == ("unclear", "few_groups")
    assert -2 < result.low < 0 < result.high < 3


def test_one_group_says_nothing():
    result = compared(*map(fixed, coins([0.3, 0.9])), group_size=400)
    assert (result.low, result.high, result.reason) == (-100, 100, "few_groups")
    assert "1 of 1 test group," in describe(result, "old", "new")


def test_a_methods_interval_covers_items_and_seeds():
    runs = coins([0.6, 0.7, 0.8])
    one, three = (estimate(method, "accuracy") for method in scored(trained(runs[1]), trained(*runs)))
    assert three.mean == pytest.approx(100 * runs.mean())
    assert (one.items_only, three.items_only) == (True, False)
    assert width(one) == pytest.approx(2 * 1.96 * 100 * stats.sem(runs[1]), rel=0.05)
    assert width(three) > 3 * width(one)


def test_predictions_for_another_test_set_are_refused():
    with pytest.raises(UserError, match=r"bert doesn't match.*Missing ids: '2'"):
        resample(TASK, run([True] * 3), {"bert": trained([True] * 2)})


def test_a_gain_beyond_the_scale_is_not_promised():
    comparison = compared(trained(*coins([0.2, 0.9])), trained(*coins([0.3, 0.8], seed=1)))
    assert comparison.detectable > 100
    assert "a gain of more than" not in describe(comparison, "A", "B")
