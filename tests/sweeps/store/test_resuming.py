from dataclasses import replace

import pytest
from typer.testing import CliRunner

from sweeps.__main__ import app
from sweeps.store import resuming
from sweeps.store.folder import SweepFolder
from tacl import InputError
from tests.helpers import cli, write_spec


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ("benchmark.tasks=4", "benchmark.tasks: was 3, is now 4"),
        ("score=online", "score: was adapted, is now online"),
        ("precision=tf32", "precision: was float32, is now tf32"),
    ],
)
def test_a_change_that_spoils_old_scores_is_refused(swept, change, shown):
    before = {path: path.read_bytes() for path in swept.folder.glob("[a-z]*.*")}
    result = CliRunner().invoke(app, ["run", str(swept.file), "--output", str(swept.output), "--set", change])
    assert result.exit_code == 2
    assert shown in result.output
    assert "--set name=space-2" in result.output
    assert before == {path: path.read_bytes() for path in before}


@pytest.mark.parametrize("change", [{"data": "other"}, {"results_version": 1}, {"benchmark_code": ["new"]}])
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


def test_another_fixed_value_reruns_that_learner_alone(swept):
    plan = dry_run(swept, "learners.adam.lr=0.1")
    assert "adam: lr was 0.001, is now 0.1 (5 runs no longer current)" in plan
    assert "5 to go, 39 already done" in plan
    assert "from earlier runs" in plan


def test_runs_from_before_a_change_of_the_library_are_kept_and_said(swept, monkeypatch):
    assert "Kept" not in dry_run(swept)
    monkeypatch.setattr("sweeps.execution.keys._library_digest", lambda: "edited")
    assert "Kept       adam: 5 runs from before a change" in dry_run(swept)


def test_a_gpu_sweep_gets_an_estimate_on_a_machine_without_one(tmp_path):
    file = write_spec(tmp_path, benchmark="sine", learners={"metacog": {}}, final_seeds=900, resources={"gpu": 0.25})
    plan = cli("sweeps.run", file, "--output", tmp_path, "--dry-run")
    assert " 4 GPU-hours of learning, from the documented step times" in plan  # 900 × 10,000 steps of 1.6 ms


def test_a_new_range_with_no_budget_left_is_pointed_out(swept):
    assert "metabgd has new ranges, and no configs left" in dry_run(swept, "learners.metabgd.eta.high=99")


def test_each_invocations_commit_is_kept(swept):
    sweep = SweepFolder(swept.folder).open()
    for commit in ("aaa", "bbb-dirty", None, "aaa"):
        _, provenance = resuming.continued(sweep, sweep.spec, replace(sweep.provenance, commit=commit))
        sweep = replace(sweep, provenance=provenance)
    assert sweep.provenance.commit == "aaa and bbb-dirty"
