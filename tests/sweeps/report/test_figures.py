"""The labels and titles of the figures."""

from sweeps.report.result_figures import ResultFigures
from sweeps.report.search_figures import SearchFigures
from sweeps.results.comparison import Comparison
from tests.sweeps.report.made_up import DIVERGED, made_up_results


def test_a_log_range_between_two_powers_of_ten_has_labels_on_its_axis(tmp_path):
    learners = {"bgd": {"sigma_0": {"low": 0.015, "high": 0.06, "log": True}}}
    results = made_up_results(tmp_path, learners, lambda _, values: values["sigma_0"])
    figures = {name: figure for name, _, figure in SearchFigures(results)}
    (ax,) = figures["score_by_hyperparameter"].axes
    assert {"0.02", "0.05"} <= {label.get_text() for label in ax.get_xticklabels()}


def test_diverged_test_runs_are_counted_in_the_title(tmp_path):
    learners = {"bgd": {"samples": {"choices": [1, 2]}}}
    results = made_up_results(tmp_path, learners, lambda job, _: DIVERGED if job.seed == 1001 else 1.0, final_seeds=3)
    (online,) = ResultFigures(Comparison(results))
    assert online.figure.axes[0].get_title() == "diverged: BGD 1/3"
