"""The sentences and the table that open the report."""

import pytest

from sweeps.report.answer import answer
from sweeps.report.main_table import main_table
from sweeps.report.methods_paragraph import methods_paragraph
from sweeps.report.result_tables import summaries_table
from sweeps.results.comparison import Comparison
from tests.helpers import TINY_SINE
from tests.sweeps.report.made_up import (
    DIVERGED,
    FAILED,
    add_task_scores,
    csv_rows,
    made_up_results,
    results_with_scores,
    with_provenance,
)

BEST = [1.0, 4.0] * 3


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    scores = {
        "unstable": [DIVERGED, *[0.1] * 5],
        "far": [3 * score for score in BEST],
        "close": [4.0, 2.0] * 3,
        "first": BEST,
    }
    return Comparison(results_with_scores(tmp_path_factory.mktemp("answer"), scores))


def test_the_table_is_sorted_by_rank(comparison):
    rows = main_table(comparison, with_details=True).text_rows()
    assert [row[:2] for row in rows] == [["1", "first"], ["2", "close"], ["3", "far"], ["4", "unstable"]]


def test_the_answer_says_who_is_first_and_how_surely(comparison):
    certainty, scores, _ = answer(comparison)
    assert certainty == (
        "first ranks first, but its lead over close is not significant. It is significantly better than far. "
        "Whatever the scores, it ranks above unstable, which diverged on more seeds."
    )
    assert scores.startswith("first has a test MSE of 2.00 (lower is better) over 6 seeds")
    # The log ratios are −2 ln 2 and ln 2, so the interval is 2^(−0.5 ± 2.571 · 1.5 / √5).
    assert (
        "at 2.83. Seed by seed, the MSE of first is 0.71 times that (uncorrected 95% interval 0.21 to 2.34;" in scores
    )


@pytest.mark.parametrize(
    ("a", "b", "doubt"),
    [
        ([1.0, 1.1], [5.0, 5.5], "there are too few seeds to test its lead over b (a test needs 5)"),
        ([DIVERGED, *[1.0] * 5], [*[40.0] * 5, DIVERGED], "there are too few seeds to test its lead over b"),
        ([0.001, DIVERGED, *[2.0] * 5], [DIVERGED, 40.0, *[1.0] * 5], "it is worse than b on the seeds that both"),
        ([1.0] * 5, [1.0] * 5, "it is tied with b"),
        ([2.0] * 5, [*[0.1] * 4, FAILED], "the results of b are unfinished"),
    ],
)
def test_the_first_sentence_names_any_doubt(tmp_path, a, b, doubt):
    paragraphs = answer(Comparison(results_with_scores(tmp_path, {"a": a, "b": b})))
    assert paragraphs[0].startswith(f"a ranks first, but {doubt}")
    assert "significant" not in " ".join(paragraphs)


def test_a_winner_that_is_worse_than_a_constant_prediction_is_told_so(tmp_path):
    results = with_provenance(results_with_scores(tmp_path, {"a": [20.0]}), trivial_score=5.0)
    assert answer(Comparison(results))[-1] == "For scale, a constant prediction scores 5.00, which beats every learner."


def test_the_best_two_scores_are_printed_with_enough_decimals_to_differ(tmp_path):
    table = main_table(Comparison(results_with_scores(tmp_path, {"a": [0.101], "b": [0.103]})))
    assert [row[1] for row in table.text_rows()] == ["0.101", "0.103"]


def test_the_answer_gives_the_values_that_the_search_chose(tmp_path):
    learners = {"bgd": {"eta": {"choices": [2, 30]}}}
    results = made_up_results(tmp_path, learners, lambda _, values: 1 / values["eta"])
    assert answer(Comparison(results))[0].endswith("The search chose η = 30.")


def test_an_oracle_does_not_win(tmp_path):
    results = made_up_results(tmp_path, {"bgd_multihead": {}}, final_seeds=1)
    assert answer(Comparison(results))[0].startswith("No learner ranks first, because only upper bounds")


def test_classification_tasks_are_scored_with_and_without_a_context_side_by_side(tmp_path):
    scores = {"metabgd": (0.9, 0.2), "er": (0.8, 0.7)}
    learners = {"metabgd": {}, "er": {"capacity": 200}}
    results = made_up_results(tmp_path, learners, lambda job, _: scores[job.learner][0], final_seeds=1)
    add_task_scores(results, scores)
    comparison = Comparison(with_provenance(results, loss="cross_entropy"))
    table = main_table(comparison)
    assert table.text_header()[:4] == ["Method", "Buffer", "With context", "No context"]
    assert [row[:4] for row in table.text_rows()] == [
        ["MetaBGD", "", "90.00", "20.00"],
        ["ER", "200", "80.00", "70.00"],
    ]
    assert "Without one, ER ends best, at 70.00%, and MetaBGD at 20.00%." in answer(comparison)[2]


def test_the_methods_paragraph_has_the_buffer_sizes_and_the_fixed_values(tmp_path):
    learners = {"small": {"method": "er", "capacity": 200, "lr": 0.03}, "large": {"method": "er", "lr": 0.0301234}}
    paragraph = methods_paragraph(Comparison(made_up_results(tmp_path, learners, benchmark=TINY_SINE, final_seeds=1)))
    assert "small had a buffer of 200 examples and lr = 0.03." in paragraph
    assert "large had a buffer of 500 examples and lr = 0.0301234." in paragraph
    assert paragraph.count("replay_size") == 1


def test_a_blow_up_is_shown_as_beyond_the_limit_and_is_exact_in_the_csv_file(tmp_path):
    results = with_provenance(results_with_scores(tmp_path, {"a": [1.0]}), trivial_score=4.2)
    (run,) = results.records.runs.values()
    run.result.summaries.update(learned_score=1.47e9, recovery_steps=1234.0)
    table = summaries_table(Comparison(results))
    assert table.text_rows()[0][-2:] == ["> 42", "1234.0"]
    assert "beyond 42, the divergence limit" in table.note
    assert float(csv_rows(table)[0]["just learned"]) == 1.47e9
