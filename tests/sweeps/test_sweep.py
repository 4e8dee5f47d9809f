"""One sweep through real Ray, Optuna and MLflow, read back as a user would."""

import re
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev

import pytest
from pyarrow import parquet
from typer.testing import CliRunner

from sweeps import resuming
from sweeps.__main__ import app
from sweeps.folder import SweepFolder
from sweeps.spec import document
from sweeps.spec.resolve import resolve
from sweeps.tracking.store import Store
from tacl import InputError, Learner
from tests.helpers import TINY_SINE, cli, finished, mlflow_runs, new_run


def rows(swept, name, **wanted):
    table = parquet.read_table(swept.folder / f"{name}.parquet").to_pylist()
    return [row for row in table if row.items() >= wanted.items()]


def test_it_talks_to_nobody_and_leaves_nothing_behind(swept):
    assert swept.contacts == []
    assert not list((swept.root / "elsewhere").iterdir())
    assert not list((swept.root / "home").glob("*ray*"))


def test_the_terminal_shows_the_plan_the_results_and_no_chatter(swept):
    starts = [line.split()[0] for line in swept.printed.splitlines() if line.strip()]
    assert starts.index("Estimate") < starts.index("Test") < starts.index("Report") < starts.index("MLflow")
    assert f"-m sweeps ui --output '{swept.output}'" in swept.printed
    assert "bgd_multihead (oracle)" in swept.printed
    assert not re.search("INFO|WARNING|Trial|raylet|Warning|\\.cc:|\x1b", swept.printed), swept.printed


def test_the_stages_use_their_own_seeds_and_data(swept):
    assert Counter(row["stage"] for row in rows(swept, "runs")) == {"search": 24, "final": 10, "reference": 10}
    found = {(row["stage"], row["split"], row["seed"] >= 1000) for row in rows(swept, "scores")}
    assert found == {("search", "validation", False), ("final", "test", True), ("reference", "test", True)}
    origins = [config.origin for config in SweepFolder(swept.folder).open().records.configs["bgd_multihead"]]
    assert origins[:3] == ["random", "random", "model"]  # a later proposal may repeat one, and be drawn anew


def test_a_score_is_what_the_run_gives_without_ray(swept):
    (row,) = rows(swept, "runs", learner="metabgd", stage="search", config=1, seed=1)
    alone = new_run(
        "metabgd", TINY_SINE | {"tasks": 3}, 1, "validation", samples=2, eta=row["eta"], lambda_in=row["lambda_in"]
    )
    assert row["score"] == finished(alone).score
    by_task = rows(swept, "scores", learner="metabgd", stage="search", config=1, seed=1, moment="end", adapted=True)
    assert row["score"] == pytest.approx(fmean(each["score"] for each in by_task))


def test_best_yaml_is_a_search_space_file_with_the_winner(swept):
    search = rows(swept, "runs", learner="metabgd", stage="search")
    best = min(search, key=lambda row: fmean(r["score"] for r in search if r["config"] == row["config"]))
    spec = resolve(document.read(swept.folder / "best.yaml"), swept.folder / "best.yaml")
    assert spec.learners["metabgd"].fixed["eta"] == best["eta"]
    assert {row["eta"] for row in rows(swept, "runs", learner="metabgd", stage="final")} == {best["eta"]}


def test_mlflow_has_a_parent_for_each_config_and_a_child_for_each_seed(swept):
    client, runs = mlflow_runs(Store(swept.output).prepared_uri(), "space-full")
    assert Counter(run.data.tags["kind"] for run in runs) == {"config": 12 + 2 + 2, "seed": 44, "report": 1}
    assert {run.info.status for run in runs} == {"FINISHED"}
    (parent,) = (run for run in runs if run.info.run_name == "metabgd #1")
    children = [run for run in runs if run.data.tags.get("mlflow.parentRunId") == parent.info.run_id]
    recorded = rows(swept, "runs", learner="metabgd", stage="search", config=1)
    scores = [row["score"] for row in recorded]
    assert {run.info.run_name: run.data.metrics["score"] for run in children} == dict(
        zip(["seed 0", "seed 1"], scores, strict=True)
    )
    assert [parent.data.metrics[key] for key in ("score_mean", "score_sd", "n")] == [fmean(scores), stdev(scores), 2]
    assert float(parent.data.params["eta"]) == recorded[0]["eta"]
    assert (
        parent.data.tags.items()
        >= {"learner": "metabgd", "stage": "search", "profile": "full", "sweep": "space-full"}.items()
    )
    assert {len(client.get_metric_history(run.info.run_id, "online_curve")) for run in [parent, *children]} == {18}


