"""What commit 84db352 stored must open, report and resume. Files under v2/ are never edited.

racing   A finished race of MetaBGD with a reference, and a fixed Adam
stopped  Ended by SIGTERM, with a checkpoint in the second task of its final run
edited   `sgd` is reused from `donor`, `mine` ran before and after an edit of penalty.py, and `layered` has net.py
script   Run by script.py, which defines its learner
failing  On the benchmark of lines.py, one config raised, and one learner's worker died
plants   Three learners with a memory, on a table with a categorical column and class names
"""

import gzip
import json
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import chdir, closing
from functools import cache
from pathlib import Path

import pytest
import torch
from pyarrow import parquet
from ruamel.yaml import YAML

from sweeps import run_sweep
from sweeps.report.prose import describe_online_score, describe_score
from sweeps.results import Results
from sweeps.store import SweepFolder, migrations
from tacl import Learner
from tests.helpers import cli, mlflow_runs

STORED = Path(__file__).with_name("v2") / "stored"
PREDICTIONS = json.loads((STORED / "predictions.json").read_text())


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


def unpacked(parent):
    """The folder as its user has it, in another place than the one that it was written in."""
    project = shutil.copytree(STORED, parent / "project")
    with closing(sqlite3.connect(project / "output" / "mlflow.db")) as store:
        store.executescript(gzip.decompress((project / "output" / "mlflow.sql.gz").read_bytes()).decode())
    return project


@pytest.fixture
def project(tmp_path):
    return unpacked(tmp_path)


def folder_of(project, name):
    return project / "output" / f"{name}-full"


def recorded_runs(project, name):
    lines = map(json.loads, (folder_of(project, name) / "records.jsonl").read_text().splitlines())
    return [line for line in lines if line.get("kind") == "run"]


def added_runs(project, name):
    """The stored ones must still stand before them."""
    then, now = recorded_runs(STORED, name), recorded_runs(project, name)
    assert [run["finished_at"] for run in now[: len(then)]] == [run["finished_at"] for run in then]
    return now[len(then) :]


def runs_to_go(project, name):
    plan = cli("sweeps.run", f"{name}.yaml", "--output=output", "--dry-run", cwd=project)
    return int(re.search(r"^Runs +(\d+) to go", plan, re.MULTILINE)[1])


