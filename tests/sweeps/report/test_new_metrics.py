"""A new metric takes one class, and the report follows it."""

from dataclasses import replace

import pytest

from sweeps.report.write import write_report
from sweeps.results.comparison import Comparison
from tacl.core.metrics import ErrorMetric, RateMetric
from tests.helpers import ETA
from tests.sweeps.report.made_up import made_up_results


class MAE(ErrorMetric):
    name = "MAE"

    def score(self, outputs, y):
        return (outputs - y).abs().mean()


class BalancedAccuracy(RateMetric):
    name = "balanced accuracy"

    def score(self, outputs, y):
        correct = (outputs.argmax(1) == y).double()
        return sum(correct[y == label].mean() for label in y.unique()) / len(y.unique())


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
    ],
    ids=["mae", "balanced_accuracy"],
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
