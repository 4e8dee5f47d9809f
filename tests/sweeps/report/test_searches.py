"""Sweeps with several searches, and sweeps with different protocols side by side, on made-up scores."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from benchmarks import coverage
from sweeps.report import searches_tables
from sweeps.report.across import AcrossReport
from sweeps.report.answer import answer
from sweeps.report.main_table import main_table
from sweeps.report.methods_paragraph import methods_paragraph
from sweeps.report.write import write_report
from sweeps.results import audit, statistics
from sweeps.results.across import AcrossSweeps
from sweeps.results.comparison import Comparison
from sweeps.tracking.result_runs import result_contents
from tests.helpers import ETA, TINY_SINE
from tests.sweeps.report.made_up import DIVERGED, csv_rows, eta_as_score, made_up_results

LEARNERS = {"a": {"method": "bgd", "eta": ETA}, "b": {"method": "bgd", "eta": ETA}}
# The log MSE of each learner, by search and test seed.
COSTS = {"a": np.array([[0.0, 0.2], [1.0, 1.4], [0.4, 0.6]]), "b": np.array([[1.0, 1.1], [1.9, 2.6], [1.6, 1.5]])}


def from_costs(job, values):
    if job.stage == "search":
        return values["eta"]
    return math.exp(COSTS[job.learner][job.seed // 10_000, job.seed % 1000])


@pytest.fixture
def comparison(tmp_path):
    return Comparison(made_up_results(tmp_path, LEARNERS, from_costs, searches=3, final_seeds=2))


def test_each_search_has_its_own_configs_and_seeds_and_the_reference_runs_on_all_test_seeds(tmp_path):
    results = made_up_results(tmp_path, {"bgd": {"eta": ETA, "reference": {"eta": 99}}}, searches=2, final_seeds=2)
    seeds = Counter((job.stage, job.seed) for job in results.records.runs)
    tests = {(stage, seed): 1 for stage in ("final", "reference") for seed in (1000, 1001, 11_000, 11_001)}
    assert seeds == {("search", seed): 3 for seed in (0, 1, 10_000, 10_001)} | tests
    assert len({config.values["eta"] for config in results.records.configs["bgd"]}) == 2 * 3 + 1
    assert results.complete
    assert not any("successive" in warning for warning in audit.warnings(results))


@pytest.mark.parametrize("racing", [False, True])
def test_more_searches_keep_the_first_and_fewer_leave_the_others_out(tmp_path, racing):
    options = {"racing": racing, "final_seeds": 2}
    one = made_up_results(tmp_path, LEARNERS, eta_as_score, **options)
    three = made_up_results(tmp_path, LEARNERS, eta_as_score, searches=3, **options)
    assert three.records.entries[: len(one.records.entries)] == one.records.entries
    assert len(three.records.runs) == 3 * len(one.records.runs)
    again = made_up_results(tmp_path, LEARNERS, eta_as_score, **options)
    assert (len(again.records.runs), again.current().keys()) == (len(three.records.runs), one.current().keys())
    paragraph = methods_paragraph(Comparison(again))
    assert "we tried 3 configurations" in paragraph
    assert "the winners of 2 unreported searches of a were run on test data" in paragraph


def test_intervals_and_tests_are_over_the_searches(comparison):
    a, b = (COSTS[label].mean(1) for label in "ab")
    expected = np.exp(stats.ttest_1samp(a, 0).confidence_interval())
    assert comparison.entries[0].interval() == pytest.approx(expected)
    (difference,) = comparison.differences
    paired = stats.ttest_rel(a, b)
    assert difference.p_value == pytest.approx(paired.pvalue)
    assert difference.effect[1:] == pytest.approx(np.exp(paired.confidence_interval()))

    row = csv_rows(main_table(comparison))[0]
    assert (row["n"], row["searches"], float(row["geo. 95% low"])) == ("6", "3", pytest.approx(expected[0]))
    arithmetic = stats.ttest_1samp(np.exp(COSTS["a"]).mean(1), 0).confidence_interval()
    assert float(row["95% high"]) == pytest.approx(arithmetic.high)
    metrics = next(result_contents(comparison, with_unfinished=False)).metrics
    assert (metrics["searches"], metrics["test_95_high"]) == (3, pytest.approx(expected[1], rel=1e-3))


def test_searches_with_unequal_numbers_of_finished_seeds_give_the_cluster_robust_error():
    searches = [[1.0, 2.0, 6.0], [5.0], [2.0, 8.0]]
    residual_sums = np.array([9 - 3 * 4, 5 - 4, 10 - 2 * 4])  # The overall mean is 4.
    values = statistics.one_per_search(searches)
    assert (np.mean(values), stats.sem(values)) == pytest.approx((4, math.sqrt(3 / 2 * (residual_sums**2).sum()) / 6))


def test_the_share_of_the_search_follows_from_an_analysis_of_variance(comparison):
    row = csv_rows(searches_tables.spread_table(comparison))[0]
    assert float(row["search's share"]) == pytest.approx(1 - 1 / stats.f_oneway(*COSTS["a"]).statistic)
    assert (float(row["best"]), float(row["worst"])) == pytest.approx(np.exp([0.1, 1.2]))
    assert float(row["geo. SD"]) == pytest.approx(math.exp(COSTS["a"].mean(1).std(ddof=1)))
    assert statistics.spread([[0, 4], [1, 3]]).share_of_search == 0
    assert statistics.spread([[0], [1]]) is None


def test_the_chosen_values_are_those_of_each_searchs_winner(tmp_path):
    learners = {"bgd": {"eta": ETA, "samples": {"choices": [2, 3]}}}
    results = made_up_results(tmp_path, learners, eta_as_score, searches=3, final_seeds=1)
    configs = sorted(results.records.configs["bgd"], key=lambda config: config.values["eta"])
    best = [next(config.values for config in configs if config.search_number == n) for n in range(3)]
    winners = [values["eta"] for values in best]
    eta, samples = csv_rows(searches_tables.chosen_values_table(Comparison(results)))
    assert (float(eta["lowest"]), float(eta["highest"])) == (min(winners), max(winners))
    assert float(eta["span"]) == pytest.approx(math.log(max(winners) / min(winners), 30))
    counts = Counter(values["samples"] for values in best)
    assert set(samples["choices"].split(", ")) == {f"{value} ({count}×)" for value, count in counts.items()}


def test_the_report_says_what_its_intervals_cover(comparison, tmp_path):
    assert "ended between 1.11 and 3.32" in " ".join(answer(comparison))
    paragraph = methods_paragraph(comparison)
    assert "each of 3 independent searches tried 3 configurations" in paragraph
    assert "Tuning was done 3 times" in paragraph
    write_report(comparison)
    page = (tmp_path / "report" / "index.html").read_text()
    assert "The luck of the search" in page
    assert "leave out the luck" not in page

    single = Comparison(made_up_results(tmp_path / "single", LEARNERS, eta_as_score))
    untuned = Comparison(made_up_results(tmp_path / "untuned", {"adam": {}}))
    assert "leave out the luck of the search" in " ".join(answer(single))
    assert "leave out the luck of the search" in methods_paragraph(single)
    assert "luck" not in " ".join(answer(untuned))


def test_two_searches_are_too_few_for_a_test_however_many_seeds_they_have(tmp_path):
    comparison = Comparison(made_up_results(tmp_path, LEARNERS, eta_as_score, searches=2, final_seeds=10))
    assert (comparison.differences[0].p_value, comparison.leaders()) == (None, [])
    assert "too few searches" in answer(comparison)[0]


def test_a_search_with_no_winner_is_not_silently_left_out(tmp_path):
    def score(job, values):
        return DIVERGED if job.learner == "a" and job.seed // 10_000 == 1 else values["eta"]

    results = made_up_results(tmp_path, LEARNERS, score, searches=4, final_seeds=2)
    assert [entry.learner.label for entry in Comparison(results).ranked] == ["b"]
    assert any(text.startswith("a: in search 1, every config diverged") for text in audit.warnings(results))


def protocols_side_by_side(tmp_path, errors_on_first_tasks):
    def sweep(name, errors, **options):
        def score(job, values):
            return errors[job.learner] * (1 + (job.seed + ord(job.learner)) % 3 / 100)

        learners = {label: {"method": "bgd", "eta": ETA} for label in "abc"}
        return made_up_results(tmp_path / name, learners, score, final_seeds=5, **options)

    first_tasks = sweep("first", errors_on_first_tasks, tune_on={"first_tasks": 1})
    return AcrossReport(AcrossSweeps([sweep("whole", {"a": 1, "b": 2, "c": 3}), first_tasks]))


def test_a_comparison_of_protocols_says_where_the_ranking_changes(tmp_path):
    report = protocols_side_by_side(tmp_path, {"a": 2.5, "b": 2, "c": 4})
    assert report.answer()[-2:] == [
        "The ranking changes.",
        'a ranks above b with "tuned on whole stream", but below it with "tuned on first task" (significant with both).',
    ]
    assert [row[1:] for row in report.ranks_table().rows] == [[1, 2], [2, 1], [3, 3]]
    assert all(difference.is_paired for _, difference in report.across.differences())


def test_tuning_benchmarks_that_differ_only_in_a_setting_are_different_protocols(tmp_path):
    def sweep(amplitude):
        tune_on = {"benchmark": TINY_SINE | {"min_amplitude": amplitude}}
        return made_up_results(tmp_path / str(amplitude), LEARNERS, eta_as_score, tune_on=tune_on, final_seeds=1)

    report = AcrossReport(AcrossSweeps([sweep(2), sweep(4)]))
    assert report.headings[1].proper == "tuned on sine regression (with min_amplitude = 4.0)"
    assert len(report.ranks_table().rows) == 2


def test_a_sweep_with_no_search_is_not_said_to_be_tuned_on_anything(tmp_path):
    searched = made_up_results(tmp_path / "searched", LEARNERS, eta_as_score, tune_on={"first_tasks": 1})
    fixed = made_up_results(tmp_path / "fixed", {"a": {"method": "bgd"}})
    assert not AcrossReport(AcrossSweeps([searched, fixed])).differ_in_tuning


def test_a_comparison_of_protocols_says_if_the_ranking_stays(tmp_path):
    assert protocols_side_by_side(tmp_path, {"a": 2, "b": 3, "c": 4}).answer()[-1] == "No two learners change places."


def test_only_intervals_over_several_searches_hold_their_level_in_a_simulation():
    sweeps = [coverage.simulate(sweep, searches=(1, 3)) for sweep in range(40)]
    _, false_differences = coverage.rates(sweeps, searches=1)
    assert false_differences > 0.3
    covered, false_differences = coverage.rates(sweeps, searches=3)
    assert covered >= 0.85  # Both bounds are three standard errors of 40 sweeps from the nominal level.
    assert false_differences <= 0.15
