"""What the mirror makes of made-up sweeps in a real MLflow store: results, views, and the faults that it survives."""

import json
import math
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest
from mlflow import MlflowClient

from sweeps.results import Results
from sweeps.results.comparison import Comparison
from sweeps.store import SweepFolder
from sweeps.tracking.mirror import Mirror
from sweeps.tracking.mlflow_store import MlflowStore
from sweeps.tracking.result_runs import result_contents
from tacl.core import write_atomically
from tests.helpers import ETA, new_run
from tests.sweeps.report.made_up import DIVERGED, FAILED, eta_as_score, made_up_results, results_with_scores

CURRENT_RESULTS = "tags.kind = 'result' and tags.current = 'true'"
DESCRIPTION = "mlflow.note.content"
SEARCH = {"bgd": {"eta": ETA}}


def mirrored(results, store=None):
    """Store a made-up sweep's spec unless its folder has one, copy the sweep to MLflow, and return what happened."""
    folder = SweepFolder(results.folder.path)
    store = store or MlflowStore(folder.path.parent)
    if not folder.spec.exists():
        folder.write_spec(results.spec, results.provenance)
    events = []
    mirror = Mirror(Results.of(folder.open()), store, lambda *event: events.append(event))
    mirror.copy_new_records()
    has_everything = mirror.finish()
    client, experiment_id = MlflowClient(store.prepared_uri()), dict(events)["experiment id"]
    return SimpleNamespace(
        has_everything=has_everything,
        events=events,
        client=client,
        experiment=client.get_experiment(experiment_id),
        runs=lambda search_filter="", **options: client.search_runs([experiment_id], search_filter, **options),
    )


def resumed(first, learners, score, **options):
    """Run a made-up sweep again with other options, and keep its id."""
    results = made_up_results(first.folder.path, learners, score, **options)
    results.folder.write_spec(results.spec, first.provenance)
    return results


def test_ten_learners_sort_by_rank_and_one_that_diverged_comes_last(output):
    scores = {f"l{index}": [1.0 + index] * 2 for index in range(10)} | {"lucky": [0.1, DIVERGED]}
    runs = mirrored(results_with_scores(output / "s", scores)).runs(CURRENT_RESULTS, order_by=["tags.rank"])
    assert [run.info.run_name for run in runs] == list(scores)
    assert runs[-1].data.tags["verdict"] == "diverged more often"


def test_a_result_has_the_median_curve_which_one_seeds_spike_does_not_move(output):
    (run,) = mirrored(results_with_scores(output / "s", {"a": [1.0, 2.0, 32.0]})).runs(CURRENT_RESULTS)
    assert (run.data.metrics["online_median"], run.data.metrics["test_score"], run.data.metrics["n"]) == (2, 4, 3)


def test_a_result_has_its_median_step_time_to_four_digits_and_its_exact_size(output):
    results = results_with_scores(output / "s", {"a": [1.0, 2.0]})
    runs = results.records.runs
    for (job, run), seconds in zip(list(runs.items()), (0.1, 0.2), strict=True):  # Their mean is 0.15000000000000002.
        runs[job] = replace(run, result=replace(run.result, seconds_per_step=seconds, state_bytes=21864))
    (contents,) = result_contents(Comparison(results), False)
    assert (contents.metrics["seconds_per_step"], contents.metrics["state_bytes"]) == (0.15, 21864)


def test_a_reference_config_that_beats_all_learners_has_a_row(output):
    learners = {"bgd": {"eta": ETA, "reference": {"eta": 100}}}
    results = made_up_results(output / "s", learners, lambda _, values: 1 / values["eta"], final_seeds=1)
    runs = mirrored(results).runs(CURRENT_RESULTS, order_by=["tags.rank"])
    assert [(run.info.run_name, run.data.tags["rank"]) for run in runs] == [("BGD (reference)", "1"), ("BGD", "2")]


