"""The report follows the metric."""

from dataclasses import replace

import pytest

from sweeps.report.main_table import main_table
from sweeps.report.write import write_report
from sweeps.results.comparison import Comparison
from tacl.core.metrics import MAE, BalancedAccuracy, CustomMetric
from tests.helpers import ETA
from tests.sweeps.report.made_up import DIVERGED, made_up_results, results_with_scores


@pytest.mark.parametrize(
    ("metric", "phrases"),
    [
        (
            MAE(1.0),
            [
                "Method & MAE",
                r"0.50 $\times$/$\div$ 1.00",
                "geometric mean MAE",
                "t-tests of log MAE",
                "is 2.00 times that of",
            ],
        ),
        (
            BalancedAccuracy(0.1),
            [r"Balanced accuracy (\%)", "50.00 $", "best mean balanced", "is 25.00 points above that of"],
        ),
        (
            CustomMetric(0.0, "R²", higher_is_better=True),
            ["0.500 ± 0.000", "higher is better", "is 0.25 above that of"],
        ),
    ],
    ids=["mae", "balanced_accuracy", "custom"],
)
def test_the_report_speaks_only_of_the_new_metric(tmp_path, metric, phrases):
    learners = {"bgd": {"eta": ETA, "reference": {"eta": 100}}}
    results = made_up_results(tmp_path, learners, lambda _, values: 0.25 if values["eta"] == 100 else 0.5)
    write_report(Comparison(replace(results, metric=metric)))
    report = results.folder.report
    text = "".join((report / name).read_text() for name in ("methods.tex", "tables/results.tex", "index.html"))
    words = "".join(line for line in text.splitlines() if not line.startswith("<img"))
    for phrase in phrases:
        assert phrase in words
    assert "MSE" not in words


def test_a_negative_mean_is_printed(tmp_path):
    results = results_with_scores(tmp_path, {"good": [0.5] * 5, "bad": [-0.2] * 5})
    table = main_table(Comparison(replace(results, metric=CustomMetric(0.0, "R²", higher_is_better=True))))
    assert [row[1] for row in table.text_rows()] == ["0.500 ± 0.000", "-0.200 ± 0.000"]


def test_the_sampler_never_prefers_a_config_that_diverged_to_one_that_finished(tmp_path):
    learners = {"bgd": {"samples": {"choices": [1, 2]}}}
    results = made_up_results(tmp_path, learners, lambda _, values: 1000.0 if values["samples"] == 1 else DIVERGED)
    results = replace(results, metric=CustomMetric(1.0, "error", higher_is_better=False), search_metric=None)
    groups = results.searched(results.spec.learners["bgd"])
    costs = {group.is_healthy: results.sampler_cost(group) for group in groups}
    assert costs[True] <= costs[False]
