"""What the figures draw, and their labels."""

import numpy as np
import pytest
from scipy import stats

from sweeps.report.result_figures import ResultFigures
from sweeps.report.scores_figure import scores_figure
from sweeps.report.search_figures import SearchFigures
from sweeps.results.comparison import Comparison
from tests.helpers import ETA
from tests.sweeps.report.made_up import DIVERGED, made_up_results, results_with_scores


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


def test_the_first_figure_has_each_seed_and_the_interval_of_the_mean_on_a_log_axis(tmp_path):
    scores = {"worse": [2.0, 3.0, 4.0, 5.0, DIVERGED], "better": [0.1, 0.2, 0.4, 0.8, 1.6]}
    ((_, _, figure),) = scores_figure(Comparison(results_with_scores(tmp_path, scores)))
    (ax,) = figure.axes
    seeds, interval, mean = (list(line.get_xdata()) for line in ax.lines[:3])
    expected = np.exp(stats.ttest_1samp(np.log(scores["better"]), 0).confidence_interval())
    assert (seeds, interval, mean) == (scores["better"], pytest.approx(expected), [0.4])
    assert [label.get_text() for label in ax.get_yticklabels()] == ["better", "worse, 1 of 5 diverged"]
    assert (ax.get_xscale(), ax.get_xlabel()) == ("log", "test MSE, lower is better")


@pytest.mark.parametrize(("outlier", "end"), [(2e7, 1), (None, 1), (0.0, 0)])
def test_a_point_off_the_chart_is_marked_at_the_edge_and_flattens_nothing(tmp_path, outlier, end):
    results = results_with_scores(tmp_path, {"a": [1.0]})
    (run,) = results.records.runs.values()
    run.result.online_steps[:], run.result.online[:] = [1, 2, 3], [0.5, outlier, 2.0]
    (online,) = ResultFigures(Comparison(results))
    (ax,) = online.figure.axes
    assert 0.4 < ax.get_ylim()[0] < 0.5 < 2 < ax.get_ylim()[1] < 2.5
    assert ax.lines[1].get_xydata().tolist() == [[2, ax.get_ylim()[end]]]
    assert "off the chart" in online.caption


def test_best_so_far_does_not_count_a_config_that_was_dropped_later(tmp_path):
    def score(job, values):  # Config 0 is lucky on the first seed. It reaches the second round, but not the third.
        if job.config == 0:
            return 0.1 if job.seed == 0 else 30.0
        return 1.0 + job.config

    results = made_up_results(tmp_path, {"bgd": {"eta": ETA}}, score, configs=12, seeds=4, racing=True, final_seeds=1)
    assert results.searched(results.spec.learners["bgd"])[0].state == "dropped: worse"
    best_so_far = next(iter(SearchFigures(results)))
    np.testing.assert_equal(best_so_far.figure.axes[0].lines[0].get_ydata(), [np.nan, *[2.0] * 11])
    assert "A hollow marker is a config that racing dropped" in best_so_far.caption


def test_a_reference_value_of_zero_has_its_line(tmp_path):
    learners = {"metacog": {"gamma": {"low": 0, "high": 1}, "reference": {"gamma": 0}}}
    figures = {name: figure for name, _, figure in SearchFigures(made_up_results(tmp_path, learners))}
    (ax,) = figures["score_by_hyperparameter"].axes
    assert [list(line.get_xdata()) for line in ax.lines if line.get_linestyle() == "--"] == [[0, 0]]