def test_while_a_search_runs_its_reference_config_is_not_shown_as_the_learners_result(output):
    learners = {"bgd": {"eta": ETA, "reference": {"eta": 100}}}
    first = made_up_results(output / "s", learners, eta_as_score, final_seeds=1)
    lines = first.folder.records.read_text().splitlines(keepends=True)
    first.folder.records.write_text("".join(line for line in lines if '"stage":"final"' not in line))
    first.folder.write_spec(first.spec, first.provenance)
    comparison = Comparison(Results.of(first.folder.open()))
    assert [len(list(result_contents(comparison, with_unfinished))) for with_unfinished in (False, True)] == [0, 1]


def test_a_new_winner_replaces_the_learners_result(output):
    first = made_up_results(output / "s", SEARCH, lambda job, _: 3.0 - job.config, configs=2, final_seeds=1)
    mirrored(first)
    tracked = mirrored(resumed(first, SEARCH, lambda job, _: 3.0 - job.config, configs=3, final_seeds=1))
    assert [run.data.metrics["test_score"] for run in tracked.runs(CURRENT_RESULTS)] == [1]
    assert "a test MSE of 1.00" in tracked.experiment.tags[DESCRIPTION]


def test_every_raced_config_has_its_score_on_the_shared_seed_or_else_the_penalty(output):
    first_seed = [2.0, 3.0, 4.0, DIVERGED, FAILED]

    def score(job, values):
        return first_seed[job.config] if job.seed == 0 else 0.5

    results = made_up_results(output / "s", SEARCH, score, configs=5, seeds=3, racing=True, final_seeds=1)
    runs = sorted(mirrored(results).runs("tags.search = 'bgd'"), key=lambda run: run.info.run_name)
    expected = [2, 3, 4, *[20 * results.metric.baseline] * 2]
    assert [run.data.metrics["search_score"] for run in runs] == pytest.approx(expected)
    assert [run.data.metrics["log10_score"] for run in runs] == pytest.approx(list(map(math.log10, expected)))


@pytest.mark.parametrize("same_experiment", [False, True], ids=["now", "as an earlier release left it"])
def test_a_folder_name_that_is_used_again_has_one_current_winner(output, same_experiment):
    before = mirrored(made_up_results(output / "s", SEARCH, eta_as_score, final_seeds=1))
    shutil.rmtree(output / "s")
    second = made_up_results(output / "s", SEARCH, eta_as_score, final_seeds=1)
    if same_experiment:
        tags = {"sweep_id": second.provenance.sweep_id, "mirror.key": "report"}
        before.client.create_run(before.experiment.experiment_id, tags=tags)
    after = mirrored(second)

    experiments = [experiment.experiment_id for experiment in after.client.search_experiments()]
    (winner,) = after.client.search_runs(experiments, "tags.winner = 'current'")
    assert winner.data.tags["sweep_id"] == second.provenance.sweep_id
    assert (after.experiment.name, len(after.runs(CURRENT_RESULTS))) == ("s", 1)
    assert len(before.runs("tags.winner = 'earlier'")) == 1
    assert (after.experiment.experiment_id == before.experiment.experiment_id) == same_experiment


def test_a_failed_upload_blocks_nothing_and_is_made_up_for(output):
    results = made_up_results(output / "s", SEARCH | {"adam": {}}, eta_or_one, final_seeds=1)
    final = results.final(results.spec.learners["bgd"])
    write_atomically(results.folder.saved_learner(final.job(1000)), saved_learner())
    (output / "mlartifacts").write_text("A file is in the way.")
    blocked = mirrored(results)
    assert not blocked.has_everything
    assert "upload failed" in dict(blocked.events)
    assert len(blocked.runs("tags.kind = 'seed'")) == len(results.records.runs)
    assert {run.info.status for run in blocked.runs()} == {"FINISHED"}

    (output / "mlartifacts").unlink()
    repaired = mirrored(results)
    (winner,) = repaired.runs("tags.winner = 'current'")
    assert repaired.has_everything
    assert len(repaired.client.list_artifacts(winner.info.run_id)) == 1
    assert len(repaired.client.get_metric_history(winner.info.run_id, "online_curve")) == 1


