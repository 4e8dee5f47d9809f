"""The summary statistics of a run, against values worked out by hand."""

import numpy as np
import pytest

from tacl.core import MSE, Accuracy
from tacl.experiment import summaries

accuracy = Accuracy(0.1)
mse = MSE(5.0)


def test_forgetting_is_the_mean_deterioration_of_all_tasks_but_the_last():
    assert summaries.forgetting([0.9, 0.8, 0.7], [0.5, 0.6, 0.0], accuracy) == pytest.approx(0.3)
    assert summaries.forgetting([1, 1], [4, 1], mse) == 3


def test_recovery_ends_at_the_first_score_that_is_ninety_percent_of_the_way():
    assert summaries.steps_to_recover(np.array([0.1, 0.5, 0.85, 0.9]), 0.9, 0.1, accuracy) == 2


def test_a_learner_that_never_recovers_takes_all_steps():
    assert summaries.steps_to_recover(np.array([5.0, 4.0]), 0.1, 5, mse) == 2


def test_transfer_is_positive_for_an_improvement():
    matrix = np.array([[0.1, 0.1, 0.2], [0.9, 0.3, 0.0], [0.7, 0.8, 0.6], [0.5, 0.6, 0.9]])
    assert summaries.transfer(matrix, accuracy) == pytest.approx((-0.3, 0.3))
    assert summaries.transfer(matrix, mse) == pytest.approx((0.3, -0.3))
