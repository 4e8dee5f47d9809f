"""What the first release stored must open, report and resume. The files under v1/ are never edited."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from pyarrow import parquet

from sweeps.report.exports import write_exports
from sweeps.report.write import write_report
from sweeps.results import Results, audit
from sweeps.results.comparison import Comparison
from sweeps.spec import document
from sweeps.store import Job, resuming
from sweeps.store.folder import SweepFolder
from sweeps.store.workload import Workload
from sweeps.tracking.mlflow_store import MlflowStore
from tacl import InputError, Learner
from tacl.benchmarks import BENCHMARKS, Sine
from tacl.rules import RULES, SGD
from tests.helpers import cli, finished, mlflow_runs, new_run, score_training_batches_online, seed_runs, spec_of

STORED = Path(__file__).with_name("v1") / "stored"


@pytest.fixture
def project(tmp_path):
    """The folder as its user has it, in another place than the one that it was written in."""
    project = shutil.copytree(STORED, tmp_path / "project")
    with closing(sqlite3.connect(project / "output" / "mlflow.db")) as store:
        store.executescript(gzip.decompress((project / "output" / "mlflow.sql.gz").read_bytes()).decode())
    return project


def opened(project, name):
    return SweepFolder(project / "output" / f"{name}-full").open()


@pytest.mark.parametrize("name", ["finished", "table", "own"])
def test_the_tables_and_winners_that_were_stored_are_rebuilt(project, name):
    sweep = opened(project, name)
    write_exports(Results.of(sweep))
    then = STORED / "output" / sweep.folder.path.name
    for stored in then.glob("*.parquet"):
        expected = parquet.read_table(stored)
        assert parquet.read_table(sweep.folder.path / stored.name).select(expected.column_names).equals(expected)
    assert Results.of(sweep).complete
    stored, rebuilt = (document.read(folder / "best.yaml").plain()["learners"] for folder in (then, sweep.folder.path))
    for learner in rebuilt.values():
        learner.pop("tuned_on", None)
    assert rebuilt == stored


@pytest.mark.parametrize("name", ["finished", "raced", "table", "own", "early"])
def test_each_opens_with_all_its_records_and_reports(project, name):
    sweep = opened(project, name)
    assert len(sweep.records.entries) == len(sweep.folder.records.read_text().splitlines()) - 1
    write_report(Comparison(Results.of(sweep)))
    assert sweep.provenance.versions["torch"] in (sweep.folder.report / "index.html").read_text()


@pytest.mark.parametrize(
    "name", ["finished", pytest.param("table", marks=pytest.mark.slow), pytest.param("own", marks=pytest.mark.slow)]
)
def test_each_resumes_and_keeps_its_runs_in_the_records_and_in_mlflow(project, name):
    folder, store = project / "output" / f"{name}-full", MlflowStore(project / "output")
    before, (_, tracked) = seed_runs(folder), mlflow_runs(store.prepared_uri(), folder.name)
    printed = cli("sweeps.run", f"{name}.yaml", "--output=output", "--set=configs=3", cwd=project)
    assert ("stale" in printed) == (name != "table")
    assert ("BGD's noise" in printed) == (name == "finished")
    assert ("let user code affect later runs" in printed) == (name == "own")
    after, (client, tracked_now) = seed_runs(folder), mlflow_runs(store.prepared_uri(), folder.name)
    assert after[: len(before)] == before
    assert len({run.job for run in after}) == len(after) > len(before)
    scores = {run.info.run_id: run.data.metrics.get("score") for run in tracked_now}
    assert scores.items() > {run.info.run_id: run.data.metrics.get("score") for run in tracked}.items()
    assert sum(run.data.tags["kind"] == "seed" for run in tracked_now) == len(after)
    for run in tracked:
        if run.info.run_name.endswith("final") and name != "own":
            (artifact,) = client.list_artifacts(run.info.run_id)
            assert artifact.path.endswith(".safetensors")


def test_an_unfinished_race_resumes_from_its_checkpoint(project):
    folder = project / "output" / "raced-full"
    before = seed_runs(folder)
    cli("sweeps.run", "raced.yaml", "--output=output", "--set=resources.cpu=1", cwd=project)
    (resumed,) = (run for run in seed_runs(folder)[len(before) :] if run.resumed_at_step)
    sweep = opened(project, "raced")
    benchmark, values = {"name": "sine", **sweep.spec.benchmark_values}, sweep.records.config_of(resumed.job).values
    alone = finished(new_run("sgd", benchmark, resumed.job.seed, "validation", **values))
    assert resumed.result.score == pytest.approx(alone.score, rel=1e-4)
    states = parquet.read_table(folder / "runs.parquet").to_pandas().groupby("lr")["config_state"].first()
    assert (states[0.02], states[1e-6], states[1e6]) == ("complete", "dropped: worse", "dropped: diverged")
    assert sweep.folder.records.read_text().count('{"format":') == 2


def test_a_search_that_a_time_limit_ended_in_format_2_keeps_all_its_seeds_and_resumes(tmp_path):
    project = shutil.copytree(Path(__file__).with_name("v2") / "stored", tmp_path / "project")
    old = opened(project, "limited")
    results = Results.of(old)
    assert results.complete
    assert results.current().keys() == old.records.runs.keys()
    assert results.budget(old.spec.learners["maml+sgd"]) == (1, 3)
    assert [entry.kind for entry in Comparison(Results.of(old)).entries] == ["not tuned"]
    saved = Learner.load(old.folder.saved_learner(Job("maml+sgd", "final", 0, 1000)))
    assert saved.predict([[1.0]]).isfinite().all()

    spec = spec_of((project / "limited.yaml").read_text(), "time_limit=1h")
    old.folder.write_spec(*resuming.resume(old, Workload(spec, "full", None)))
    resumed = Results.of(opened(project, "limited"))
    assert resumed.budget(spec.learners["maml+sgd"]) == (4, 3)
    assert [len(group.results) for group in resumed.searched(spec.learners["maml+sgd"])] == [3]


def test_saved_learners_give_the_scores_that_were_recorded():
    sweep = opened(STORED, "finished")
    saved = [run for job, run in sweep.records.runs.items() if sweep.folder.saved_learner(job).exists()]
    assert len(saved) == 4
    for run in saved:
        problem = sweep.spec.benchmark_choice().build(run.job.seed, "test", {})
        x, y = problem.tasks[0].held_out
        predict = Learner.load(sweep.folder.saved_learner(run.job))._online.recall(None)  # with no context batch
        expected = run.result.task_scores("end", adapted=False)[0]
        assert float((predict(x) - y).square().mean()) == pytest.approx(expected, rel=1e-4)
    early = Learner.load(STORED / "output" / "early-full" / "learner.safetensors")
    assert float(early.predict([[1.0]])) == pytest.approx(1.288, abs=1e-3)


@pytest.mark.parametrize(("stream", "pinned"), json.loads((STORED.parent / "scores.json").read_text()).items())
def test_every_learner_scores_what_it_did(stream, pinned, request, monkeypatch):
    """The score, the online score, and the norm of the meta parameters."""
    score_training_batches_online(monkeypatch)
    data_dir = request.getfixturevalue("omniglot_dir") if stream == "omniglot" else None
    for name, expected in pinned["scores"].items():
        small = {"samples": 2} if "bgd" in name else {}
        small |= {} if name.startswith(("plain", "cnp", "bgd")) else {"inner_steps": 2}
        run = new_run(name, {"name": stream, **pinned["settings"]}, 0, "validation", data_dir, **small)
        result, norm = finished(run), float(run.learner.rule.estimate(run.learner.state).double().norm())
        assert [result.score, result.summaries["online_score"], norm] == pytest.approx(expected, rel=1e-4), name


class TestSettingsThatALaterReleaseAdds:
    @pytest.fixture(autouse=True)
    def later_release(self, monkeypatch):
        @dataclass(frozen=True)
        class LaterSGD(SGD):
            momentum: float = 0.0

        @dataclass(frozen=True)
        class LaterSine(Sine):
            noise: float = 0.0

        monkeypatch.setitem(RULES, "sgd", LaterSGD)
        monkeypatch.setitem(BENCHMARKS, "sine", LaterSine)

    def resume(self, project, *changes):
        spec = spec_of((project / "raced.yaml").read_text(), *changes)
        old, workload = opened(project, "raced"), Workload(spec, "full", None)
        spec, workload.provenance = resuming.resume(old, workload)
        old.folder.write_spec(spec, workload.provenance)
        return opened(project, "raced"), workload

    @pytest.mark.parametrize("changes", [[], ["learners.sgd.momentum={choices: [0, 0.9]}"]])
    def test_old_configs_take_the_default_and_still_compete(self, project, changes):
        for _ in range(2):
            sweep, _ = self.resume(project, *changes)
            searched = Results.of(sweep).searched(sweep.spec.learners["sgd"])
            assert [group.config.values["momentum"] for group in searched] == [0] * 4

    def test_an_old_checkpoint_is_still_found(self, project):
        sweep, workload = self.resume(project)
        (checkpoint,) = (path for path in sweep.folder.checkpoints.iterdir() if not path.suffix)
        experiments = (workload.experiment("sgd", "search", sweep.records.configs["sgd"][3].values, s) for s in (0, 1))
        assert any(checkpoint.name in workload.checkpoint_names("sgd", experiment) for experiment in experiments)

    def test_another_value_than_the_default_is_a_change(self, project):
        with pytest.raises(InputError, match=r"benchmark\.noise was 0\.0, is now 0\.5"):
            self.resume(project, "benchmark.noise=0.5")
        sweep, _ = self.resume(project, "learners.sgd.momentum=0.5")
        assert Results.of(sweep).searched(sweep.spec.learners["sgd"]) == []


def test_runs_that_this_release_would_compute_differently_are_named(project):
    for name, outdated in {"finished": ["metabgd", "bgd_multihead (oracle)"], "table": []}.items():
        found = [warning for warning in audit.warnings(Results.of(opened(project, name))) if "are stale" in warning]
        assert [warning.partition(":")[0] for warning in found] == outdated
