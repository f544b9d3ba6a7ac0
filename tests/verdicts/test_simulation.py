"""Verdicts on made-up methods whose true scores are known. `pytest -s -m trial` prints the rates.

Each world is a fresh data set with several methods on it, so that one resampling serves many experiments.
An experiment takes its first look and, while that is unclear, the further looks of the longest plan.
"""

from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
import pytest
from scipy.sparse import csr_array

from headtohead.scoring.tasks import get_task
from headtohead.scoring.verdicts import DatasetCounts, RunCounts
from headtohead.scoring.verdicts.intervals import compare_across
from headtohead.scoring.verdicts.looks import look_number, plan_looks
from headtohead.scoring.verdicts.resampling import resample_counts

ROWS, RESAMPLES, SKILL = 400, 300, 0.65
METHODS = 6
"""Of equal skill. Half as many again are better."""


@dataclass(frozen=True)
class Design:
    folds: int | None = 5
    first: int = 1
    """Rounds at the first look. On one split, seeds."""
    most: int = 10
    seed_noise: float = 0.005
    """The standard deviation of a run's true accuracy."""
    habit: float = 0.3
    """The share of groups on which a method does the same in every run, and unlike the other methods."""
    group_size: int = 1
    rare_labels: bool = False
    deterministic: bool = False
    """Whether every other method is."""
    datasets: int = 1
    comparisons: int = 1
    gain: float = 0.07
    """Near the intervals' half-width, where a false `equivalent` is likeliest."""


DESIGNS = {
    "5 folds, like methods": Design(habit=0.02),
    "5 folds, unlike methods": Design(habit=0.9),
    "5 folds, noisy seeds": Design(seed_noise=0.08, gain=0.1),
    "5 folds twice, groups of 8": Design(first=2, group_size=8, seed_noise=0.03, gain=0.16),
    "5 folds, rare labels": Design(rare_labels=True, seed_noise=0.03, gain=0.15),
    "5 folds, 3 main comparisons": Design(seed_noise=0.03, comparisons=3),
    "5 folds, across 3 data sets": Design(seed_noise=0.03, datasets=3, most=4, gain=0.05),
    "3 seeds, noisy": Design(None, 3, 30, seed_noise=0.06, gain=0.1),
    "3 seeds, against a deterministic method": Design(None, 3, 30, seed_noise=0.03, deterministic=True),
}
SHARES = np.array([0.3, 0.15, 0.08, 0.04, 0.02, 0.01])
"""Of the rows that have each label, so the rarest has about four."""


