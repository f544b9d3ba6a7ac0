"""How a blend weighs its network against its linear model."""

import numpy as np
import pytest

from headtohead.baselines.linear.blend import HALF_TRUSTED, weights_by_label
from headtohead.baselines.linear.model import mix

FITTED = [0.6, 0.4, -0.2]


def marks_with(*counts):
    """Return training rows in which each label has this many."""
    return np.arange(max(counts))[:, None] < np.array(counts)


def test_a_labels_weights_move_from_the_linear_model_to_the_fitted_ones_as_it_gains_rows():
    unseen, middling, frequent = np.transpose(weights_by_label(FITTED, marks_with(0, HALF_TRUSTED, 50_000)))
    assert unseen.tolist() == [0, 1, 0]
    assert middling == pytest.approx([0.3, 0.7, -0.1])
    assert frequent == pytest.approx(FITTED, abs=0.001)


def test_a_network_overrules_the_words_on_a_frequent_label_and_not_on_a_rare_one():
    network, linear = np.array([[0.001, 0.001]]), np.array([[0.9, 0.9]])
    [[rare, frequent]] = mix(network, linear, weights_by_label(FITTED, marks_with(3, 3000)))
    assert rare > 0.8 and frequent < 0.1


def test_weights_that_all_labels_share_give_the_scores_of_one_logistic_regression():
    network, linear = np.array([[0.5, 0.8]]), np.array([[0.5, 0.2]])
    assert mix(network, linear, [2.0, 1.0, 0.0]) == pytest.approx(np.array([[0.5, 0.8]]))
