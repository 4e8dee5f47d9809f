"""The order and the bold of each table follow from what that table prints."""

import random
import re
from fractions import Fraction
from statistics import fmean, geometric_mean

import pytest

from sweeps.report.across import AcrossReport
from sweeps.report.main_table import main_table
from sweeps.report.result_tables import differences_table
from sweeps.results.across import AcrossSweeps
from sweeps.results.comparison import Comparison
from tests.sweeps.report.made_up import DIVERGED, csv_rows, made_up_run, results_with_scores, with_provenance

SEEDS = 7
LABELS = "abcde"


def random_scores(rng):
    """Scores below 1, so that they serve as errors and as accuracies. The learners differ in level and in spread."""
    scores = {}
    for label in LABELS:
        level, spread = rng.uniform(0.1, 0.3), rng.choice([0.01, 0.1, 1])
        diverged = rng.sample(range(SEEDS), rng.choice([0, 0, 1, 1, 1, 3, SEEDS]))
        scores[label] = [
            DIVERGED if seed in diverged else level * 3 ** rng.uniform(-spread, spread) for seed in range(SEEDS)
        ]
    return scores


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """One sweep whose runs each case replaces, which is quicker than a sweep for each."""
    return results_with_scores(tmp_path_factory.mktemp("ranking"), {label: [1.0] * SEEDS for label in LABELS})


@pytest.fixture(scope="module", params=range(24))
def case(request, results):
    """Random scores, their comparison, the heading of the column that ranks, and the sign that makes lower better."""
    scores = random_scores(random.Random(request.param))
    for job in results.records.runs:
        results.records.runs[job] = made_up_run(results, job, scores[job.learner][job.seed - 1000])
    if request.param % 2:
        return scores, Comparison(with_provenance(results, loss="cross_entropy")), "mean", -1
    return scores, Comparison(results), "geo. mean", 1


def share(n, diverged):
    return Fraction(int(diverged), int(n) + int(diverged))


def test_the_csv_has_the_statistics_of_the_finished_seeds_and_the_ranks_that_follow(case):
    scores, comparison, heading, sign = case
    rows = {row["learner"]: row for row in csv_rows(main_table(comparison))}
    keys = {}
    for label, row in rows.items():
        finished = [score for score in scores[label] if score != DIVERGED]
        assert (int(row["n"]), int(row["diverged"])) == (len(finished), SEEDS - len(finished))
        if finished:
            assert float(row[heading]) == pytest.approx(geometric_mean(finished) if sign > 0 else fmean(finished))
            keys[label] = (share(row["n"], row["diverged"]), sign * float(row[heading]))
    ranks = {label: int(row["rank"]) for label, row in rows.items() if row["rank"]}
    assert ranks == {label: 1 + sum(other < key for other in keys.values()) for label, key in keys.items()}

    for row in csv_rows(differences_table(comparison)):
        if row["verdict"].endswith("is better"):
            winner, loser = ("A", "B") if row["verdict"] == "A is better" else ("B", "A")
            assert ranks[row[winner][0]] < ranks[row[loser][0]]


def test_the_bold_of_the_latex_follows_from_its_cells_and_is_the_same_in_all_tables(case):
    _, comparison, _, sign = case
    table = main_table(comparison)
    lines = [line.removesuffix(r" \\").split(" & ") for line in table.latex().splitlines() if " & " in line]
    rows = [{"Div.": "0"} | dict(zip(["label", "cell", *lines[0][2:]], line, strict=True)) for line in lines[1:]]
    scored = [row for row in rows if row["cell"]]
    best = min(
        scored, key=lambda row: (share(row["n"], row["Div."]), sign * float(re.search(r"[\d.]+", row["cell"])[0]))
    )
    expected = set()
    for row in scored:
        p = float(row.get("p", "").replace(r"\textless{}", "") or 1)
        if int(best["n"]) >= 5 and row["Div."] == best["Div."] and p >= 0.05:
            expected.add(row["label"])

    assert {row["label"] for row in rows if "textbf" in row["cell"]} == expected
    for other in (table, AcrossReport(AcrossSweeps([comparison.results])).main_table()):
        assert {other.rows[row][0] for row, _ in other.bold} == expected


def test_a_bold_cell_behind_one_that_is_not_bold_has_its_p_value(tmp_path):
    best = [1.0, 2.0, 1.0, 2.0, 1.0, 2.0]
    scores = {"best": best, "steady": [1.1 * score for score in best], "noisy": [8.0, 1.0] * 3}
    table = AcrossReport(AcrossSweeps([results_with_scores(tmp_path, scores)])).main_table()
    assert table.bold == {(0, 1), (2, 1)}
    # The log ratios are 3 ln 2 and −ln 2, so t = √5 / 2 and p = 0.314, which Holm's correction doubles.
    assert table.rows[2][1] == "2.83 ×/÷ 3.12 (p = 0.629)"


def test_a_test_that_disagrees_with_the_ranks_gives_no_verdict_and_takes_no_bold_away(tmp_path):
    scores = {"a": [0.001, DIVERGED, *[2.0] * 5], "b": [DIVERGED, 40.0, *[1.0] * 5]}
    comparison = Comparison(results_with_scores(tmp_path, scores))
    (difference,) = csv_rows(differences_table(comparison))
    assert (float(difference["A / B"]), difference["verdict"]) == (pytest.approx(2), "can't tell")
    table = main_table(comparison)
    assert [(row["rank"], row["p"]) for row in csv_rows(table)] == [("1", ""), ("2", "")]
    assert len(table.bold) == 2