def eta_or_one(job, values):
    return values.get("eta", 1.0)


def saved_learner():
    run = new_run("bgd")
    run.advance()
    return run.saved_learner()


def test_a_description_or_view_that_the_user_has_edited_is_kept(output):
    first = made_up_results(output / "s", SEARCH, eta_or_one, final_seeds=1)
    before = mirrored(first)
    view = json.loads(before.experiment.tags["mlflow.sharedViewState.results"]) | {"name": "Mine"}
    edits = {
        DESCRIPTION: f"My note. {before.experiment.tags[DESCRIPTION]}",
        "mlflow.sharedViewState.results": json.dumps(view),
    }
    for name, text in edits.items():
        before.client.set_experiment_tag(before.experiment.experiment_id, name, text)

    tags = mirrored(resumed(first, {"bgd": {}}, eta_or_one, final_seeds=1)).experiment.tags
    assert tags.items() >= edits.items()
    assert before.experiment.tags.keys() - tags.keys() == {"mlflow.sharedViewState.search-bgd"}


def test_a_second_copy_of_an_unchanged_sweep_writes_nothing(output):
    results = made_up_results(output / "s", SEARCH, eta_as_score, final_seeds=2)
    mirrored(results)
    before = table_rows(output)
    assert {event for event, _ in mirrored(results).events} == {"experiment", "experiment id"}
    assert table_rows(output) == before


def table_rows(output):
    """Return the rows of all tables with runs, with each run's key in place of its random id."""
    with closing(sqlite3.connect(output / "mlflow.db")) as database:
        keys = dict(database.execute("SELECT run_uuid, value FROM tags WHERE key = 'mirror.key'"))
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        texts = {table: repr(database.execute(f"SELECT * FROM {table}").fetchall()) for table in tables}
    rows = {}
    for table, text in texts.items():
        if any(run_id in text for run_id in keys):
            for run_id, key in keys.items():
                text = text.replace(run_id, key)
            rows[table] = sorted(text[2:-2].replace(str(output), "").split("), ("))
    return rows


def test_the_bulk_insert_writes_the_rows_that_mlflows_client_writes(output, tmp_path):
    scores = {0: 1.0, 1: 2.0, 1000: 3.0, 1001: FAILED}
    results = made_up_results(output / "s", SEARCH, lambda job, _: scores[job.seed], configs=2, final_seeds=2)
    other = shutil.copytree(output, tmp_path / "other")
    mirrored(results)
    mirrored(results, MlflowStore(other, f"sqlite:///{other}/mlflow.db"))  # A database's URI takes the client's path.
    assert table_rows(output).keys() == {"runs", "tags", "params", "metrics", "latest_metrics"}
    assert table_rows(output) == table_rows(other)


def test_a_run_that_succeeds_when_it_is_tried_again_loses_its_error(output):
    first = made_up_results(output / "s", {"adam": {}}, lambda *_: FAILED, final_seeds=1)
    (failed,) = mirrored(first).runs("tags.kind = 'seed'")
    assert failed.data.tags["error"] == "made up"
    (retried,) = mirrored(resumed(first, {"adam": {}}, lambda *_: 1.0, final_seeds=1)).runs("tags.kind = 'seed'")
    assert (retried.data.tags["state"], retried.data.tags.get("error")) == ("ok", None)


def test_a_users_own_run_with_the_sweeps_id_is_left_alone(output):
    results = results_with_scores(output / "s", {"a": [1.0]})
    first = mirrored(results)
    own = first.client.create_run(first.experiment.experiment_id, tags={"sweep_id": results.provenance.sweep_id})
    assert mirrored(results).has_everything
    assert first.client.get_run(own.info.run_id).data.tags == own.data.tags