def test_a_moved_folder_keeps_its_report_and_its_artifacts(swept, tmp_path):
    moved = Path(shutil.copytree(swept.output, tmp_path / "moved é"))
    shutil.rmtree(moved / "space-full" / "report")
    cli("sweeps", "report", moved / "space-full")
    table = Path("space-full/report/tables/results.csv")
    assert (moved / table).read_text() == (swept.output / table).read_text()
    client, runs = mlflow_runs(Store(moved).prepared_uri(), "space-full")
    assert len(runs) == 61
    assert all(run.info.artifact_uri.startswith(moved.as_uri()) for run in runs)
    (final,) = (run for run in runs if run.info.run_name.startswith("metabgd") and run.info.run_name.endswith("final"))
    (artifact,) = client.list_artifacts(final.info.run_id)
    learner = Learner.load(client.download_artifacts(final.info.run_id, artifact.path, str(tmp_path)))
    (row,) = rows(swept, "runs", learner="metabgd", stage="final", seed=1000)
    again = new_run("metabgd", TINY_SINE | {"tasks": 3}, 1000, samples=2, eta=row["eta"], lambda_in=row["lambda_in"])
    again.advance()
    x = again.problem.tasks[0].held_out.x
    assert learner.predict(x).equal(again.learner.predict(x))


def test_status(swept):
    result = CliRunner().invoke(app, ["status", str(swept.folder)])
    assert "is complete" in result.output
    assert "22/22" in result.output
    assert str(swept.folder) in CliRunner().invoke(app, ["status", str(swept.output)]).output


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ("benchmark.tasks=4", "benchmark.tasks: was 3, is now 4"),
        ("learners.metabgd.samples=3", "learners.metabgd.samples: was 2, is now 3"),
        ("learners.adam.lr=0.1", "learners.adam.lr: was 0.001, is now 0.1"),
    ],
)
def test_a_change_that_spoils_old_scores_is_refused(swept, change, shown):
    before = {path: path.read_bytes() for path in swept.folder.glob("[a-z]*.*")}
    result = CliRunner().invoke(app, ["run", str(swept.file), "--output", str(swept.output), "--set", change])
    assert result.exit_code == 2
    assert shown in result.output
    assert "--set name=space-2" in result.output
    assert before == {path: path.read_bytes() for path in before}


@pytest.mark.parametrize("change", [{"data": "other"}, {"results_version": 99}, {"benchmark_code": ["new"]}])
def test_so_is_a_change_of_data_or_code(swept, change):
    old = SweepFolder(swept.folder).open()
    with pytest.raises(InputError, match="can't be compared"):
        resuming.continued(old, old.spec, replace(old.provenance, **change))


def dry_run(swept, *changes):
    arguments = ["run", str(swept.file), "--output", str(swept.output), "--dry-run"]
    return CliRunner().invoke(app, [*arguments, *(f"--set={change}" for change in changes)]).output


def test_more_of_everything_counts_what_was_done(swept):
    # All but the final runs, as a further seed may change who wins.
    assert "34 already done" in dry_run(
        swept, "configs=7", "seeds=3", "learners.metabgd.eta.high=99", "learners.sgd={}"
    )


def test_a_new_range_with_no_budget_left_is_pointed_out(swept):
    assert "metabgd has new ranges, and no configs left" in dry_run(swept, "learners.metabgd.eta.high=99")
