"""Metrics against scikit-learn's, and their costs against the section "Cost" of docs/search-spaces.md."""

import math

import numpy as np
import pytest
import torch
from sklearn.metrics import accuracy_score, mean_squared_error

from tacl.core import MSE, Accuracy, default_metric

BASELINE_MSE = 5.0
mse = MSE(BASELINE_MSE)
accuracy = Accuracy(0.1)


@pytest.mark.parametrize(
    ("output_shape", "target_shape"),
    [((1, 1), (1, 1)), ((50, 1), (50, 1)), ((50, 1), (50,)), ((50, 3), (50, 3)), ((50, 2, 4), (50, 2, 4))],
)
def test_mse_matches_scikit_learn(output_shape, target_shape):
    rng = np.random.default_rng(0)
    outputs, y = rng.normal(size=output_shape), rng.normal(size=target_shape)
    expected = mean_squared_error(y.reshape(len(y), -1), outputs.reshape(len(y), -1))
    assert mse.score(torch.tensor(outputs), torch.tensor(y)).item() == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(("examples", "classes"), [(1, 2), (51, 2), (200, 10)])
def test_accuracy_matches_scikit_learn(examples, classes):
    rng = np.random.default_rng(0)
    logits, y = rng.normal(size=(examples, classes)), rng.integers(classes, size=examples)
    expected = accuracy_score(y, logits.argmax(1))
    assert accuracy.score(torch.tensor(logits), torch.tensor(y)).item() == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("metric", "y", "bad_output"),
    [
        *((mse, torch.eye(2), output) for output in (math.nan, math.inf, -math.inf)),
        *((accuracy, torch.arange(2), output) for output in (math.nan, math.inf)),  # Minus infinity masks a class.
    ],
)
def test_one_non_finite_output_counts_as_divergence(metric, y, bad_output):
    outputs = torch.eye(2)
    assert not metric.has_diverged(metric.score(outputs, y).item())
    outputs[0, 1] = bad_output
    score = metric.score(outputs, y).item()
    assert not math.isfinite(score)
    assert metric.has_diverged(score)


def test_the_cost_of_an_mse_is_its_logarithm():
    assert mse.cost(0.25) == math.log(0.25)


def test_an_mse_of_zero_has_a_finite_cost():
    assert -math.inf < mse.cost(0) < mse.cost(1e-20)


def test_the_cost_of_an_accuracy_is_its_negative():
    assert accuracy.cost(0.75) == -0.75


@pytest.mark.parametrize("metric", [mse, accuracy], ids=["mse", "accuracy"])
def test_score_from_cost_inverts_cost(metric):
    assert metric.score_from_cost(metric.cost(0.3)) == pytest.approx(0.3)


def test_errors_are_averaged_geometrically():
    scores = [0.5, 2, 8]
    assert (mse.average(scores), mse.spread(scores), *mse.standard_error_limits(scores)) == pytest.approx(
        (2, 4, 2 / 4 ** (3**-0.5), 2 * 4 ** (3**-0.5))
    )


def test_accuracies_are_averaged_arithmetically():
    scores = [0.2, 0.5, 0.8]
    statistics = (accuracy.average(scores), accuracy.spread(scores), *accuracy.standard_error_limits(scores))
    assert statistics == pytest.approx((0.5, 0.3, 0.5 - 0.03**0.5, 0.5 + 0.03**0.5))


def test_a_difference_that_rounds_to_zero_has_no_minus_sign():
    assert (accuracy.format_effect(-1e-5), str(accuracy.score_from_cost(0.0))) == ("+0.00", "0.0")


def test_an_mse_diverges_above_ten_times_the_baseline():
    limit = 10 * BASELINE_MSE
    assert not mse.has_diverged(limit)
    assert mse.has_diverged(math.nextafter(limit, math.inf))


@pytest.mark.parametrize("score", [0, 0.05, 1])
def test_a_finite_accuracy_never_counts_as_divergence(score):
    assert not accuracy.has_diverged(score)


def test_a_diverged_run_costs_as_much_as_twenty_times_the_baseline_mse():
    assert mse.diverged_cost() == pytest.approx(math.log(20 * BASELINE_MSE))


def test_a_diverged_run_costs_as_much_as_an_accuracy_just_below_zero():
    assert accuracy.diverged_cost() == accuracy.cost(-0.01)


@pytest.mark.parametrize(
    ("metric", "best", "worst"), [(mse, 0, 10 * BASELINE_MSE), (accuracy, 1, 0)], ids=["mse", "accuracy"]
)
def test_cost_ranks_better_runs_first_and_diverged_runs_last(metric, best, worst):
    assert metric.cost(best) < metric.cost(metric.baseline) < metric.cost(worst) < metric.diverged_cost()
    assert metric.as_error(best) < metric.as_error(worst)


def test_the_default_metric_follows_the_loss():
    assert default_metric("mse", BASELINE_MSE) == mse
    assert default_metric("cross_entropy", 0.1) == accuracy
