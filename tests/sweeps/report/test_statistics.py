"""Confidence intervals and significance tests."""

import pytest

from sweeps.results import statistics

EXTRA_SLEEP = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]  # Student 1908, from Cushny and Peebles


def test_the_paired_test_reproduces_students_example():
    assert statistics.paired_p_value(EXTRA_SLEEP) == pytest.approx(0.002833, abs=1e-6)


def test_the_interval_reproduces_students_example():
    estimate = statistics.estimate(EXTRA_SLEEP)
    assert (estimate.low, estimate.high) == pytest.approx((0.70011, 2.45989), abs=1e-5)


def test_equal_values_have_an_interval_of_no_width():
    estimate = statistics.estimate([2.0] * 3)
    assert (estimate.low, estimate.high) == (2, 2)


def test_differences_that_are_all_zero_have_a_p_value_of_one():
    assert statistics.paired_p_value([0.0] * 5) == 1


def test_four_seeds_are_too_few_for_a_test():
    assert statistics.paired_p_value([1.0] * 4) is None


def test_holms_correction_skips_tests_that_were_not_made():
    assert statistics.holm([0.04, None, 0.01, 0.03]) == pytest.approx([0.06, None, 0.03, 0.06])
