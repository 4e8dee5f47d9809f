"""Tests of what a finished sweep has written to its local MLflow store."""

import shutil
from collections import Counter
from pathlib import Path
from statistics import fmean, stdev
from types import SimpleNamespace

import pytest

from sweeps.tracking.mlflow_store import MlflowStore
from tacl import Learner
from tests.helpers import cli, mlflow_runs
from tests.sweeps.test_sweep import metabgd_run, table_rows


def read_mlflow(output):
    """Return the client of an output folder's store, and the runs of the sweep in it."""
    client, runs = mlflow_runs(MlflowStore(output).prepared_uri(), "space-full")
    return SimpleNamespace(output=output, client=client, runs=runs)


@pytest.fixture(scope="module")
def tracked(swept):
    return read_mlflow(swept.output)


@pytest.fixture(scope="module")
def config(swept, tracked):
    """One config of the search: its parent run and child runs in MLflow, and its rows in runs.parquet."""
    (parent,) = (run for run in tracked.runs if run.info.run_name == "metabgd #1")
    children = [run for run in tracked.runs if run.data.tags.get("mlflow.parentRunId") == parent.info.run_id]
    rows = table_rows(swept, "runs", learner="metabgd", stage="search", config=1)
    return SimpleNamespace(parent=parent, children=children, rows=rows)


def test_there_is_a_run_for_each_config_each_seed_each_learner_and_the_report(tracked):
    searched, winners, references = 12, 2, 2
    kinds = Counter(run.data.tags["kind"] for run in tracked.runs)
    assert kinds == {"config": searched + winners + references, "seed": 44, "result": 3, "report": 1}


def test_no_run_is_left_open(tracked):
    assert {run.info.status for run in tracked.runs} == {"FINISHED"}


def test_each_child_run_has_the_score_of_its_seed(config):
    first, second = config.rows
    scores = {run.info.run_name: run.data.metrics["score"] for run in config.children}
    assert scores == {"seed 0": first["score"], "seed 1": second["score"]}


def test_a_parent_run_has_the_statistics_of_its_seeds(config):
    scores = [row["score"] for row in config.rows]
    metrics = config.parent.data.metrics
    assert (metrics["score_mean"], metrics["score_sd"], metrics["n"]) == (fmean(scores), stdev(scores), 2)


def test_a_parent_run_has_its_hyperparameters_as_params(config):
    assert float(config.parent.data.params["eta"]) == config.rows[0]["eta"]


def test_a_parent_run_has_the_tags_to_filter_by(config):
    expected = {"learner": "metabgd", "stage": "search", "profile": "full", "sweep": "space-full"}
    assert config.parent.data.tags.items() >= expected.items()


def test_parent_and_child_runs_have_the_whole_online_curve(tracked, config):
    for run in [config.parent, *config.children]:
        assert len(tracked.client.get_metric_history(run.info.run_id, "online_curve")) == 18


@pytest.fixture(scope="module")
def moved(swept, tmp_path_factory):
    """A copy of the output folder in another place, whose report has been deleted and rebuilt."""
    output = Path(shutil.copytree(swept.output, tmp_path_factory.mktemp("copy") / "moved é"))
    shutil.rmtree(output / "space-full" / "report")
    cli("sweeps", "report", output / "space-full")
    return read_mlflow(output)


def test_a_moved_folder_gives_the_same_report(swept, moved):
    table = Path("space-full/report/tables/results.csv")
    assert (moved.output / table).read_text() == (swept.output / table).read_text()


def test_a_moved_folder_gets_no_duplicate_runs(moved):
    assert len(moved.runs) == 64


def test_a_moved_folder_has_its_artifacts_in_the_new_place(moved):
    assert all(run.info.artifact_uri.startswith(moved.output.as_uri()) for run in moved.runs)


def test_the_winners_artifact_loads_as_the_trained_learner_after_a_move(swept, moved, tmp_path):
    finals = [run for run in moved.runs if run.info.run_name.endswith("final")]
    (winner,) = (run for run in finals if run.info.run_name.startswith("metabgd"))
    (artifact,) = moved.client.list_artifacts(winner.info.run_id)
    learner = Learner.load(moved.client.download_artifacts(winner.info.run_id, artifact.path, str(tmp_path)))

    (row,) = table_rows(swept, "runs", learner="metabgd", stage="final", seed=1000)
    rerun = metabgd_run(row, "test")
    rerun.advance()
    x = rerun.problem.tasks[0].held_out.x
    assert learner.predict(x).equal(rerun.learner.predict(x))
