from collections import Counter
from pathlib import Path

import pytest
from typer.testing import CliRunner

from sweeps import load_sweep
from sweeps.__main__ import app
from sweeps.store.folder import SweepFolder
from tacl.catalog import RESULTS_VERSION
from tests.helpers import cli, write_spec
from tests.sweeps.store.projects import TABLE, edit, write_project


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ("benchmark.tasks=4", "benchmark.tasks was 3, is now 4"),
        ("score=online", "score was adapted, is now online"),
        ("precision=tf32", "precision was float32, is now tf32"),
    ],
)
def test_a_change_that_makes_old_scores_incomparable_is_rejected(swept, change, shown):
    before = {path: path.read_bytes() for path in swept.folder.glob("[a-z]*.*")}
    result = CliRunner().invoke(app, ["run", str(swept.file), "--output", str(swept.output), "--set", change])
    assert result.exit_code == 2
    assert shown in result.output
    assert "--set name=space-2" in result.output
    assert before == {path: path.read_bytes() for path in before}


def test_a_change_of_the_data_is_rejected(local_sweep):
    local_sweep(write_project(".", {"adam": {}}, benchmark=TABLE))
    edit("rows.csv", "1.5", "9.5")
    assert "the data has changed" in local_sweep("sweep.yaml", expect=2).printed


def test_a_folder_of_a_later_results_version_is_rejected(local_sweep):
    local_sweep(write_project(".", {"adam": {}}))
    edit("results/sweep-full/spec.yaml", f"results_version: {RESULTS_VERSION}", "results_version: 99")
    assert "Upgrade tacl-sweeps" in local_sweep("sweep.yaml", expect=2).printed


def dry_run(swept, *changes):
    arguments = ["run", str(swept.file), "--output", str(swept.output), "--dry-run"]
    return CliRunner().invoke(app, [*arguments, *(f"--set={change}" for change in changes)]).output


def test_more_of_everything_counts_what_was_done(swept):
    # All but the final runs, as a further seed may change who wins.
    assert "34 already done" in dry_run(
        swept, "configs=7", "seeds=3", "learners.metabgd.eta.high=99", "learners.sgd={}"
    )


def test_another_fixed_value_reruns_that_learner_alone(swept):
    plan = dry_run(swept, "learners.adam.lr=0.1")
    assert "adam: lr was 0.001, is now 0.1 (5 runs now stale)" in plan
    assert "5 to go, 39 already done" in plan
    assert "from earlier runs" in plan


def test_a_gpu_sweep_gets_an_estimate_on_a_machine_without_one(tmp_path):
    file = write_spec(tmp_path, benchmark="sine", learners={"metacog": {}}, final_seeds=720, resources={"gpu": 0.25})
    plan = cli("sweeps.run", file, "--output", tmp_path, "--dry-run")
    assert " 2.6 GPU-hours of learning, from the documented step times" in plan  # 720 × 10,000 steps of 1.3 ms


def test_a_new_range_with_no_budget_left_is_pointed_out(swept):
    assert "metabgd has new ranges, and no configs left" in dry_run(swept, "learners.metabgd.eta.high=99")


def test_each_invocations_commit_is_kept(local_sweep, monkeypatch):
    for commit in ("aaa", "bbb-dirty", None, "aaa"):
        monkeypatch.setattr("sweeps.store.workload.commit_of", lambda folder, commit=commit: commit)
        local_sweep(write_project(".", {"adam": {}}))
    assert SweepFolder(Path("results/sweep-full")).open().provenance.commit == "aaa and bbb-dirty"


def test_a_folder_still_opens_after_one_of_its_learners_has_switched_to_a_grid(local_sweep, tmp_path):
    learners = {"adam": {"lr": {"low": 0.001, "high": 0.1}}, "sgd": {"lr": {"choices": [0.1, 0.03, 0.01]}}}
    file = write_spec(tmp_path, learners=learners, sampler="random", seeds=1, final_seeds=1)
    local_sweep(file)
    local_sweep(file, "--learner=sgd", "sampler=grid")
    searched = [row for row in load_sweep("results/space-full").runs.to_pylist() if row["stage"] == "search"]
    assert Counter(row["learner"] for row in searched if row["current"]) == {"adam": 2, "sgd": 3}
