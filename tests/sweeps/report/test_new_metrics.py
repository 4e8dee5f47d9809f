"""The report follows the metric."""

from dataclasses import replace

import pytest

from sweeps.report.write import write_report
from sweeps.results.comparison import Comparison
from tacl.core.metrics import MAE, BalancedAccuracy, CustomMetric
from tests.helpers import ETA
from tests.sweeps.report.made_up import made_up_results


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