def world(design, random):
    """Counts of methods 0, 1, ... Every draw is uniform, so a run is right as often as its skill says."""
    groups = np.arange(ROWS) // design.group_size
    labels = len(SHARES) if design.rare_labels else 1
    gold = random.random((ROWS, labels)) < (SHARES if design.rare_labels else 0.5)
    folds = design.folds or 1
    dealt = [random.permutation(groups[-1] + 1)[groups] % folds for _ in range(design.most)]

    def draws(*shape):
        return random.random((*shape, groups[-1] + 1, labels))[..., groups, :]

    difficulty, shared = draws(), draws() < 0.5
    runs, fixed = {}, set(range(0, 2 * METHODS, 2)) if design.deterministic else set()
    for method in range(METHODS * 3 // 2):
        rounds = 1 if method in fixed else design.most
        own = np.where(draws() < (1 if method in fixed else design.habit), draws(), draws(rounds))
        noise = random.normal(0, design.seed_noise * (method not in fixed), (rounds, folds))
        skill = (
            SKILL + design.gain * (method >= METHODS) + np.take_along_axis(noise, np.array(dealt[:rounds]), 1)
        )
        right = np.where(shared, difficulty, own) < skill[..., None]
        if design.rare_labels:
            given, wanted = np.where(gold, right, random.random(right.shape) < SHARES / 5), gold
        else:
            given, wanted = np.concatenate([right == gold, right != gold], -1), np.hstack([gold, ~gold])
        kinds = np.concatenate([wanted & given, ~wanted & given, wanted & ~given], -1).astype(np.int8)
        runs[method] = {
            number * folds + fold + 1: RunCounts(rows, csr_array(kinds[number, rows]))
            for number, fold in product(range(rounds), range(folds))
            for rows in [np.flatnonzero(dealt[number] == fold)]
        }
    return DatasetCounts(
        get_task("multilabel" if design.rare_labels else "classify"), groups, runs, design.folds, fixed
    )


def simulate(design, worlds, *, every_round=False):
    """Percentages: false verdicts on ties at the first look and at any, and false `equivalent`.

    The looks are those of the longest plan or, with `every_round`, those of a user who adds one at a time.
    """
    random, looks = np.random.default_rng(0), plan_looks(design.first, design.most)
    if every_round:
        looks = list(range(design.first, design.most + 1))
    metric = "average" if design.rare_labels else "accuracy"
    tied = [pair for pair in combinations(range(METHODS), 2) if sum(pair) % 2 or not design.deterministic]
    apart = list(product(range(3), range(METHODS, METHODS * 3 // 2)))
    ties, gains = [], []
    for _ in range(worlds):
        scored = []
        for data in (world(design, random) for _ in range(design.datasets)):
            wanted = {
                (method, rounds): (method, tuple(runs)[: rounds * (design.folds or 1)])
                for (method, runs), rounds in product(data.runs.items(), looks)
            }
            found = resample_counts(data, wanted.values(), RESAMPLES)
            scored.append({key: found[runs] for key, runs in wanted.items()})
        for pairs, results in ((tied, ties), (apart, gains)):
            for (old, new), rounds in product(pairs, looks):
                sides = [(one[old, rounds], one[new, rounds]) for one in scored]
                found = compare_across(
                    sides, metric, design.comparisons, 100, look_number(looks.index(rounds))
                )
                results.append((found.low, found.difference, found.high))

    low, _, high = np.reshape(ties, (-1, design.comparisons, len(looks), 3)).T
    wrong = ((low > 0) | (high < 0)).any(axis=1)
    low, difference, high = np.reshape(gains, (-1, len(looks), 3)).T
    margin = difference[-1].mean() if design.rare_labels else 100 * design.gain
    equivalent = ((-margin < low) & (low <= 0) & (high < margin)).any(axis=0)
    return 100 * wrong[0].mean(), 100 * wrong.any(axis=0).mean(), 100 * equivalent.mean()


@pytest.mark.trial
@pytest.mark.parametrize("name", DESIGNS)
def test_false_verdicts_stay_within_the_error_rate(name):
    first, planned, equivalent = simulate(DESIGNS[name], worlds=120)
    print(
        f"\n{name}: false {first:.1f}%, with the plan {planned:.1f}%; false equivalent {equivalent:.1f}%",
        flush=True,
    )
    assert planned <= 5
    assert equivalent <= 5


@pytest.mark.trial
@pytest.mark.parametrize("name", ["5 folds, noisy seeds", "3 seeds, against a deterministic method"])
def test_a_look_after_every_round_keeps_the_error_rate(name):
    _, false, equivalent = simulate(DESIGNS[name], worlds=120, every_round=True)
    print(f"\n{name}: false with a look after every round {false:.1f}%", flush=True)
    assert false <= 5
    assert equivalent <= 5


def test_all_looks_together_spend_no_more_than_the_error_rate():
    assert 0.999 < sum(look_number(number).runs for number in range(1000)) <= 1


def test_noisy_seeds_give_few_false_verdicts():
    """Over items alone, a third of these would be false."""
    _, planned, equivalent = simulate(
        replace(DESIGNS["5 folds, noisy seeds"], most=2, seed_noise=0.1), worlds=15
    )
    assert planned <= 7
    assert equivalent <= 5
