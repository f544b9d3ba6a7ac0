"""Answers that have slipped against their rows are noticed, and weak ones in their places are not."""

import numpy as np
import pytest

from headtohead.data.intake.shifts import find_shift


def labels_and_answers(seed, rows, classes, right):
    random = np.random.default_rng(seed)
    gold = random.integers(classes, size=rows)
    given = np.where(random.random(rows) < right, gold, random.integers(classes, size=rows))
    return gold.tolist(), given.tolist()


@pytest.mark.parametrize("right", [0, 0.2, 0.9])
@pytest.mark.parametrize(("rows", "classes"), [(0, 2), (1, 2), (30, 2), (3000, 2), (3000, 20)])
def test_answers_in_their_places_pass_however_weak(rows, classes, right):
    for seed in range(30):
        assert find_shift(*labels_and_answers(seed, rows, classes, right)) is None


@pytest.mark.parametrize("classes", [2, 20])
@pytest.mark.parametrize("deleted", [1, 7])
def test_deleted_rows_are_found_where_they_were(classes, deleted):
    for seed in range(10):
        gold, given = labels_and_answers(seed, 500, classes, right=0.8)
        del gold[300 : 300 + deleted]
        shift = find_shift(gold, given[: len(gold)])
        assert shift.by == deleted
        assert abs(shift.first - 300) < 15
