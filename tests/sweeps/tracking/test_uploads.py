"""What reaches a real MLflow store from a sweep on the user's data, and from the folders of earlier releases."""

import base64
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from safetensors.numpy import load_file

from sweeps.report.exports import write_exports
from sweeps.report.write import write_report
from sweeps.results import Results
from sweeps.results.comparison import Comparison
from sweeps.search.planner import Planner
from sweeps.store import Journal, RunRecord, SweepFolder
from sweeps.store.workload import Workload
from sweeps.tracking import uploads
from sweeps.tracking.mirror import Mirror
from sweeps.tracking.mlflow_store import MlflowStore
from tacl import Learner
from tacl.core import write_atomically
from tacl.experiment import Run
from tests.helpers import ROOT, spec_of

RELEASED = ROOT / "tests" / "released"


def run_sweep_on_a_table(folder):
    """Run a one-dimensional regression, in which the learner `broken` fails with an error that quotes a cell."""
    rows = [f"clinic-{site},{i / 7},{i * i / 9}" for site in "ab" for i in range(20)]
    table = folder.path.with_name("visits.csv")
    table.write_text("\n".join(["site,dose,effect", *rows]))
    benchmark = {"name": "table", "path": table, "target": "effect", "task": "site", "iterations": 2, "hidden": [3]}
    learners = {"maml+sgd+er": {"lr": {"choices": [0.01, 0.02]}}, "broken": {"method": "sgd"}}
    spec = spec_of({"benchmark": benchmark, "learners": learners, "configs": 1, "seeds": 1, "final_seeds": 1})
    workload = Workload(spec, "full", None)
    folder.write_spec(spec, workload.provenance)
    planner = Planner(Results.of(replace(folder.open(), records=Journal(folder.records))))
    while job := planner.next_job():
        if job.learner == "broken":
            planner.record(RunRecord(job, None, error="ValueError: bad cell clinic-a", failure="exception"))
            continue
        values = planner.history.records.config_of(job).values
        experiment = workload.experiment(job.learner, job.stage, values, job.seed)
        run = Run(experiment, workload.dataset.arrays(experiment.split))
        run.advance()
        write_atomically(folder.saved_learner(job), run.saved_learner(workload.dataset.raw_form))
        planner.record(RunRecord(job, run.result(), environment=workload.provenance.environment[job.learner]))


@pytest.fixture(scope="module")
def mirrored(tmp_path_factory, empty_store):
    """A sweep on a table, with files of the user's in its folder, and what the mirror has uploaded of it."""
    output = tmp_path_factory.mktemp("uploads")
    shutil.copy(empty_store, output)
    folder = SweepFolder(output / "space-full")
    run_sweep_on_a_table(folder)
    results = Results.of(folder.open())
    write_exports(results)
    write_report(Comparison(results))
    for name in ("mine.parquet", "report/figures/mine.png", "report/tables/budget.tex", "report/.index.html.7.partial"):
        (folder.path / name).write_text("the user's own")

    mirror = Mirror(results, MlflowStore(output), lambda event, text: None)
    mirror.copy_new_records()
    mirror.finish()
    files = {path.name: path for path in (output / "mlartifacts").rglob("*") if path.is_file()}
    everything = b"".join(path.read_bytes() for path in [output / "mlflow.db", *files.values()])
    return SimpleNamespace(folder=folder, files=files, everything=everything)


def test_the_uploaded_learner_holds_no_row_and_recalls_as_the_whole_one_does(mirrored):
    (whole,) = mirrored.folder.path.glob("learners/*/final-*")
    tensors = load_file(whole)
    for name in ("context/x", "context/y", "memory/column0", "memory/column1"):
        assert not any(row.tobytes() in mirrored.files[whole.name].read_bytes() for row in tensors[name])
    x, y = [[1.0], [2.0]], [3.0, 5.0]
    uploaded, kept = (Learner.load(path).raw.recall(x, y)(x) for path in (mirrored.files[whole.name], whole))
    assert uploaded.tolist() == kept.tolist()


def test_the_figure_of_the_test_rows_stays_in_the_folder(mirrored):
    def is_on_the_uploaded_page(figure):
        png = (mirrored.folder.report / "figures" / figure).read_bytes()
        return base64.b64encode(png) in mirrored.files["index.html"].read_bytes()

    assert (is_on_the_uploaded_page("online.png"), is_on_the_uploaded_page("predictions.png")) == (True, False)
    assert not [name for name in mirrored.files if name.startswith("predictions")]


def test_no_note_or_error_that_quotes_a_cell_is_uploaded(mirrored):
    for path in (mirrored.folder.spec, mirrored.folder.records, mirrored.folder.report / "index.html"):
        assert "clinic-a" in path.read_text()
    assert b"clinic-a" not in mirrored.everything


def test_only_the_sweeps_own_files_are_uploaded(mirrored):
    assert b"the user's own" not in mirrored.everything
    assert mirrored.files.keys() >= {"spec.yaml", "best.yaml", "runs.parquet", "results.tex", "online.pdf"}
    assert not [name for name in mirrored.files if name.startswith(".")]
    assert not uploads.staging_folder(mirrored.folder).exists()


def released(tmp_path, name):
    return SweepFolder(Path(shutil.copytree(RELEASED / name, tmp_path / "sweep")))


def upload_of(folder, path):
    with uploads.staged(Results.of(folder.open()), path) as staging:
        return (staging / path.name).read_bytes()


@pytest.mark.parametrize("name", ["v1/stored/output/table-full", "v2/stored/output/plants-full"])
def test_a_released_learner_is_uploaded_without_its_rows(tmp_path, name):
    folder = released(tmp_path, name)
    path = min(folder.path.glob("learners/*/*"))
    uploaded = upload_of(folder, path)
    assert not any(row.tobytes() in uploaded for row in load_file(path)["context/x"])
    (tmp_path / "uploaded").write_bytes(uploaded)
    x = load_file(path)["context/x"]
    assert Learner.load(tmp_path / "uploaded").predict(x).equal(Learner.load(path).predict(x))


def test_a_learner_of_a_public_benchmark_is_uploaded_whole(tmp_path):
    folder = released(tmp_path, "v2/stored/output/racing-full")
    path = min(folder.path.glob("learners/metabgd/*"))
    assert upload_of(folder, path) == path.read_bytes()


def test_the_secret_in_a_released_spec_is_neither_uploaded_nor_copied(tmp_path):
    folder = released(tmp_path, "v2/stored/output/racing-full")
    stored = folder.spec.read_text()
    folder.spec.write_text(stored.replace("storage_path: null", "storage_path: s3://KEY:hush4711@bucket/runs"))
    write_exports(Results.of(folder.open()))
    for content in (upload_of(folder, folder.spec), (folder.path / "best.yaml").read_bytes()):
        assert b"storage_path: s3://bucket/runs\n" in content
        assert b"hush4711" not in content