def run_the_script(project):
    process = subprocess.run([sys.executable, "script.py"], cwd=project, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr


def tracked(project, name):
    return mlflow_runs(f"sqlite:///{project}/output/mlflow.db", f"{name}-full")


def tracked_scores(project, name):
    return {
        run.info.run_id: run.data.metrics.get("score")
        for run in tracked(project, name)[1]
        if run.data.tags["kind"] != "result"
    }


@pytest.fixture(scope="module")
def after(tmp_path_factory):
    """Gives a project in which a sweep has lost its tables and winners, and was then reported or resumed."""

    @cache
    def project_after(command, name):
        folder = folder_of(project := unpacked(tmp_path_factory.mktemp(name)), name)
        for derived in [*folder.glob("*.parquet"), folder / "best.yaml"]:
            derived.unlink()
        if command == "report":
            cli("sweeps", "report", folder)
        else:
            with chdir(project):
                assert run_sweep(f"{name}.yaml", output="output", quiet=True).complete
        return project

    return project_after


RESUMED = [("resume", "racing"), long("resume", "plants")]
REPORTED = [slow("report", "failing"), *(long("report", name) for name in ("racing", "edited", "script", "plants"))]


@pytest.mark.parametrize(("command", "name"), RESUMED + REPORTED)
class TestAStoredSweep:
    def test_computes_no_run_again(self, after, command, name):
        assert added_runs(after(command, name), name) == []

    @pytest.mark.parametrize("table", ["runs", "scores", "curves", "matrix"])
    def test_gives_the_stored_table(self, after, command, name, table):
        then, now = (
            parquet.read_table(folder_of(project, name) / f"{table}.parquet")
            for project in (STORED, after(command, name))
        )
        assert now.select(then.column_names).to_pylist() == then.to_pylist()

    def test_gives_the_stored_winners(self, after, command, name):
        then, now = (
            YAML(typ="safe").load(folder_of(project, name) / "best.yaml")["learners"]
            for project in (STORED, after(command, name))
        )
        assert now.keys() == then.keys()
        assert {label: {key: now[label][key] for key in then[label]} for label in then} == then  # settings may be added

    def test_gets_a_report(self, after, command, name):
        folder = SweepFolder(folder_of(after(command, name), name))
        learner = folder.open().spec.learners[recorded_runs(STORED, name)[0]["learner"]]
        assert learner.proper_title in (folder.report / "index.html").read_text()

    def test_keeps_its_runs_in_mlflow_and_gets_none_twice(self, after, command, name, pristine):
        assert tracked_scores(after(command, name), name) == tracked_scores(pristine, name)

    def test_gets_a_result_for_each_learner_and_the_views(self, after, command, name):
        client, runs = tracked(after(command, name), name)
        results = [run.data for run in runs if run.data.tags["kind"] == "result"]
        learners = [result.tags["learner"] for result in results]
        assert 0 < len(learners) == len(set(learners))
        assert "mlflow.sharedViewState.results" in client.get_experiment_by_name(f"{name}-full").tags
        searched = [
            run.data for run in runs if run.data.tags.get("stage") == "search" and run.data.tags["kind"] == "config"
        ]
        assert all("search_score" in run.metrics and "search" in run.tags for run in searched)


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    return unpacked(tmp_path_factory.mktemp("pristine"))


def test_a_winners_saved_learner_is_still_among_its_artifacts(after):
    client, runs = tracked(after("resume", "racing"), "racing")
    (final,) = (run for run in runs if run.info.run_name == "metabgd #4 final")
    assert [each.path for each in client.list_artifacts(final.info.run_id)] == ["final-config4-seed1000.safetensors"]


@pytest.fixture(scope="module")
def resumed(tmp_path_factory):
    project = unpacked(tmp_path_factory.mktemp("stopped"))
    cli("sweeps.run", "stopped.yaml", "--output=output", "--set=snapshot_seconds=60", cwd=project)
    return project


class TestTheStoppedSweep:
    def test_resumes_its_last_run_from_the_checkpoint(self, resumed):
        assert [(run["stage"], run["resumed_at_step"]) for run in added_runs(resumed, "stopped")] == [("final", 3006)]

    def test_scores_as_if_it_had_not_been_stopped(self, resumed):
        expected = json.loads((STORED / "uninterrupted.json").read_text())
        row = parquet.read_table(folder_of(resumed, "stopped") / "runs.parquet", filters=[("stage", "=", "final")])
        names = ["score", "online_score", "learned_score", "forgetting", "backward_transfer", "forward_transfer"]
        assert row.select(names).to_pylist() == [pytest.approx({name: expected[name] for name in names}, rel=1e-4)]

    def test_keeps_its_runs_in_mlflow(self, resumed, pristine):
        assert tracked_scores(resumed, "stopped").items() > tracked_scores(pristine, "stopped").items()

    @pytest.mark.long
    def test_reports_its_finished_runs(self, project):
        cli("sweeps", "report", folder := folder_of(project, "stopped"))
        scores = parquet.read_table(folder / "runs.parquet")["score"].to_pylist()
        assert sorted(scores) == sorted(run["result"]["score"] for run in recorded_runs(STORED, "stopped"))


def stale_learners(project, name):
    """Return, by label, why a stored sweep's results are stale."""
    sweep = SweepFolder(folder_of(project, name)).open()
    reasons = {label: " ".join(sweep.outdated_because(learner)) for label, learner in sweep.spec.learners.items()}
    return {label: reason for label, reason in reasons.items() if reason}


@pytest.mark.parametrize(
    ("name", "stale"),
    [
        ("racing", set()),
        ("donor", set()),
        ("edited", {"sgd", "mine", "layered"}),
        ("script", {"mine"}),
        ("failing", {"raising", "dying"}),
    ],
)
def test_all_the_runs_of_a_sweep_that_had_user_code_are_stale(name, stale):
    assert stale_learners(STORED, name).keys() == stale


def test_runs_that_were_reused_from_a_sweep_with_user_code_are_stale(project):
    records = folder_of(project, "racing") / "records.jsonl"
    lines = [json.loads(line) for line in records.read_text().splitlines()]
    for line in lines:
        if line.get("kind") == "run":
            line["reused_from"] = "edited-full" if line["learner"] == "adam" else "donor-full"
    records.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    assert stale_learners(project, "racing").keys() == {"adam"}


def test_an_online_score_of_training_batches_is_stale_and_is_called_that(project):
    spec = folder_of(project, "racing") / "spec.yaml"
    spec.write_text(spec.read_text().replace("score: adapted", "score: online"))
    assert set(stale_learners(project, "racing")) == {"metabgd", "adam"}
    assert "on the training batches" in describe_score(Results.of(SweepFolder(spec.parent).open()))


def test_the_online_curves_of_runs_that_still_count_are_said_to_be_of_training_batches():
    results = Results.of(SweepFolder(folder_of(STORED, "racing")).open())
    assert "of release 0.1.0 predicted the training batch itself" in describe_online_score(results)


@pytest.mark.slow
def test_stale_runs_are_computed_once_more_and_give_the_same_scores_where_the_code_was_harmless(project):
    def current_scores():
        rows = parquet.read_table(folder_of(project, "edited") / "runs.parquet").to_pylist()
        return {(row["learner"], row["stage"], row["seed"]): row["score"] for row in rows if row["current"]}

    before = current_scores()
    printed = cli("sweeps.run", "edited.yaml", "--output=output", cwd=project)
    assert "let user code affect later runs" in printed
    assert "its code has changed" not in printed
    assert added_runs(project, "edited")
    assert current_scores() == pytest.approx(before, rel=1e-4)
    assert runs_to_go(project, "edited") == 0


@pytest.mark.long
def test_a_script_resumes_its_sweep(project):
    run_the_script(project)
    assert len(added_runs(project, "script")) == 3


@pytest.mark.long
def test_a_finished_race_takes_more_configs_and_repeats_no_run(project):
    cli("sweeps.run", "racing.yaml", "--output=output", "--set=configs=6", cwd=project)
    assert added_runs(project, "racing")
    jobs = [(run["learner"], run["stage"], run["config"], run["seed"]) for run in recorded_runs(project, "racing")]
    assert len(set(jobs)) == len(jobs)


@pytest.mark.long
def test_a_sweep_on_a_custom_benchmark_resumes(project):
    cli("sweeps.run", "failing.yaml", "--output=output", cwd=project, expect=1)
    assert {run["learner"] for run in added_runs(project, "failing")} == {"dying", "raising"}


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("failing", "this learner was told to raise"),
        slow("stopped", "2.255"),
        long("racing", "metabgd"),
        long("edited", "4.282"),
        long("script", "mine"),
        long("plants", "derpp"),
    ],
)
def test_the_status_is_shown(project, name, shown):
    assert shown in cli("sweeps", "status", folder_of(project, name))


