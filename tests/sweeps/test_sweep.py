"""Tests of whole sweeps through real Ray, Optuna and MLflow, whose output is read as a user would read it."""

import re
from collections import Counter
from statistics import fmean, geometric_mean
from types import SimpleNamespace

import pytest
from pyarrow import parquet

from sweeps.spec import document
from sweeps.spec.resolve import resolve
from sweeps.store.folder import SweepFolder
from tests.helpers import TINY_SINE, cli, finished, new_run, seed_runs, status_of, write_spec

FIRST_TEST_SEED = 1000


def table_rows(swept, table, **columns):
    """Return the rows of one of the sweep's Parquet tables that have the given values."""
    rows = parquet.read_table(swept.folder / f"{table}.parquet").to_pylist()
    return [row for row in rows if row.items() >= columns.items()]


def metabgd_run(row, split):
    """Return a new run with the hyperparameters and the seed of a MetaBGD row of the sweep's runs.parquet."""
    benchmark = TINY_SINE | {"tasks": 3}
    return new_run("metabgd", benchmark, row["seed"], split, samples=2, eta=row["eta"], lambda_in=row["lambda_in"])


def test_a_sweep_makes_no_web_requests(swept):
    assert swept.contacts == []


def test_a_sweep_leaves_nothing_in_the_working_directory_and_no_ray_files_in_the_home(swept):
    assert not list((swept.root / "elsewhere").iterdir())
    assert not list((swept.root / "home").glob("*ray*"))


def test_the_plan_is_printed_first_then_the_results_then_where_to_find_them(swept):
    labels = [line.split()[0] for line in swept.printed.splitlines() if line.strip()]
    assert labels.index("Estimate") < labels.index("Test") < labels.index("Report") < labels.index("MLflow")


def test_the_printed_ui_command_quotes_the_output_folder(swept):
    assert f"-m sweeps ui --output '{swept.output}'" in swept.printed


def test_the_printed_results_mark_the_oracle(swept):
    assert "bgd_multihead (oracle)" in swept.printed


def test_no_library_logs_or_escape_codes_are_printed(swept):
    assert not re.search("INFO|WARNING|Trial|raylet|Warning|\\.cc:|\x1b", swept.printed), swept.printed


def test_each_stage_has_its_planned_number_of_runs(swept):
    assert Counter(row["stage"] for row in table_rows(swept, "runs")) == {"search": 24, "final": 10, "reference": 10}


def test_the_search_uses_validation_data_and_seeds_and_the_other_stages_test_data_and_seeds(swept):
    used = {(row["stage"], row["split"], row["seed"] >= FIRST_TEST_SEED) for row in table_rows(swept, "scores")}
    assert used == {("search", "validation", False), ("final", "test", True), ("reference", "test", True)}


def test_the_search_starts_with_random_configs_and_then_uses_its_model(swept):
    origins = [config.origin for config in SweepFolder(swept.folder).open().records.configs["bgd_multihead"]]
    assert origins[:3] == ["random", "random", "model"]  # A later proposal may be a duplicate, and be drawn again.


def test_a_score_equals_that_of_the_same_run_without_ray(swept):
    (row,) = table_rows(swept, "runs", learner="metabgd", stage="search", config=1, seed=1)
    assert row["score"] == finished(metabgd_run(row, "validation")).score


def test_a_score_is_the_mean_of_the_adapted_task_scores_at_the_end(swept):
    job = {"learner": "metabgd", "stage": "search", "config": 1, "seed": 1}
    (row,) = table_rows(swept, "runs", **job)
    tasks = table_rows(swept, "scores", **job, moment="end", adapted=True)
    assert row["score"] == pytest.approx(fmean(task["score"] for task in tasks))


def best_eta(swept):
    """Return the `eta` of the MetaBGD config whose validation scores have the lowest geometric mean."""
    rows = table_rows(swept, "runs", learner="metabgd", stage="search")

    def config_score(config):
        return geometric_mean(row["score"] for row in rows if row["config"] == config)

    return min(rows, key=lambda row: config_score(row["config"]))["eta"]


def test_best_yaml_is_a_search_space_file_with_the_winner(swept):
    file = swept.folder / "best.yaml"
    assert resolve(document.read(file), file).learners["metabgd"].fixed["eta"] == best_eta(swept)


def test_the_final_stage_runs_only_the_winner(swept):
    assert {row["eta"] for row in table_rows(swept, "runs", learner="metabgd", stage="final")} == {best_eta(swept)}


def test_status_shows_that_the_sweep_is_complete(swept):
    status = status_of(swept.folder)
    assert "is complete" in status
    assert "22/22" in status


def test_status_of_an_output_folder_names_the_sweep_in_it(swept):
    assert str(swept.folder) in status_of(swept.output)


@pytest.fixture(scope="module")
def out_of_time(tmp_path_factory):
    """A sweep whose time limit leaves it only its first config, which has the reference values."""
    output = tmp_path_factory.mktemp("out_of_time")
    learners = {"sgd": {"lr": {"low": 0.001, "high": 0.1}, "reference": {"lr": 0.01}}}
    printed = cli("sweeps.run", write_spec(output, learners=learners, time_limit="1s"), "--output", output)
    return SimpleNamespace(folder=output / "space-full", printed=printed)


def test_a_winner_that_equals_the_reference_is_computed_once_and_saved_for_both(out_of_time):
    runs = seed_runs(out_of_time.folder)
    assert sorted(run.job.seed for run in runs if not run.reused_from) == [0, 1000, 1001]
    assert sorted(run.job.seed for run in runs if run.reused_from) == [1000, 1001]
    assert len(list(out_of_time.folder.glob("learners/sgd/*.safetensors"))) == 4


def test_a_search_that_the_time_limit_has_cut_is_reported(out_of_time):
    assert "cut its search to 1 of 2 configs and 1 of 2 validation seeds" in out_of_time.printed


def test_a_search_of_one_config_does_not_count_as_tuning(out_of_time):
    assert re.findall(r"^(SGD\S*) +\d", out_of_time.printed, re.MULTILINE) == ["SGD*"]
    assert "SGD was not tuned." in (out_of_time.folder / "report" / "methods.tex").read_text().replace("\n", " ")
