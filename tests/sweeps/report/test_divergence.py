"""No statistic that is shown takes in a run that diverged or failed. Such a run is stored with the score 5."""

import math
from statistics import stdev

import numpy as np
import pytest
from pyarrow import parquet
from scipy import stats

from sweeps.console.terminal import Terminal
from sweeps.report.across import AcrossReport
from sweeps.report.across_figure import across_figure
from sweeps.report.audit_tables import selection_table
from sweeps.report.exports import write_exports
from sweeps.report.main_table import main_table
from sweeps.report.methods_paragraph import methods_paragraph
from sweeps.report.result_figures import ResultFigures
from sweeps.report.result_tables import differences_table, summaries_table, transfer_table
from sweeps.report.search_figures import SearchFigures
from sweeps.results.across import AcrossSweeps
from sweeps.results.comparison import Comparison
from sweeps.tracking import run_contents
from tacl.experiment.evaluation import Score
from tests.helpers import ETA, TINY_SINE
from tests.sweeps.report.made_up import DIVERGED, FAILED, csv_rows, made_up_results, results_with_scores

SCORES = {
    "stable": [8.0, 32.0, 8.0, 32.0, 16.0, 16.0, 16.0],
    "lucky": [1.0, 4.0, 0.5, 4.0, 4.0, DIVERGED, DIVERGED],
    "lost": [DIVERGED] * 7,
    "broken": [FAILED, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0],
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return results_with_scores(tmp_path_factory.mktemp("divergence"), SCORES)


def numbers(row, *headings):
    return [float(row[heading]) if row[heading] else None for heading in headings]


def test_the_main_table_has_the_statistics_of_the_finished_seeds(results):
    table = main_table(Comparison(results))
    stable, lucky, broken, lost = (
        numbers(row, "geo. mean", "geo. SD", "mean", "SD", "n", "diverged", "rank") for row in csv_rows(table)
    )
    assert stable == pytest.approx([16, stats.gstd(SCORES["stable"]), 128 / 7, stdev(SCORES["stable"]), 7, 0, 1])
    assert lucky == pytest.approx([2, 2 ** math.sqrt(2), 2.7, math.sqrt(3.2), 5, 2, 2])
    assert lost == [None, None, None, None, 0, 7, None]
    assert broken == [2, 1, 2, 0, 6, 0, None]
    assert table.bold == {(0, 1)}


def test_the_paper_table_has_the_counts_beside_the_cell(results):
    latex = main_table(Comparison(results)).latex()
    assert r"lucky & 2.00 $\times$/$\div$ 2.67 & 5 & 2 & 2.70 $\pm$ 1.79 \\" in latex
    assert r"lost &  & 0 & 7 &  \\" in latex
    assert "broken (unfinished) & 2.00" in latex


def test_a_paired_test_uses_the_seeds_that_both_finished_and_never_favours_divergence(results):
    with_lucky, with_lost, _ = csv_rows(differences_table(Comparison(results)))
    test = stats.ttest_rel(np.log(SCORES["stable"][:5]), np.log(SCORES["lucky"][:5]))
    headings = ("A / B", "95% low", "95% high", "p", "n", "diverged A", "diverged B")
    assert numbers(with_lucky, *headings) == pytest.approx(
        [8, *np.exp(test.confidence_interval()), test.pvalue, 5, 0, 2]
    )
    assert test.pvalue < 0.05
    assert numbers(with_lost, *headings) == [None, None, None, None, 0, 0, 7]
    assert with_lucky["verdict"] == with_lost["verdict"] == "B diverged more"


def test_the_summaries_repeat_the_score_of_the_main_table(results):
    rows = csv_rows(summaries_table(Comparison(results)))
    assert [numbers(row, "score", "diverged") for row in rows] == [[16, 0], [2, 2], [2, 0], [None, 7]]


def test_a_recovery_from_a_blow_up_is_not_shown_as_a_gain(tmp_path):
    results = results_with_scores(tmp_path, {"calm": [1.0], "wild": [1.0]})
    for run, learned in zip(results.records.runs.values(), (3.0, 1e6), strict=True):
        run.result.scores.append(Score(0, "learned", True, learned))
        run.result.summaries.update(forgetting=1 - learned, backward_transfer=learned - 1, forward_transfer=0.5)
    summaries, transfer = summaries_table(Comparison(results)), transfer_table(Comparison(results))
    assert [row["forgetting"] for row in csv_rows(summaries)] == ["-2.0", ""]
    assert [row["backward"] for row in csv_rows(transfer)] == ["2.0"]
    assert "wild on 1 seed" in summaries.note
    assert "wild on 1 seed" in transfer.note


def test_the_methods_paragraph_says_how_diverged_runs_count(results):
    paragraph = methods_paragraph(Comparison(results))
    assert "ranked by their share of diverged runs, and then by the geometric mean of the others" in paragraph
    assert "baseline" not in paragraph


def test_a_curve_is_of_the_finished_seeds(results):
    (online,) = ResultFigures(Comparison(results))
    assert [line.get_ydata()[0] for line in online.figure.axes[0].lines] == [16, 4, 2]


def test_a_diverged_run_has_no_score_in_the_table_of_runs(results):
    write_exports(results)
    runs = parquet.read_table(results.folder.path / "runs.parquet", filters=[("learner", "=", "lucky")])
    assert runs["score"].to_pylist() == [1, 4, 0.5, 4, 4, None, None]


def test_mlflow_has_the_statistics_of_the_finished_seeds(results):
    def metrics(label):
        learner = results.spec.learners[label]
        group, runs = results.reference(learner), results.recorded_runs(learner, "reference")
        parent = run_contents.config_content(results, group, runs)
        last_child = run_contents.seed_content(results, group, runs[-1])
        return [run.metrics | {name: value for name, _, value in run.curves} for run in (parent, last_child)]

    parent, diverged_child = metrics("lucky")
    means = {"score_geo_mean": 2, "score_mean": 2.7, "score_sd": math.sqrt(3.2), "online_curve": 2.7}
    assert parent == pytest.approx(means | {"n": 5, "diverged": 2})
    assert "score" not in diverged_child
    assert metrics("lost")[0] == {"n": 0, "diverged": 7}


@pytest.mark.parametrize(("batch_size", "seeds_of_b"), [(8, 5), (4, 7)], ids=["paired", "unpaired"])
def test_a_comparison_of_sweeps_uses_the_finished_seeds(results, tmp_path, batch_size, seeds_of_b):
    scores = {"lucky": SCORES["stable"], "lost": SCORES["stable"]}
    other = results_with_scores(tmp_path, scores, benchmark=TINY_SINE | {"batch_size": batch_size})
    report = AcrossReport(AcrossSweeps([results, other]))
    assert [row[1] for row in report.main_table().rows[1:]] == [
        "2.00 ×/÷ 2.67 (n = 5, 2 diverged)",
        "(n = 0, 7 diverged)",
        "2.00 ×/÷ 1.00 (n = 6, unfinished)",
    ]

    lucky, lost = csv_rows(report.differences_table())
    a, b = np.log(SCORES["lucky"][:5]), np.log(SCORES["stable"][:seeds_of_b])
    test = stats.ttest_rel(a, b) if seeds_of_b == 5 else stats.ttest_ind(a, b, equal_var=False)
    assert numbers(lucky, "n A", "n B", "diverged A", "p") == pytest.approx([5, seeds_of_b, 2, test.pvalue])
    assert (lucky["A against B"], lucky["verdict"]) == ("0.125×", "A diverged more")
    assert lost["A against B"] == ""

    (comparison,) = across_figure(report)
    (ax,) = comparison.figure.axes
    assert list(ax.lines[1].get_xdata()) == [2, 16]
    assert ax.get_yticklabels()[0].get_text() == f"{report.headings[0].proper}\ndiverged: lucky 2/7; lost 7/7"


@pytest.fixture(scope="module")
def unstable_search(tmp_path_factory):
    """Every config diverges on a validation seed, and the winner also on a test seed."""
    scores = {0: 1.0, 1: 4.0, 2: DIVERGED, 1000: 1.0, 1001: 9.0, 1002: DIVERGED}
    folder = tmp_path_factory.mktemp("unstable")
    return made_up_results(folder, {"bgd": {"eta": ETA}}, lambda job, _: scores[job.seed], seeds=3, final_seeds=3)


def test_the_selection_table_is_of_the_finished_seeds(unstable_search):
    (row,) = csv_rows(selection_table(Comparison(unstable_search)))
    assert numbers(row, "in the search", "search n", "search diverged") == [2, 2, 1]
    assert numbers(row, "on test seeds", "test n", "test diverged", "optimism") == [3, 2, 1, 1]


def test_best_yaml_and_the_status_give_the_winners_finished_seeds(unstable_search, capsys):
    write_exports(unstable_search)
    best_yaml = (unstable_search.folder.path / "best.yaml").read_text()
    assert "config 0, geometric mean validation MSE 2 (n = 2, 1 diverged)" in best_yaml
    Terminal().progress_table([unstable_search.progress(unstable_search.spec.learners["bgd"])], "MSE")
    printed = capsys.readouterr().out
    assert "best validation MSE (geo. mean)" in printed
    assert " 2 (#0, n = 2, 1 diverged)" in printed


def test_the_figures_of_the_search_give_no_score_to_a_config_that_diverged_or_failed(tmp_path):
    scores = [[1.0, DIVERGED], [2.0, 8.0], [FAILED, FAILED], [3.0, 3.0]]
    results = made_up_results(
        tmp_path, {"bgd": {"eta": ETA}}, lambda job, _: scores[job.config][job.seed % 2], configs=4, final_seeds=1
    )
    best_so_far, slices = (figure.axes[0] for _, _, figure in SearchFigures(results))
    np.testing.assert_equal(best_so_far.lines[0].get_ydata(), [math.nan, 4, 4, 3])
    assert (slices.dataLim.ymin, slices.dataLim.ymax) == (3, 4)
    assert sum(line.get_marker() == "x" for line in slices.lines) == 2
