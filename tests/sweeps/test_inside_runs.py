"""What a real sweep shows of the inside of its runs: their output, their diagnostics, and where they diverged."""

import csv
import signal
from types import SimpleNamespace

import pytest
from pyarrow import parquet

from sweeps import load_sweep
from sweeps.results import Results
from sweeps.store import SweepFolder
from sweeps.store.run_logs import GAP, KEPT_AT_EACH_END, append_to_log
from sweeps.tracking import uploads
from tacl import Learner
from tests.helpers import (
    ROOT,
    TINY_SINE,
    cli,
    finished,
    mlflow_runs,
    new_run,
    seed_runs,
    start,
    stop,
    wait_until,
    write_spec,
)

TALKATIVE = f"{ROOT}/tests/sweeps/talkative.py:Talkative"


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    output = tmp_path_factory.mktemp("inside")
    learners = {"mine": {"method": TALKATIVE}, "loud": {"method": TALKATIVE, "lines": 9000}, "sgd": {"lr": 1e6}}
    cli("sweeps.run", write_spec(output, learners=learners, final_seeds=1, resources={"cpu": 2}), "--output", output)
    client, runs = mlflow_runs(f"sqlite:///{output}/mlflow.db", "space-full")
    by_kind = {(run.data.tags["kind"], run.data.tags.get("learner")): run for run in runs}
    return SimpleNamespace(output=output, folder=output / "space-full", client=client, runs=by_kind)


def test_a_sweep_keeps_and_shows_what_happened_in_its_runs(sweep):
    tags = sweep.runs["seed", "mine"].data.tags
    assert tags["log"] == "space-full/logs/mine/reference-config0-seed1000.log"
    lines = (sweep.output / tags["log"]).read_text().splitlines()
    assert sorted(lines) == ["a private row, from s3://***@bucket/rows", "from C \ufffd", "logged", "to stderr"]
    loud = (sweep.output / sweep.runs["seed", "loud"].data.tags["log"]).read_bytes()
    assert len(loud) == 2 * KEPT_AT_EACH_END + len(GAP)
    assert b"step 1\n" in loud[:1000]
    assert "log" not in sweep.runs["seed", "sgd"].data.tags

    uploaded = [path for path in [sweep.output / "mlflow.db", *sweep.output.glob("mlartifacts/**/*")] if path.is_file()]
    assert not any(b"a private row" in path.read_bytes() for path in uploaded)
    with uploads.staged(Results.of(SweepFolder(sweep.folder).open()), sweep.output / tags["saved_learner"]) as staged:
        assert not list(staged.iterdir())
    assert Learner.load(sweep.output / tags["saved_learner"], method=TALKATIVE).predict([[0.0]]).shape == (1, 1)

    rows = parquet.read_table(sweep.folder / "curves.parquet").to_pylist()
    counted = [(row["step"], row["score"]) for row in rows if (row["learner"], row["curve"]) == ("mine", "count/steps")]
    assert counted == [(10, 10), (12, 12)]
    for kind in ("seed", "config", "result"):
        history = sweep.client.get_metric_history(sweep.runs[kind, "mine"].info.run_id, "diagnostics/count/steps")
        assert [(point.step, point.value) for point in history] == counted
    assert '<figure id="diagnostics">' in (sweep.folder / "report" / "index.html").read_text()

    expected = finished(new_run("sgd", seed=1000, lr=1e6)).divergence
    assert sweep.runs["seed", "sgd"].data.tags["divergence"] == str(expected)
    with (sweep.folder / "report" / "tables" / "divergence.csv").open() as file:
        assert [(row["step"], row["tensor"]) for row in csv.DictReader(file)] == [(str(expected.step), expected.tensor)]
    with (sweep.folder / "report" / "tables" / "results.csv").open() as file:
        costs = {row["learner"]: (row["seconds per step"], row["bytes of state"]) for row in csv.DictReader(file)}
    assert float(costs["mine"][0]) > 0
    assert costs["mine"][1] == "4"


def test_a_log_keeps_its_start_and_its_latest_end_however_often_it_grows(tmp_path):
    log = tmp_path / "run.log"
    lines = [f"line {number}\n".encode() for number in range(30_000)]
    for first in range(0, len(lines), 700):
        append_to_log(log, b"".join(lines[first : first + 700]))
    whole = b"".join(lines)
    assert log.read_bytes() == whole[:KEPT_AT_EACH_END] + GAP + whole[-KEPT_AT_EACH_END:]


@pytest.mark.long
def test_the_output_of_a_run_that_crashes_or_hangs_is_kept(tmp_path):
    learners = {ending: {"method": TALKATIVE, "lines": 1, "ending": ending} for ending in ("crashes", "hangs")}
    file = write_spec(tmp_path, learners=learners, final_seeds=1, stall_seconds=8)
    printed = cli("sweeps.run", file, "--output", tmp_path, expect=1)
    logs = {path.parent.name: path.read_text() for path in tmp_path.glob("space-full/logs/*/*.log")}
    assert logs["crashes"].count("step 1\n") == logs["crashes"].count("Segmentation fault") == 3
    assert "step 4\n" in logs["hangs"]
    assert "What it printed is in" in printed


@pytest.mark.slow
def test_a_custom_learner_resumes_after_a_kill(tmp_path):
    benchmark = TINY_SINE | {"iterations": 150}
    learners = {"mine": {"method": TALKATIVE, "seconds": 0.03}}
    file = write_spec(tmp_path, benchmark=benchmark, learners=learners, final_seeds=1, snapshot_seconds=0.5)
    process = start("sweeps.run", file, "--output", tmp_path)
    wait_until(lambda: [path for path in tmp_path.glob("space-full/snapshots/*") if not path.suffix], process)
    stop(process, signal.SIGKILL)
    cli("sweeps.run", file, "--output", tmp_path)
    [record] = seed_runs(tmp_path / "space-full")
    assert record.resumed_at_step > 0
    assert record.result == finished(new_run(TALKATIVE, benchmark, seed=1000))
    assert load_sweep(tmp_path / "space-full").complete
