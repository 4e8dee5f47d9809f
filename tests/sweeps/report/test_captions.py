"""Headings and captions say which score is shown, and no number has a sign that only rounding gave it."""

from dataclasses import replace

import pytest

from sweeps.report import cells
from sweeps.report.audit_tables import selection_table
from sweeps.report.methods_paragraph import methods_paragraph
from sweeps.report.report_table import ReportTable
from sweeps.report.result_figures import ResultFigures
from sweeps.report.result_tables import differences_table, summaries_table, transfer_table
from sweeps.report.score_format import ScoreFormat
from sweeps.results.comparison import Comparison
from tacl.core.metrics import MSE
from tacl.experiment.evaluation import Score
from tests.helpers import ETA
from tests.sweeps.report.made_up import csv_rows, made_up_results, results_with_scores, with_provenance, with_spec


def test_a_score_with_no_context_is_labelled_so_beside_one_with_a_context(tmp_path):
    results = results_with_scores(tmp_path, {"a": [1.0]})
    results = with_spec(results, options=replace(results.spec.options, score="unadapted"))
    (run,) = results.records.runs.values()
    run.result.summaries.update(learned_score=2.0, adapted_score=3.0)
    run.result.scores[:] = [
        Score(0, moment, adapted, 1.0) for moment in ("learned", "end") for adapted in (True, False)
    ]
    comparison = Comparison(results)
    assert summaries_table(comparison).header[-2:] == ["just learned, no context", "end, context"]
    figure = next(figure for name, _, figure in ResultFigures(comparison) if name == "learned_and_end")
    assert figure.axes[0].get_ylabel() == "test MSE\njust learned, no context"


@pytest.mark.parametrize("has_tasks", [True, False])
def test_the_online_score_is_of_test_examples_only_where_the_stream_has_tasks(tmp_path, has_tasks):
    results = results_with_scores(tmp_path, {"a": [1.0]})
    if not has_tasks:
        (run,) = results.records.runs.values()
        run.result.scores.append(Score(0, "online", True, 1.0))
    (online,) = ResultFigures(Comparison(results))
    assert ("test examples of the current tasks" in online.caption) == has_tasks
    assert ("predicting each batch before learning it" in methods_paragraph(Comparison(results))) != has_tasks


def test_a_number_that_rounds_to_zero_has_no_minus_sign():
    table = ReportTable("t", "T", "", ["a", "b"], [[-0.0, ScoreFormat(MSE(1.0), 2).cell(-0.001)]])
    assert table.text_rows() == [["0", "0.00"]]
    assert table.csv() == "a,b\n0.0,-0.001\n"


def test_equal_accuracies_have_the_same_rank_and_a_difference_of_zero(tmp_path):
    results = results_with_scores(tmp_path, {"a": [0.1, 0.7], "b": [0.3, 0.5]})
    for run in results.records.runs.values():
        noise = 0.3 - (0.1 + 0.2)
        run.result.summaries.update(forgetting=noise, backward_transfer=noise, forward_transfer=-0.0)
    comparison = Comparison(with_provenance(results, loss="cross_entropy"))
    assert [comparison.rank(entry) for entry in comparison.entries] == [1, 1]
    assert differences_table(comparison).text_rows()[0][2] == "+0.00"
    assert summaries_table(comparison).text_rows()[0][-1] == "0.00"
    assert transfer_table(comparison).text_rows()[0][-4:] == ["0.00"] * 4


def test_a_winner_with_the_same_mean_on_the_test_seeds_has_no_optimism(tmp_path):
    scores = {0: 0.1, 1: 0.7, 1000: 0.3, 1001: 0.5}
    results = made_up_results(tmp_path, {"bgd": {"eta": ETA}}, lambda job, _: scores[job.seed], final_seeds=2)
    (row,) = csv_rows(selection_table(Comparison(with_provenance(results, loss="cross_entropy"))))
    assert row["optimism"] == "0.0"


@pytest.mark.parametrize(("p", "text"), [(0.0004, "<0.001"), (0.0312, "0.031"), (0.04996, "0.049"), (0.05, "0.050")])
def test_a_printed_p_value_is_on_the_same_side_of_the_level_as_the_exact_one(p, text):
    assert cells.p_value(p).text == text
