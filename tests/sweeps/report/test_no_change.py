"""The no-change score of a stream with no tasks, and what the report says of the parts that were tuned and scored."""

import pytest

from sweeps.report.answer import answer
from sweeps.report.main_table import main_table
from sweeps.report.methods_paragraph import methods_paragraph
from sweeps.results.comparison import Comparison
from tacl.experiment.evaluation import Score
from tests.sweeps.report.made_up import made_up_results


def results_on_a_stream(folder, targets, **settings):
    """Return a sweep on a table with these targets, in which every run scores 0.6."""
    path = folder / "stream.csv"
    path.write_text("\n".join(["x,y", *(f"{row},{target}" for row, target in enumerate(targets))]))
    benchmark = {"name": "table", "path": path, "target": "y", "batch_size": 4} | settings
    learners = {"sgd": {"lr": {"choices": [0.1, 0.2]}}}
    results = made_up_results(folder / "sweep", learners, lambda *_: 0.6, benchmark=benchmark, final_seeds=1)
    for run in results.records.runs.values():
        run.result.scores.append(Score(0, "online", True, 0.6))
    return results


def test_it_is_of_the_scored_rows_and_stands_beside_the_results(tmp_path):
    # Of the last seven rows, the first and the fifth differ from the row before them.
    comparison = Comparison(results_on_a_stream(tmp_path, "abaccccbbb"))
    table = main_table(comparison)
    assert table.text_rows()[-1][:2] == ["No change (row by row)", "71.43"]
    assert "(the no-change baseline) scores 71.43%, which beats every learner." in answer(comparison)[-1]
    for text in (table.note, methods_paragraph(comparison)):
        assert "Tuning saw only the first 30% of the rows." in text
        assert "were scored on the last 70%." in text


def test_for_regression_it_is_an_mse_in_the_units_of_the_other_scores(tmp_path):
    # The tuning rows have the variance 4, and each later row differs from the one before it by 3.
    targets = [0.5, 4.5, 1.5, 4.5]
    results = results_on_a_stream(tmp_path, targets, tuning_share=0.5)
    assert results.provenance.no_change_score == pytest.approx(9 / 4)
    assert "(the no-change baseline) scores 2.25. " in answer(Comparison(results))[-1]


def test_a_stream_with_tasks_has_none(tmp_path):
    assert made_up_results(tmp_path, {"sgd": {}}, final_seeds=1).provenance.no_change_score is None
