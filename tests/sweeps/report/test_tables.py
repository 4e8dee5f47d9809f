"""The tables of one sweep: its entries, their ranks, and what is bold."""

import csv
import re
from dataclasses import replace

import pytest
from pyarrow import parquet

from sweeps.report.hyperparameter_tables import searched_values_table
from sweeps.report.main_table import main_table
from sweeps.results import Results
from sweeps.results.comparison import Comparison
from tests.helpers import ETA
from tests.sweeps.report.made_up import csv_rows, eta_as_score, made_up_results, with_provenance


@pytest.mark.parametrize(("final_seeds", "bold"), [(10, ["Adam", "SGD"]), (3, [])])
def test_bold_marks_the_best_and_those_not_significantly_different(tmp_path, final_seeds, bold):
    def score(job, values):  # Seeds differ far more than learners do, so only a paired test finds a difference.
        gaps = {
            "adam": 0,
            "sgd": 0.01 + 0.1 * (-1) ** job.seed,
            "mas": 0.2 + 0.01 * (job.seed % 2),
            "bgd_multihead": -0.5,
        }
        return (1 + job.seed % 10) * (1 + gaps[job.learner])

    learners = {name: {} for name in ("adam", "sgd", "mas", "bgd_multihead")}
    table = main_table(Comparison(made_up_results(tmp_path, learners, score, final_seeds=final_seeds)))
    assert sorted(table.rows[row][0] for row, _ in table.bold) == bold
    assert ("too few seeds" in table.note) == (not bold)


@pytest.mark.parametrize(("configs", "kind"), [(1, "not tuned"), (2, "tuned")])
def test_a_learner_that_tried_one_config_is_not_called_tuned(tmp_path, configs, kind):
    learners = {"bgd": {"eta": ETA, "reference": {"eta": 100}}}
    comparison = Comparison(made_up_results(tmp_path, learners, eta_as_score, configs=configs))
    assert [row["values"] for row in csv_rows(main_table(comparison))] == [kind, "reference"]
    assert ("Not tuned." in main_table(comparison).note) == (configs == 1)


@pytest.mark.parametrize(("other_processor", "has_times"), [("Xeon", True), ("", True), ("H100", False)])
def test_step_times_of_different_processors_are_not_put_side_by_side(tmp_path, other_processor, has_times):
    results = made_up_results(tmp_path, {"adam": {}, "sgd": {}})
    runs = results.records.runs
    for job, run in runs.items():
        result = replace(run.result, seconds_per_step=0.002, state_bytes=4000)
        runs[job] = replace(run, result=result, processor="Xeon" if job.learner == "adam" else other_processor)
    table = main_table(Comparison(Results.of(results.sweep)))
    assert "State" in table.header
    assert ("Step" in table.header) == has_times
    assert ("different processors" in table.note) == (not has_times)


def test_only_the_published_values_are_called_table_2(tmp_path):
    learners = {"bgd": {}, "metabgd": {"eta": 3}, "metacog": {"eta": ETA, "reference": "paper"}, "adam": {}}
    entries = Comparison(made_up_results(tmp_path, learners)).entries
    assert [entry.kind for entry in entries] == ["Table 2", "fixed", "tuned", "Table 2", "fixed"]


def test_fixed_values_that_differ_from_the_reference_are_listed(tmp_path):
    learners = {"metaella": {"eta": ETA, "inner_clip": 0.25, "samples": 2, "reference": {"inner_clip": None}}}
    searched, fixed = searched_values_table(made_up_results(tmp_path, learners, eta_as_score)).rows
    assert searched[1] == "eta"
    assert fixed == ["metaella", "inner_clip", 0.25, None, "fixed; the reference has None"]


def test_the_recall_table_agrees_with_the_stored_scores(swept):
    scores = parquet.read_table(swept.folder / "scores.parquet").to_pandas()
    at_end = scores.query("learner == 'adam' and moment == 'end'")
    expected = [5, 0]
    for part in ("task < 2 and adapted", "task < 2 and not adapted", "task == 2 and adapted"):
        by_seed = at_end.query(part).groupby("seed")["score"].mean()
        expected += [by_seed.mean(), by_seed.std()]
    with (swept.folder / "report" / "tables" / "recall.csv").open() as file:
        (row,) = (row[1:] for row in csv.reader(file) if row[0] == "adam, fixed")
    assert list(map(float, row)) == pytest.approx(expected)


@pytest.fixture(scope="module")
def accuracies(tmp_path_factory):
    scores = {"derpp": 0.9, "metabgd": 0.5, "joint": 0.95}
    learners = {"derpp": {}, "metabgd": {"lambda_in": {"low": 1e-5, "high": 1, "log": True}}, "joint": {}}
    folder = tmp_path_factory.mktemp("accuracies")
    results = made_up_results(folder, learners, lambda job, _: scores[job.learner] + job.seed % 2 / 50)
    return with_provenance(results, loss="cross_entropy")


def test_the_main_table_has_the_layout_of_a_paper_in_latex(accuracies):
    latex = main_table(Comparison(accuracies)).latex()
    assert r"DER++ & 500 & \textbf{91.00 $\pm$ 1.05} & 10 &  \\" in latex
    assert r"MetaBGD &  & 51.00 $\pm$ 1.05 & 10 & \textless{}0.001 \\" in latex
    assert "Joint (bound) &  & 96.00" in latex
    assert r"\label{" in latex
    assert not re.search("profile|folder", latex)


def test_hyperparameters_are_typeset_as_symbols_and_powers_of_ten(accuracies):
    latex = searched_values_table(accuracies).latex()
    assert re.search(r"MetaBGD & \$\\lambda_\{in\}\$ & .* \$10\^\{-5\}\$ to 1", latex)
