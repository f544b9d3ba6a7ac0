"""Verdicts on made-up methods whose true scores are known. `pytest -s` prints the rates.

Each world is a fresh test set with several methods on it, so that one resampling serves many pairs.
"""

from itertools import combinations, product

import numpy as np
import pytest

from headtohead.tasks import get_task
from headtohead.verdicts import Method, compare, estimate, resample

WORLDS = 100
METHODS = 4
RESAMPLES = 300
GROUPS, GROUP_SIZE = 50, 4
ITEMS = GROUPS * GROUP_SIZE
IDS = [str(item) for item in range(ITEMS)]

# A run's chance of being right on an item is the sum of these.
SKILL = 0.55
DIFFICULTY = 0.05  # Plus or minus, for each item and the same for all methods.
TASTE = 0.05  # Plus or minus, for each method and group and the same for all its seeds.
SEED_NOISE = {"little": 0.005, "much": 0.06}  # The standard deviation, for each run.


def signs(random, size):
    return random.choice([-1, 1], size)


def chances(random, difficulty, skill, seeds, seed_noise):
    """[seeds, items]: one method's chances of being right."""
    taste = TASTE * np.repeat(signs(random, GROUPS), GROUP_SIZE)
    return skill + difficulty + taste + random.normal(0, seed_noise, (seeds, 1))


def standard_error(seeds, seed_noise):
    """Of the difference between two tied methods' mean accuracies, from the model above."""
    coin = SKILL * (1 - SKILL) - DIFFICULTY**2 - TASTE**2 - seed_noise**2
    return np.sqrt(2 * (seed_noise**2 / seeds + TASTE**2 / GROUPS + coin / (ITEMS * seeds)))


def records(key, answers):
    return [{"id": id_, key: answer} for id_, answer in zip(IDS, answers, strict=True)]


def grouped(gold):
    return [{**record, "group": str(item // GROUP_SIZE)} for item, record in enumerate(gold)]


def classify_world(random, seeds, seed_noise, gain):
    """Trained methods, as many that are better by `gain`, and two deterministic ones with no gain."""
    difficulty = DIFFICULTY * signs(random, ITEMS)
    truth = random.random(ITEMS) < 0.5

    def method(skill, runs, noise):
        right = random.random((runs, ITEMS)) < chances(random, difficulty, skill, runs, noise)
        answers = np.where(right == truth, "yes", "no").tolist()
        return Method([records("label", run) for run in answers], deterministic=runs == 1)

    methods = [method(skill, seeds, seed_noise) for skill in (SKILL, SKILL + gain) for _ in range(METHODS)]
    methods += [method(SKILL, 1, 0) for _ in range(2)]
    gold = grouped(records("label", np.where(truth, "yes", "no").tolist()))
    named = {str(index): method for index, method in enumerate(methods)}
    scored = list(resample(get_task("classify"), gold, named, resamples=RESAMPLES).values())
    return scored[:METHODS], scored[METHODS:-2], scored[-2:]


def verdicts(pairs, metric):
    return [compare(baseline, candidate, metric).verdict for baseline, candidate in pairs]


@pytest.mark.parametrize("noise", [pytest.param("little", marks=pytest.mark.trial), "much"])
@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_ties_stay_unclear_and_gains_are_found(seeds, noise):
    random = np.random.default_rng(seeds)
    gain = 4 * standard_error(seeds, SEED_NOISE[noise])
    ties, fixed_ties, gains, covered = [], [], [], []
    for _ in range(WORLDS):
        plain, better, fixed = classify_world(random, seeds, SEED_NOISE[noise], gain)
        ties += verdicts([*combinations(plain, 2), *combinations(better, 2)], "accuracy")
        fixed_ties += verdicts(product(fixed, plain), "accuracy")
        gains += verdicts(zip(plain, better, strict=True), "accuracy")
        means = [estimate(method, "accuracy") for method in plain]
        covered += [mean.low <= 100 * SKILL <= mean.high for mean in means]

    false, fixed_false = (np.mean(np.array(calls) != "unclear") for calls in (ties, fixed_ties))
    found = np.mean(np.array(gains) == "better")
    print(
        f"\n{seeds} seeds, {noise} seed noise: false verdicts {false:.1%}, against a deterministic method "
        f"{fixed_false:.1%}; gain found {found:.1%}; means covered {np.mean(covered):.1%}"
    )
    assert false <= 0.06
    assert fixed_false <= 0.06
    assert np.mean(covered) >= 0.93
    assert "worse" not in gains
    if seeds == 5:
        assert found >= 0.8


@pytest.mark.parametrize("noise", SEED_NOISE)
def test_ties_stay_unclear_with_rare_labels(noise):
    """Macro F1 is far from a mean over items when a label has two or three examples."""
    random = np.random.default_rng(0)
    shares = np.array([0.3, 0.15, 0.08, 0.04, 0.02, 0.01])
    labels = list("abcdef")
    subsets = [[label for bit, label in enumerate(labels) if code >> bit & 1] for code in range(64)]

    def as_records(marks):
        return records("labels", [subsets[code] for code in marks @ 2 ** np.arange(len(labels))])

    calls = []
    for _ in range(WORLDS):
        truth = random.random((ITEMS, len(labels))) < shares
        difficulty = DIFFICULTY * signs(random, ITEMS)
        methods = {}
        for name in "ABCDE":
            recall = chances(random, difficulty, SKILL, 3, SEED_NOISE[noise])[..., None]
            runs = random.random((3, *truth.shape)) < np.where(truth, recall, shares / 5)
            methods[name] = Method([as_records(run) for run in runs])
        scored = resample(get_task("multilabel"), grouped(as_records(truth)), methods, labels, RESAMPLES)
        calls += verdicts(combinations(scored.values(), 2), "average")

    false = np.mean(np.array(calls) != "unclear")
    print(f"\n3 seeds, {noise} seed noise, rare labels: false verdicts {false:.1%}")
    assert false <= 0.06
