import shutil
from collections import Counter
from pathlib import Path
from statistics import fmean, stdev

from sweeps.tracking.mlflow_store import MlflowStore
from tacl import Learner
from tests.helpers import TINY_SINE, cli, mlflow_runs, new_run
from tests.sweeps.test_sweep import rows


def test_mlflow_has_a_parent_for_each_config_and_a_child_for_each_seed(swept):
    client, runs = mlflow_runs(MlflowStore(swept.output).prepared_uri(), "space-full")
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
    client, runs = mlflow_runs(MlflowStore(moved).prepared_uri(), "space-full")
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