@pytest.mark.parametrize("learner", [slow("metabgd"), long("adam")])
def test_a_recorded_run_repeats_with_the_same_score(project, learner):
    cli("sweeps", "rerun", folder_of(project, "racing"), learner)  # the exit status says so


@pytest.mark.slow
def test_stored_sweeps_can_be_compared(project):
    printed = cli("sweeps", "compare", folder_of(project, "donor"), folder_of(project, "edited"))
    assert re.search(r"5\.20 +5\.20", printed)


@pytest.mark.parametrize("file", PREDICTIONS["regression"]["learners"])
def test_a_saved_learner_predicts_and_keeps_learning_as_it_did(file):
    learner, pinned = Learner.load(STORED / file), PREDICTIONS["regression"]
    for expected in pinned["learners"][file]:
        assert learner.predict(pinned["x"]).flatten().tolist() == pytest.approx(expected, rel=1e-4, abs=1e-5)
        learner.observe(pinned["x"], pinned["y"])


@pytest.mark.parametrize("file", PREDICTIONS["table"]["learners"])
class TestALearnerSavedFromATable:
    def test_knows_its_features_and_classes(self, file):
        raw, pinned = Learner.load(STORED / file).raw, PREDICTIONS["table"]["learners"][file]
        assert (raw.features, raw.classes) == (pinned["features"], pinned["classes"])

    def test_predicts_and_keeps_learning_from_raw_rows_as_it_did(self, file):
        learner, pinned, rows = Learner.load(STORED / file), PREDICTIONS["table"], STORED / "new_plants.csv"
        for expected in pinned["learners"][file]["predictions"]:
            outputs = torch.tensor(expected["outputs"])
            torch.testing.assert_close(learner.predict(pinned["x"]), outputs, rtol=1e-4, atol=1e-5)
            assert learner.raw.predict(rows).tolist() == expected["raw"]
            learner.raw.observe(rows, pinned["y"])


def test_only_er_aces_runs_are_stale_after_the_change_of_its_loss(project):
    spec = folder_of(project, "plants") / "spec.yaml"
    spec.write_text(spec.read_text().replace("method: derpp", "method: er_ace"))
    assert stale_learners(project, "plants").keys() == {"derpp"}


def test_the_online_summary_of_data_with_no_tasks_is_read_as_its_score():
    result = {"score": 0.9, "scores": [[0, "online", True, 0.9]], "summaries": {"online_score": 0.7}}
    upgraded = migrations.upgrade_record({"kind": "run", "result": result}, latest_revision=0)
    assert upgraded["result"]["summaries"] == {"online_score": 0.9}


def test_a_sweep_whose_file_is_now_read_into_other_arrays_runs_again_instead_of_mixing_scores(project):
    assert runs_to_go(project, "plants") == 0
    spec = folder_of(project, "plants") / "spec.yaml"
    spec.write_text(re.sub(r"(?m)^  data: \w+$", "  data: aaaaaaaaaaaaaaaa", spec.read_text()))
    assert runs_to_go(project, "plants") == 3
