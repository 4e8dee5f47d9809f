"""The remarks below the main table."""

import pytest

from sweeps.report.remarks import remarks
from sweeps.report.result_tables import differences_table
from sweeps.results.comparison import Comparison
from tacl.experiment.evaluation import Score
from tests.helpers import ETA
from tests.sweeps.report.made_up import DIVERGED, eta_as_score, made_up_results, results_with_scores

PUBLISHED = "the published values"
CHANGES_RANKING = "The context batch changes the ranking by geometric mean MSE at the end."


def test_mse_is_compared_as_a_ratio_on_the_same_seeds(tmp_path):
    def score(job, values):
        ratio = 1 if values["eta"] == 20.3049 else 0.4 * 2 ** (-1) ** job.seed
        return 10.0 ** -(job.seed % 4) * ratio

    comparison = Comparison(made_up_results(tmp_path, {"bgd": {"eta": ETA, "reference": "paper"}}, score))
    # Half the ratios are 0.2 and half 0.8, so the interval is 0.4·2^(±2.262/3).
    assert remarks(comparison) == [
        f"BGD: on the 10 seeds that both finished, the tuned geometric mean MSE is 0.40 times that of {PUBLISHED}, "
        "95% interval 0.24 to 0.67."
    ]
    assert differences_table(comparison).rows[0][-1] == "A is better"


def test_a_gain_from_tuning_is_told_after_the_divergence_that_outweighs_it(tmp_path):
    def score(job, values):
        if values["eta"] == 100:
            return 4.0
        return DIVERGED if job.seed == 1000 else 1.0

    results = made_up_results(tmp_path, {"bgd": {"eta": ETA, "reference": {"eta": 100}}}, score, final_seeds=2)
    assert remarks(Comparison(results)) == [
        "BGD: the tuned config diverged on 1 of 2 test seeds, and the untuned on 0, so tuning ranks lower; "
        "on the 1 seed that both finished, the tuned geometric mean MSE is 0.25 times that of the reference values."
    ]


def test_the_ranking_with_and_without_context_follows_the_rule_of_the_main_table(tmp_path):
    results = results_with_scores(tmp_path, {"a": [1.0, 16.0], "b": [5.0, 5.0], "c": [0.5, DIVERGED]})
    for job, run in results.records.runs.items():
        without_context = {"a": 9, "b": 8, "c": 1}[job.learner]
        run.result.scores[:] = [Score(0, "end", True, run.result.score), Score(0, "end", False, without_context)]
    assert remarks(Comparison(results)) == [
        f"{CHANGES_RANKING} With it: a 4.00, b 5.00, c 0.50 (n = 1, 1 diverged). "
        "Without it: b 8.00, a 9.00, c 1.00 (n = 1, 1 diverged)."
    ]


def test_a_reference_that_wins_is_not_compared_with_itself(tmp_path):
    learners = {"bgd": {"eta": {"low": 1, "high": 100}, "reference": "paper"}}
    # The search tries the reference first, so config 0 is the reference.
    results = made_up_results(tmp_path, learners, lambda job, _: 1.0 + job.seed % 2 + job.config, configs=2)
    assert remarks(Comparison(results)) == [f"BGD: the search found nothing better than {PUBLISHED}."]


@pytest.mark.parametrize("configs", [1, 2])
def test_a_gain_from_tuning_takes_more_than_one_config(tmp_path, configs):
    learners = {"bgd": {"eta": ETA, "reference": {"eta": 100}}}
    comparison = Comparison(made_up_results(tmp_path, learners, eta_as_score, configs=configs))
    assert any("the tuned geometric mean MSE" in remark for remark in remarks(comparison)) == (configs == 2)


@pytest.mark.parametrize(
    ("without_context", "expected"),
    [((3, 4), []), ((9, 4), [f"{CHANGES_RANKING} With it: SGD 1.00, ER 2.00. Without it: ER 4.00, SGD 9.00."])],
)
def test_a_ranking_that_the_context_batch_changes_is_pointed_out(tmp_path, without_context, expected):
    results = made_up_results(tmp_path, {"sgd": {}, "er": {}}, final_seeds=1)
    for run, adapted, unadapted in zip(results.records.runs.values(), (1, 2), without_context, strict=True):
        run.result.scores[:] = [Score(0, "end", True, adapted), Score(0, "end", False, unadapted)]
    assert remarks(Comparison(results)) == expected
